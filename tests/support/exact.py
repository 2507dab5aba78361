"""Operands whose sums are exact in any order, so that results can be compared bit for bit."""

import numpy as np

from tests.support.kits import open_kit
from tests.support.stage import Stage

BLAS_TYPES = [np.float32, np.float64, np.complex64, np.complex128]


def integers(dtype, *shape):
    return Stage(open_kit("host"), seed=shape).integers(np.dtype(dtype), *shape, most=3)
