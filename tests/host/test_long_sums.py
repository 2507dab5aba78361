"""Single-precision sums do not drift, however long they are and however their terms lie.

The terms of most sums are equal, so that their rounding errors add up.
"""

import numpy as np
import pytest

import anyblas

TERM = np.float32(0.1)
TYPES = [np.float32, np.complex64]
#: Past each length at which sums begin to be cut, and far beyond. None is of whole blocks.
LENGTHS = [1001, 4001, 16001, 40001, 1_000_003]

LAYOUTS = {
    "contiguous": lambda n, value: np.full(n, value),
    "strided": lambda n, value: np.full(2 * n, value)[::2],
    "reversed": lambda n, value: np.full(n, value)[::-1],
    "broadcast": lambda n, value: np.broadcast_to(value, n),
    "batched": lambda n, value: np.full((3, n), value),
    "across the batch": lambda n, value: np.full((n, 3), value).T,
}


def assert_sums(found, terms):
    np.testing.assert_allclose(found, np.multiply(terms, float(TERM)), rtol=1e-5)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n", LENGTHS)
def test_reductions(dtype, layout, n):
    x, ones = LAYOUTS[layout](n, dtype(TERM)), LAYOUTS[layout](n, dtype(1))
    assert_sums(anyblas.sum(x), n)
    assert_sums(anyblas.asum(x), n)
    assert_sums(anyblas.nrm2(x), n**0.5)
    assert_sums(anyblas.dotu(x, ones), n)
    assert_sums(anyblas.dotc(x, ones), n)


def test_a_strided_sum_passes_the_last_exact_integer():
    assert anyblas.asum(np.ones((2**25, 2), np.float32)[:, 0]) == 2**25


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("n", LENGTHS)
def test_products(dtype, order, n):
    a, ones = np.full((3, n), TERM, dtype, order), np.ones((3, n), dtype, order)
    assert_sums(anyblas.gemv(a, ones[0]), n)
    assert_sums(anyblas.gemv(a.T, ones[0].copy(), trans="C"), n)
    assert_sums(anyblas.gemv(a[::-1, ::-1], ones), n)
    assert_sums(anyblas.gemm(a, ones, trans_b="C"), n)
    assert_sums(anyblas.gemmt(a, ones.T, uplo="L")[2], n)
    assert_sums(anyblas.syr2k(a, ones), 2 * n)
    assert_sums(anyblas.syrk(a), n * float(TERM))
    assert_sums(anyblas.herk(a), n * float(TERM))


def test_products_with_large_results():
    n = 400_003
    a = np.full((70, n), TERM)
    assert_sums(anyblas.syrk(a), n * float(TERM))
    assert_sums(anyblas.gemm(a, a[:40].T), n * float(TERM))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(70_001, 2), (20_011, 12), (3, 9001, 5), (60, 601, 7)])
def test_narrow_products_of_factors_that_share_memory(shape, order):
    a = np.asarray(np.random.default_rng(0).random(shape, np.float32), order=order)
    exact = a.astype(np.float64)
    np.testing.assert_allclose(anyblas.syrk(a, trans="T"), exact.mT @ exact, rtol=1e-6)
    lagged = anyblas.gemm(a[..., 1:, :], a[..., :-1, :], trans_a="T")
    np.testing.assert_allclose(lagged, exact[..., 1:, :].mT @ exact[..., :-1, :], rtol=1e-6)


def test_half_precision():
    n, term = 1_000_003, np.float16(0.1)
    a = np.full((n, 3), term)
    found = anyblas.gemm(a.T, a[:, :1], out_dtype=np.float32)
    np.testing.assert_allclose(found, n * float(term) ** 2, rtol=1e-5)


@pytest.mark.parametrize("trans_a", "NC")
@pytest.mark.parametrize("trans_b", "NC")
@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (1, 5), (5, 1), (3, 5)])
def test_blocks_keep_conjugates_and_scalars(trans_a, trans_b, rows, columns):
    random = np.random.default_rng(0)
    a, b, c = (
        random.integers(-3, 4, (2, *shape, 2)).astype(np.float32).view(np.complex64)[..., 0]
        for shape in ((rows, 9001), (9001, columns), (rows, columns))
    )
    given = (x.mT.conj() if trans == "C" else x for x, trans in ((a, trans_a), (b, trans_b)))
    found = anyblas.gemm(*given, c, alpha=2j, beta=3, trans_a=trans_a, trans_b=trans_b)
    np.testing.assert_array_equal(found, 2j * (a @ b) + 3 * c)


@pytest.mark.parametrize(
    ("trans", "rows", "columns"), [("N", 2, 2000), ("N", 2, 100_003), ("T", 100_003, 2)]
)
def test_bands_with_long_lines(trans, rows, columns):
    band = np.broadcast_to(TERM, (rows + columns - 1, columns))
    n = columns if trans == "N" else rows
    x = np.ones(n, np.float32)
    assert_sums(anyblas.gbmv(band, x, kl=rows - 1, ku=columns - 1, m=rows, trans=trans), n)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("uplo", "LU")
def test_triangles(order, uplo):
    n = 4200
    a, x = np.full((n, n), TERM, order=order), np.ones(n, np.float32)
    packed = np.full(n * (n + 1) // 2, TERM)
    row_lengths = np.arange(1, n + 1)[:: 1 if uplo == "L" else -1]
    for routine, stored in (("symv", a), ("sbmv", a), ("spmv", packed)):
        assert_sums(getattr(anyblas, routine)(stored, x, uplo=uplo), n)
    for routine, stored in (("trmv", a), ("tbmv", a), ("tpmv", packed)):
        assert_sums(getattr(anyblas, routine)(stored, x, uplo=uplo), row_lengths)
        assert_sums(getattr(anyblas, routine)(stored, x, uplo=uplo, trans="T"), row_lengths[::-1])


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("rows", "columns"), [(1_000_003, 2), (8000, 40)])
def test_tall_least_squares(dtype, rows, columns):
    a = np.random.default_rng(0).choice([-TERM, TERM], (rows, columns)).astype(dtype)
    a[:, 0] = TERM
    solution, info = anyblas.gels(a, a[:, :1] * 2)
    np.testing.assert_allclose(solution, 2 * np.eye(columns, 1), atol=1e-6)
    assert info == 0

    factors, taus = anyblas.geqrf(a)
    exact_factors, exact_taus = np.linalg.qr(a.astype(np.result_type(a, float)), mode="raw")
    np.testing.assert_allclose(factors, exact_factors.T, rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(taus, exact_taus, rtol=1e-6)
