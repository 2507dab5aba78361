"""LU, Cholesky and QR factorisations, and all that follows from them."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, strategies as st

import anyblas
from tests.support.factorisations import (
    assert_fits,
    assert_inverts,
    assert_is_cholesky,
    assert_is_lu,
    assert_is_qr,
    assert_small,
    assert_solves,
    by_lapack,
    largest,
    over_solver_types,
    positive_definite,
    q_of,
)
from tests.support.reference import (
    D,
    S,
    Z,
    assert_equal,
    op,
    over_types,
    seeds,
    sizes,
    some_batch,
    transposes,
)
from tests.support.stage import Layout, Stage
from tests.support.structures import as_stored, in_triangle, only, uplos, with_diagonal

batches = st.sampled_from([(), (), (1,), (3,), (0,), (150,)])
sides = st.sampled_from("LR")


def outs_for(stage, updated, *forms):
    """Any kind of `out` for a result that may be `updated`, and for those that follow it."""
    first, *others = forms
    return stage.some_out(*first, updated), *(stage.some_out(*each) for each in others)


def run(stage, routine, operands, outs, **options):
    return stage.collect(routine(*operands, **options, out=outs), outs)


@over_solver_types
@given(data=st.data(), seed=seeds, batch=batches, m=sizes(40), n=sizes(40), pivot=st.booleans())
def test_getrf(kit, dtype, data, seed, batch, m, n, pivot):
    stage = Stage(kit, seed, data.draw)
    a = stage.normal(dtype, *batch, m, n)
    given_a, forms = stage.put(a), [(np.int32, (*batch, min(m, n))), (np.int32, batch)]
    outs = outs_for(stage, given_a, (dtype, a.shape), *forms)
    lu, pivots, info = run(stage, anyblas.getrf, [given_a], outs, pivot=pivot)
    assert_is_lu(a, lu, pivots, exchanges=pivot)
    assert (info.dtype, info.shape, info.any()) == (np.int32, batch, False)


@over_solver_types
@given(data=st.data(), seed=seeds, batch=batches, n=sizes(40), k=sizes(12), trans=transposes)
def test_solutions_and_inverses(kit, dtype, data, seed, batch, n, k, trans):
    stage = Stage(kit, seed, data.draw)
    a = stage.normal(dtype, *some_batch(data.draw, batch), n, n)
    b, own = stage.normal(dtype, *batch, n, k), a.shape[:-2]
    lu, pivots, _ = anyblas.getrf(a)
    pivots = np.asarray(pivots)

    for name, matrices in (("gesv", [a]), ("getrs", [lu, pivots])):
        stage = Stage(kit, seed, data.draw)
        operands = [*map(stage.put, matrices), stage.put(b)]
        outs = outs_for(stage, operands[-1], (dtype, b.shape), (np.int32, batch))
        if name == "gesv":
            x, info = run(stage, anyblas.gesv, operands, outs)
            assert (info.shape, info.any()) == (batch, False)
        else:
            x = run(stage, anyblas.getrs, operands, outs[0], trans=trans)
        assert_solves(a if name == "gesv" else op(a, trans), x, b)

    for routine, matrices in ((anyblas.matinv, [a]), (anyblas.getri, [lu, pivots])):
        stage = Stage(kit, seed, data.draw)
        operands = [*map(stage.put, matrices)]
        outs = outs_for(stage, operands[0], (dtype, a.shape), (np.int32, own))
        inverse, info = run(stage, routine, operands, outs)
        assert_inverts(a, inverse)
        assert (info.shape, info.any()) == (own, False)


@over_solver_types
@given(data=st.data(), seed=seeds, batch=batches, n=sizes(40), k=sizes(12), uplo=uplos)
def test_cholesky(kit, dtype, data, seed, batch, n, k, uplo):
    stage, mask = Stage(kit, seed, data.draw), in_triangle(n, uplo)
    a, b = positive_definite(stage, dtype, *batch, n), stage.normal(dtype, *batch, n, k)
    stored = as_stored(a, "full", uplo)
    if dtype.kind == "c":
        stored.imag[..., range(n), range(n)] = np.nan
    given_a = stage.put(stored)
    outs = outs_for(stage, given_a, (dtype, a.shape), (np.int32, batch))
    factor, info = run(stage, anyblas.potrf, [given_a], outs, uplo=uplo)
    assert_is_cholesky(a, op(only(factor, mask), "N" if uplo == "L" else "C"))
    rest = np.zeros_like(a) if outs[0] is None else stage.before(outs[0])
    assert_equal(only(factor, ~mask), only(rest, ~mask))
    assert (info.dtype, info.shape, info.any()) == (np.int32, batch, False)

    stage = Stage(kit, seed, data.draw)
    operands = stage.put(as_stored(factor, "full", uplo)), stage.put(b)
    out = stage.some_out(dtype, b.shape, operands[1])
    assert_solves(a, run(stage, anyblas.potrs, operands, out, uplo=uplo), b)


@over_solver_types
@given(data=st.data(), seed=seeds, batch=batches, m=sizes(40), n=sizes(40), k=sizes(12))
def test_qr_and_least_squares(kit, dtype, data, seed, batch, m, n, k):
    stage = Stage(kit, seed, data.draw)
    a = stage.normal(dtype, *batch, m, n)
    given_a = stage.put(a)
    outs = outs_for(stage, given_a, (dtype, a.shape), (dtype, (*batch, min(m, n))))
    assert_is_qr(a, *run(stage, anyblas.geqrf, [given_a], outs))

    stage, a = Stage(kit, seed, data.draw), a if m >= n else a.mT
    b = stage.normal(dtype, *a.shape[:-1], k)
    operands = stage.put(a), stage.put(b)
    outs = outs_for(stage, operands[1], (dtype, (*batch, min(m, n), k)), (np.int32, batch))
    x, info = run(stage, anyblas.gels, operands, outs)
    assert_fits(a, x, b)
    assert (info.shape, info.any()) == (batch, False)


@over_solver_types
@given(data=st.data(), seed=seeds, batch=batches, n=sizes(40), k=sizes(12), uplo=uplos)
def test_positive_solutions_and_inverses(kit, dtype, data, seed, batch, n, k, uplo):
    stage = Stage(kit, seed, data.draw)
    a = positive_definite(stage, dtype, *some_batch(data.draw, batch), n)
    b = stage.normal(dtype, *batch, n, k)
    operands = stage.put(as_stored(a, "full", uplo)), stage.put(b)
    outs = outs_for(stage, operands[1], (dtype, b.shape), (np.int32, batch))
    x, info = run(stage, anyblas.posv, operands, outs, uplo=uplo)
    assert_solves(a, x, b)
    assert (info.shape, info.any()) == (batch, False)

    stage = Stage(kit, seed, data.draw)
    factor = stage.put(as_stored(anyblas.potrf(a, uplo=uplo)[0], "full", uplo))
    outs = outs_for(stage, factor, (dtype, a.shape), (np.int32, a.shape[:-2]))
    inverse, info = run(stage, anyblas.potri, [factor], outs, uplo=uplo)
    assert_inverts(a, inverse)
    assert_equal(inverse, inverse.mT.conj())
    assert not info.any()


@over_solver_types
@given(data=st.data(), seed=seeds, batch=batches, n=sizes(40), uplo=uplos, unit=st.booleans())
def test_trtri(kit, dtype, data, seed, batch, n, uplo, unit):
    stage, mask = Stage(kit, seed, data.draw), in_triangle(n, uplo)
    a = only(stage.normal(dtype, *batch, n, n) / dtype.type(n or 1), mask)
    a = with_diagonal(a, 1 if unit else 2 + a.diagonal(0, -2, -1) / 4)
    stored = as_stored(with_diagonal(a, np.nan) if unit else a, "full", uplo)
    given_a = stage.put(stored)
    outs = outs_for(stage, given_a, (dtype, a.shape), (np.int32, batch))
    inverse, info = run(stage, anyblas.trtri, [given_a], outs, uplo=uplo, unit_diagonal=unit)
    assert_inverts(a, only(inverse, mask))
    rest = np.zeros_like(a) if outs[0] is None else stage.before(outs[0])
    assert_equal(only(inverse, ~mask), only(rest, ~mask))
    assert (info.dtype, info.shape, info.any()) == (np.int32, batch, False)


@over_solver_types
@given(data=st.data(), seed=seeds, batch=batches, m=sizes(40), n=sizes(40), k=sizes(40))
def test_q_and_its_products(kit, dtype, data, seed, batch, m, n, k):
    stage = Stage(kit, seed, data.draw)
    qr, taus = anyblas.geqrf(stage.normal(dtype, *some_batch(data.draw, batch), m, n))
    steps = data.draw(st.sampled_from([min(m, n), min(m, n) // 2]))
    q = q_of(qr, taus[..., :steps])
    qr = np.where(np.tri(m, n, -1, bool) & (np.arange(n) < steps), qr, dtype.type(np.nan))
    operands = stage.put(qr), stage.put(taus[..., :steps])
    columns = data.draw(st.none() | st.integers(0, m))
    expected = q[..., : steps if columns is None else columns]
    out = stage.some_out(dtype, expected.shape, operands[0])
    found = run(stage, anyblas.ungqr, operands, out, columns=columns)
    assert (found.dtype, found.shape) == (dtype, expected.shape)
    assert_small(found - expected, 1, dtype, m)

    stage, side, trans = Stage(kit, seed, data.draw), *map(data.draw, (sides, transposes))
    c = stage.normal(dtype, *batch, *((m, k) if side == "L" else (k, m)))
    operands = stage.put(qr), stage.put(taus[..., :steps]), stage.put(c)
    out = stage.some_out(dtype, c.shape, operands[2])
    found = run(stage, anyblas.unmqr, operands, out, side=side, trans=trans)
    expected = op(q, trans) @ c if side == "L" else c @ op(q, trans)
    assert_small(found - expected, largest(c), dtype, m)


@over_types(D, Z)
@pytest.mark.parametrize(("m", "n"), [(5, 5), (30, 30), (1500, 19), (150, 150), (40, 300)])
def test_pivots_and_reflectors_are_lapacks(stage, dtype, m, n):
    a = stage.normal(dtype, 2, m, n)
    for name in ("getrf", "geqrf"):
        found = stage.collect(getattr(anyblas, name)(stage.put(a, Layout(transposed=m > n))))
        for ours, theirs in zip(found[:2], by_lapack(name, a, 0, 1), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)


@over_types(S, Z)
def test_large_systems(stage, dtype):
    n = 290
    a, b = stage.normal(dtype, 2, n, n), stage.normal(dtype, 2, n, 3)
    assert_solves(a, stage.collect(anyblas.gesv(stage.put(a), stage.put(b)))[0], b)
    assert_inverts(a, stage.collect(anyblas.matinv(stage.put(a)))[0])
    assert_fits(a[..., :200], stage.get(anyblas.gels(stage.put(a[..., :200]), stage.put(b))[0]), b)
    a = positive_definite(stage, dtype, 2, n)
    assert_is_cholesky(a, stage.collect(anyblas.potrf(stage.put(a), uplo="L"))[0])


@pytest.mark.slow_on_devices
def test_b_may_be_one_vector(stage):
    a, b = positive_definite(stage, D, 3, 6), stage.normal(D, 6)
    given_a, given_b = stage.put(a), stage.put(b)
    for x in (
        anyblas.gesv(given_a, given_b)[0],
        anyblas.gels(given_a, given_b)[0],
        anyblas.posv(given_a, given_b, uplo="L")[0],
        anyblas.getrs(*anyblas.getrf(given_a)[:2], given_b),
        anyblas.potrs(anyblas.potrf(given_a, uplo="U")[0], given_b, uplo="U"),
    ):
        assert_solves(a, stage.get(x)[..., None], b[:, None])


@pytest.mark.slow_on_devices
@pytest.mark.parametrize("batch", [(7,), (2, 7)])
def test_items_may_share_a_matrix(stage, batch):
    a, b = positive_definite(stage, S, *batch[:-1], 1, 12), stage.normal(S, *batch, 12, 2)
    a = np.concatenate([a[None], 0 * a[None]])
    given_a, given_b = stage.put(a), stage.put(b[None])
    for solve in (anyblas.gesv, anyblas.gels, partial(anyblas.posv, uplo="U")):
        x, info = stage.collect(solve(given_a, given_b))
        assert_solves(a[0], x[0], b)
        assert np.isnan(x[1]).all()
        assert_equal(info, np.stack([np.zeros(batch, np.int32), np.ones(batch, np.int32)]))
    for x in (
        anyblas.getrs(*anyblas.getrf(given_a)[:2], given_b, trans="T"),
        anyblas.potrs(anyblas.potrf(given_a, uplo="U")[0], given_b, uplo="U"),
    ):
        assert_solves(a[0], stage.get(x)[0], b)


def test_the_first_of_equal_pivots_wins(stage):
    # After the first swap, the row that is first has come from below the other.
    a = np.array([[0, 2, 1], [0, -2, 3], [1, 0, 0]], S)
    assert stage.get(anyblas.getrf(stage.put(a))[1]).tolist() == [2, 1, 2]


some_batches = pytest.mark.parametrize(("count", "n"), [(3, 5), (301, 5), (3, 150)])


@over_types(S, Z)
@some_batches
def test_a_bad_matrix_gets_its_info_and_disturbs_no_other(stage, dtype, count, n):
    a, b = positive_definite(stage, dtype, count, n), stage.normal(dtype, count, n, 1)
    a[0, :, n - 2] = a[0, n - 2] = a[0, :, n - 1] = 0
    a[1, 2, 2] = np.nan
    given_a, given_b = stage.put(a), stage.put(b)
    lu, pivots, info = anyblas.getrf(given_a)
    assert stage.get(info).tolist() == [n - 1] + [0] * (count - 1)
    assert np.all((np.arange(n) <= stage.get(pivots)) & (stage.get(pivots) < n))
    assert_is_lu(a[::2], stage.get(lu)[::2], stage.get(pivots)[::2])

    for result, nan_info, check in (
        (anyblas.gesv(given_a, given_b), 0, lambda x: assert_solves(a[2:], x, b[2:])),
        (anyblas.gels(given_a, given_b), 0, lambda x: assert_fits(a[2:], x, b[2:])),
        (anyblas.matinv(given_a), 0, lambda x: assert_inverts(a[2:], x)),
        (anyblas.getri(lu, pivots), 0, lambda x: assert_inverts(a[2:], x)),
        (anyblas.potrf(given_a, uplo="L"), 3, lambda x: assert_is_cholesky(a[2:], x)),
    ):
        x, info = stage.collect(result)
        assert info.tolist() == [n - 1, nan_info] + [0] * (count - 2)
        assert_equal(np.isnan(x[0]), in_triangle(n, "L") if nan_info else np.ones_like(x[0], bool))
        assert np.isnan(x[1]).any()
        check(x[2:])


@over_types(S, Z)
@some_batches
def test_a_bad_triangle_gets_its_info_and_disturbs_no_other(stage, dtype, count, n):
    a, b = positive_definite(stage, dtype, count, n), stage.normal(dtype, count, n, 1)
    a += n * np.eye(n, dtype=dtype)
    factor = anyblas.potrf(a, uplo="L")[0]
    for each in (a, factor):
        each[1, n - 2, n - 2] = each[1, n - 1, n - 1] = 0
    given, whole = stage.put(factor), np.ones((n, n), bool)
    for result, spoiled, check in (
        (anyblas.posv(stage.put(a), stage.put(b), uplo="L"), whole[:, :1], assert_solves),
        (anyblas.potri(given, uplo="L"), whole, lambda a, x, b: assert_inverts(a, x)),
        (
            anyblas.trtri(given, uplo="L"),
            in_triangle(n, "L"),
            lambda a, x, b: assert_inverts(factor[::2], x),
        ),
    ):
        x, info = stage.collect(result)
        assert info.tolist() == [0, n - 1] + [0] * (count - 2)
        assert_equal(np.isnan(x[1]), spoiled)
        check(a[::2], x[::2], b[::2])
    assert not stage.get(anyblas.trtri(given, uplo="L", unit_diagonal=True)[1]).any()


@some_batches
@pytest.mark.parametrize("trans", ["N", "T"])
def test_a_pivot_that_names_no_row_gives_nan(stage, count, n, trans):
    lu, b = np.eye(n, dtype=S), stage.normal(S, count, n, 1)
    pivots = np.tile(np.arange(n, dtype=np.int32), (count, 1))
    pivots[0, 1], pivots[1, 0] = n, -(2**31)
    x = stage.collect(anyblas.getrs(stage.put(lu), stage.put(pivots), stage.put(b), trans=trans))
    assert np.isnan(x[:2]).all()
    assert_equal(x[2:], b[2:])


@over_types(S, Z)
@pytest.mark.parametrize(("count", "m", "n"), [(301, 5, 5), (1, 7, 5), (1, 1100, 3)])
def test_norms_neither_overflow_nor_underflow(stage, dtype, count, m, n):
    a, limits = stage.normal(dtype, count, m, n), np.finfo(dtype)
    scales = np.resize([limits.max / 2**9, limits.smallest_normal * 2**9, 1], n)
    scales = (2.0 ** np.floor(np.log2(scales))).astype(limits.dtype)
    qr, taus = stage.collect(anyblas.geqrf(stage.put(a * scales)))
    assert_is_qr(a, np.where(np.tri(m, n, -1), qr, np.triu(qr) / scales), taus)


@over_types(S, Z)
def test_a_finished_column_needs_no_reflector(stage, dtype):
    a = with_diagonal(np.triu(stage.normal(dtype, 6, 6)), [1, -2, 0, 3, 0, 4])
    qr, taus = stage.collect(anyblas.geqrf(stage.put(a)))
    assert_equal(qr, a)
    assert not taus.any()


@pytest.mark.parametrize("count", [1, 32, 33])
@pytest.mark.parametrize("trans", ["N", "T"])
def test_pivots_may_name_any_row(count, trans):
    random, n = np.random.default_rng(0), 30
    pivots, b = random.integers(n, size=(count, n), dtype=np.int32), random.random((count, n, 2))
    expected = b.copy()
    for sides, swaps in zip(expected, pivots, strict=True):
        for k in range(n) if trans == "N" else reversed(range(n)):
            sides[[k, swaps[k]]] = sides[[swaps[k], k]]
    assert_equal(anyblas.getrs(np.eye(n), pivots, b, trans=trans), expected)
