import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, strategies as st

import anyblas
from tests.support.kits import has_subnormals, smallest_number
from tests.support.reference import (
    S,
    accumulator,
    assert_close,
    assert_equal,
    batches,
    over_types,
    real,
    seeds,
    sizes,
    some_batch,
    wide,
)
from tests.support.stage import Layout, Stage

cases = given(data=st.data(), seed=seeds, batch=batches, n=sizes(3000))
SEARCHES = "iamax", "iamin", "imax", "imin"
#: Long enough to be cut into slices on any device, and to reach the BLAS on the host.
LONG = 300_007
long_layouts = pytest.mark.parametrize(
    "layout", [Layout(), Layout(shift=1), Layout(step=-2)], ids=["packed", "shifted", "reversed"]
)


def magnitudes(x):
    return abs(wide(x).real) + abs(wide(x).imag)


def expected_index(name, x):
    keys = magnitudes(x) if name.startswith("ia") or x.dtype.kind == "c" else wide(x)
    return keys.argmax(axis=-1) if name.endswith("max") else keys.argmin(axis=-1)


@over_types()
@cases
def test_dot(kit, dtype, data, seed, batch, n):
    stage = Stage(kit, seed, data.draw)
    name = data.draw(st.sampled_from(["dotu", "dotc"] if dtype.kind == "c" else ["dot", "dotc"]))
    x, y = stage.normal(dtype, *batch, n), stage.normal(dtype, *some_batch(data.draw, batch), n)
    out = stage.some_out(accumulator(dtype), batch)
    result = stage.collect(getattr(anyblas, name)(stage.put(x), stage.put(y), out=out), out)
    terms = (wide(x).conj() if name == "dotc" else wide(x)) * wide(y)
    assert_close(result, terms.sum(-1), accumulator(dtype), scale=abs(terms).sum(-1), operations=n)


@over_types()
@pytest.mark.parametrize("name", ["sum", "asum", "nrm2"])
@cases
def test_sums(kit, name, dtype, data, seed, batch, n):
    stage = Stage(kit, seed, data.draw)
    x = stage.normal(dtype, *batch, n)
    result_type = accumulator(dtype) if name == "sum" else real(accumulator(dtype))
    out = stage.some_out(result_type, batch)
    result = stage.collect(getattr(anyblas, name)(stage.put(x), out=out), out)
    total, norm = magnitudes(x).sum(-1), np.sqrt((abs(wide(x)) ** 2).sum(-1))
    expected, scale = {
        "sum": (wide(x).sum(-1), total),
        "asum": (total, total),
        "nrm2": (norm, norm),
    }[name]
    assert_close(result, expected, result_type, scale=scale, operations=n)


@over_types()
@cases
def test_searches_take_the_first_of_equals_and_the_first_nan(kit, dtype, data, seed, batch, n):
    stage = Stage(kit, seed, data.draw)
    name = data.draw(st.sampled_from(SEARCHES))
    x = stage.integers(dtype, *batch, n + 1, most=40)
    for special in data.draw(st.lists(st.sampled_from([np.nan, np.inf, -np.inf]), max_size=3)):
        x[..., stage.random.integers(n + 1)] = special
    out = stage.some_out(np.int64, batch)
    result = stage.collect(getattr(anyblas, name)(stage.put(x), out=out), out)
    assert result.dtype == np.int64
    assert_equal(result, expected_index(name, x))


def assert_sums_are_exact(stage, dtype, shape, layout):
    x, y = stage.integers(dtype, 2, *shape)
    given_x, given_y = stage.put(x, layout), stage.put(y, layout)
    assert_equal(stage.get(anyblas.dotc(given_x, given_y)), (wide(x).conj() * wide(y)).sum(-1))
    assert_equal(stage.get(anyblas.dotu(given_x, given_y)), (wide(x) * wide(y)).sum(-1))
    assert_equal(stage.get(anyblas.sum(given_x)), wide(x).sum(-1))
    assert_equal(stage.get(anyblas.asum(given_x)), magnitudes(x).sum(-1))
    norm = np.sqrt((abs(wide(x)) ** 2).sum(-1))
    assert_close(stage.collect(anyblas.nrm2(given_x)), norm, real(accumulator(dtype)))


@over_types()
@long_layouts
def test_long_sums_are_exact(stage, dtype, layout):
    assert_sums_are_exact(stage, dtype, (2, LONG), layout)


@over_types()
@long_layouts
def test_long_searches(stage, dtype, layout):
    x = stage.integers(dtype, 4, LONG, most=40)
    x[1, [LONG - 1, 200_000]] = -100, 100
    x[2, [5, 250_000, 290_000]] = np.inf, np.nan, np.nan
    x[3] = -np.inf
    given_x = stage.put(x, layout)
    for name in SEARCHES:
        assert_equal(stage.collect(getattr(anyblas, name)(given_x)), expected_index(name, x))


@over_types()
@pytest.mark.parametrize("n", [5, 20_000])
def test_nrm2_at_the_ends_of_the_range(stage, dtype, n):
    limits = ml_dtypes.finfo(real(dtype))
    lowest, highest = np.log2(smallest_number(stage.kit.device, dtype)), np.log2(float(limits.max))
    if not has_subnormals(stage.kit.device, dtype):
        lowest += 8  # So that no element below is one.
    exponents = np.linspace(lowest + 2, highest - 12, 60)
    # Each vector spans twelve binades, so that some lie across the limits between accumulators.
    spread = 2 ** (exponents[:, None] + stage.random.uniform(-10, 2, (len(exponents), n)))
    x = (spread * (1 + 1j if dtype.kind == "c" else 1)).astype(dtype)
    largest = abs(wide(x)).max(-1, keepdims=True) + wide(limits.smallest_subnormal)
    expected = largest[:, 0] * np.sqrt((abs(wide(x) / largest) ** 2).sum(-1))
    result = stage.collect(anyblas.nrm2(stage.put(x)))
    assert_close(result, expected, real(accumulator(dtype)), operations=n**0.5)


@over_types()
def test_nrm2_of_special_values(stage, dtype):
    x = np.array([[1, np.inf, -np.inf], [np.inf, np.nan, 1], [0, np.nan, 0], [0, 0, 0]], dtype)
    assert_equal(stage.collect(anyblas.nrm2(stage.put(x))), [np.inf, np.nan, np.nan, 0])


def test_equal_calls_give_equal_bits(stage):
    x = stage.normal(S, LONG)
    assert len({stage.get(anyblas.sum(stage.put(x))).tobytes() for _ in range(5)}) == 1


def test_many_broadcast_axes(stage):
    x, y = stage.integers(S, 2, 1, 4, 9000), stage.integers(S, 3, 1, 9000)
    assert_equal(stage.collect(anyblas.dot(stage.put(x), stage.put(y))), (x * y).sum(-1))


def test_a_long_strided_sum_of_halves_loses_nothing(stage):
    x = np.full((2, 1_000_000), 0.1, np.float16)
    total = stage.collect(anyblas.sum(stage.put(x, Layout(transposed=True))))
    assert_close(total, wide(x).sum(-1), S, operations=300)


@over_types()
@pytest.mark.parametrize(("rows", "columns"), [(4096, 2), (4351, 5), (LONG, 3)])
def test_sums_down_columns_are_exact(stage, dtype, rows, columns):
    assert_sums_are_exact(stage, dtype, (columns, rows), Layout(transposed=True))
