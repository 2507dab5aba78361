"""Rewrites an operation so that its batch has as few axes as possible."""

from anyblas._core.operand import Operand
from anyblas._core.operation import AnyOperation, Operation


def collapse_batch(operation: AnyOperation, rank: int) -> AnyOperation:
    """Order the first `rank` axes as `out` lies in memory, and merge those that all operands allow.

    At least one batch axis is left, and the last varies fastest.
    """
    if rank == 0:
        return operation.with_operands(_as_lone_item)
    sizes, sources = _merged_axes(operation, rank)
    if sources == [*range(rank)]:
        return operation

    def collapse(operand: Operand) -> Operand:
        strides = operand.strides
        leading = [strides[axis] for axis in sources] if sources else [0]
        return operand.with_layout((*sizes, *operand.shape[rank:]), (*leading, *strides[rank:]))

    return operation.with_operands(collapse)


def _as_lone_item(operand: Operand) -> Operand:
    return operand.with_layout((1, *operand.shape), (0, *operand.strides))


def _merged_axes(operation: Operation, rank: int) -> tuple[list[int], list[int]]:
    """The size of each new axis, and the old axis whose stride it takes. A lone item has none."""
    out, operands = operation.out, operation.operands.values()
    if operation.has_tables:  # An axis that follows tables stays first, and no axis is merged.
        axes = [0, *sorted(range(1, rank), key=lambda axis: -abs(out.strides[axis]))]
        return [out.shape[axis] for axis in axes], axes

    axes = [axis for axis in range(rank) if out.shape[axis] != 1]
    axes.sort(key=lambda axis: -abs(out.strides[axis]))
    sizes: list[int] = []
    sources: list[int] = []
    for axis in axes:
        size = out.shape[axis]
        if sources and all(x.strides[sources[-1]] == size * x.strides[axis] for x in operands):
            sizes[-1], sources[-1] = sizes[-1] * size, axis
        else:
            sizes.append(size)
            sources.append(axis)
    return sizes or [1], sources
