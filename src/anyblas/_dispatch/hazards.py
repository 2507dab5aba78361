"""Finds where a call's outputs overlap its other arrays."""

from itertools import product

from anyblas._core.operand import Operand
from anyblas._core.operations import Operation, Swap
from anyblas._core.overlap import coincide, overlap
from anyblas._dispatch.call import Call

#: The pairs whose extents meet, each with the bytes from the output's address to the other's.
Meetings = tuple[tuple[int, int], ...]
#: The inputs that overlap an output: each with the output that it is, or None if it needs a copy.
Overlaps = frozenset[tuple[str, str | None]]


class Hazards:
    """Each pair of an output and another operand that the caller could have made overlap."""

    def __init__(self, call: Call, operation: Operation) -> None:
        self._call = call
        self._operation = operation
        given = {
            array.operand.slot for array in call.arrays.values() if array.place is call.first.place
        }
        operands = {
            name: operand
            for name, operand in operation.operands.items()
            if operand.slot in given and operand.size
        }
        self._pairs: list[tuple[str, Operand, str, Operand]] = [
            (out, operands[out], name, operands[name])
            for out, name in product(operation.OUTPUTS, operands)
            if out in operands and operands[out].slot != operands[name].slot
        ]
        #: Each pair's number and slots, and the open range of distances at which its extents meet.
        self.windows = []
        for pair, (_, out, _, other) in enumerate(self._pairs):
            low, high = out.extent[0] - other.extent[1], out.extent[1] - other.extent[0]
            if out.table or other.table:  # Where the items are is not known, unless it is the same.
                low, high = -1, 1
            self.windows.append((pair, out.slot, other.slot, low, high))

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
