"""Vectors and matrices that are split across Dask chunks give what whole ones give."""

from collections import Counter

import dask
import dask.array as da
import numpy as np
import pytest
from hypothesis import given, strategies as st

import anyblas
from anyblas._dispatch.routine import Routine
from tests.support.kits import open_kit
from tests.support.reference import (
    B,
    D,
    H,
    S,
    assert_equal,
    op,
    over_types,
    poisoned_where_zero,
    seeds,
    some_batch,
    some_scalar,
    transposes,
)
from tests.support.stage import Stage

INT8 = np.dtype(np.int8)
lengths, batches = st.integers(0, 9), st.sampled_from([(), (), (3,)])


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def check(draw, routine, *operands, **options):
    """Whole numbers sum exactly, so any chunks must give the very same values."""

    def chunks(size):
        """Some may be empty, as after a filter."""
        cuts = draw(st.lists(st.integers(0, size), max_size=3))
        return tuple(np.diff([0, *sorted(cuts), size]).tolist())

    def lazy(x):
        return da.from_array(x, tuple(map(chunks, x.shape))) if isinstance(x, np.ndarray) else x

    expected = np.asarray(routine(*operands, **options))
    result = routine(*map(lazy, operands), **{name: lazy(x) for name, x in options.items()})
    found = np.asarray(result.compute())
    assert (result.shape, result.dtype, found.dtype) == (expected.shape, *[expected.dtype] * 2)
    assert_equal(found, expected)


def setting(draw):
    return Stage(open_kit("host"), draw(seeds)), draw(batches)


def added(draw, stage, dtype, batch, *core, real=False):
    """The added operand and beta, or neither. What a zero beta hides is NaN."""
    if draw(st.booleans()):
        return None, None
    beta = some_scalar(draw, stage, D if real else dtype, batch)
    values = stage.integers(dtype, *some_batch(draw, batch), *core)
    return poisoned_where_zero(values, beta, len(core)), beta


@over_types()
@given(data=st.data(), m=lengths, n=lengths, k=lengths, trans_a=transposes, trans_b=transposes)
def test_gemm(dtype, data, m, n, k, trans_a, trans_b):
    stage, batch = setting(draw := data.draw)
    alpha = some_scalar(draw, stage, dtype, batch)
    a = poisoned_where_zero(op(stage.integers(dtype, *batch, m, k), trans_a), alpha, 2)
    b = op(stage.integers(dtype, *some_batch(draw, batch), k, n), trans_b)
    c, beta = added(draw, stage, dtype, batch, m, n)
    check(draw, anyblas.gemm, a, b, c, alpha=alpha, beta=beta, trans_a=trans_a, trans_b=trans_b)


@given(data=st.data(), m=lengths, k=lengths)
def test_gemm_into_a_wider_type(data, m, k):
    stage, batch = setting(draw := data.draw)
    a, c = stage.integers(INT8, *batch, m, k, most=127), stage.integers(np.dtype("i4"), m, m)
    check(draw, anyblas.gemm, a, a, c, alpha=3, beta=-2, trans_b="T")
    check(draw, anyblas.gemm, a.astype(H), a.astype(H), trans_b="T", out_dtype=S)


@over_types()
@given(data=st.data(), m=lengths, k=lengths, trans=transposes)
def test_gemv(dtype, data, m, k, trans):
    stage, batch = setting(draw := data.draw)
    a = op(stage.integers(dtype, *some_batch(draw, batch), m, k), trans)
    x, alpha = stage.integers(dtype, *batch, k), some_scalar(draw, stage, dtype, batch)
    y, beta = added(draw, stage, dtype, batch, m)
    check(draw, anyblas.gemv, a, x, y, alpha=alpha, beta=beta, trans=trans)


@over_types()
@pytest.mark.parametrize(("routine", "mirror"), [(anyblas.syrk, "T"), (anyblas.herk, "C")])
@given(data=st.data(), n=lengths, k=lengths, uplo=st.sampled_from([None, "L", "u"]))
def test_rank_k_update(routine, mirror, dtype, data, n, k, uplo):
    stage, batch = setting(draw := data.draw)
    trans, is_real = draw(st.sampled_from(["N", mirror])), mirror == "C"
    a = op(stage.integers(dtype, *batch, n, k), trans)
    alpha = some_scalar(draw, stage, D if is_real else dtype, batch)
    c, beta = added(draw, stage, dtype, batch, n, n, real=is_real)
    check(draw, routine, a, c, uplo=uplo, trans=trans, alpha=alpha, beta=beta)


@over_types()
@given(data=st.data(), n=lengths)
def test_level_1(dtype, data, n):
    stage, batch = setting(draw := data.draw)
    x, y = stage.integers(dtype, *batch, n), stage.integers(dtype, *some_batch(draw, batch), n)
    alpha = some_scalar(draw, stage, dtype, batch)
    check(draw, anyblas.axpy, x, y, alpha=alpha, beta=2)
    check(draw, anyblas.scal, x, alpha)
    for routine in (anyblas.dotu, anyblas.dotc, *[anyblas.dot] * (dtype.kind != "c")):
        check(draw, routine, x, y)
    for routine in (anyblas.copy, anyblas.asum, anyblas.sum):
        check(draw, routine, x)


@pytest.mark.parametrize("scale", [1, 1e300, 1e-300])
def test_a_norm_neither_overflows_nor_underflows(scale):
    x = da.from_array(scale * np.array([[3, 4, 12], [0, 0, 2.0]]), 1)
    np.testing.assert_allclose(anyblas.nrm2(x).compute(), [13 * scale, 2 * scale], 1e-15)


@over_types(H, B)
def test_16_bit_sums_are_rounded_once(dtype):
    # Each block's sum is too small to change the first.
    a = da.from_array(np.array([[4096] + [1] * 32], dtype), (1, 1))
    ones = da.ones_like(a)
    assert anyblas.gemm(a, ones, trans_b="T").compute() == 4128
    assert anyblas.gemv(a, ones[0]).compute() == 4128


@pytest.mark.parametrize("uplo", [None, "L", "U"])
def test_syrk_multiplies_one_triangle_of_blocks(uplo, monkeypatch):
    gram, calls, run = anyblas.syrk(da.ones((10, 6), chunks=2), uplo=uplo), Counter(), Routine.run

    def counted(self, *arguments):
        calls[self.signature.name] += 1
        return run(self, *arguments)

    monkeypatch.setattr(Routine, "run", counted)
    assert gram.compute().max() == 6
    assert (calls["syrk"], calls["gemm"]) == (5 * 3, 10 * 3)


def test_cupy_blocks_stay_on_their_device():
    cupy = pytest.importorskip("cupy")
    a = da.from_array(cupy.arange(24, dtype=S).reshape(4, 6), 2)
    whole = a.compute()
    for found, expected in (
        (anyblas.syrk(a, uplo="L"), cupy.tril(whole @ whole.T)),
        (anyblas.gemv(a, whole[0]), whole @ whole[0]),
        (anyblas.iamax(a.rechunk((1, 6))), whole.argmax(axis=1)),
    ):
        assert isinstance(found._meta, cupy.ndarray)
        assert cupy.array_equal(found.compute(), expected)


def test_a_bias_beside_split_matrices():
    a, b, bias = np.arange(24.0).reshape(6, 4), np.arange(20.0).reshape(4, 5), np.arange(5.0)
    for c in (bias, da.from_array(bias, 2), np.float64(3)[...]):
        found = anyblas.gemm(da.from_array(a, 2), da.from_array(b, 3), c, beta=2)
        np.testing.assert_array_equal(found.compute(), a @ b + 2 * c)
