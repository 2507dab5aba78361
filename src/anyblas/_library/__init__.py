"""The C library: its source, made from the Python functions, and what its calls arrive at."""
