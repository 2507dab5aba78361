"""Kernels and their arguments, in the forms that types.h and layout.h expect."""

from dataclasses import dataclass
from math import prod
from typing import Any

from anyblas._core.operand import PACK_BYTES, Operand, Scalar, Shape
from anyblas._core.plan import Kernel, Memory, Target, Value
from anyblas._core.types import DType, accumulator_of, real_of


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def round_up(size: int, multiple: int) -> int:
    return ceil_div(size, multiple) * multiple


def bits_to_cover(count: int, limit: int) -> int:
    """The log of the least power of two that reaches `count`, or of `limit` if that is less."""
    return (max(1, min(count, limit)) - 1).bit_length()


def pack_length(dtype: DType) -> int:
    return PACK_BYTES // dtype.itemsize


def fitted_group_size(tuning: dict[str, Any], target: Target) -> int:
    """The tuned size of a group, or the largest power of two that the device allows."""
    return int(min(tuning["group_size"], 1 << (target.max_group_size.bit_length() - 1)))


def group_constants(tuning: dict[str, Any], target: Target) -> dict[str, Any]:
    """A group's size, and how many groups must fit on a unit, which caps their registers."""
    size = fitted_group_size(tuning, target)
    return {"GROUP_SIZE": size, "RESIDENT_GROUPS": max(1, tuning["resident_threads"] // size)}


@dataclass(frozen=True)
class Batch:
    """The leading axes of an operation's operands, as one kernel sees them."""

    shape: Shape
    #: The kernel's input type.
    dtype: DType

    @property
    def count(self) -> int:
        return prod(self.shape)

    @property
    def argument(self) -> tuple[int, ...]:
        return (self.count, *self.shape)

    def kernel(
        self, file: str, entry: str, *, output: DType | None = None, **constants: int | str
    ) -> Kernel:
        types = {
            "INPUT": self.dtype,
            "OUTPUT": output or self.dtype,
            "ACCUMULATOR": accumulator_of(self.dtype),
        }
        names = {role: dtype.name.upper() for role, dtype in types.items()}
        numbers = {name: int(x) if isinstance(x, bool) else x for name, x in constants.items()}
        return Kernel(
            file, entry, tuple((names | {"BATCH_AXES": len(self.shape)} | numbers).items())
        )

    def memory(self, operand: Operand | None) -> Memory:
        axes = len(self.shape)
        if operand is None:
            return Memory(None, 1, (0,) * (4 + axes))
        itemsize = operand.dtype.itemsize
        strides = [stride // itemsize if size > 1 else 0 for size, stride in operand.axes]
        core = [*strides[axes:], 0, 0][:2]
        layout = (operand.offset // itemsize, *core, int(operand.conjugated), *strides[:axes])
        return Memory(operand.slot, itemsize, layout, operand.table)

    def value(self, scalar: Scalar) -> Value:
        part_type = real_of(accumulator_of(self.dtype))
        if isinstance(scalar, Operand):
            return Value(self.memory(scalar), 0, part_type)
        return Value(self.memory(None), scalar, part_type)
