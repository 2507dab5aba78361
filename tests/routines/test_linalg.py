"""anyblas.linalg, beside NumPy and SciPy."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, strategies as st

from anyblas import linalg
from tests.support.factorisations import (
    LARGE_BATCH,
    assert_is_cholesky,
    assert_small,
    assert_solves,
    largest,
    over_solver_types,
    positive_definite,
)
from tests.support.reference import S, Z, assert_equal, exact, over_types, seeds, sizes
from tests.support.stage import Stage

batches = st.sampled_from([(), (3,), (0,), (2, 1)])


@over_solver_types
@given(data=st.data(), seed=seeds, batch=batches, n=sizes(40))
def test_determinants(kit, dtype, data, seed, batch, n):
    stage = Stage(kit, seed, data.draw)
    a = stage.normal(dtype, *batch, n, n) / dtype.type(2)
    given_a, expected = stage.put(a), np.linalg.slogdet(exact(a))
    sign, logarithm = stage.collect(tuple(linalg.slogdet(given_a)))
    found = stage.collect(linalg.det(given_a))
    assert (sign.dtype, logarithm.dtype, found.dtype) == (dtype, a.real.dtype, dtype)
    allowed = 4 * (n + 1) * np.finfo(dtype).eps * (np.linalg.cond(exact(a)) if a.size else 1)
    assert np.all(abs(sign - expected.sign) <= allowed * (dtype.kind == "c"))
    assert np.all(abs(logarithm - expected.logabsdet) <= allowed)
    assert np.all(abs(found / np.linalg.det(exact(a)) - 1) <= allowed)


@over_types(S, Z)
@pytest.mark.parametrize(("count", "n"), [(4, 4), (LARGE_BATCH, 4), (4, 200)])
def test_determinants_at_the_ends_of_the_range(stage, dtype, count, n):
    huge, a = np.finfo(dtype).max / 4, np.tile(np.eye(n, dtype=dtype)[::-1], (count, 1, 1))
    huge = 2.0 ** np.floor(np.log2(huge))
    a[0, : n // 2] *= huge / 2**20
    a[0, n // 2 :] /= huge / 2**20
    a[1] *= huge
    a[2, 1], a[3, 1, 1] = 0, np.nan
    sign, logarithm = stage.collect(tuple(linalg.slogdet(stage.put(a))))
    assert_equal(sign[:4].real, np.array([1, 1, 0, np.nan]))
    np.testing.assert_allclose(
        logarithm[:4], [0, n * np.log(float(huge)), -np.inf, np.nan], 1e-6, 1e-6
    )
    assert_equal(stage.get(linalg.det(stage.put(a)))[:4].real, np.array([1, np.inf, 0, np.nan]))


@over_solver_types
@given(data=st.data(), seed=seeds, batch=batches, m=sizes(30), n=sizes(30))
def test_qr(kit, dtype, data, seed, batch, m, n):
    stage = Stage(kit, seed, data.draw)
    a, mode = stage.normal(dtype, *batch, m, n), data.draw(st.sampled_from(["reduced", "complete"]))
    found = linalg.qr(given_a := stage.put(a), mode)
    q, r = stage.collect((found.Q, found.R))
    assert [q.shape, r.shape] == [x.shape for x in np.linalg.qr(a, mode)]
    assert_equal(r, np.triu(r))
    assert_small(exact(q) @ r - a, largest(a), dtype, m + n)
    assert_small(exact(q).mT.conj() @ q - np.eye(q.shape[-1]), 1, dtype, m)
    assert_equal(stage.get(linalg.qr(given_a, "r")), r[..., : min(m, n), :])


def test_raw_qr_is_numpys():
    a = np.random.default_rng(0).standard_normal((2, 5, 3))
    for pair in zip(linalg.qr(a, "raw"), np.linalg.qr(a, "raw"), strict=True):
        np.testing.assert_allclose(*pair)
    with pytest.raises(ValueError, match="qr: mode is 'economic', but must be"):
        linalg.qr(a, "economic")


def test_b_is_matrices_unless_it_has_one_axis(stage):
    a, b = positive_definite(stage, S, 3, 3), stage.normal(S, 3, 3)
    given_a, given_b = stage.put(a), stage.put(b)
    assert_solves(a, stage.get(linalg.solve(given_a, given_b)), b)
    assert_solves(a, stage.get(linalg.solve(given_a, stage.put(b[0])))[..., None], b[:1].T)
    for upper in (False, True):
        factor = linalg.cholesky(given_a, upper=upper)
        assert_is_cholesky(a, stage.get(factor).mT if upper else stage.get(factor))
        assert_solves(a, stage.get(linalg.cho_solve((factor, not upper), given_b)), b)


@pytest.mark.parametrize("trans", [0, 1, 2, "N", "T", "C"])
def test_solve_triangular_is_scipys(trans):
    a, b = np.array([[2, 1j], [3, 4j]]), np.array([1, 2j])
    for options in ({}, {"lower": True}, {"unit_diagonal": True, "check_finite": False}):
        expected = scipy.linalg.solve_triangular(a, b, trans, **options)
        np.testing.assert_allclose(linalg.solve_triangular(a, b, trans, **options), expected)


@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (lambda a, **check: linalg.solve(a, a, **check), "solve: matrix .1, 0. is singular"),
        (linalg.inv, "inv: matrix .1, 0. is singular"),
        (linalg.cholesky, "cholesky: matrix .1, 0. is not positive definite .info is 2"),
        (lambda a, **check: linalg.solve_triangular(a, a, **check), "matrix .1, 0. is singular"),
    ],
)
def test_a_failure_gives_nan_unless_it_is_checked(stage, function, complaint):
    a = np.tile(np.eye(2, dtype=S), (2, 2, 1, 1))
    function(stage.put(a), check=True)
    a[1, :, 1, 1] = 0
    assert np.isnan(stage.get(function(stage.put(a)))).any(axis=(1, 2, 3)).tolist() == [False, True]
    with pytest.raises(np.linalg.LinAlgError, match=complaint):
        function(stage.put(a), check=True)


def test_pinv_finds_the_rank_in_single_precision(stage):
    a = np.arange(1, 10, dtype=np.float32).reshape(3, 3)
    found = stage.get(linalg.pinv(stage.put(a)))
    np.testing.assert_allclose(found, np.linalg.pinv(a.astype(np.float64)), atol=1e-5)


@pytest.mark.parametrize("lower", [False, True])
def test_scipys_own_arguments_are_taken(lower):
    a, b = np.array([[4.0, 2], [2, 17]]), np.array([24.0, 172])
    factors = np.stack([scipy.linalg.cholesky(a, lower=lower)] * 3)
    np.testing.assert_allclose(linalg.cho_solve((factors, np.full(3, lower)), b), [[1, 10]] * 3)
    found = linalg.solve_triangular(a, b, np.int64(1), lower)
    np.testing.assert_allclose(found, scipy.linalg.solve_triangular(a, b, 1, lower))


def test_usual_slips_are_explained():
    a = np.stack([np.eye(2)] * 5)
    with pytest.raises(ValueError, match=r"b has shape \(5, 2\).* Write b\[\.\.\., None\]"):
        linalg.solve(a, np.ones((5, 2)))
    with pytest.raises(TypeError, match="must be a pair"):
        linalg.cho_solve(a[0], np.ones(2))
    with pytest.raises(ValueError, match="all be lower, or all be upper"):
        linalg.cho_solve((a, np.arange(5) > 2), np.ones(2))
