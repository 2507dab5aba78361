from itertools import product

import numpy as np
import pytest
from hypothesis import given, strategies as st

import anyblas
from tests.support.reference import (
    B,
    C,
    H,
    S,
    Z,
    assert_close,
    assert_equal,
    batches,
    exact,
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


def exact_product(a, b):
    return exact(a) @ exact(b)


@over_types()
@given(data=st.data(), seed=seeds, batch=batches, m=sizes(70), n=sizes(70), k=sizes(70))
def test_gemm(kit, dtype, data, seed, batch, m, n, k):
    stage = Stage(kit, seed, data.draw)
    a, c = stage.normal(dtype, *batch, m, k), stage.normal(dtype, *batch, m, n)
    b = stage.normal(dtype, *some_batch(data.draw, batch), k, n)
    trans_a, trans_b, has_c = data.draw(st.tuples(transposes, transposes, st.booleans()))
    alpha = some_scalar(data.draw, stage, dtype, batch)
    beta = some_scalar(data.draw, stage, dtype, batch) if has_c else 0
    given_a = stage.put(op(poisoned_where_zero(a, alpha, 2), trans_a))
    given_b = stage.put(op(poisoned_where_zero(b, alpha, 2), trans_b))
    given_c = stage.put(poisoned_where_zero(c, beta, 2)) if has_c else None
    out = stage.some_out(dtype, c.shape, given_c)
    scalars = {"alpha": stage.put(alpha), "beta": stage.put(beta)}

    result = anyblas.gemm(
        given_a, given_b, given_c, **scalars, trans_a=trans_a, trans_b=trans_b, out=out
    )

    added = per_item(beta, 2) * wide(c)
    expected = per_item(alpha, 2) * (wide(a) @ wide(b)) + added
    scale = abs(per_item(alpha, 2)) * (abs(wide(a)) @ abs(wide(b))) + abs(added)
    assert_close(stage.collect(result, out), expected, dtype, scale=scale, operations=k)


@over_types()
@pytest.mark.parametrize(("m", "n", "k"), [(300, 270, 261), (9, 11, 20_001), (600, 5, 300)])
@pytest.mark.parametrize(
    "layout", [PACKED, Layout(shift=1), Layout(step=2)], ids=["packed", "shifted", "strided"]
)
def test_large_gemm_is_exact(stage, dtype, m, n, k, layout):
    a, b, c = (stage.integers(dtype, *shape) for shape in ((m, k), (k, n), (m, n)))
    expected = 2 * exact_product(a, b) - c.astype(exact_product(a[:1], b).dtype)
    for trans_a, trans_b in ("NN", "NC", "TN", "CT"):
        stage = Stage(stage.kit)
        operands = [stage.put(each, layout) for each in (op(a, trans_a), op(b, trans_b), c)]
        flags = {"trans_a": trans_a, "trans_b": trans_b}
        result = anyblas.gemm(*operands, alpha=2, beta=-1, **flags, out=operands[2])
        assert_equal(stage.collect(result, operands[2]), expected)


@over_types(H, B)
def test_sixteen_bit_operands_can_give_float32(stage, dtype):
    a, b = stage.integers(dtype, 20, 304, most=60), stage.integers(dtype, 304, 24, most=60)
    operands, c = (stage.put(a), stage.put(b)), stage.integers(S, 20, 24)
    by_flag, by_name = (anyblas.gemm(*operands, out_dtype=each) for each in (np.float32, "float32"))
    by_out = anyblas.gemm(*operands, out=stage.out(S, c.shape))
    by_c = anyblas.gemm(*operands, stage.put(c), beta=1)
    for result, added in ((by_flag, 0), (by_name, 0), (by_out, 0), (by_c, c)):
        assert result.dtype == S
        assert_equal(stage.get(result), exact_product(a, b) + added)


@pytest.mark.parametrize(("m", "n", "k"), [(40, 50, 70), (3, 2, 140_000)])
def test_int8_gives_int32_and_wraps(stage, m, n, k):
    a, b = (stage.random.integers(-128, -126, shape, np.int8) for shape in ((m, k), (k, n)))
    a[0] = stage.random.integers(-128, 128, k)
    c = stage.random.integers(-1000, 1000, (m, n), np.int32)
    expected = 3 * (a.astype(np.int64) @ b.astype(np.int64)) - 2 * c
    for trans_a, trans_b in product("NT", repeat=2):
        operands = stage.put(op(a, trans_a)), stage.put(op(b, trans_b)), stage.put(c)
        result = anyblas.gemm(*operands, alpha=3, beta=-2, trans_a=trans_a, trans_b=trans_b)
        assert result.dtype == np.int32
        assert_equal(stage.collect(result), expected)


def test_float32_keeps_its_last_bit(stage):
    a = np.full((128, 128), 1 + 2.0**-23, S)
    assert_equal(stage.collect(anyblas.gemm(stage.put(a), stage.put(np.eye(128, dtype=S)))), a)


@pytest.mark.parametrize("precision", ["ieee", "TF32", "tf32x3", "3m"])
def test_every_precision_is_permitted(stage, precision):
    a = stage.integers(S, 20, 20)
    result = anyblas.gemm(stage.put(a), stage.put(a), precision=precision)
    assert_equal(stage.collect(result), a @ a)


@over_types()
def test_nan_and_infinity_stay_in_their_rows(stage, dtype):
    a, b = np.ones((20, 24), dtype), np.ones((24, 40), dtype)
    a[3, 23], a[19, 0] = np.nan, np.inf
    result = wide(stage.collect(anyblas.gemm(stage.put(a), stage.put(b))))
    assert np.flatnonzero((result != 24).any(axis=1)).tolist() == [3, 19]
    assert not np.isfinite(result[[3, 19]]).any()


def test_a_sliced_sum_obeys_zero_scalars_in_each_item(stage):
    a, b, c = (stage.integers(S, *shape) for shape in ((3, 4, 20_000), (20_000, 4), (3, 4, 4)))
    alpha, beta = np.array([0, 2, 0], S), np.array([3, 0, 0], S)
    given_a, out = (stage.put(poisoned_where_zero(*each, 2)) for each in ((a, alpha), (c, beta)))
    result = anyblas.gemm(
        given_a, stage.put(b), out, alpha=stage.put(alpha), beta=stage.put(beta), out=out
    )
    assert_equal(
        stage.collect(result, out), alpha[:, None, None] * (a @ b) + beta[:, None, None] * c
    )


def test_many_broadcast_axes(stage):
    a, b = stage.integers(S, 2, 1, 4, 5, 8), stage.integers(S, 3, 1, 8, 4)
    assert_equal(stage.collect(anyblas.gemm(stage.put(a), stage.put(b))), a @ b)


def largest_error(stage, a, b, precision):
    """Relative to the sum of the terms' sizes."""
    result = stage.get(anyblas.gemm(stage.put(a), stage.put(b), precision=precision))
    return (abs(result - exact_product(a, b)) / exact_product(abs(a), abs(b))).max()


@pytest.mark.parametrize(
    ("dtype", "precision", "bound"),
    [(S, "tf32", 2.0**-12), (S, "tf32x3", 2.0**-21), (C, "3m", 2.0**-20), (Z, "3m", 2.0**-48)],
)
def test_the_error_of_each_precision(stage, dtype, precision, bound):
    a, b = stage.normal(dtype, 200, 700), stage.normal(dtype, 700, 300)
    assert largest_error(stage, a, b, precision) <= bound


@pytest.mark.parametrize(("dtype", "precision"), [(S, "tf32"), (S, "tf32x3"), (C, "3m")])
def test_no_precision_hides_or_spreads_nan_and_infinity(stage, dtype, precision):
    a, b = np.ones((256, 512), dtype), np.ones((512, 256), dtype)
    a[3, 511], a[200, 0] = np.nan, np.inf
    result = stage.get(anyblas.gemm(stage.put(a), stage.put(b), precision=precision))
    assert np.flatnonzero((result != 512).any(axis=1)).tolist() == [3, 200]
    assert not np.isfinite(result[[3, 200]]).any()


@pytest.mark.parametrize(
    ("dtype", "precision"), [(np.dtype(np.int8), "ieee"), (S, "tf32"), (H, "ieee")]
)
def test_a_large_product_of_depth_one(stage, dtype, precision):
    a, b = stage.integers(dtype, 4096, 1), stage.integers(dtype, 1, 4096)
    result = stage.get(anyblas.gemm(stage.put(a), stage.put(b), precision=precision))
    assert np.array_equal(result, a.astype(S) * b.astype(S))
