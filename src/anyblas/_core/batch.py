"""Rewrites an operation so that its batch has as few axes as possible."""

from typing import TypeVar

from anyblas._core.operand import Operand
from anyblas._core.operations import Operation

AnyOperation = TypeVar("AnyOperation", bound=Operation)


def collapse_batch(operation: AnyOperation, rank: int) -> AnyOperation:
    """Order the first `rank` axes as `out` lies in memory, and merge those that all operands allow.

    At least one batch axis is left, and the last varies fastest.
    """
    out, operands = operation.out, operation.operands.values()
    # An axis that follows tables stays first and alone, and those behind it all remain.
    has_tables = any(each.table for each in operands)
    axes = [axis for axis in range(rank) if out.shape[axis] != 1 or has_tables]
    axes.sort(key=lambda axis: (has_tables and axis > 0, -abs(out.strides[axis])))

    merged: list[tuple[int, int]] = []  # The size of each new axis, and whose stride it takes.
    for axis in axes:
        size = out.shape[axis]
        can_merge = merged and not has_tables
        if can_merge and all(x.strides[merged[-1][1]] == size * x.strides[axis] for x in operands):
            size *= merged.pop()[0]
        merged.append((size, axis))

    def collapse(operand: Operand) -> Operand:
        batch = [(size, operand.strides[axis]) for size, axis in merged] or [(1, 0)]
        return operand.with_axes(batch + operand.axes[rank:])

    return operation.with_operands(collapse)
