"""Brings an operation to its canonical form, so that equivalent calls get one plan.

A batch axis along which a matrix is shared becomes the columns of what that matrix is applied to.
So many vectors become a matrix, and level 2 becomes level 3. A product with one row or one column
goes the other way.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from anyblas._core.operand import Operand, Shape
from anyblas._core.operation import AnyOperation, Operation
from anyblas._core.structure import Storage, Structure
from anyblas._core.workspace import Workspace
from anyblas._families.cholesky.operations import CholeskySolve, PositiveSolve
from anyblas._families.gemm.operations import MatrixProduct, ScaledProduct, StructuredMatrixProduct
from anyblas._families.gemv.operations import MatrixVector
from anyblas._families.level1.operations import Copy
from anyblas._families.lu.operations import LinearSolve, LUSolve
from anyblas._families.qr.operations import LeastSquares, QProduct
from anyblas._families.structured_mv.operations import StructuredProduct
from anyblas._families.trsm.operations import MatrixSolve
from anyblas._families.trsv.operations import Solve

#: Up to this order, a kernel repeats its work on a shared matrix faster than memory delivers b.
_TINY_ORDER = 8
#: Fewer vectors are served as fast by level 2, which finds their matrix in the cache.
_MANY_VECTORS = 4
#: Up to this size, a product with one column is left to the kernels for tiny matrices.
_SMALL_SIZE = 12


def canonical(operation: Operation, workspace: Workspace) -> list[Operation]:
    rewrite = _REWRITES.get(type(operation))
    return rewrite(operation, workspace) if rewrite else [operation]


class _Axis(NamedTuple):
    size: int
    #: One for each of the operands that run along it.
    strides: Shape
    has_columns: bool


def _shared_axes(operation: Operation, varying: tuple[str, ...]) -> list[int]:
    """The batch axes along which all operands but those are repeated."""
    batch = operation.batch
    if not batch or operation.has_tables:
        return []
    shared = [x for name, x in operation.operands.items() if name not in varying]
    return [i for i, size in enumerate(batch) if size > 1 and not any(x.strides[i] for x in shared)]


def _merged(matrices: list[Operand], axes: list[int]) -> list[_Axis]:
    """Those axes and the last, with neighbours in all the matrices' memory joined."""
    first, merged = matrices[0], list[_Axis]()
    for axis in sorted([*axes, -1], key=lambda axis: abs(first.strides[axis])):
        size, strides = first.shape[axis], tuple(each.strides[axis] for each in matrices)
        if size == 1:
            continue
        if merged and strides == tuple(merged[-1].size * x for x in merged[-1].strides):
            inner = merged.pop()
            merged.append(_Axis(inner.size * size, inner.strides, inner.has_columns or axis == -1))
        else:
            merged.append(_Axis(size, strides, axis == -1))
    return merged


def _widened(
    operation: AnyOperation, varying: tuple[str, ...], axes: list[int], *, at_any_cost: bool = False
) -> AnyOperation:
    """The operation with the most columns that those axes give. The rest end its batch.

    Columns that are contiguous stay columns, unless sharing is worth any cost in reading.
    """
    operands, rank = operation.operands, len(operation.batch)
    matrices = {name: operands[name] for name in varying if name in operands and name != "info"}
    merged = _merged([*matrices.values()], axes)
    is_kept = not at_any_cost and any(each.is_along_rows for each in matrices.values())
    columns = max(merged, key=lambda axis: (is_kept and axis.has_columns, axis.size))
    merged.remove(columns)

    changes = {}
    for name, operand in operands.items():
        kept = [axis for index, axis in enumerate(operand.axes[:rank]) if index not in axes]
        core, rest = operand.axes[rank:], [(axis.size, 0) for axis in merged]
        if name in matrices:
            index = [*matrices].index(name)
            core[-1] = columns.size, columns.strides[index]
            rest = [(axis.size, axis.strides[index]) for axis in merged]
        changes[name] = operand.with_axes(kept + rest + core)
    return operation.with_fields(changes)


def _with_most_columns(operation: AnyOperation) -> AnyOperation:
    varying = "out", "b", "c", "scale_b"
    axes = _shared_axes(operation, varying)
    return _widened(operation, varying, axes) if axes else operation


def _with_most_rows_and_columns(product: MatrixProduct) -> MatrixProduct:
    product = _with_most_columns(product)
    if _shared_axes(product, ("out", "a", "c", "scale_a")):
        return _with_most_columns(product.transposed()).transposed()
    return product


def _as_matrix_vector(product: MatrixProduct) -> MatrixVector:
    x, y = product.b.as_vector(), product.c and product.c.as_vector()
    return MatrixVector(product.out.as_vector(), product.alpha, product.a, x, product.beta, y)


def _matrix_product(product: MatrixProduct, workspace: Workspace) -> list[Operation]:
    product = _with_most_rows_and_columns(product)
    out, (rows, depth), columns = product.out, product.a.shape[-2:], product.out.shape[-1]
    is_plain = out.dtype == product.a.dtype and not out.table
    if is_plain and min(rows, columns) == 1 and max(rows, columns, depth) > _SMALL_SIZE:
        return [_as_matrix_vector(product if columns == 1 else product.transposed())]
    return [product]


def _matrix_vector(given: MatrixVector, workspace: Workspace) -> list[Operation]:
    if not given.batch:
        return [given]
    product = _with_most_rows_and_columns(given.as_matrix_product())
    rows, columns = product.out.shape[-2:]
    if min(rows, columns) > 1:
        return [product]
    return [_as_matrix_vector(product if columns == 1 else product.transposed())]


def _triangle_for_level_3(given: StructuredProduct | Solve) -> tuple[Operand, Structure] | None:
    """The matrix as it is applied, if it is in full storage and many vectors share it."""
    a, structure = given.a, given.structure
    if structure.storage is not Storage.FULL or structure.rows <= _TINY_ORDER:
        return None
    axes = _shared_axes(given, ("out", "x", "y"))
    if max((given.batch[axis] for axis in axes), default=1) < _MANY_VECTORS:
        return None
    return (a.transposed(), structure.transposed()) if given.transposed else (a, structure)


def _structured_product(given: StructuredProduct, workspace: Workspace) -> list[Operation]:
    if not (triangle := _triangle_for_level_3(given)):
        return [given]
    out, x, y = given.out.as_column(), given.x.as_column(), given.y and given.y.as_column()
    product = StructuredMatrixProduct(out, given.alpha, *triangle, x, given.beta, y, "ieee")
    return _structured_level_3(product, workspace)


def _solve(given: Solve, workspace: Workspace) -> list[Operation]:
    if not (triangle := _triangle_for_level_3(given)):
        return [given]
    solve = MatrixSolve(given.out.as_column(), 1, *triangle, given.x.as_column())
    return _structured_level_3(solve, workspace)


def _structured_level_3(operation: Operation, workspace: Workspace) -> list[Operation]:
    return [operation if operation.out.shape[-2] <= _TINY_ORDER else _with_most_columns(operation)]


def _q_product(product: QProduct, workspace: Workspace) -> list[Operation]:
    return _structured_level_3(product, workspace) if product.c else [product]


def _system(
    solve: LinearSolve | LUSolve | PositiveSolve | CholeskySolve | LeastSquares,
    workspace: Workspace,
) -> list[Operation]:
    """A shared matrix is factored once, and all its items get its info."""
    varying = "out", "b", "info"
    axes = _shared_axes(solve, varying)
    if not axes or solve.b.shape[-2] <= _TINY_ORDER or solve.out.shape[-1] == 0:
        return [solve]
    widened, info = _widened(solve, varying, axes, at_any_cost=True), solve.operands.get("info")
    if info is None:
        return [widened]
    found = workspace.dense(widened.batch, info.dtype)
    kept = iter(found.strides)
    strides = tuple(0 if axis in axes else next(kept) for axis in range(info.rank))
    spread = Copy(out=info, x=found.with_layout(info.shape, strides))
    return [widened.with_fields({"info": found}), spread]


_REWRITES: dict[type[Operation], Callable[[Any, Workspace], list[Operation]]] = {
    MatrixProduct: _matrix_product,
    ScaledProduct: lambda product, _: [_with_most_rows_and_columns(product)],
    MatrixVector: _matrix_vector,
    StructuredProduct: _structured_product,
    StructuredMatrixProduct: _structured_level_3,
    Solve: _solve,
    MatrixSolve: _structured_level_3,
    QProduct: _q_product,
    **dict.fromkeys((LinearSolve, LUSolve, PositiveSolve, CholeskySolve, LeastSquares), _system),
}
