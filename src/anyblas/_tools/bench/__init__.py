"""The benchmark: each case is checked, and timed beside a peer library in the same run."""
