"""Types, strategies, and the comparison with a reference in higher precision."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import strategies as st

H, B = np.dtype(np.float16), np.dtype(ml_dtypes.bfloat16)
S, D, C, Z = map(np.dtype, (np.float32, np.float64, np.complex64, np.complex128))
TYPES = H, B, S, D, C, Z


def over_types(*dtypes):
    return pytest.mark.parametrize("dtype", dtypes or TYPES, ids=str)


def accumulator(dtype):
    return S if dtype in (H, B) else dtype


def real(dtype):
    return {C: S, Z: D}.get(dtype, dtype)


def wide(values):
    values = np.asarray(values)
    if values.dtype == B:
        values = values.astype(S)
    return values.astype(np.clongdouble if values.dtype.kind == "c" else np.longdouble)


def exact(values):
    """Whole numbers, in a type whose products are both exact and fast."""
    return values.astype(Z if values.dtype.kind == "c" else D)


def op(matrix, trans):
    """What a flag of N, T or C makes of a matrix. Each is its own inverse."""
    return matrix if trans == "N" else matrix.mT if trans == "T" else matrix.mT.conj()


def assert_close(actual, expected, dtype, *, scale=None, operations=1):
    """Within the classic bound: `operations` roundings of terms whose sizes sum to `scale`."""
    expected = wide(expected)
    assert (actual.dtype, actual.shape) == (dtype, expected.shape)
    scale = abs(expected) if scale is None else scale
    stored, working = ml_dtypes.finfo(real(dtype)), np.finfo(real(accumulator(dtype)))
    bound = (operations + 4) * float(working.eps) * scale + float(stored.eps) / 2 * abs(expected)
    error = abs(wide(actual) - expected)
    wrong = ~(error <= bound + wide(stored.smallest_subnormal))
    assert not wrong.any(), (
        f"{wrong.sum()} wrong, first at {np.argwhere(wrong)[0]}: {error[wrong][0]}"
    )


def assert_backward_stable(solution, a, b):
    """Each equation of a solution = b holds to within the rounding of its own terms."""
    assert solution.shape == b.shape
    types = solution.dtype, accumulator(solution.dtype)
    stored, working = (ml_dtypes.finfo(real(each)) for each in types)
    a, solution = wide(a), wide(solution)
    bound = ((a.shape[-1] + 8) * float(working.eps) + float(stored.eps)) * (abs(a) @ abs(solution))
    bound += wide(stored.smallest_subnormal) * abs(a).sum(-1, keepdims=True)
    assert np.all(abs(a @ solution - wide(b)) <= bound)


def assert_equal(actual, expected):
    """Exactly equal once `expected` is rounded to the same type, with NaN equal to NaN."""
    expected = np.asarray(expected)
    assert actual.shape == expected.shape
    rounded = wide(expected.astype(actual.dtype))
    np.testing.assert_array_equal(wide(actual).real, rounded.real)
    np.testing.assert_array_equal(wide(actual).imag, rounded.imag)


seeds = st.integers(0, 2**16)
#: One batch axis at most. More axes are other kernels, which tests of their own compile.
batches = st.sampled_from([(), (), (1,), (3,), (0,), (37,)])
transposes = st.sampled_from("NTC")


def sizes(most):
    """Edge cases, sizes at and around powers of two, and others."""
    edges = [
        size for size in (0, 1, 2, 7, 8, 16, 31, 32, 33, 64, 65, 128, 256, 1024) if size <= most
    ]
    return st.one_of(st.integers(1, most), st.sampled_from(edges))


def some_batch(draw, batch):
    """The batch, or a shape that broadcasts to it."""
    return draw(st.sampled_from([batch, batch, (1,) * len(batch), ()]))


def some_scalar(draw, stage, dtype, batch):
    """A number, or an array with zeros among its values. All are exact in any type."""
    choices = [1, 0, -1.5, 0.25] + ([0.5 - 2j, 1j] if dtype.kind == "c" else [])
    if draw(st.booleans()):
        return draw(st.sampled_from(choices))
    return np.asarray(stage.random.choice(choices, some_batch(draw, batch)), accumulator(dtype))


def per_item(scalar, core_rank):
    return wide(scalar)[(..., *(None,) * core_rank)]


def poisoned_where_zero(values, scalar, core_rank):
    """The values, with NaN in every batch item that a zero scalar says must not be read."""
    is_zero = per_item(scalar, core_rank) == 0
    if np.broadcast_shapes(is_zero.shape, values.shape) != values.shape:
        is_zero = is_zero.all()
    return np.where(is_zero, np.array(np.nan, values.dtype), values)
