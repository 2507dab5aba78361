"""What the C-style interfaces share: pointers, the views that they make, and transfers."""
