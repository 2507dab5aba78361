"""One call of the BLAS's level 2, for a structured matrix and a vector."""

import numpy as np

from anyblas._core.structure import Kind, Storage, Structure
from anyblas._host import blas, structures
from anyblas._host.slots import Values

_TRIANGULAR = {Storage.FULL: "tr", Storage.BAND: "tb", Storage.PACKED: "tp"}
_SYMMETRIC = {Storage.FULL: "symv", Storage.BAND: "sbmv", Storage.PACKED: "spmv"}
_HERMITIAN = {Storage.FULL: "hemv", Storage.BAND: "hbmv", Storage.PACKED: "hpmv"}


def solve(structure: Structure, transposed: bool, a: Values, x: Values) -> None:
    """Solve in place, for a contiguous x."""
    _triangular("sv", structure, transposed, a, x)


def product(structure: Structure, transposed: bool, a: Values, x: Values) -> Values:
    if structure.is_mirrored:
        return _mirrored_product(structure, a, x)
    if not structures.is_triangle(structure):
        return _general_product(structure, transposed, a, x)
    sums = x.copy()
    _triangular("mv", structure, transposed, a, sums)
    return sums


def _bands(structure: Structure) -> list[int]:
    return [max(structure.below, structure.above)] if structure.storage is Storage.BAND else []


def _triangular(suffix: str, structure: Structure, transposed: bool, a: Values, x: Values) -> None:
    matrix = structures.blas_matrix(a, structure)
    trans = "T" if transposed != matrix.is_transposed else "N"
    diagonal = "U" if structure.kind is Kind.UNIT else "N"
    name = blas.LETTERS[x.dtype] + _TRIANGULAR[structure.storage] + suffix
    blas.call(name, matrix.uplo, trans, diagonal, x.size, *_bands(structure), *matrix.memory, x, 1)


def _general_product(structure: Structure, transposed: bool, a: Values, x: Values) -> Values:
    matrix, one = structures.blas_matrix(a, structure), np.ones((), x.dtype)
    sums = np.zeros(structure.columns if transposed else structure.rows, x.dtype)
    trans = "T" if transposed != matrix.is_transposed else "N"
    sizes: tuple[int, ...]
    if structure.storage is Storage.BAND:
        name, sizes = "gbmv", (structure.rows, structure.columns, structure.below, structure.above)
    else:
        name, sizes = "gemv", a.T.shape if matrix.is_transposed else a.shape
    vectors = np.ascontiguousarray(x), 1, one, sums, 1
    blas.call(blas.LETTERS[x.dtype] + name, trans, *sizes, one, *matrix.memory, *vectors)
    return sums


def _mirrored_product(structure: Structure, a: Values, x: Values) -> Values:
    matrix, one = structures.blas_matrix(a, structure), np.ones((), x.dtype)
    sums, names = np.zeros(x.size, x.dtype), _HERMITIAN if np.iscomplexobj(x) else _SYMMETRIC
    name = blas.LETTERS[x.dtype] + names[structure.storage]
    # The transpose of a Hermitian matrix is its conjugate.
    vectors = np.ascontiguousarray(x.conj() if matrix.is_transposed else x), 1, one, sums, 1
    blas.call(name, matrix.uplo, x.size, *_bands(structure), one, *matrix.memory, *vectors)
    return sums.conj() if matrix.is_transposed else sums
