"""Operations whose batch follows tables, as operations on plain views."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from anyblas._core.operand import Operand
from anyblas._core.operation import AnyOperation
from anyblas._core.types import INT64
from anyblas._host.slots import Slots, Values


def without_tables(operation: AnyOperation, slots: Slots) -> Iterator[AnyOperation]:
    """The whole batch where its items are evenly spaced, and else each item in turn."""
    count = operation.out.shape[0]
    offsets: dict[int, Values] = {}
    for each in operation.operands.values():
        if each.table:
            table = slots.view(Operand(each.slot, INT64, (count,), (8,), each.table.offset))
            offsets[each.slot] = table - (table.ctypes.data - each.table.offset)

    def part(operand: Operand, items: range) -> Operand:
        if not operand.table:
            return operand.part(0, items)
        first, *later = map(int, offsets[operand.slot][items.start : items.stop][:2])
        axes = [(len(items), later[0] - first if later else 0), *operand.axes[1:]]
        return replace(operand, offset=operand.offset + first, table=None).with_axes(axes)

    step = 1 if any(np.diff(each, 2).any() for each in offsets.values()) else count
    for first in range(0, count, step):
        yield operation.with_operands(partial(part, items=range(first, first + step)))
