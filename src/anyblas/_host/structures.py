"""A structured matrix's stored elements: in lines for NumPy, and as the BLAS's arguments."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from anyblas._core.structure import Kind, Storage, Structure
from anyblas._core.types import accumulator_of
from anyblas._host import blas
from anyblas._host.slots import Values

#: A matrix is worth a call of its own from the size of a square of this order.
LARGE_ORDER = 64


def column(stored: Values, structure: Structure, j: int) -> tuple[slice, Values]:
    """The rows that column j stores, and a view of their elements."""
    first = min(max(0, j - structure.above), structure.rows)
    end = min(structure.rows, j + structure.below + 1)
    if structure.storage is Storage.FULL:
        return slice(first, end), stored[..., first:end, j]
    if structure.storage is Storage.BAND:
        shift = structure.above - j
        return slice(first, end), stored[..., first + shift : end + shift, j]
    start = _packed_origin(structure, j)
    return slice(first, end), stored[..., start + first : start + end]


def _packed_origin(structure: Structure, j: Any) -> Any:
    """Element (i, j) of a packed triangle lies at this place plus i. j may be an array."""
    return j * structure.rows - j * (j + 1) // 2 if structure.is_lower else j * (j + 1) // 2


def column_beside_diagonal(
    stored: Values, structure: Structure, j: int
) -> tuple[slice, Values, Values]:
    """The same for a triangle, without the diagonal element, which comes last."""
    rows, values = column(stored, structure, j)
    if structure.is_lower:
        return slice(j + 1, rows.stop), values[..., 1:], values[..., 0]
    return slice(rows.start, j), values[..., :-1], values[..., -1]


def diagonals(stored: Values, structure: Structure) -> Iterator[tuple[slice, slice, Values]]:
    """The rows, the columns and a view of each diagonal of a band."""
    rows, columns = structure.rows, structure.columns
    for shift in range(-min(structure.above, columns - 1), min(structure.below, rows - 1) + 1):
        first, end = max(0, -shift), min(columns, rows - shift)
        values = stored[..., structure.above + shift, first:end]
        yield slice(first + shift, end + shift), slice(first, end), values


def main_diagonal(stored: Values, structure: Structure) -> Values:
    if structure.storage is Storage.FULL:
        return stored.diagonal(0, -2, -1)
    if structure.storage is Storage.BAND:
        return stored[..., structure.above, :]
    places = np.arange(structure.rows)
    return np.asarray(stored[..., _packed_origin(structure, places) + places])


def is_triangle(structure: Structure) -> bool:
    other_bands = structure.above if structure.is_lower else structure.below
    return structure.rows == structure.columns and not other_bands


def tile(
    stored: Values, structure: Structure, rows: slice, columns: slice
) -> tuple[Structure, Values]:
    """Part of one matrix, as a matrix of its own. That of a packed one is a copy in full storage.

    Its first row and column must meet the stored part, and a triangle's tile must be centred on the
    diagonal or lie clear of it.
    """
    height, width = rows.stop - rows.start, columns.stop - columns.start
    shift = rows.start - columns.start
    below, above = min(structure.below - shift, height - 1), min(structure.above + shift, width - 1)
    if rows == columns:
        part = replace(structure, rows=height, columns=width, below=below, above=above)
    else:
        part = Structure(structure.storage, Kind.PLAIN, height, width, below, above)

    if structure.storage is Storage.FULL:
        return part, stored[rows, columns]
    if structure.storage is Storage.BAND:
        middle = structure.above + shift
        return part, stored[middle - above : middle + below + 1, columns]
    tops = _packed_origin(structure, np.arange(columns.start, columns.stop)) + rows.start
    return part.stored_as(Storage.FULL), sliding_window_view(stored, height)[tops].T


@dataclass(frozen=True)
class BlasMatrix:
    """One matrix as the BLAS reads it."""

    #: Its memory, and its leading dimension unless it is packed.
    memory: tuple[Any, ...]
    uplo: str
    #: Whether that memory holds the transpose.
    is_transposed: bool


def blas_view(stored: Values, structure: Structure) -> BlasMatrix | None:
    """The matrix as it lies, if the BLAS can read it so."""
    uplo, other = "LU" if structure.is_lower else "UL"
    if stored.dtype not in blas.LETTERS:
        return None
    if structure.storage is Storage.PACKED:
        return BlasMatrix((stored,), uplo, False) if stored.flags.c_contiguous else None
    if leading := blas.leading_dimension(stored):
        return BlasMatrix((stored, leading), uplo, False)
    if structure.storage is Storage.FULL and (leading := blas.leading_dimension(stored.T)):
        return BlasMatrix((stored, leading), other, True)
    return None


def blas_matrix(stored: Values, structure: Structure) -> BlasMatrix:
    """The same, or else a copy in the same kind of storage."""
    found = blas_view(stored, structure)
    found = found or blas_view(np.array(stored, accumulator_of(stored.dtype), order="F"), structure)
    assert found
    return found


def is_large(structure: Structure) -> bool:
    sizes = structure.rows, structure.columns
    # The BLAS may count a packed matrix's elements in 32 bits.
    largest = structure.rows**2 if structure.storage is Storage.PACKED else max(sizes)
    return sizes[0] * sizes[1] >= LARGE_ORDER**2 and largest <= blas.LARGEST_INTEGER
