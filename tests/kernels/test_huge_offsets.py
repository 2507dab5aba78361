"""The kernels give the same results with the 64-bit offsets that huge matrices need."""

import numpy as np

import anyblas
from tests.kernels.exercise import structured_calls
from tests.support.plans import planning_with


def test_structured_kernels(accelerator):
    with planning_with("matrices._LARGEST_SMALL", 0):
        for routine, operands, options in structured_calls(np.float32):
            expected = routine(*operands, **options)
            with anyblas.use_device(accelerator):
                assert np.array_equal(routine(*operands, **options), expected), routine.__name__
