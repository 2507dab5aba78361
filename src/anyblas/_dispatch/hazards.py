"""Finds where a call's outputs overlap its other arrays."""

from itertools import product

from anyblas._core.operand import Operand
from anyblas._core.operations import Operation, Swap
from anyblas._core.overlap import coincide, overlap
from anyblas._dispatch.call import Call

#: For each pair, the bytes between the two addresses, or None where they are too far apart to meet.
Distances = tuple[int | None, ...]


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
        #: Two slots, and the open range of distances from the first at which their extents meet.
        self.windows = [
            (out.slot, other.slot, out.extent[0] - other.extent[1], out.extent[1] - other.extent[0])
            for out, _, other in self._pairs
        ]

    def endangered(self, distances: Distances) -> frozenset[str]:
        """The inputs that must be copied first. Outputs that overlap each other are refused."""
        operation, names = self._operation, set()
        for (out, name, other), distance in zip(self._pairs, distances, strict=True):
            if distance is None:
                continue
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
