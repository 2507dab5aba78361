"""Solves and factorisations near the ends of the range, by the BLAS and by NumPy alike."""

import numpy as np
import pytest

import anyblas

#: One matrix of the larger order goes to the BLAS, a batch of the smallest to NumPy, and one
#: between them to numpy.linalg.
SHAPES = [(1, 1), (3, 3), (70, 70), (8, 3, 3), (5, 20, 20)]


@pytest.fixture(params=[np.float32, np.float64, np.complex64, np.complex128])
def dtype(request):
    return request.param


@pytest.fixture(params=["subnormal", "huge"])
def extreme(request, dtype):
    """A power of two. Four times it is a subnormal with no reciprocal, or half the largest."""
    limits = np.finfo(dtype)
    return 2.0 ** (limits.minexp - 6 if request.param == "subnormal" else limits.maxexp - 3)


@pytest.fixture(params=SHAPES, ids=str)
def shape(request):
    return request.param


def tridiagonal(shape, dtype):
    """4 on the diagonal and 1 beside it, times 1 + i if it is complex."""
    n, phase = shape[-1], 1 + 1j if np.issubdtype(dtype, np.complexfloating) else 1
    a = phase * (4 * np.eye(n) + np.eye(n, k=1) + np.eye(n, k=-1))
    return np.broadcast_to(a, shape).astype(dtype)


def scaled(a, factors):
    """Each part alone, since NumPy's complex product may overflow on the way."""
    result = a.copy()
    result.real *= factors
    if np.iscomplexobj(a):
        result.imag *= factors
    return result


def unscaled(a, factors):
    result = a.copy()
    result.real /= factors
    if np.iscomplexobj(a):
        result.imag /= factors
    return result


def factors_of_lines(n, extreme, lines):
    """For all lines, or for the last but one among ordinary ones."""
    return np.where((np.arange(n) == max(n - 2, 0)) | (lines == "all"), extreme, 1)


def assert_close(found, expected, extreme=1.0):
    """To a few roundings, which are coarser among subnormals."""
    limits = np.finfo(found.dtype)
    rounding = max(float(limits.eps), float(limits.smallest_subnormal) / extreme)
    expected = np.broadcast_to(expected, found.shape)
    np.testing.assert_allclose(found, expected, rtol=8 * rounding, atol=8 * rounding)


@pytest.mark.parametrize("lines", ["all", "one"])
def test_triangular_solves(dtype, extreme, shape, lines):
    n = shape[-1]
    a = scaled(np.tril(tridiagonal(shape, dtype)), factors_of_lines(n, extreme, lines)[:, None])
    b, upper = a.sum(axis=-1), a.mT.conj().copy()
    band = np.zeros((*shape[:-2], 2, n), dtype)
    band[..., 0, :], band[..., 1, :-1] = a.diagonal(0, -2, -1), a.diagonal(-1, -2, -1)
    for found in (
        anyblas.trsv(a, b, uplo="L"),
        anyblas.trsv(upper, b, uplo="U", trans="C"),
        anyblas.tbsv(band, b, uplo="L"),
        anyblas.tpsv(anyblas.trttp(a, uplo="L"), b, uplo="L"),
        anyblas.tpsv(anyblas.trttp(upper, uplo="U"), b, uplo="U", trans="C"),
    ):
        assert_close(found, 1)
    assert_close(anyblas.trsm(a, a, uplo="L"), np.eye(n))
    assert_close(anyblas.trsm(upper, a, uplo="U", trans="C", alpha=-1), -np.eye(n))
    assert_close(anyblas.trsm(upper, upper, uplo="U", side="R"), np.eye(n))


def test_the_least_subnormal(dtype, shape):
    identity = np.broadcast_to(np.eye(shape[-1], dtype=dtype), shape)
    a = identity * np.finfo(dtype).smallest_subnormal
    np.testing.assert_array_equal(anyblas.trsm(a, a, uplo="L"), identity)
    np.testing.assert_array_equal(anyblas.gesv(a, a)[0], identity)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_division_near_the_largest(dtype, shape):
    largest = float(np.finfo(dtype).max)
    a = np.broadcast_to(np.eye(shape[-1]) * (-largest / 2 * (1 + 1j)), shape).astype(dtype)
    b = np.full(shape[:-1], largest / 32 * 17 * (1 + 1j), dtype)
    assert_close(anyblas.trsv(a, b, uplo="L"), -1.0625)


@pytest.mark.parametrize("lines", ["all", "one"])
def test_lu(dtype, extreme, shape, lines):
    n, plain = shape[-1], tridiagonal(shape, dtype)
    factors = factors_of_lines(n, extreme, lines)
    # Scaling a column scales that of U, and leaves L and the pivots.
    a = scaled(plain, factors)
    (lu, pivots, info), (plain_lu, plain_pivots, _) = anyblas.getrf(a), anyblas.getrf(plain)
    assert not info.any()
    np.testing.assert_array_equal(pivots, plain_pivots)
    assert_close(np.tril(lu, -1), np.tril(plain_lu, -1), extreme)
    assert_close(unscaled(np.triu(lu), factors), np.triu(plain_lu), extreme)


@pytest.mark.parametrize("lines", ["all", "one"])
def test_general_solves(dtype, extreme, shape, lines):
    a = scaled(tridiagonal(shape, dtype), factors_of_lines(shape[-1], extreme, lines)[:, None])
    b, (lu, pivots, _) = a.sum(axis=-1, keepdims=True), anyblas.getrf(a)
    assert_close(anyblas.gesv(a, b)[0], 1, extreme)
    assert_close(anyblas.getrs(lu, pivots, b), 1, extreme)
    if lines == "all":
        assert_close(anyblas.getrs(lu, pivots, b, trans="T"), 1, extreme)


def test_inverses_of_huge_matrices(dtype, shape):
    huge, plain = 2.0 ** (np.finfo(dtype).maxexp - 3), tridiagonal(shape, dtype)
    a = scaled(plain, huge)
    for inverse, info in (anyblas.matinv(a), anyblas.getri(*anyblas.getrf(a)[:2])):
        assert not info.any()
        assert_close(scaled(inverse, huge), np.linalg.inv(plain), 1 / huge)


def test_cholesky(dtype, extreme, shape):
    plain = tridiagonal(shape, dtype).real.astype(dtype)
    a = scaled(plain, extreme)
    factor, info = anyblas.potrf(a, uplo="L")
    assert not info.any()
    assert_close(unscaled(factor, extreme**0.5), np.linalg.cholesky(plain), extreme)
    assert_close(anyblas.potrs(factor, a.sum(axis=-1, keepdims=True), uplo="L"), 1, extreme)


@pytest.mark.parametrize("lines", ["all", "one"])
def test_qr(dtype, extreme, shape, lines):
    """Scaling a column scales that of R, and leaves the reflectors."""
    plain, factors = tridiagonal(shape, dtype), factors_of_lines(shape[-1], extreme, lines)
    (qr, taus), (plain_qr, plain_taus) = anyblas.geqrf(scaled(plain, factors)), anyblas.geqrf(plain)
    assert_close(taus, plain_taus, extreme)
    assert_close(np.tril(qr, -1), np.tril(plain_qr, -1), extreme)
    assert_close(unscaled(np.triu(qr), factors), np.triu(plain_qr), extreme)


def test_qr_of_one_huge_entry(dtype):
    a = np.random.default_rng(0).standard_normal((6, 4)).astype(dtype)
    a[0, 0] = 0.573 * np.finfo(dtype).max
    for alone, batched in zip(anyblas.geqrf(a), anyblas.geqrf(np.stack([a] * 8)), strict=True):
        assert np.isfinite(alone).all()
        assert_close(alone, batched[0])


def test_least_squares(dtype, extreme, shape):
    a = scaled(tridiagonal(shape, dtype), min(extreme, float(np.finfo(dtype).max) / 1024))
    x, info = anyblas.gels(a, a[..., :1])
    assert not info.any()
    assert_close(x, np.eye(shape[-1], 1), extreme)


def test_only_the_extreme_items_of_a_batch_change_route(dtype, extreme):
    plain = tridiagonal((70, 70), dtype)
    a = np.stack([plain, scaled(plain, extreme), plain])
    for routine in (anyblas.getrf, anyblas.geqrf):
        for item, found in zip(a, routine(a)[0], strict=True):
            np.testing.assert_array_equal(found, routine(item)[0])
