"""Float32 sums stay within 1e-5 at any length. Equal terms are the hard case: all round one way."""

import numpy as np
import pytest

import anyblas
from tests.support.plans import SMALL_GPU, planned_as
from tests.support.reference import C, H, S, over_types

LENGTHS = pytest.mark.parametrize("n", [4000, 10**5, 10**7])
TERM = 0.1


def assert_sums(found, expected):
    np.testing.assert_allclose(anyblas.to_host(found), expected, rtol=1e-5)


def tenths(stage, dtype, *shape):
    """An array of equal terms on the device, and their value as it is stored."""
    values = np.full(shape, TERM + 1j * TERM if dtype == C else TERM, dtype)
    return anyblas.to_device(values, stage.kit.device), values.flat[0].item()


@LENGTHS
@over_types(H, S, C)
def test_reductions(stage, dtype, n):
    columns, term = tenths(stage, dtype, n, 3)
    for x in (columns.reshape(-1)[:n], columns[:, 0], columns.T):
        assert_sums(anyblas.sum(x), n * term)
        assert_sums(anyblas.asum(x), n * (term.real + term.imag))
        assert_sums(anyblas.dotc(x, x), n * abs(term) ** 2)
        assert_sums(anyblas.nrm2(x), n**0.5 * abs(term))


def test_many_columns(stage):
    """So many vectors fill a device with a thread for each."""
    columns, term = tenths(stage, S, 4000, 10_000)
    x, _ = tenths(stage, S, 4000)
    assert_sums(anyblas.sum(columns.T), 4000 * term)
    assert_sums(anyblas.gemv(columns, x, trans="T"), 4000 * term**2)


@LENGTHS
@over_types(S, C)
def test_matrix_times_vector(stage, dtype, n):
    (a, term), (x, _) = tenths(stage, dtype, n, 4), tenths(stage, dtype, n)
    assert_sums(anyblas.gemv(a, x, trans="T"), n * term**2)
    assert_sums(anyblas.gemv(a.reshape(4, n), x), n * term**2)


@LENGTHS
def test_bands_with_long_columns(stage, n):
    (bands, term), (x, _) = tenths(stage, S, n, 2), tenths(stage, S, n)
    for a in (bands, bands.reshape(2, n).T):
        found = anyblas.gbmv(a, x, kl=n - 1, ku=0, m=n, trans="T")
        assert_sums(found, np.array([n, n - 1]) * term**2)


def assert_products(stage, dtype, n):
    a, term = tenths(stage, dtype, n, 4)
    assert_sums(anyblas.gemm(a, a, trans_a="T"), n * term**2)
    assert_sums(anyblas.herk(a.reshape(4, n)), n * abs(term) ** 2)


@LENGTHS
@over_types(S, C)
def test_matrix_products(stage, dtype, n):
    assert_products(stage, dtype, n)


@pytest.mark.slow
@over_types(S, C)
def test_matrix_products_on_a_small_gpu(stage, dtype):
    """Each of its slices is thousands of terms deep."""
    with planned_as(SMALL_GPU, stage.kit.device):
        assert_products(stage, dtype, 300_000)


def test_an_infinite_term_stays_infinite(stage):
    values = np.ones((10**5, 4), S)
    values[7] = np.inf
    a = anyblas.to_device(values, stage.kit.device)
    assert_sums(anyblas.gemv(a, a[:, 0], trans="T"), np.inf)
    with planned_as(SMALL_GPU, stage.kit.device):
        assert_sums(anyblas.gemm(a, a, trans_a="T"), np.inf)


def test_reflectors_of_a_tall_matrix(stage):
    n = 4 * 10**6
    a, term = tenths(stage, S, n, 2)
    assert_sums(anyblas.geqrf(a)[0][0], -(n**0.5) * term)
