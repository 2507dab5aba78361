"""syev, heev, gesvd and gelss."""
