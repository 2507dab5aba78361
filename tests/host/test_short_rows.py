"""Rows that are worked side by side give what they would give one by one."""

import numpy as np
import pytest

import anyblas
from tests.support.exact import BLAS_TYPES, integers

#: One matrix and a batch. No number of joined rows divides either height.
HEIGHTS = [(40_009,), (2, 17, 1031)]


def summed(a, b):
    return np.einsum("...ki,...kj->...ij", a, b)


@pytest.mark.parametrize("dtype", BLAS_TYPES)
@pytest.mark.parametrize("height", HEIGHTS, ids=str)
@pytest.mark.parametrize(("m", "n"), [(2, 2), (3, 2), (2, 7), (4, 4), (13, 5)])
def test_products(dtype, height, m, n):
    a, b = integers(dtype, *height, m), integers(dtype, *height, n)[..., ::-1, :].copy()
    c = integers(dtype, m, n)
    np.testing.assert_array_equal(anyblas.gemm(a, b, trans_a="T"), summed(a, b))
    np.testing.assert_array_equal(anyblas.gemm(a, b, trans_a="C"), summed(a.conj(), b))
    np.testing.assert_array_equal(
        anyblas.gemm(a.mT, b, c, alpha=2, beta=3), 2 * summed(a, b) + 3 * c
    )
    np.testing.assert_array_equal(anyblas.syrk(a, trans="T"), summed(a, a))
    np.testing.assert_array_equal(anyblas.herk(a, trans="C"), summed(a.conj(), a))


def test_a_factor_that_the_batch_shares():
    a, b = integers(float, 40, 1031, 3), integers(float, 1031, 3)
    np.testing.assert_array_equal(anyblas.gemm(a.mT, b), summed(a, b))


@pytest.mark.parametrize("dtype", BLAS_TYPES)
@pytest.mark.parametrize("uplo", "LU")
def test_a_deep_syrk_keeps_the_other_triangle(dtype, uplo):
    a, c = integers(dtype, 40_009, 3), integers(dtype, 3, 3)
    is_named = np.tri(3, dtype=bool) if uplo == "L" else np.tri(3, dtype=bool).T
    expected = np.where(is_named, 2 * summed(a, a) - c, c)
    anyblas.syrk(a, c, alpha=2, beta=-1, uplo=uplo, trans="T", out=c)
    np.testing.assert_array_equal(c, expected)


@pytest.mark.parametrize("row", [0, 5, -1])
def test_a_nan_reaches_only_its_own_row_and_column(row):
    a = integers(float, 40_009, 3)
    a[row, 1] = np.nan
    np.testing.assert_array_equal(anyblas.syrk(a, trans="T"), summed(a, a))


@pytest.mark.parametrize("dtype", [np.float16, *BLAS_TYPES])
@pytest.mark.parametrize("height", HEIGHTS, ids=str)
@pytest.mark.parametrize("width", [2, 3, 37])
def test_scaled_columns(dtype, height, width):
    a, x = integers(dtype, *height, width), integers(dtype, *height[:-1], width)
    expected = a * x[..., None, :]
    np.testing.assert_array_equal(anyblas.dgmm(a, x, side="R"), expected)
    np.testing.assert_array_equal(anyblas.dgmm(a.mT, x, side="L"), expected.mT)
    anyblas.dgmm(a, x, side="R", out=a)
    np.testing.assert_array_equal(a, expected)
