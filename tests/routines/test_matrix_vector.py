import numpy as np
import pytest
from hypothesis import given, strategies as st

import anyblas
from tests.support.reference import (
    S,
    assert_close,
    assert_equal,
    batches,
    op,
    over_types,
    per_item,
    poisoned_where_zero,
    seeds,
    sizes,
    some_batch,
    some_scalar,
    transposes,
    wide,
)
from tests.support.stage import PACKED, Layout, Stage


@over_types()
@given(data=st.data(), seed=seeds, batch=batches, m=sizes(150), n=sizes(150), trans=transposes)
def test_gemv(kit, dtype, data, seed, batch, m, n, trans):
    stage = Stage(kit, seed, data.draw)
    a = stage.normal(dtype, *some_batch(data.draw, batch), m, n)
    x, y = stage.normal(dtype, *batch, n), stage.normal(dtype, *batch, m)
    has_y = data.draw(st.booleans())
    alpha = some_scalar(data.draw, stage, dtype, batch)
    beta = some_scalar(data.draw, stage, dtype, batch) if has_y else 0
    given_a = stage.put(op(poisoned_where_zero(a, alpha, 2), trans))
    given_x = stage.put(poisoned_where_zero(x, alpha, 1))
    given_y = stage.put(poisoned_where_zero(y, beta, 1)) if has_y else None
    out = stage.some_out(dtype, y.shape, given_y)

    result = anyblas.gemv(
        given_a,
        given_x,
        given_y,
        alpha=stage.put(alpha),
        beta=stage.put(beta),
        trans=trans,
        out=out,
    )

    products = per_item(alpha, 2) * wide(a) * wide(x)[..., None, :]
    added = per_item(beta, 1) * wide(y)
    expected, scale = products.sum(-1) + added, abs(products).sum(-1) + abs(added)
    assert_close(stage.collect(result, out), expected, dtype, scale=scale, operations=n)


@over_types()
@pytest.mark.parametrize(("m", "n"), [(3, 70_001), (70_001, 3), (64, 9000), (700, 1100)])
@pytest.mark.parametrize(
    "layout", [PACKED, Layout(shift=1), Layout(step=2)], ids=["packed", "shifted", "strided"]
)
def test_large_gemv_is_exact(stage, dtype, m, n, layout):
    a, x, y = stage.integers(dtype, m, n), stage.integers(dtype, n), stage.integers(dtype, m)
    expected = 2 * (a.astype(complex) @ x.astype(complex)) - y.astype(complex)
    for trans in "NTC":
        operands = stage.put(op(a, trans), layout), stage.put(x, layout), stage.put(y, layout)
        result = anyblas.gemv(*operands, alpha=2, beta=-1, trans=trans)
        assert_equal(stage.collect(result), expected if dtype.kind == "c" else expected.real)


@pytest.mark.parametrize("transposed", [False, True])
def test_large_gemv_obeys_zero_scalars_in_each_item(stage, transposed):
    a, x, y = stage.integers(S, 3, 9, 9000), stage.integers(S, 9000), stage.integers(S, 3, 9)
    alpha, beta = np.array([0, 2, 0], S), np.array([3, 0, 0], S)
    given_a = stage.put(poisoned_where_zero(a, alpha, 2), Layout(transposed=transposed))
    out = stage.put(poisoned_where_zero(y, beta, 1))
    result = anyblas.gemv(
        given_a, stage.put(x), out, alpha=stage.put(alpha), beta=stage.put(beta), out=out
    )
    assert_equal(stage.collect(result, out), alpha[:, None] * (a @ x) + beta[:, None] * y)


def test_an_empty_sum_is_zero_whatever_alpha_is(stage):
    a, x, y = np.zeros((2, 0), S), np.zeros(0, S), np.array([1, 2], S)
    result = anyblas.gemv(stage.put(a), stage.put(x), stage.put(y), alpha=np.inf, beta=3)
    assert_equal(stage.collect(result), [3, 6])


def test_many_broadcast_axes(stage):
    a, x = stage.integers(S, 2, 1, 4, 5, 6), stage.integers(S, 3, 1, 6)
    result = anyblas.gemv(stage.put(a), stage.put(x))
    assert_equal(stage.collect(result), (a @ x[..., None])[..., 0])
