"""The methods that the host chooses by size and layout agree with the definitions."""

import ml_dtypes
import numpy as np
import pytest

import anyblas
from tests.support.exact import BLAS_TYPES, integers

LAYOUTS = {
    "rows": lambda a: a,
    "columns": lambda a: a.mT.copy().mT,
    "batch last": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
}


@pytest.mark.parametrize("dtype", BLAS_TYPES)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "sizes",
    [(3, 1, 3), (1, 5, 2), (4, 5, 6), (20, 1, 17), (9, 8, 7), (1, 1, 23), (1, 1, 99), (1, 1, 600)],
    ids=str,
)
def test_long_batches_of_small_products(dtype, layout, sizes):
    m, n, k = sizes
    a, b, c = (LAYOUTS[layout](integers(dtype, 1100, *x)) for x in ((m, k), (k, n), (m, n)))
    sums = (a[..., None] * b[:, None]).sum(axis=2)
    np.testing.assert_array_equal(anyblas.gemm(a, b), sums)
    np.testing.assert_array_equal(anyblas.gemm(a, b, alpha=2), 2 * sums)
    expected = 2 * sums + 3 * c
    np.testing.assert_array_equal(anyblas.gemm(a, b, c, alpha=2, beta=3), expected)
    np.testing.assert_array_equal(anyblas.gemm(a, b, c, alpha=2, beta=3, out=c), expected)


@pytest.mark.parametrize("dtype", BLAS_TYPES)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("out_order", "CF")
@pytest.mark.parametrize(
    "shape",
    [(67, 1), (131, 77), (5, 45, 63), (1100, 5, 6), (3, 40_009), (13, 9001)],
    ids=str,
)
def test_both_halves_of_syrk_have_the_same_bits(dtype, layout, out_order, shape):
    values = integers(dtype, *shape) * np.random.default_rng(0).random(shape)
    a = LAYOUTS[layout](values.astype(dtype))
    out = np.empty((*shape[:-1], shape[-2]), dtype, out_order)
    for alpha in (1, 0.3):
        anyblas.syrk(a, alpha=alpha, out=out)
        np.testing.assert_array_equal(out, out.mT)
        np.testing.assert_allclose(out, alpha * values @ values.mT, atol=1e-5 * shape[-1])


def test_so_do_those_of_a_large_syrk_that_is_summed_in_blocks():
    out = anyblas.syrk(np.random.default_rng(0).random((53, 33_001), np.float32))
    np.testing.assert_array_equal(out, out.T)


@pytest.mark.parametrize("dtype", [np.float16, *BLAS_TYPES])
@pytest.mark.parametrize("alpha", [0, 1, 2])
@pytest.mark.parametrize("beta", [0, 1, 3])
@pytest.mark.parametrize("slots", ["abc", "aba", "abb", "aab", "aaa"])
def test_sums_whose_result_may_be_a_term(dtype, alpha, beta, slots):
    arrays = dict(zip("abc", integers(dtype, 3, 5, 8)[..., :7], strict=True))
    a, b, out = map(arrays.get, slots)
    expected = alpha * a + beta * b
    np.testing.assert_array_equal(anyblas.geam(a, b, alpha=alpha, beta=beta, out=out), expected)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_a_16_bit_sum_is_rounded_once(dtype):
    a, b = np.random.default_rng(0).random((2, 30, 40)).astype(dtype)
    expected = (3 * a.astype(np.float32) - 5 * b.astype(np.float32)).astype(dtype)
    np.testing.assert_array_equal(anyblas.geam(a, b, alpha=3, beta=-5), expected)


@pytest.mark.parametrize("dtype", [np.float16, *BLAS_TYPES])
def test_batches_of_rank_one_updates(dtype):
    x, y, a = (integers(dtype, 40, *shape) for shape in ((9,), (7,), (9, 7)))
    terms = x[:, :, None] * y[:, None, :]
    np.testing.assert_array_equal(anyblas.geru(x, y), terms)
    expected = a + 2 * terms
    np.testing.assert_array_equal(anyblas.geru(x, y, a, alpha=2), expected)
    np.testing.assert_array_equal(anyblas.geru(x, y, a, alpha=2, out=a), expected)


@pytest.mark.parametrize("dtype", BLAS_TYPES)
@pytest.mark.parametrize("shape", [(300, 250), (3, 20, 5000), (9000, 9)], ids=str)
@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1)], ids=["down", "up"])
def test_a_vector_times_a_large_strided_matrix(dtype, shape, rows):
    for a in (strided := LAYOUTS["strided"](integers(dtype, *shape))[..., rows, :], strided.mT):
        x, y = integers(dtype, a.shape[-1]), integers(dtype, *a.shape[:-1])
        sums = (a * x).sum(axis=-1)
        np.testing.assert_array_equal(anyblas.gemm(x[None], a.mT)[..., 0, :], sums)
        expected = 2 * sums + 3 * y
        np.testing.assert_array_equal(anyblas.gemv(a, x, y, alpha=2, beta=3, out=y), expected)


@pytest.mark.parametrize("dtype", BLAS_TYPES)
@pytest.mark.parametrize("flaw", [None, 0, np.nan])
def test_one_bad_matrix_among_middling_ones_fails_alone(dtype, flaw):
    root = np.tril(integers(dtype, 6, 20, 20), -1) + 32 * np.eye(20, dtype=dtype)
    a, x = root @ root.mT.conj(), integers(dtype, 6, 20, 2)
    b, good, info = a @ x, np.arange(6) != 4, np.zeros(6)
    if flaw is not None:
        a[4, 7], a[4, :, 7], info[4] = flaw, flaw, 8
    for (found, status), expected in (
        (anyblas.gesv(a, b), x),
        (anyblas.matinv(a), np.linalg.inv(root @ root.mT.conj())),
        (anyblas.potrf(a, uplo="L"), root),
    ):
        np.testing.assert_allclose(found[good], expected[good], atol=1e-5 * abs(expected).max())
        assert np.isnan(found[4]).any() == (flaw is not None)
        assert (status == info)[good | (flaw == 0)].all()


@pytest.mark.parametrize("dtype", BLAS_TYPES)
@pytest.mark.parametrize("order", [63, 97])
def test_batches_of_hermitian_products(dtype, order):
    a, b = integers(dtype, 2, 3, order, order)
    a = a + a.mT.conj()
    lower = np.where(np.tri(order, dtype=bool), a, np.nan)
    np.testing.assert_array_equal(anyblas.hemm(lower, b, uplo="L"), a @ b)
