"""Products and solves with a structured matrix: the BLAS for each large one, else NumPy."""

from collections.abc import Iterator

import numpy as np

from anyblas._core.operations import Solve, StructuredProduct
from anyblas._core.structure import Kind, Storage, Structure
from anyblas._core.types import is_complex
from anyblas._host import blas, structures
from anyblas._host.arithmetic import blend, divide
from anyblas._host.slots import Slots, Values

_TRIANGULAR = {Storage.FULL: "tr", Storage.BAND: "tb", Storage.PACKED: "tp"}
_SYMMETRIC = {Storage.FULL: "symv", Storage.BAND: "sbmv", Storage.PACKED: "spmv"}
_HERMITIAN = {Storage.FULL: "hemv", Storage.BAND: "hbmv", Storage.PACKED: "hpmv"}


def structured_product(product: StructuredProduct, slots: Slots) -> None:
    dtype, structure = product.a.dtype, product.structure
    alpha, beta = (slots.scalar(each, dtype, core_rank=1) for each in (product.alpha, product.beta))
    sums = None
    if alpha.any() and product.x.size:
        x = _vector_for(product, slots)
        sums = np.zeros(product.out.shape, x.dtype)
        has_routine = not (structure.kind is Kind.SYMMETRIC and is_complex(dtype))
        if has_routine and structures.is_large(structure):
            for item in np.ndindex(sums.shape[:-1]):
                _product_by_blas(product, slots.view(product.a)[item], x[item], sums[item])
        else:
            _product_by_lines(product, slots.view(product.a), x, sums)
        sums = sums.conj() if product.a.conjugated else sums
    slots.view(product.out)[...] = blend(alpha, sums, beta, product.y and slots.read(product.y))


def solve(operation: Solve, slots: Slots) -> None:
    a, x = slots.view(operation.a), np.array(_vector_for(operation, slots), order="C")
    if structures.is_large(operation.structure):
        for item in np.ndindex(x.shape[:-1]):
            _triangular_by_blas("sv", operation, a[item], x[item])
    else:
        substitute(operation.structure, operation.transposed, a, x)
    slots.view(operation.out)[...] = x.conj() if operation.a.conjugated else x


def _vector_for(operation: StructuredProduct | Solve, slots: Slots) -> Values:
    """x, conjugated if the matrix is: conj(A) x is the conjugate of A conj(x)."""
    return slots.read(operation.x.conjugate() if operation.a.conjugated else operation.x)


def _bands(structure: Structure) -> list[int]:
    return [max(structure.below, structure.above)] if structure.storage is Storage.BAND else []


def _triangular_by_blas(
    suffix: str, operation: StructuredProduct | Solve, a: Values, x: Values
) -> None:
    structure = operation.structure
    matrix = structures.blas_matrix(a, structure)
    trans = "T" if operation.transposed != matrix.is_transposed else "N"
    diagonal = "U" if structure.kind is Kind.UNIT else "N"
    name = blas.LETTERS[x.dtype] + _TRIANGULAR[structure.storage] + suffix
    blas.call(name, matrix.uplo, trans, diagonal, x.size, *_bands(structure), *matrix.memory, x, 1)


def _product_by_blas(product: StructuredProduct, a: Values, x: Values, sums: Values) -> None:
    structure, letter, one = product.structure, blas.LETTERS[x.dtype], np.ones((), x.dtype)
    is_triangle = structure.rows == structure.columns and not (
        structure.above if structure.is_lower else structure.below
    )
    if is_triangle and not structure.is_mirrored:
        sums[...] = x
        _triangular_by_blas("mv", product, a, sums)
        return

    matrix = structures.blas_matrix(a, structure)
    if not structure.is_mirrored:
        sizes = structure.rows, structure.columns, structure.below, structure.above
        vectors = np.ascontiguousarray(x), 1, one, sums, 1
        trans = "T" if product.transposed else "N"
        blas.call(letter + "gbmv", trans, *sizes, one, *matrix.memory, *vectors)
        return

    # The transpose of a Hermitian matrix is its conjugate.
    name = letter + (_HERMITIAN if np.iscomplexobj(x) else _SYMMETRIC)[structure.storage]
    vectors = np.ascontiguousarray(x.conj() if matrix.is_transposed else x), 1, one, sums, 1
    blas.call(name, matrix.uplo, x.size, *_bands(structure), one, *matrix.memory, *vectors)
    if matrix.is_transposed:
        np.conjugate(sums, out=sums)


def _lines(a: Values, structure: Structure) -> Iterator[tuple[slice, slice, Values]]:
    """Rows, columns and values, for lines that are each on the main diagonal or off it."""
    if structure.storage is Storage.BAND:
        yield from structures.diagonals(a, structure)
        return
    for j in range(structure.columns):
        rows, values, diagonal = structures.column_beside_diagonal(a, structure, j)
        yield rows, slice(j, j + 1), values
        yield slice(j, j + 1), slice(j, j + 1), diagonal[..., None]


def _product_by_lines(product: StructuredProduct, a: Values, x: Values, sums: Values) -> None:
    kind, is_mirrored = product.structure.kind, product.structure.is_mirrored

    def add(places: slice, terms: Values) -> None:
        target = sums[..., places]
        target += terms if terms.shape == target.shape else terms.sum(axis=-1, keepdims=True)

    for rows, columns, values in _lines(a, product.structure):
        if rows == columns and kind is Kind.UNIT:
            add(rows, x[..., rows])
        elif rows == columns:
            add(rows, (values.real if kind is Kind.HERMITIAN else values) * x[..., rows])
        else:
            if is_mirrored or not product.transposed:
                add(rows, values * x[..., columns])
            if is_mirrored or product.transposed:
                add(columns, (values.conj() if kind is Kind.HERMITIAN else values) * x[..., rows])


def substitute(structure: Structure, transposed: bool, a: Values, x: Values) -> None:
    """Solve in place, a column at a time for the whole batch."""
    order = range(x.shape[-1])
    for j in order if structure.is_lower != transposed else reversed(order):
        rows, values, diagonal = structures.column_beside_diagonal(a, structure, j)
        if transposed:
            x[..., j] -= (values * x[..., rows]).sum(axis=-1)
        if structure.kind is not Kind.UNIT:
            x[..., j] = divide(x[..., j], diagonal)
        if not transposed:
            x[..., rows] -= values * x[..., j, None]
