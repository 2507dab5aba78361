"""Products and solves with a structured matrix: the BLAS for each large one, else NumPy."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from anyblas._core.structure import Kind, Storage, Structure
from anyblas._core.types import is_complex
from anyblas._families.structured_mv.operations import StructuredProduct
from anyblas._families.trsv.operations import Solve
from anyblas._host import structured_blas, structured_tiles, structures, summation
from anyblas._host.arithmetic import blend
from anyblas._host.executors import executor
from anyblas._host.slots import Slots, Values
from anyblas._host.substitution import has_extreme_diagonal, substitute


@executor
def structured_product(product: StructuredProduct, slots: Slots) -> None:
    dtype = product.a.dtype
    alpha, beta = (slots.scalar(each, dtype, core_rank=1) for each in (product.alpha, product.beta))
    sums = _sums(product, slots) if alpha.any() and product.x.size else None
    blend(alpha, sums, beta, product.y and slots.read(product.y), slots.view(product.out))


def _sums(product: StructuredProduct, slots: Slots) -> Values:
    structure = product.structure
    has_routine = not (structure.kind is Kind.SYMMETRIC and is_complex(product.a.dtype))
    if has_routine and structures.is_large(structure):
        return _product_by_blas(product, slots)
    x = _vector_for(product, slots)
    if summation.drifts(x.dtype, min(structure.below + structure.above + 1, x.shape[-1])):
        x = x.astype(summation.WIDER[x.dtype])
    sums = np.zeros(product.out.shape, x.dtype)
    _product_by_lines(product, slots.view(product.a), x, sums)
    return sums.conj() if product.a.conjugated else sums


@executor
def solve(operation: Solve, slots: Slots) -> None:
    a, x = slots.view(operation.a), np.array(_vector_for(operation, slots), order="C")
    structure, transposed = operation.structure, operation.transposed
    if structures.is_large(structure):
        is_risky = has_extreme_diagonal(a, structure)
        for item in np.ndindex(x.shape[:-1]):
            method = substitute if is_risky[item] else structured_blas.solve
            method(structure, transposed, a[item], x[item])
    else:
        substitute(structure, transposed, a, x)
    slots.view(operation.out)[...] = x.conj() if operation.a.conjugated else x


def _vector_for(operation: StructuredProduct | Solve, slots: Slots) -> Values:
    """x, conjugated if the matrix is: conj(A) x is the conjugate of A conj(x)."""
    return slots.read(operation.x.conjugate() if operation.a.conjugated else operation.x)


def _product_by_blas(product: StructuredProduct, slots: Slots) -> Values:
    product = _along_columns(product)
    structure, transposed = product.structure, product.transposed
    a, x = slots.view(product.a), _vector_for(product, slots)
    sums = np.empty(product.out.shape, x.dtype)
    for item in np.ndindex(sums.shape[:-1]):
        sums[item] = structured_tiles.product(structure, transposed, a[item], x[item])
    return sums.conj() if product.a.conjugated else sums


def _along_columns(product: StructuredProduct) -> StructuredProduct:
    """The same product, with a full matrix seen as column-major, which its tall tiles assume."""
    a, structure = product.a, product.structure
    if structure.storage is not Storage.FULL or not a.is_along_rows:
        return product
    # The transpose of a Hermitian matrix is its conjugate.
    a = a.transposed().conjugate() if structure.kind is Kind.HERMITIAN else a.transposed()
    transposed = not (product.transposed or structure.is_mirrored)
    return replace(product, a=a, structure=structure.transposed(), transposed=transposed)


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
