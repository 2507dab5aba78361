"""Lets the items of a batch that share a matrix also share the work on it."""

from dataclasses import replace
from typing import Any

from anyblas._core.factorisations import CholeskySolve, LeastSquares, LinearSolve, LUSolve
from anyblas._core.operand import Operand, Scratch
from anyblas._core.operations import Copy, Operation

#: Up to this many rows, a fused kernel repeats its work faster than memory delivers b.
_FEW_ROWS = 8


def with_items_as_columns(solve: Operation, scratch: Scratch) -> list[Operation]:
    """Where one matrix serves more items than each has columns, those two axes trade places."""
    if not isinstance(solve, LinearSolve | LUSolve | CholeskySolve | LeastSquares):
        return [solve]
    out, operands = solve.out, solve.operands
    info = operands.pop("info", None)
    matrices = {name: each for name, each in operands.items() if name not in ("out", "b")}
    shared = [
        axis
        for axis in range(out.rank - 2)
        if 0 < out.shape[-1] < out.shape[axis]
        and not any(each.strides[axis] for each in matrices.values())
    ]
    if not shared or solve.b.shape[-2] <= _FEW_ROWS or out.table or solve.b.table:
        return [solve]
    axis = max(shared, key=out.shape.__getitem__)

    def traded(sides: Operand) -> Operand:
        axes = sides.axes
        axes[axis], axes[-1] = axes[-1], axes[axis]
        return sides.with_axes(axes)

    changed: dict[str, Any] = {"out": traded(out), "b": traded(solve.b)}
    changed |= {name: each.part(axis, range(out.shape[-1])) for name, each in matrices.items()}
    if info is None:
        return [replace(solve, **changed)]
    changed["info"] = scratch.dense(changed["out"].shape[:-2], info.dtype)
    spread = Copy(out=info, x=changed["info"].part(axis, range(1)).broadcast(info.shape))
    return [replace(solve, **changed), spread]
