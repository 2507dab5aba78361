"""Finds where a call's outputs overlap its other arrays."""

from itertools import product

from anyblas._core.operand import Operand
from anyblas._core.operations import Operation, Swap
from anyblas._core.overlap import coincide, overlap
from anyblas._dispatch.call import Call

#: The pairs whose extents meet, each with the bytes from the output's address to the other's.
Meetings = tuple[tuple[int, int], ...]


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
        self._pairs: list[tuple[Operand, str, Operand]] = [
            (operands[out], name, operands[name])
            for out, name in product(operation.OUTPUTS, operands)
            if out in operands and operands[out].slot != operands[name].slot
        ]
        #: Each pair's number and slots, and the open range of distances at which its extents meet.
        self.windows = []
        for pair, (out, _, other) in enumerate(self._pairs):
            low, high = out.extent[0] - other.extent[1], out.extent[1] - other.extent[0]
            self.windows.append((pair, out.slot, other.slot, low, high))

    def endangered(self, meetings: Meetings) -> frozenset[str]:
        """The inputs that must be copied first. Outputs that overlap each other are refused."""
        operation, names = self._operation, set()
        for pair, distance in meetings:
            out, name, other = self._pairs[pair]
            harmless_if_same = name in operation.IN_PLACE or isinstance(operation, Swap)
            if harmless_if_same and coincide(out, other, distance):
                continue
            if not overlap(out, other.unbroadcast(), distance):
                continue
            if name in operation.OUTPUTS:
                parameters = self._call.signature.parameters
                complaint = f"{parameters[out.slot]} overlaps {parameters[other.slot]}"
                raise self._call.refuse(ValueError, f"{complaint}, but both are written")
            names.add(name)
        return frozenset(names)
