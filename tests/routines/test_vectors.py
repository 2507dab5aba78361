import numpy as np
import pytest
from hypothesis import given, strategies as st

import anyblas
from tests.support.kits import has_subnormals
from tests.support.reference import (
    C,
    S,
    Z,
    accumulator,
    assert_close,
    assert_equal,
    batches,
    over_types,
    per_item,
    poisoned_where_zero,
    real,
    seeds,
    sizes,
    some_batch,
    some_scalar,
    wide,
)
from tests.support.stage import Layout, Stage

cases = given(data=st.data(), seed=seeds, batch=batches, n=sizes(3000))


@over_types()
@cases
def test_axpy(kit, dtype, data, seed, batch, n):
    stage = Stage(kit, seed, data.draw)
    x, y = stage.normal(dtype, *some_batch(data.draw, batch), n), stage.normal(dtype, *batch, n)
    alpha, beta = (some_scalar(data.draw, stage, dtype, batch) for _ in range(2))
    given_x = stage.put(poisoned_where_zero(x, alpha, 1))
    given_y = stage.put(poisoned_where_zero(y, beta, 1))
    out = stage.some_out(dtype, y.shape, given_y)
    result = anyblas.axpy(given_x, given_y, alpha=stage.put(alpha), beta=stage.put(beta), out=out)
    terms = per_item(alpha, 1) * wide(x), per_item(beta, 1) * wide(y)
    assert_close(stage.collect(result, out), sum(terms), dtype, scale=sum(map(abs, terms)))


@over_types()
@cases
def test_scal(kit, dtype, data, seed, batch, n):
    stage = Stage(kit, seed, data.draw)
    x, alpha = stage.normal(dtype, *batch, n), some_scalar(data.draw, stage, dtype, batch)
    given_x = stage.put(x)
    out = stage.some_out(dtype, x.shape, given_x)
    result = anyblas.scal(given_x, stage.put(alpha), out=out)
    assert_close(stage.collect(result, out), per_item(alpha, 1) * wide(x), dtype)


def any_bits(stage, dtype, *shape):
    raw = stage.random.integers(0, 256, (*shape, dtype.itemsize), np.uint8)
    return raw.view(dtype)[..., 0]


@over_types()
@cases
def test_copy_keeps_every_bit(kit, dtype, data, seed, batch, n):
    stage = Stage(kit, seed, data.draw)
    x = any_bits(stage, dtype, *batch, n)
    given_x = stage.put(x)
    out = stage.some_out(dtype, x.shape, given_x)
    result = stage.collect(anyblas.copy(given_x, out=out), out)
    assert (result.shape, result.tobytes()) == (x.shape, x.tobytes())


@over_types()
@cases
def test_swap_keeps_every_bit(kit, dtype, data, seed, batch, n):
    stage = Stage(kit, seed, data.draw)
    x, y = any_bits(stage, dtype, 2, *batch, n)
    pair = stage.put(x), stage.put(y)
    if not kit.is_mutable:
        with pytest.raises(ValueError, match="swap: x is a JAX array, which is immutable"):
            anyblas.swap(*pair)
        return
    assert anyblas.swap(*pair) is None
    assert [each.tobytes() for each in stage.collect(pair, pair)] == [y.tobytes(), x.tobytes()]


def check_rotation(stage, dtype, shape, rotate, h11, h21, h12, h22):
    x, y = stage.normal(dtype, 2, *shape)
    pair = stage.put(x), stage.put(y)
    outs = tuple(stage.some_out(dtype, shape, each) for each in pair)
    results = stage.collect(rotate(*pair, outs), outs)
    for result, row in zip(results, ((h11, h12), (h21, h22)), strict=True):
        terms = per_item(row[0], 1) * wide(x), per_item(row[1], 1) * wide(y)
        assert_close(result, sum(terms), dtype, scale=sum(map(abs, terms)))


@over_types()
@cases
def test_rot(kit, dtype, data, seed, batch, n):
    stage = Stage(kit, seed, data.draw)
    c, s = (some_scalar(data.draw, stage, each, batch) for each in (real(dtype), dtype))

    def rotate(x, y, out):
        return anyblas.rot(x, y, stage.put(c), stage.put(s), out=out)

    check_rotation(stage, dtype, (*batch, n), rotate, c, -np.conj(s), s, c)


@over_types()
@cases
def test_rotm_reads_no_implied_entry(kit, dtype, data, seed, batch, n):
    stage = Stage(kit, seed, data.draw)
    flag = stage.random.integers(-2, 2, some_batch(data.draw, batch))
    implied = {-2: (1, 0, 0, 1), -1: (None,) * 4, 0: (1, None, None, 1), 1: (None, -1, 1, None)}
    param = stage.normal(real(accumulator(dtype)), *flag.shape, 5)
    param[..., 0] = flag
    h = param[..., 1:].copy()
    for item in np.ndindex(flag.shape):
        for index, entry in enumerate(implied[int(flag[item])]):
            if entry is not None:
                h[(*item, index)], param[(*item, index + 1)] = entry, np.nan

    def rotate(x, y, out):
        return anyblas.rotm(x, y, stage.put(param), out=out)

    check_rotation(stage, dtype, (*batch, n), rotate, *np.moveaxis(h, -1, 0))


@over_types()
def test_scal_by_zero_keeps_nan(stage, dtype):
    x = np.array([1, np.nan, np.inf, -2], dtype)
    result = stage.collect(anyblas.scal(stage.put(x), 0))
    assert np.isnan(wide(result)).tolist() == [False, True, True, False]


@over_types(C, Z)
@pytest.mark.parametrize("layout", [Layout(), Layout(step=2)], ids=["dense", "strided"])
def test_a_real_factor_scales_each_part_alone(stage, dtype, layout):
    x = stage.put(np.array([complex(np.inf, 1), complex(1, np.nan)], dtype), layout)
    result = stage.collect(anyblas.scal(x, 2, out=x), x)
    assert_equal(result, [complex(np.inf, 2), complex(2, np.nan)])


@over_types()
def test_subnormals_are_not_flushed(stage, dtype):
    if not has_subnormals(stage.kit.device, dtype):
        pytest.skip("the device says that it has none")
    tiny = np.array([1, 2, 3], f"u{real(dtype).itemsize}").view(real(dtype)).astype(dtype)
    result = stage.collect(anyblas.axpy(stage.put(tiny), stage.put(tiny), alpha=2))
    assert np.array_equal(wide(result), 3 * wide(tiny))


def test_many_broadcast_axes(stage):
    x, y = stage.integers(S, 2, 1, 4, 1, 9), stage.integers(S, 3, 1, 5, 9)
    alpha = stage.integers(S, 2, 3, 1, 5)
    result = anyblas.axpy(stage.put(x), stage.put(y), alpha=stage.put(alpha))
    assert_equal(stage.collect(result), alpha[..., None] * x + y)
