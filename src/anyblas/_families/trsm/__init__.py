"""trsm: a triangular solve with many right-hand sides."""
