"""Finds where a call's outputs overlap its other arrays."""

from itertools import product
from typing import Any

from anyblas._core.operand import Operand
from anyblas._core.operation import Operation
from anyblas._core.overlap import coincide, overlap
from anyblas._dispatch.call import Call
from anyblas._families.level1.operations import Swap

#: The pairs whose extents meet, each with the bytes from the output's address to the other's.
Meetings = tuple[tuple[int, int], ...]
#: The inputs that overlap an output: each with the output that it is, or None if it needs a copy.
Overlaps = frozenset[tuple[str, str | None]]

#: Two views that slide along one array meet at ever new distances.
_MOST_KNOWN = 16


def _pairs_of(call: Call, operation: Operation) -> list[tuple[str, Operand, str, Operand]]:
    given = {each.operand.slot for each in call.arrays.values() if each.place is call.first.place}
    operands = {
        name: operand
        for name, operand in operation.operands.items()
        if operand.slot in given and 0 not in operand.shape
    }
    return [
        (out, operands[out], name, operands[name])
        for out, name in product(operation.OUTPUTS, operands)
        if out in operands and operands[out].slot != operands[name].slot
    ]


class Hazards:
    """Each pair of an output and another operand that the caller could have made overlap."""

    def __init__(self, call: Call, operation: Operation) -> None:
        self._call = call
        self._operation = operation
        self._pairs = _pairs_of(call, operation) if call.written else []
        #: Each pair's number and slots, and the open range of distances at which its extents meet.
        self.windows = []
        for pair, (_, out, _, other) in enumerate(self._pairs):
            (out_start, out_end), (start, end) = out.extent, other.extent
            low, high = out_start - end, out_end - start
            if out.table or other.table:  # Where the items are is not known, unless it is the same.
                low, high = -1, 1
            self.windows.append((pair, out.slot, other.slot, low, high))
        self._known: dict[Meetings, Overlaps] = {}

    def overlaps_at(self, addresses: list[Any]) -> Overlaps:
        meetings: Meetings = ()
        for pair, out, other, low, high in self.windows:
            if low < addresses[other] - addresses[out] < high:
                meetings += ((pair, addresses[other] - addresses[out]),)
        if (overlaps := self._known.get(meetings)) is None:
            if len(self._known) >= _MOST_KNOWN:
                self._known.clear()
            overlaps = self._known[meetings] = self.overlaps(meetings)
        return overlaps

    def overlaps(self, meetings: Meetings) -> Overlaps:
        """What the meetings mean for the inputs. Outputs that overlap each other are refused."""
        operation = self._operation
        found: dict[str, str | None] = {}
        for pair, distance in meetings:
            out_name, out, name, other = self._pairs[pair]
            is_same = coincide(out, other, distance)
            if is_same and isinstance(operation, Swap):
                continue
            if is_same and name in operation.IN_PLACE:
                found[name] = out_name
            elif not (out.table or other.table) and overlap(out, other.unbroadcast(), distance):
                if name in operation.OUTPUTS:
                    parameters = self._call.signature.parameters
                    complaint = f"{parameters[out.slot]} overlaps {parameters[other.slot]}"
                    raise self._call.refuse(ValueError, f"{complaint}, but both are written")
                found[name] = None
        return frozenset(found.items())
