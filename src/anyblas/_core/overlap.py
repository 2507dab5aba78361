"""Exact tests of whether views share memory. No memory is read."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from anyblas._core.operand import Operand

#: Views are placed at this made-up address, far enough from zero for any negative stride.
_ORIGIN: Final = 1 << 56
#: The problem is NP-complete. Slices of one array take a few steps; past this, assume the worst.
_SEARCH_LIMIT: Final = 100_000


def coincide(first: Operand, second: Operand, distance: int) -> bool:
    """Whether equal indices name equal bytes, when `second`'s slot is `distance` bytes on."""
    return (
        first.offset == second.offset + distance
        and first.table == second.table
        and first.dtype == second.dtype
        and first.shape == second.shape
        and first.broadcast(first.shape).strides == second.broadcast(second.shape).strides
    )


def overlap(first: Operand, second: Operand, distance: int) -> bool:
    """Whether any byte is in both views, when `second`'s slot is `distance` bytes on."""
    return _share_memory(first.at(_ORIGIN), second.at(_ORIGIN + distance))


def overlaps_itself(operand: Operand) -> bool:
    """Whether two different indices name a common byte."""
    if operand.size == 0:
        return False
    if operand.table:  # That its items lie apart is the caller's promise.
        operand = operand.with_axes(operand.axes[1:])
    # Two such indices first differ along some axis, and can be shifted to start at 0 there.
    view = operand.at(_ORIGIN)
    for _ in range(operand.rank):
        if _share_memory(view[:1], view[1:]):
            return True
        view = view[0, ...]
    return False


def _share_memory(first: NDArray[Any], second: NDArray[Any]) -> bool:
    try:
        return bool(np.shares_memory(first, second, max_work=_SEARCH_LIMIT))  # type: ignore[arg-type,unused-ignore]
    except np.exceptions.TooHardError:
        return True
