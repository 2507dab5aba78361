"""gtsv, gbsv, pbsv, and the factorisations of band matrices."""

import itertools

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, strategies as st

import anyblas
from anyblas import linalg
from tests.support.factorisations import largest, over_solver_types
from tests.support.reference import (
    D,
    S,
    Z,
    assert_equal,
    exact,
    over_types,
    seeds,
    sizes,
    some_batch,
    transposes,
)
from tests.support.stage import Layout, Stage
from tests.support.structures import uplos

batches = st.sampled_from([(), (), (3,), (0,), (2, 35)])
orders = st.one_of(sizes(40), st.sampled_from([97, 128, 300]))
#: Each pair costs a compilation, so they are few. Some are wider than the matrix.
bands = st.sampled_from([(1, 1), (2, 2), (0, 0), (0, 1), (2, 0), (4, 3), (45, 50)])


def in_matrix(shape, above):
    rows = np.arange(shape[-2])[:, None] - above + np.arange(shape[-1])
    return (rows >= 0) & (rows < shape[-1])


def with_corners(ab, above, filling=np.nan):
    return np.where(in_matrix(ab.shape, above), ab, ab.dtype.type(filling))


def times(ab, above, x, trans="N"):
    """op(A) x, in extended precision."""
    ab, x, n = exact(with_corners(ab, above, 0)), exact(x), ab.shape[-1]
    ab = ab.conj() if trans == "C" else ab
    product = np.zeros(
        np.broadcast_shapes((*ab.shape[:-2], 1, 1), x.shape), (ab.sum() + x.sum()).dtype
    )
    for band in range(ab.shape[-2]):
        shift = band - above
        columns = np.arange(max(0, -shift), min(n, n - shift))
        written, read = (columns + shift, columns)[:: 1 if trans == "N" else -1]
        product[..., written, :] += ab[..., band, columns, None] * x[..., read, :]
    return product


def assert_solves(ab, above, x, b, trans="N"):
    """The residual is a few roundings of |A| |x|, with no factor for the order."""
    assert (x.dtype, x.shape[-2:]) == (b.dtype, b.shape[-2:])
    scale = largest(abs(exact(with_corners(ab, above, 0)))) * largest(exact(x)) * ab.shape[-2]
    assert np.all(largest(times(ab, above, x, trans) - b) <= 30 * np.finfo(b.dtype).eps * scale)


def general(stage, dtype, batch, n, kl, ku):
    """With as many bands on each side, random entries need pivots, and are fairly conditioned."""
    ab = stage.normal(dtype, *batch, kl + ku + 1, n)
    ab[..., ku, :] += 0 if kl == ku > 0 else 5 * (kl + ku + 1) ** 0.5
    return with_corners(ab, ku)


def positive(stage, dtype, batch, n, k, uplo):
    """Its stored bands, and all of them."""
    lower = stage.normal(dtype, *batch, k + 1, n)
    lower[..., 0, :] = 4 * k + 4 + lower[..., 0, :].real / 4
    upper = [np.roll(lower[..., band, :], band, -1).conj() for band in range(k, 0, -1)]
    whole = np.stack([*upper, *np.moveaxis(lower, -2, 0)], -2)
    stored = with_corners(lower, 0) if uplo == "L" else with_corners(whole[..., : k + 1, :], k)
    if dtype.kind == "c":
        stored.imag[..., 0 if uplo == "L" else k, :] = np.nan
    return stored, whole


def solved(stage, routine, matrices, b, **flags):
    operands = [*map(stage.put, matrices), stage.put(b)]
    outs = stage.some_out(b.dtype, b.shape, operands[-1]), stage.some_out(np.int32, b.shape[:-2])
    x, info = stage.collect(routine(*operands, **flags, out=outs), outs)
    assert (info.dtype, info.shape, info.any()) == (np.int32, b.shape[:-2], False)
    return x


@over_solver_types
@given(data=st.data(), seed=seeds, batch=batches, n=orders, k=sizes(3))
def test_gtsv(kit, dtype, data, seed, batch, n, k):
    stage = Stage(kit, seed, data.draw)
    ab = general(stage, dtype, some_batch(data.draw, batch), n, 1, 1)
    b = stage.normal(dtype, *batch, n, k)
    diagonals = ab[..., 2, :-1], ab[..., 1, :], ab[..., 0, 1:]
    assert_solves(ab, 1, solved(stage, anyblas.gtsv, diagonals, b), b)


@over_solver_types
@given(
    data=st.data(), seed=seeds, batch=batches, n=orders, k=sizes(3), bands=bands, trans=transposes
)
def test_gbsv_and_its_factors(kit, dtype, data, seed, batch, n, k, bands, trans):
    stage, (kl, ku) = Stage(kit, seed, data.draw), bands
    ab = general(stage, dtype, some_batch(data.draw, batch), n, kl, ku)
    b = stage.normal(dtype, *batch, n, k)
    assert_solves(ab, ku, solved(stage, anyblas.gbsv, [ab], b, kl=kl, ku=ku), b)

    stage = Stage(kit, seed, data.draw)
    lu, pivots, info = stage.collect(anyblas.gbtrf(stage.put(ab), kl=kl, ku=ku))
    assert_equal(lu, with_corners(lu, kl + ku, 0))
    assert not info.any()
    operands = stage.put(with_corners(lu, kl + ku)), stage.put(pivots), stage.put(b)
    out = stage.some_out(dtype, b.shape, operands[2])
    x = stage.collect(anyblas.gbtrs(*operands, kl=kl, ku=ku, trans=trans, out=out), out)
    assert_solves(ab, ku, x, b, trans)


@over_solver_types
@given(data=st.data(), seed=seeds, batch=batches, n=orders, k=sizes(3), uplo=uplos)
def test_pbsv_and_its_factor(kit, dtype, data, seed, batch, n, k, uplo):
    stage, width = Stage(kit, seed, data.draw), data.draw(st.sampled_from([0, 1, 2, 7, 45]))
    stored, whole = positive(stage, dtype, some_batch(data.draw, batch), n, width, uplo)
    b = stage.normal(dtype, *batch, n, k)
    assert_solves(whole, width, solved(stage, anyblas.pbsv, [stored], b, uplo=uplo), b)

    stage, above = Stage(kit, seed, data.draw), width * (uplo == "U")
    factor, info = stage.collect(anyblas.pbtrf(stage.put(stored), uplo=uplo))
    assert not info.any()
    assert_equal(factor, with_corners(factor, above, 0))
    x = anyblas.pbtrs(stage.put(with_corners(factor, above)), stage.put(b), uplo=uplo)
    assert_solves(whole, width, stage.collect(x), b)


@over_types(D, Z)
@pytest.mark.parametrize(("kl", "ku"), [(1, 1), (5, 4), (32, 32), (90, 70)])
def test_the_factors_are_lapacks(any_stage, dtype, kl, ku):
    stage, n = any_stage, 150
    ab = with_corners(stage.normal(dtype, kl + ku + 1, n), ku, 0)
    gbtrf, pbtrf = scipy.linalg.get_lapack_funcs(("gbtrf", "pbtrf"), (ab,))
    lu, pivots, _ = anyblas.gbtrf(stage.put(ab), kl=kl, ku=ku)
    expected = gbtrf(np.vstack([np.zeros((kl, n)), ab]), kl, ku)
    np.testing.assert_allclose(stage.get(lu), expected[0], atol=1e-9)
    assert_equal(stage.get(pivots), expected[1])
    for trans in "NC":
        x = anyblas.gbtrs(
            lu, pivots, stage.put(b := stage.normal(dtype, n, 2)), kl=kl, ku=ku, trans=trans
        )
        assert_solves(ab, ku, stage.get(x), b, trans)
    for uplo in "LU":
        stored = np.nan_to_num(positive(stage, dtype, (), n, kl, uplo)[0])
        factor = stage.get(anyblas.pbtrf(stage.put(stored), uplo=uplo)[0])
        np.testing.assert_allclose(factor, pbtrf(stored, lower=uplo == "L")[0], atol=1e-12)


@over_types(S, Z)
@pytest.mark.parametrize(("kl", "ku", "k"), [(4, 4, 1), (1, 7, 3), (16, 16, 1), (32, 20, 2)])
def test_dozens_of_bands(any_stage, dtype, kl, ku, k):
    stage = any_stage
    for n in (3, 77):
        ab, b = general(stage, dtype, (11,), n, kl, ku), stage.normal(dtype, 11, n, k)
        x, _ = stage.collect(anyblas.gbsv(stage.put(ab), stage.put(b), kl=kl, ku=ku))
        assert_solves(ab, ku, x, b)
        for uplo in "LU":
            stored, whole = positive(stage, dtype, (11,), n, kl, uplo)
            x, _ = stage.collect(anyblas.pbsv(stage.put(stored), stage.put(b), uplo=uplo))
            assert_solves(whole, kl, x, b)


@over_types(S, Z)
@pytest.mark.parametrize("layout", [Layout(), Layout(batch_fastest=True)], ids=["along", "across"])
@pytest.mark.parametrize("n", [96, 97, 256, 257, 2049, 20_000])
@pytest.mark.parametrize("k", [1, 2])
def test_long_systems_need_no_dominance(any_stage, dtype, layout, n, k):
    stage = any_stage
    ab, b = general(stage, dtype, (4,), n, k, k), stage.normal(dtype, 4, n, 1)
    # With no diagonal, the solution grows as the product of the other bands' ratios does.
    ab[1:3] = np.sign(ab[1:3].real) * (1 + ab[1:3] / n)
    ab[1, k, 1:], ab[2, k] = 0, ab[2, k] / 1e6
    # It swaps neighbours, across every cut. So each partition's own block is singular.
    ab[3] = 0
    ab[3, k, 0], ab[3, k, -1], ab[3, k - 1, 2::2], ab[3, k + 1, 1:-1:2] = 1, 1 - n % 2, 1, 1
    ab[1, k, -1] = 1
    x, info = stage.collect(anyblas.gbsv(stage.put(ab, layout), stage.put(b, layout), kl=k, ku=k))
    assert not info.any()
    assert_solves(ab, k, x, b)


@over_types(S, Z)
@pytest.mark.parametrize("k", [1, 2])
def test_large_rows_do_not_swamp_their_neighbours(any_stage, dtype, k):
    """As in penalties at a boundary, and in coefficients that jump."""
    stage, n = any_stage, 700
    large = np.finfo(dtype).eps ** -1.2
    ab, x = general(stage, dtype, (2,), n, k, k), 1 + stage.normal(dtype, 2, n, 1) / 8
    ab[:, k] += 8 * k
    ab[0, k, [0, 50, 333, -1]] = large
    # Each column is dominant too, so LAPACK exchanges no rows, and is as accurate.
    weights = large ** stage.random.random(n + 2 * k)
    rows = np.arange(n) + np.arange(2 * k + 1)[:, None]
    ab[1] *= np.minimum(weights[rows], weights[rows[k]]) / 8
    ab[1, k] = 4 * np.nansum(abs(ab[1]), 0)
    b = times(ab, k, x).astype(dtype)
    found, _ = stage.collect(anyblas.gbsv(stage.put(ab), stage.put(b), kl=k, ku=k))
    assert abs(found - x).max() <= 30 * np.finfo(dtype).eps


@pytest.mark.parametrize("k", [1, 2])
def test_constant_bands_do_not_grow(any_stage, k):
    """Elimination in another order than LAPACK's could, as it does on some cyclic matrices."""
    stage, n, choices = any_stage, 3000, [-2.1, -1, -0.45, 0, 0.6, 1.05, 1.9]
    halves = np.array([*itertools.product(choices, repeat=k + 1)])
    stencils = np.concatenate(
        [halves, halves[:, -2::-1] * stage.random.choice([-1, 1], (len(halves), k))], 1
    )
    ab = np.repeat(stencils[:, :, None], n, 2).astype(S)
    b = stage.normal(S, len(ab), n, 1)
    is_fair = largest(anyblas.gbsv(exact(ab).astype(D), b.astype(D), kl=k, ku=k)[0]) < 1e4
    assert is_fair.sum() > len(ab) / 3
    ab, b = ab[is_fair], b[is_fair]
    assert_solves(ab, k, stage.get(anyblas.gbsv(stage.put(ab), stage.put(b), kl=k, ku=k)[0]), b)


@over_types(S, Z)
@pytest.mark.parametrize(("n", "k"), [(20, 1), (700, 1), (700, 2), (100, 4)])
def test_a_bad_system_gets_its_info_and_disturbs_no_other(any_stage, dtype, n, k):
    stage, places = any_stage, [0, n // 2, 31 % n, 32 % n, n - 1]
    stored, ab = positive(stage, dtype, (len(places) + 3,), n, k, "L")
    b = stage.normal(dtype, len(ab), n, 2)
    for item, j in enumerate(places, 1):
        ab[item, :, j] = stored[item, :, j] = 0
    ab[-2, k, 3] = np.nan
    x, info = stage.collect(anyblas.gbsv(stage.put(ab), stage.put(b), kl=k, ku=k))
    assert (info != 0).tolist() == [False, *[True] * len(places), False, False]
    assert np.isnan(x[1:-2]).all()
    assert np.isnan(x[-2]).any()
    assert_solves(ab[[0, -1]], k, x[[0, -1]], b[[0, -1]])

    expected = [0, *(j + 1 for j in places), 0, 0]
    assert stage.get(anyblas.gbtrf(stage.put(ab), kl=k, ku=k)[2]).tolist() == expected
    for routine, more in ((anyblas.pbsv, [stage.put(b)]), (anyblas.pbtrf, [])):
        found, info = stage.collect(routine(stage.put(stored), *more, uplo="L"))
        assert info.tolist() == expected
        assert_equal(np.isnan(found).all(axis=(1, 2)), info != 0)
        assert not np.isnan(found[info == 0]).any()


@pytest.mark.parametrize("kl", [1, 140])
@pytest.mark.parametrize("trans", ["N", "T"])
def test_a_pivot_outside_its_band_gives_nan(stage, kl, trans):
    n, b = 150, stage.normal(S, 3, 150, 1)
    lu = np.eye(2 * kl + 1, 1, -kl, S).repeat(n, 1)
    pivots = np.tile(np.arange(n, dtype=np.int32), (3, 1))
    pivots[0, 5], pivots[1, -1] = 4, n
    x = stage.collect(anyblas.gbtrs(*map(stage.put, (lu, pivots, b)), kl=kl, ku=0, trans=trans))
    assert np.isnan(x[:2]).all()
    assert_equal(x[2], b[2])


@over_types(S, Z)
@pytest.mark.parametrize("layout", [Layout(), Layout(transposed=True)], ids=["across", "along"])
def test_one_matrix_with_many_sides(any_stage, dtype, layout):
    stage, n = any_stage, 41
    ab = general(stage, dtype, (), n, 1, 1)
    b = stage.normal(dtype, n, 17_000 if stage.kit.device == "cuda" else 1100)
    diagonals = map(stage.put, (ab[2, :-1], ab[1], ab[0, 1:]))
    assert_solves(ab, 1, stage.collect(anyblas.gtsv(*diagonals, stage.put(b, layout)))[0], b)
    for uplo, trans in ("LN", "UC"):
        stored = np.nan_to_num(positive(stage, dtype, (), n, 2, uplo)[0])
        x = stage.collect(
            anyblas.tbsv(stage.put(stored), stage.put(b.T, layout), uplo=uplo, trans=trans)
        )
        assert_solves(stored, 2 * (uplo == "U"), x.T, b, trans)


def test_scipys_names():
    ab, b = np.array([[0, 1, 2.0], [4, 5, 6], [1, 2, 0]]), np.arange(6.0).reshape(3, 2)
    np.testing.assert_allclose(
        linalg.solve_banded((1, 1), ab, b), scipy.linalg.solve_banded((1, 1), ab, b)
    )
    for lower, own in ((False, ab[:2]), (True, ab[1:])):
        expected = scipy.linalg.solveh_banded(own, b, lower=lower)
        np.testing.assert_allclose(linalg.solveh_banded(own, b, lower=lower), expected)
    with pytest.raises(
        linalg.LinAlgError, match="solveh_banded: the matrix is not positive definite"
    ):
        linalg.solveh_banded(-ab[:2], b, check=True)
    with pytest.raises(ValueError, match=r"gtsv: b has shape \(3, 3\), which beside d of shape"):
        anyblas.gtsv(ab[0, 1:], ab, ab[0, 1:], ab)
