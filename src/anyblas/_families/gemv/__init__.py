"""gemv: a general matrix times a vector."""
