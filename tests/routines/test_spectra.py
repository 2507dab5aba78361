"""syev, heev, gesvd and gelss, by the residuals and the bound of LAPACK's testers."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import anyblas
from anyblas import linalg
from tests.support.factorisations import largest, orthonormal, over_solver_types
from tests.support.kits import has_subnormals
from tests.support.reference import D, S, Z, assert_equal, exact, over_types, seeds, sizes
from tests.support.stage import Stage
from tests.support.structures import as_stored, uplos

batches = st.sampled_from([(), (), (3,), (0,), (2, 1)])


def norms(a):
    return abs(a).sum(axis=-2).max(axis=-1, initial=0)


def assert_rounding(error, scale, dtype, order):
    assert np.all(norms(error) <= 30 * order * np.finfo(dtype).eps * scale)


def assert_orthonormal(columns, dtype):
    rows, count = columns.shape[-2:]
    assert_rounding(exact(columns).mT.conj() @ exact(columns) - np.eye(count), 1, dtype, rows)


def assert_is_eigen(a, w, v):
    assert (w.dtype, v.dtype, v.shape) == (a.real.dtype, a.dtype, a.shape)
    assert np.all(w[..., 1:] >= w[..., :-1])
    assert_orthonormal(v, a.dtype)
    rebuilt = exact(v) * exact(w)[..., None, :] @ exact(v).mT.conj()
    assert_rounding(rebuilt - a, norms(exact(a)), a.dtype, a.shape[-1])


def assert_is_svd(a, u, s, vh):
    count = min(a.shape[-2:])
    assert (u.dtype, s.dtype, vh.dtype, s.shape[-1]) == (a.dtype, a.real.dtype, a.dtype, count)
    assert np.all((s[..., 1:] <= s[..., :-1]) & ~np.signbit(s[..., 1:]))
    assert_orthonormal(u, a.dtype)
    assert_orthonormal(vh.mT, a.dtype)
    rebuilt = exact(u[..., :count]) * exact(s)[..., None, :] @ exact(vh[..., :count, :])
    assert_rounding(rebuilt - a, norms(exact(a)), a.dtype, max(a.shape[-2:]))


def assert_same_values(found, expected, order):
    scale = abs(exact(expected)).max(axis=-1, initial=0)
    assert_rounding((exact(found) - expected)[..., None, :], scale, found.dtype, order)


def hermitian_part(a):
    return (a + a.mT.conj()) / a.dtype.type(2)


@over_solver_types
@given(data=st.data(), seed=seeds, batch=batches, n=sizes(50), uplo=uplos)
def test_heev(kit, dtype, data, seed, batch, n, uplo):
    stage = Stage(kit, seed, data.draw)
    a = hermitian_part(stage.normal(dtype, *batch, n, n))
    stored = as_stored(a, "full", uplo)
    if dtype.kind == "c":
        stored.imag[..., range(n), range(n)] = np.nan
    given_a, routine = stage.put(stored), anyblas.heev if dtype.kind == "c" else anyblas.syev
    alone, none, _ = routine(given_a, uplo=uplo, vectors=False)
    outs = stage.some_out(a.real.dtype, a.shape[:-1]), stage.some_out(dtype, a.shape, given_a), None
    w, v, info = stage.collect(routine(given_a, uplo=uplo, out=outs), outs)
    assert_is_eigen(a, w, v)
    assert_same_values(stage.get(alone), w, n)
    assert (none, info.dtype, info.shape, info.any()) == (None, np.int32, batch, False)


@over_solver_types
@given(data=st.data(), seed=seeds, batch=batches, m=sizes(40), n=sizes(40), full=st.booleans())
def test_gesvd(kit, dtype, data, seed, batch, m, n, full):
    stage = Stage(kit, seed, data.draw)
    a = stage.normal(dtype, *batch, m, n)
    given_a, shapes = stage.put(a), [x.shape for x in np.linalg.svd(a, full)]
    no_u, alone, no_vh, _ = anyblas.gesvd(given_a, vectors=False)
    outs = stage.some_out(dtype, shapes[0], given_a), None, stage.some_out(dtype, shapes[2]), None
    *found, info = stage.collect(anyblas.gesvd(given_a, full_matrices=full, out=outs), outs)
    assert [x.shape for x in found] == shapes
    assert_is_svd(a, *found)
    assert_same_values(stage.get(alone), found[1], max(m, n))
    assert (no_u, no_vh, info.shape, info.any()) == (None, None, batch, False)


def spectra(n, eps):
    """Values that are equal, clustered, in pairs, graded, mostly zero and all zero."""
    steps = np.arange(n)
    return np.stack(
        [
            np.ones(n),
            1 + steps * eps,
            1 + steps * eps**0.5,
            steps // 3 + (steps % 3) * 10 * eps,
            (steps // 2 + 1) * (-1.0) ** steps,
            (-1.0) ** steps,
            np.logspace(0, 2 * np.log10(eps), n),
            np.where(steps < 2, 1, eps),
            steps == 0,
            0 * steps,
        ]
    )


def special_matrices(stage, dtype, n):
    """Wilkinson's, glued copies, a second difference, all ones, a permutation and graded ones."""
    beside, steps = np.eye(n, k=1) + np.eye(n, k=-1), np.arange(n)
    glued = beside * np.where(np.minimum.outer(steps, steps) % 7 == 6, 1e-6, 1)
    grades = np.logspace(0, np.log10(np.finfo(dtype).eps), n)
    graded = hermitian_part(stage.normal(dtype, n, n)) * np.outer(grades, grades)
    return np.stack(
        [
            beside + np.diag(abs(steps - n // 2)),
            glued + np.diag(abs(steps % 7 - 3)),
            2 * np.eye(n) - beside,
            np.ones((n, n)),
            np.eye(n)[::-1],
            np.diag(steps % 3),
            graded,
            graded[::-1, ::-1],
        ]
    )


orders = pytest.mark.parametrize("n", [2, 3, 4, 7, 16, 32, 33, 70])


@over_types(S, Z)
@orders
def test_hard_eigenproblems(any_stage, dtype, n):
    stage, basis = any_stage, orthonormal(any_stage, dtype, n, n)
    made = basis * spectra(n, np.finfo(dtype).eps)[:, None] @ basis.conj().T
    a = hermitian_part(np.concatenate([made, special_matrices(stage, dtype, n)]).astype(dtype))
    a = np.tile(a, (30 if n <= 3 else 1, 1, 1))  # The host has a method for many tiny ones.
    w, v, info = stage.collect(anyblas.heev(stage.put(a), uplo="L"))
    assert not info.any()
    assert_is_eigen(a, w, v)
    assert_same_values(stage.get(anyblas.heev(stage.put(a), uplo="L", vectors=False)[0]), w, n)


@over_types(S, Z)
@orders
def test_hard_singular_values(any_stage, dtype, n):
    stage, (left, right) = any_stage, (orthonormal(any_stage, dtype, n, n) for _ in range(2))
    made = left * spectra(n, np.finfo(dtype).eps)[:, None] @ right
    others = [np.eye(n, k=1), np.roll(np.eye(n), 1, 0), np.triu(np.ones((n, n)))]
    a = np.concatenate([made, special_matrices(stage, dtype, n), others]).astype(dtype)
    a = np.tile(a, (30 if n <= 3 else 1, 1, 1))
    u, s, vh, info = stage.collect(anyblas.gesvd(stage.put(a)))
    assert not info.any()
    assert_is_svd(a, u, s, vh)
    assert_same_values(stage.get(anyblas.gesvd(stage.put(a), vectors=False)[1]), s, n)


@over_types(S, Z)
def test_a_matrix_that_several_groups_share(any_stage, dtype):
    a = hermitian_part(any_stage.normal(dtype, 230, 230))
    assert_is_eigen(a, *any_stage.collect(anyblas.heev(any_stage.put(a), uplo="U"))[:2])


@over_types(S, Z)
@pytest.mark.parametrize(("count", "n"), [(600, 3), (4, 7), (4, 40)])
def test_the_ends_of_the_range_and_a_bad_matrix(stage, dtype, count, n):
    limits, a = np.finfo(dtype), hermitian_part(stage.integers(dtype, count, n, n, most=8))
    tiny = limits.smallest_normal * 2.0 ** (-1 if has_subnormals(stage.kit.device, dtype) else 30)
    scales = np.ones((count, 1), limits.dtype)
    scales[:2, 0] = 2.0 ** (limits.maxexp - 10), tiny
    given = a * scales[..., None]
    given[2, n - 1, 0], given[3, 1, 1] = np.nan, np.inf
    good = np.arange(count) // 2 != 1
    for results, check in (
        (
            anyblas.heev(stage.put(given), uplo="L"),
            lambda a, w, v: assert_is_eigen(a, w / scales[good], v),
        ),
        (
            anyblas.gesvd(stage.put(given)),
            lambda a, u, s, vh: assert_is_svd(a, u, s / scales[good], vh),
        ),
    ):
        *found, info = stage.collect(results)
        assert_equal(info != 0, ~good)
        assert all(np.isnan(x[~good]).all() for x in found)
        check(a[good], *(x[good] for x in found))


@pytest.mark.parametrize("shape", [(2, 9, 3), (2, 3, 9)])
def test_a_bad_oblong_matrix(stage, shape):
    a = np.zeros(shape, S) + np.eye(*shape[1:], dtype=S)
    a[1, -1, -1] = np.nan
    for results in (
        anyblas.gesvd(stage.put(a), full_matrices=True),
        anyblas.gelss(stage.put(a), stage.put(a[0, :, 0])),
    ):
        *found, info = stage.collect(results)
        assert info.tolist() == [0, 1]
        for x in found:
            assert not np.isnan(x[0]).any()
            assert np.isnan(x[1]).all() if x.dtype == S else x.tolist() == [3, 0]


@over_solver_types
@given(data=st.data(), seed=seeds, batch=batches, m=sizes(20), n=sizes(20), k=sizes(5))
def test_least_norm(kit, dtype, data, seed, batch, m, n, k):
    stage, rank = Stage(kit, seed, data.draw), data.draw(st.integers(0, min(m, n)))
    left, right = (orthonormal(stage, dtype, size, rank) for size in (m, n))
    a = (left * stage.random.uniform(1, 2, (*batch, 1, rank)) @ right.T).astype(dtype)
    b, inverse = stage.normal(dtype, *batch, m, k), np.linalg.pinv(exact(a), 1e-3)
    operands = stage.put(a), stage.put(b)
    x, residuals, found_rank, s = stage.collect(linalg.lstsq(*operands, rcond=1e-3))
    assert_equal(found_rank, np.full(batch, rank, np.int32))
    assert_same_values(s, np.linalg.svdvals(exact(a)), max(m, n))
    assert_rounding(x - inverse @ b, norms(b), dtype, max(m, n))
    expected = (abs(a @ inverse @ b - b) ** 2).sum(axis=-2)[..., : k if m > n else 0]
    assert residuals.shape == expected.shape
    assert_rounding((residuals - expected)[..., None, :], largest(b) ** 2, dtype, m * m)
    assert_rounding(stage.get(linalg.pinv(operands[0], 1e-3)) - inverse, 1, dtype, max(m, n))


@over_types(S, D)
def test_rcond_is_numpys(stage, dtype):
    eps, b = np.finfo(dtype).eps, np.ones(5, dtype)
    a = np.diag([1, 1e-2, 8 * eps, 2 * eps, eps / 2]).astype(dtype)
    rconds = (None, -1, 0, 0.1)
    ranks = [stage.get(anyblas.gelss(stage.put(a), stage.put(b), rcond=x)[1]) for x in rconds]
    assert ranks == [3, 4, 5, 1]
    each = stage.put(np.array([1e-3, 0.1], dtype))
    assert stage.get(
        anyblas.gelss(stage.put(np.stack([a, a])), stage.put(b), rcond=each)[1]
    ).tolist() == [2, 1]


def test_a_tall_fit_of_deficient_rank(any_stage):
    a, b = any_stage.integers(S, 9000, 4), any_stage.normal(S, 9000)
    a[:, 3] = a[:, 0] - a[:, 1]
    found = any_stage.collect(linalg.lstsq(any_stage.put(a), any_stage.put(b)))
    x, _, rank, s = np.linalg.lstsq(exact(a), exact(b))
    for ours, theirs in zip(found, (x, [((a @ x - b) ** 2).sum()], rank, s), strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-4, 1e-4)


@over_types(S, D)
@pytest.mark.parametrize("n", [12, 16])
def test_the_equal_values_of_cliques(any_stage, dtype, n):
    """Their rotations meet equal diagonals, with a zero on one side and a rounding on the other."""
    members = np.arange(n) // np.arange(2, n)[:, None]
    cliques = (members[:, :, None] == members[:, None]) - np.eye(n)
    a = (np.arange(1, 101)[:, None, None, None] / 100 * cliques).astype(dtype)
    w, v, info = any_stage.collect(anyblas.syev(any_stage.put(a), uplo="L"))
    assert_is_eigen(a, w, v)
    assert not info.any()


def test_many_rows_do_not_cost_single_precision_its_rank(stage):
    t = np.linspace(20, 80, 100_000)
    a, b = np.c_[np.ones_like(t), t, t].astype(S), (100 + 2 * t).astype(S)
    x, rank, _, _ = stage.collect(anyblas.gelss(stage.put(a), stage.put(b)))
    assert rank == 2
    np.testing.assert_allclose(x, [100, 1, 1], rtol=1e-3)
