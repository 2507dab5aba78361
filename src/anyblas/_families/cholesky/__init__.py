"""potrf, potrs, posv and potri."""
