"""potrf and potrs."""
