"""The arguments of kernels, as layout.h and hopper.cuh declare them."""

from __future__ import annotations

from functools import cache
from math import prod
from typing import NamedTuple, TypeAlias

from anyblas._core.kernels import Kernel, kernel_of
from anyblas._core.operand import Number, Operand, Scalar, Shape, Table
from anyblas._core.records import record
from anyblas._core.types import DType, accumulator_of, real_of


@record
class Memory:
    """Two parameters: a pointer, and a `Layout` or a `Matrix`. Offsets count elements."""

    #: None for a null pointer.
    slot: int | None
    itemsize: int
    offset: int
    strides: tuple[int, int]
    conjugated: bool
    batch_strides: Shape
    table: Table | None = None
    #: Only a `Matrix` has these. See matrix.h.
    curves: tuple[int, ...] = ()

    @property
    def words(self) -> tuple[int, ...]:
        """The fields from `offset` on, in C's order."""
        return self.offset, *self.strides, self.conjugated, *self.batch_strides, *self.curves


@record
class Value:
    """Two parameters: a pointer, and a `Scalar`."""

    memory: Memory
    #: What counts where the pointer is null, and the type of each of its two parts.
    number: Number | int
    part_type: DType


class TensorMap(NamedTuple):
    """A batch of matrices as TMA sees it. Axes go from the fastest. CUDA only."""

    slot: int
    #: In bytes, as are the strides of the two slower axes.
    offset: int
    itemsize: int
    sizes: tuple[int, ...]
    strides: tuple[int, int]
    box: tuple[int, int]
    rounds_to_tf32: bool


@record
class Batch:
    """The leading axes of an operation's operands, as one kernel sees them."""

    shape: Shape
    #: The kernel's input type.
    dtype: DType

    @property
    def count(self) -> int:
        return prod(self.shape)

    def kernel(
        self, file: str, entry: str | None = None, /, **constants: int | str | DType
    ) -> Kernel:
        """The kernel for this batch. Its OUTPUT has the input's type, unless that is given."""
        dtype = self.dtype
        constants.setdefault("OUTPUT", dtype)
        return kernel_of(
            file,
            entry,
            INPUT=dtype,
            ACCUMULATOR=accumulator_of(dtype),
            BATCH_AXES=len(self.shape),
            **constants,
        )

    def memory(self, operand: Operand | None) -> Memory:
        axes = len(self.shape)
        if operand is None:
            return _null_memory(axes)
        itemsize = operand.dtype.itemsize
        steps = (*operand.steps, 0, 0)
        return Memory(
            operand.slot,
            itemsize,
            operand.offset // itemsize,
            (steps[axes], steps[axes + 1]),
            operand.conjugated,
            steps[:axes],
            operand.table,
        )

    def value(self, scalar: Scalar) -> Value:
        if isinstance(scalar, Operand):
            return Value(self.memory(scalar), 0, real_of(accumulator_of(self.dtype)))
        return _number_value(scalar, len(self.shape), self.dtype)


@cache
def _null_memory(axes: int) -> Memory:
    return Memory(None, 1, 0, (0, 0), False, (0,) * axes)


@cache
def _number_value(number: Number | int, axes: int, dtype: DType) -> Value:
    return Value(_null_memory(axes), number, real_of(accumulator_of(dtype)))


#: An integer is an int64. A NamedTuple of integers is the C struct of that name, field for field.
Argument: TypeAlias = int | tuple[int, ...] | Batch | Memory | Value | TensorMap
#: A kernel's parameters by name and in order, which the tests hold against its C declaration.
Arguments: TypeAlias = dict[str, Argument]
