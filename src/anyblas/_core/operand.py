"""Operands: strided views of memory that is named by a slot and not yet by an address."""

from __future__ import annotations

from dataclasses import replace
from math import gcd, prod
from types import SimpleNamespace
from typing import Any, ClassVar, Final, Literal, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from anyblas._core.records import record
from anyblas._core.types import INT8, DType, is_complex

Shape: TypeAlias = tuple[int, ...]
Order: TypeAlias = Literal["C", "F"]

#: The widest access that a kernel makes. Alignment beyond it changes no plan.
PACK_BYTES: Final = 16


def dense_strides(shape: Shape, itemsize: int, order: Order = "C") -> Shape:
    """The byte strides of an array without gaps."""
    strides: Shape = ()
    for size in shape[::-1] if order == "C" else shape:
        strides += (itemsize,)
        itemsize *= size or 1
    return strides[::-1] if order == "C" else strides


@record
class Table:
    """An int64 for each item of a batch, which says where that item is.

    It holds addresses, and lies at the operand's own slot. On OpenCL it holds byte offsets from
    that slot, and lies in a buffer of tables that all of a call's owners share.
    """

    #: The stride of an axis that follows a table: so long that it seems to lie beyond all others.
    STRIDE: ClassVar[int] = 1 << 48
    ENTRY_BYTES: ClassVar[int] = 8

    offset: int
    #: Every item is known to start on a multiple of these bytes.
    alignment: int


@final
@record
class Operand:
    """A view of the memory in one slot of a call. Strides and the offset count bytes.

    Planning a new shape is mostly calls to these methods, so they avoid generators and `replace`.
    """

    slot: int
    dtype: DType
    shape: Shape
    strides: Shape
    offset: int = 0
    #: The slot's address modulo PACK_BYTES.
    residue: int = 0
    conjugated: bool = False
    negated: bool = False
    #: What the first axis follows in place of its stride. Then it is the only batch axis.
    table: Table | None = None

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def distinct_bytes(self) -> int:
        return self.unbroadcast().size * self.dtype.itemsize

    @property
    def extent(self) -> tuple[int, int]:
        """The bytes touched, as a half-open range from the slot's address."""
        low = high = self.offset
        if 0 in self.shape:
            return low, high
        for size, stride in self.axes:
            if stride < 0:
                low += (size - 1) * stride
            else:
                high += (size - 1) * stride
        return low, high + self.dtype.itemsize

    @property
    def axes(self) -> list[tuple[int, int]]:
        """The size and the stride of each axis."""
        return list(zip(self.shape, self.strides))  # noqa: B905

    @property
    def steps(self) -> list[int]:
        """The strides in elements. They are 0 where there is no second element to step to."""
        itemsize, shape = self.dtype.itemsize, self.shape
        return [x // itemsize if shape[axis] > 1 else 0 for axis, x in enumerate(self.strides)]

    @property
    def is_aligned(self) -> bool:
        """Whether every element lies at a multiple of its own size."""
        itemsize = self.dtype.itemsize
        if gcd(self.residue, self.offset, *self.strides) % itemsize == 0:
            return True
        strides = [stride for size, stride in self.axes if size > 1]
        return gcd(self.residue, self.offset, *strides) % itemsize == 0

    @property
    def is_as_stored(self) -> bool:
        """Whether its values are those in memory, with no lazy conjugation or negation."""
        return not (self.conjugated or self.negated)

    @property
    def order(self) -> Order:
        """The dense order that is nearest to this view's."""
        strides = [abs(stride) for size, stride in self.axes if size > 1 and stride]
        return "F" if len(strides) > 1 and strides == sorted(strides) else "C"

    @property
    def is_along_rows(self) -> bool:
        """Whether its matrices are read better along their rows than down their columns."""
        shape, strides = self.shape, self.strides
        if shape[-2] == 1 or shape[-1] == 1:
            return shape[-2] == 1
        return strides[-2] == 0 or 0 < abs(strides[-1]) <= abs(strides[-2])

    def is_contiguous(self, axis: int) -> bool:
        return self.shape[axis] <= 1 or self.strides[axis] == self.dtype.itemsize

    def line_alignment(self, axis: int) -> int:
        """The bytes, up to a pack's, on whose multiples all lines along `axis` start.

        It is 0 if they are not contiguous. A table's items are taken to start on packs, so a kernel
        that relies on this must look at each.
        """
        shape, strides = self.shape, [*self.strides]
        if shape[axis] > 1 and strides[axis] != self.dtype.itemsize:
            return 0
        strides[axis] = 0
        alignment = gcd(PACK_BYTES, self.residue + self.offset, *strides)
        if alignment == PACK_BYTES or min(shape) > 1:
            return alignment
        stepped = [stride for size, stride in zip(shape, strides, strict=True) if size > 1]
        return gcd(PACK_BYTES, self.residue + self.offset, *stepped)

    def is_packed(self, axis: int) -> bool:
        """Whether every line along `axis` is contiguous and starts on a pack's boundary."""
        limit = self.table.alignment if self.table else PACK_BYTES
        return self.line_alignment(axis) == limit == PACK_BYTES

    def is_view_of(self, out: Operand) -> bool:
        """Whether this input is worked in place. Lowering leaves no other kind of overlap."""
        return (self.slot, self.offset, self.table) == (out.slot, out.offset, out.table)

    def in_slot(self, slot: int) -> Operand:
        return Operand(
            slot,
            self.dtype,
            self.shape,
            self.strides,
            self.offset,
            self.residue,
            self.conjugated,
            self.negated,
            self.table,
        )

    def with_layout(self, shape: Shape, strides: Shape, shift: int = 0) -> Operand:
        """Another view of the same memory, which starts `shift` bytes further on."""
        return Operand(
            self.slot,
            self.dtype,
            shape,
            strides,
            self.offset + shift,
            self.residue,
            self.conjugated,
            self.negated,
            self.table,
        )

    def with_axes(self, axes: list[tuple[int, int]]) -> Operand:
        shape, strides = zip(*axes, strict=True) if axes else ((), ())
        return self.with_layout(shape, strides)

    def transposed(self) -> Operand:
        """This view with its last two axes exchanged."""
        shape, strides = self.shape, self.strides
        return self.with_layout(shape[:-2] + shape[:-3:-1], strides[:-2] + strides[:-3:-1])

    def reversed(self, axis: int = -1) -> Operand:
        """This view with one axis running backwards."""
        return self.part(axis, range(self.shape[axis])[::-1])

    def part(self, axis: int, places: range) -> Operand:
        """This view at some of the places along one axis."""
        shape, strides, stride = [*self.shape], [*self.strides], self.strides[axis]
        shape[axis], strides[axis] = len(places), places.step * stride
        if self.table and axis % self.rank == 0:
            table = replace(self.table, offset=self.table.offset + Table.ENTRY_BYTES * places.start)
            return replace(self, shape=tuple(shape), strides=tuple(strides), table=table)
        return self.with_layout(tuple(shape), tuple(strides), places.start * stride)

    def first_along(self, axis: int) -> Operand:
        """This view at the first place along one axis, which it then lacks."""
        axes = self.axes
        del axes[axis]
        return self.with_axes(axes)

    def block(self, rows: range, columns: range) -> Operand:
        return self.part(-2, rows).part(-1, columns)

    def row_blocks(self, numbers: range, height: int) -> Operand:
        """Those of the matrices' blocks of rows, along a new last batch axis."""
        *items, (_, down), across = self.axes
        start = self.part(-2, range(numbers.start * height, numbers.stop * height))
        return start.with_axes([*items, (len(numbers), height * down), (height, down), across])

    def conjugate(self) -> Operand:
        return replace(self, conjugated=not self.conjugated) if is_complex(self.dtype) else self

    def stored(self) -> Operand:
        """The values as they lie in memory, without lazy conjugation or negation."""
        return self if self.is_as_stored else replace(self, conjugated=False, negated=False)

    def inserted(self, position: int, size: int = 1) -> Operand:
        """This view, repeated along a new axis that has `position` axes before it."""
        shape, strides = self.shape, self.strides
        return self.with_layout(
            (*shape[:position], size, *shape[position:]),
            (*strides[:position], 0, *strides[position:]),
        )

    def as_column(self) -> Operand:
        """These vectors, as matrices with one column."""
        return self.inserted(self.rank)

    def as_vector(self) -> Operand:
        """These matrices with one column, as vectors."""
        return self.with_layout(self.shape[:-1], self.strides[:-1])

    def listed(self, count: int, table: Table) -> Operand:
        """A batch of `count` views like this one, at the places that the table lists."""
        return replace(self, table=table).with_axes([(count, Table.STRIDE), *self.axes])

    def broadcast(self, shape: Shape) -> Operand:
        """This view under NumPy's rule of broadcasting, which the caller has checked."""
        if shape == self.shape and 1 not in shape and 0 not in shape:
            return self
        strides = [stride if size > 1 else 0 for size, stride in self.axes]
        return self.with_layout(shape, (0,) * (len(shape) - len(strides)) + tuple(strides))

    def unbroadcast(self) -> Operand:
        """This view without its repetitions."""
        if 0 not in self.strides:
            return self
        shape = [size if stride else min(size, 1) for size, stride in self.axes]
        return self.with_layout(tuple(shape), self.strides)

    def distinct_matrices(self) -> Operand:
        """The same, for its batch axes alone."""
        return self.with_layout(self.unbroadcast().shape[:-2] + self.shape[-2:], self.strides)

    def as_bytes(self) -> Operand:
        """The same memory, with a last axis over the bytes of each element."""
        return replace(self.stored(), dtype=INT8).with_axes([*self.axes, (self.dtype.itemsize, 1)])

    def at(self, address: int) -> NDArray[Any]:
        """A NumPy view of the stored values, when the slot is at `address`. It owns nothing.

        That must be the host's memory: a debugger or a tracer may read any array that it meets.
        """
        interface = {
            "version": 3,
            "data": (address + self.offset, False),
            "typestr": f"V{self.dtype.itemsize}",
            "shape": self.shape,
            "strides": self.strides,
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface)).view(self.dtype)


@record
class Number:
    """A scalar that each call brings by value, in two slots."""

    real_slot: int
    imaginary_slot: int


#: A scalar is read from memory (one per batch item), brought by each call, or fixed in the plan.
Scalar: TypeAlias = Operand | Number | int
