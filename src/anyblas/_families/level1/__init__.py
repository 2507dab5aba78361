"""Level 1: work on each element of vectors, reductions of them, and the setting up of rotations."""
