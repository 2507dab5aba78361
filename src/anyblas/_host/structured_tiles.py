"""A structured matrix times a vector, in tiles that the BLAS can safely take.

Tiles keep vectors short, since OpenBLAS puts a copy for each thread in one buffer of 32 MB, and
does not check that they fit. They also keep single-precision sums short: see summation.py.
"""

from collections.abc import Iterator

import numpy as np

from anyblas._core.structure import Kind, Storage, Structure
from anyblas._core.types import DType
from anyblas._host import structured_blas, structures, summation
from anyblas._host.slots import Values

#: The longest vector in one call. Copies for over 200 threads fit in OpenBLAS's buffer.
_VECTOR_BYTES = 1 << 17


def _drifts(structure: Structure, transposed: bool, dtype: DType) -> bool:
    """Whether the BLAS's sums would be too long. It adds along a row one term after another."""
    bands = structure.below + structure.above + 1
    if transposed and not structure.is_mirrored:
        return summation.drifts(dtype, min(bands, structure.rows), summation.GEMV_BLOCK)
    return summation.drifts(dtype, min(bands, structure.columns))


def product(structure: Structure, transposed: bool, a: Values, x: Values) -> Values:
    """The matrix, or its transpose, times x. In full storage it must not be row-major."""
    height = width = _VECTOR_BYTES // x.itemsize
    sum_type = x.dtype
    if _drifts(structure, transposed, x.dtype):
        # A tile's call is costly, so it has the longest sums that can be left whole.
        height = summation.WHOLE_BLOCKS * summation.GEMV_BLOCK
        width = summation.WHOLE_BLOCKS * summation.SERIAL_BLOCK
        sum_type = summation.WIDER[x.dtype]
    elif max(structure.rows, structure.columns) <= height:
        return structured_blas.product(structure, transposed, a, x)
    elif structure.storage is Storage.PACKED:
        width = summation.SERIAL_BLOCK  # Its tiles are copies, so they are kept small.

    sums = np.zeros(structure.columns if transposed else structure.rows, sum_type)
    for rows, columns in _tiles(structure, height, width):
        tile, stored = structures.tile(a, structure, rows, columns)
        has_mirror = structure.is_mirrored and not tile.is_mirrored
        if has_mirror or not transposed:
            sums[rows] += structured_blas.product(tile, False, stored, x[columns])
        if has_mirror and structure.kind is Kind.HERMITIAN:
            sums[columns] += structured_blas.product(tile, True, stored, x[rows].conj()).conj()
        elif has_mirror or transposed:
            sums[columns] += structured_blas.product(tile, True, stored, x[rows])
    return sums.astype(x.dtype, copy=False)


def _tiles(structure: Structure, height: int, width: int) -> Iterator[tuple[slice, slice]]:
    """Rows and columns that cover the stored elements. A triangle's diagonal is in square tiles."""
    for columns in _cut(0, structure.columns, width):
        top = max(0, columns.start - structure.above)
        bottom = min(structure.rows, columns.stop + structure.below)
        if structures.is_triangle(structure):
            yield columns, columns
            top, bottom = (columns.stop, bottom) if structure.is_lower else (top, columns.start)
        for rows in _cut(top, bottom, height):
            left = max(columns.start, rows.start - structure.below)
            right = min(columns.stop, rows.stop + structure.above)
            yield rows, slice(left, right)


def _cut(start: int, stop: int, length: int) -> list[slice]:
    return [slice(first, min(first + length, stop)) for first in range(start, stop, length)]
