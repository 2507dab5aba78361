"""Structured matrices for tests: dense for the reference, and stored with NaN in all the rest."""

import numpy as np
import pytest
from hypothesis import strategies as st

from tests.support.reference import op
from tests.support.stage import DENSE, Layout

storages = pytest.mark.parametrize("storage", ["full", "band", "packed"])
uplos = st.sampled_from("LU")


def in_band(rows, columns, below, above):
    shift = np.arange(rows)[:, None] - np.arange(columns)
    return (shift <= below) & (shift >= -above)


def in_triangle(order, uplo, bands=None):
    bands = order if bands is None else bands
    return in_band(order, order, *((bands, 0) if uplo == "L" else (0, bands)))


def as_band(dense, below, above):
    rows, columns = dense.shape[-2:]
    stored = np.full((*dense.shape[:-2], below + above + 1, columns), np.nan, dense.dtype)
    i, j = np.nonzero(in_band(rows, columns, below, above))
    stored[..., above + i - j, j] = dense[..., i, j]
    return stored


def as_stored(dense, storage, uplo, bands=None):
    """The triangle of a square matrix, in the given storage."""
    if storage == "band":
        return as_band(dense, *((bands, 0) if uplo == "L" else (0, bands)))
    mask = in_triangle(dense.shape[-1], uplo)
    if storage == "packed":
        return dense.mT[..., mask.T]
    return np.where(mask, dense, np.array(np.nan, dense.dtype))


def with_diagonal(dense, values):
    changed, places = dense.copy(), np.arange(dense.shape[-1])
    changed[..., places, places] = values
    return changed


def only(dense, mask):
    return np.where(mask, dense, np.zeros((), dense.dtype))


def name_for(storage, full, band, packed):
    return {"full": full, "band": band, "packed": packed}[storage]


def triangular(values, storage, uplo, bands, unit):
    """The stored triangle, with NaN for a unit diagonal, and the whole matrix."""
    triangle = only(
        values, in_triangle(values.shape[-1], uplo, bands if storage == "band" else None)
    )
    stored = as_stored(with_diagonal(triangle, np.nan) if unit else triangle, storage, uplo, bands)
    return stored, with_diagonal(triangle, 1) if unit else triangle


orders = pytest.mark.parametrize(
    "layout",
    [DENSE, Layout(transposed=True, shift=1), Layout(transposed=True, step=-2, flipped=True)],
    ids=["by_rows", "by_columns", "reversed"],
)


def mirrored(values, uplo, name):
    """The stored triangle, with NaN in all that does not count, and the whole matrix."""
    order, is_hermitian = values.shape[-1], name == "hemm" and values.dtype.kind == "c"
    dense = np.where(in_triangle(order, uplo), values, op(values, "C" if is_hermitian else "T"))
    stored = as_stored(dense, "full", uplo)
    if is_hermitian:
        dense.imag[..., range(order), range(order)] = 0
        stored.imag[..., range(order), range(order)] = np.nan
    return stored, dense


def times(a, b, side):
    return a @ b if side == "L" else b @ a
