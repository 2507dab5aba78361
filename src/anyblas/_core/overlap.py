"""Exact tests of whether views share memory, by arithmetic on their strides alone."""

from collections.abc import Iterable
from math import gcd
from typing import Final

from anyblas._core.operand import Operand

#: The problem is NP-complete. Slices of one array take a few steps; past this, assume the worst.
_SEARCH_LIMIT: Final = 100_000

#: A stride, and the most steps that may be taken with it.
_Walk = tuple[int, int]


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
    if first.size == 0 or second.size == 0:
        return False
    # Walk up from the lowest byte of one and down from the highest of the other, until they meet.
    gap = distance + second.extent[1] - 1 - first.extent[0]
    within_elements = first.dtype.itemsize + second.dtype.itemsize - 2
    walks = [(abs(stride), size - 1) for size, stride in first.axes + second.axes]
    return _can_reach(gap - within_elements, gap, _merged(walks))


def overlaps_itself(operand: Operand) -> bool:
    """Whether two different indices name a common byte."""
    if operand.size == 0:
        return False
    # That a table's items lie apart is the caller's promise.
    axes = operand.axes[1:] if operand.table else operand.axes
    inner: list[_Walk] = []
    # Two such indices last differ along some axis: by at least a step there, and by anything in
    # either direction along the axes before it.
    reach, slack = 0, operand.dtype.itemsize - 1
    for stride, steps in sorted((abs(stride), size - 1) for size, stride in axes if size > 1):
        gap = reach - stride
        if gap + slack >= 0 and _can_reach(
            gap - slack, gap + slack, _merged([*inner, (stride, steps - 1)])
        ):
            return True
        inner.append((stride, 2 * steps))
        reach += stride * steps
    return False


def _merged(walks: Iterable[_Walk]) -> list[_Walk]:
    """Fewer walks that reach the same distances, with the longest stride first."""
    merged: dict[int, int] = {}
    for stride, steps in sorted(walk for walk in walks if all(walk)):
        for shorter, most in merged.items():
            if stride % shorter == 0 and stride <= shorter * (most + 1):
                merged[shorter] += stride // shorter * steps
                break
        else:
            merged[stride] = steps
    return sorted(merged.items(), reverse=True)


def _can_reach(low: int, high: int, walks: list[_Walk]) -> bool:
    """Whether some steps of each walk add up to a distance from `low` to `high`."""
    budget = _SEARCH_LIMIT

    def search(low: int, high: int, walks: list[_Walk]) -> bool:
        nonlocal budget
        budget -= 1
        if budget < 0 or not walks:
            return budget < 0 or low <= 0 <= high
        (stride, most), *rest = walks
        unit = gcd(*(each for each, _ in walks))
        if high // unit * unit < low:
            return False
        beyond = low - sum(each * steps for each, steps in rest)
        choices = range(max(0, -(-beyond // stride)), min(most, high // stride) + 1)
        return any(search(low - steps * stride, high - steps * stride, rest) for steps in choices)

    return search(low, high, walks)
