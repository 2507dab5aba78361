"""Operands whose sums are exact in any order, so that results can be compared bit for bit."""

import numpy as np

BLAS_TYPES = [np.float32, np.float64, np.complex64, np.complex128]


def integers(dtype, *shape):
    real, imaginary = np.random.default_rng(shape).integers(-3, 4, (2, *shape), np.int8)
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)
