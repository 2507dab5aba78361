"""Structured products that are cut into tiles: they are exact on integers, and never crash."""

import subprocess
import sys

import numpy as np
import pytest

import anyblas
from anyblas._host import structured_tiles, summation
from tests.support.exact import integers


@pytest.fixture(params=["short vectors", "short sums"])
def small_tiles(request, monkeypatch):
    """Each reason for tiles, at sizes for which a dense reference is cheap."""
    monkeypatch.setattr(summation, "SERIAL_BLOCK", 7)
    if request.param == "short vectors":
        monkeypatch.setattr(structured_tiles, "_VECTOR_BYTES", 200)
    else:
        monkeypatch.setattr(summation, "drifts", lambda *_: True)
        monkeypatch.setattr(summation, "GEMV_BLOCK", 9)


def as_band(a, below, above):
    band = np.full((below + above + 1, a.shape[1]), np.nan, a.dtype)
    for i, j in np.ndindex(a.shape):
        if -above <= i - j <= below:
            band[above + i - j, j] = a[i, j]
    return band


def with_trans(a, trans):
    return {"N": a, "T": a.T, "C": a.T.conj()}[trans]


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize("shape", [(90, 90), (150, 40), (40, 150)])
@pytest.mark.parametrize(("below", "above"), [(0, 0), (3, 0), (0, 3), (2, 5), (60, 31), (160, 160)])
def test_general_bands(shape, below, above):
    a = np.triu(np.tril(integers(np.complex64, *shape), above), -below)
    band = as_band(a, below, above)
    for trans in "NTC":
        x = integers(np.complex64, with_trans(a, trans).shape[1])
        found = anyblas.gbmv(band, x, kl=below, ku=above, m=shape[0], trans=trans)
        np.testing.assert_array_equal(found, with_trans(a, trans) @ x)


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize("uplo", "LU")
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("storage", ["full", "packed", 0, 3, 40, 120])
def test_triangles(uplo, order, storage):
    n = 101
    bands = storage if isinstance(storage, int) else n - 1
    below, above = (bands, 0) if uplo == "L" else (0, bands)
    is_stored = np.triu(np.tril(np.ones((n, n), bool), above), -below)
    a, x = integers(np.complex64, n, n) * is_stored, integers(np.complex64, n)
    if storage == "full":
        triangular, hermitian, stored = anyblas.trmv, anyblas.hemv, np.where(is_stored, a, np.nan)
    elif storage == "packed":
        triangular, hermitian, stored = anyblas.tpmv, anyblas.hpmv, a.T[is_stored.T]
    else:
        triangular, hermitian, stored = anyblas.tbmv, anyblas.hbmv, as_band(a, below, above)
    stored, beside = np.asarray(stored, order=order), a - np.diag(a.diagonal())

    mirrored = beside + beside.T.conj() + np.diag(a.diagonal().real)
    np.testing.assert_array_equal(hermitian(stored, x, uplo=uplo), mirrored @ x)
    for trans in "NTC":
        found = triangular(stored, x, uplo=uplo, trans=trans)
        np.testing.assert_array_equal(found, with_trans(a, trans) @ x)
        found = triangular(stored, x, uplo=uplo, trans=trans, unit_diagonal=True)
        np.testing.assert_array_equal(found, with_trans(beside, trans) @ x + x)


LONG_BANDS = """
import sys

import numpy as np
import scipy.linalg
from threadpoolctl import threadpool_limits

import anyblas

threadpool_limits(int(sys.argv[1]))
n, dtype = int(sys.argv[2]), sys.argv[3]
band, x = np.ones((17, n), dtype, "F"), np.ones(n, dtype)
for trans in "NT":
    assert (anyblas.tbmv(band[:9], x, uplo="L", trans=trans)[8:-8] == 9).all()
    assert (anyblas.gbmv(band, x, kl=8, ku=8, trans=trans)[8:-8] == 17).all()
two_columns = np.ones((n, 2), dtype, "F")
assert (anyblas.gbmv(two_columns, x[:2], kl=n - 1, ku=0, m=n)[1:] == 2).all()
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("threads", "n", "dtype"), [(2, 1_100_001, "complex128"), (64, 140_001, "float32")]
)
def test_long_bands_on_many_threads(threads, n, dtype):
    """A copy of the vector for each thread is more than OpenBLAS's buffer holds."""
    subprocess.run([sys.executable, "-c", LONG_BANDS, str(threads), str(n), dtype], check=True)
