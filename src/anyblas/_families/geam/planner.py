"""Plans for work on each element of matrices, in tiles. See geam.cl."""

from math import inf

from anyblas._core.arguments import Arguments, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand, Scalar
from anyblas._core.operation import AnyOperation
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.common.matrices import Matrix, is_huge, matrix_memory
from anyblas._families.common.matrix_tiles import tiled_launch
from anyblas._families.geam.operations import Multiply
from anyblas._families.geam.short import in_short_runs
from anyblas._families.planning import planner

#: Operands that lie across each other are turned in tiles, if both axes are this long.
_LEAST_CROSSED = 32


@planner
def plan_multiply(multiply: Multiply, target: Target, workspace: Workspace) -> list[Launch]:
    multiply = collapse_batch(multiply, multiply.out.rank)
    crossed, out = as_crossed_matrices(multiply), multiply.out
    if not crossed and (short := in_short_runs("MULTIPLY", out, multiply.x, multiply.y, target)):
        return short
    multiply = crossed or _as_matrices(multiply, -1)
    return in_tiles(multiply.out, multiply.x, multiply.y, None, target)


def as_crossed_matrices(collapsed: AnyOperation) -> AnyOperation | None:
    """The operation on a batch of matrices, if an input's fastest axis is not that of `out`."""
    rank = collapsed.out.rank
    if rank == 1:
        return None
    operands = collapsed.operands
    scalars = [each for name, each in operands.items() if name not in ("out", "x", "y")]
    for given in (operands[name] for name in ("x", "y") if name in operands):
        axis = min(range(rank), key=lambda each: abs(given.strides[each]) or inf)
        if axis == 0 and collapsed.has_tables:
            continue
        if axis == rank - 1 or 0 in (given.strides[axis], given.strides[-1]):
            continue
        if any(scalar.strides[axis] or scalar.strides[-1] for scalar in scalars):
            continue
        if min(given.shape[axis], given.shape[-1]) >= _LEAST_CROSSED:
            return _as_matrices(collapsed, axis)
    return None


def _as_matrices(collapsed: AnyOperation, axis: int) -> AnyOperation:
    """The operation on a batch of matrices, whose rows are counted by `axis`."""

    def arranged(operand: Operand) -> Operand:
        *others, last = operand.axes
        rows = others.pop(axis) if others else (1, 0)
        return operand.with_axes([*(others or [(1, 0)]), rows, last])

    return collapsed.with_operands(arranged)


def in_tiles(
    out: Operand,
    x: Operand,
    y: Operand | None,
    scalars: tuple[Scalar, Scalar] | None,
    target: Target,
) -> list[Launch]:
    """out = alpha x + beta y, or without scalars x y. The last axis of `out` is its fastest."""
    batch = Batch(out.shape[:-2], out.dtype)
    # The kernel's lanes go down columns.
    result, first = Matrix.of(out).transposed(), Matrix.of(x).transposed()
    second = y and Matrix.of(y).transposed()
    tiled = tiled_launch("combine_tiles", batch, result.region, target)
    alpha, beta = scalars or (1, 1)
    arguments: Arguments = {
        "region": result.region,
        "out": result.memory(batch),
        "x": first.memory(batch),
        "x_crosswise": tiled.is_crosswise(first),
        "y": matrix_memory(second, batch),
        "y_crosswise": tiled.is_crosswise(second),
        "alphas": batch.value(alpha),
        "betas": batch.value(beta),
        "multiplies": scalars is None,
    }
    return tiled.launch("geam/geam.cl", arguments, IS_HUGE=is_huge([result, first, second]))
