"""Operands: strided views of memory that is named by a slot and not yet by an address."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import gcd, prod
from types import SimpleNamespace
from typing import Any, ClassVar, Final, Literal, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from anyblas._core.types import INT8, DType, is_complex

Shape: TypeAlias = tuple[int, ...]
Order: TypeAlias = Literal["C", "F"]

#: The widest access that a kernel makes. Alignment beyond it changes no plan.
PACK_BYTES: Final = 16


def dense_strides(shape: Shape, itemsize: int, order: Order = "C") -> Shape:
    """The byte strides of an array without gaps."""
    sizes = [max(size, 1) for size in shape]
    return tuple(
        itemsize * prod(sizes[axis + 1 :] if order == "C" else sizes[:axis])
        for axis in range(len(sizes))
    )


@dataclass(frozen=True, slots=True)
class Table:
    """An int64 for each item of a batch, which says where that item is.

    It holds addresses, and lies at the operand's own slot. On OpenCL it holds byte offsets from
    that slot, and lies in a buffer of tables that all of a call's owners share.
    """

    #: The stride of an axis that follows a table: so long that it seems to lie beyond all others.
    STRIDE: ClassVar[int] = 1 << 48

    offset: int
    #: Every item is known to start on a multiple of these bytes.
    alignment: int


@final
@dataclass(frozen=True, slots=True)
class Operand:
    """A view of the memory in one slot of a call. Strides and the offset count bytes."""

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
        if self.size == 0:
            return self.offset, self.offset
        reaches = [(size - 1) * stride for size, stride in self.axes]
        low = self.offset + sum(reach for reach in reaches if reach < 0)
        high = self.offset + sum(reach for reach in reaches if reach > 0)
        return low, high + self.dtype.itemsize

    @property
    def axes(self) -> list[tuple[int, int]]:
        """The size and the stride of each axis."""
        return list(zip(self.shape, self.strides, strict=True))

    @property
    def is_aligned(self) -> bool:
        """Whether every element lies at a multiple of its own size."""
        strides = [stride for size, stride in self.axes if size > 1]
        return gcd(self.residue, self.offset, *strides) % self.dtype.itemsize == 0

    @property
    def order(self) -> Order:
        """The dense order that is nearest to this view's."""
        steps = [abs(stride) for size, stride in self.axes if size > 1 and stride]
        return "F" if len(steps) > 1 and steps == sorted(steps) else "C"

    @property
    def is_along_rows(self) -> bool:
        """Whether its matrices are read better along their rows than down their columns."""
        (rows, row_stride), (columns, column_stride) = self.axes[-2:]
        if rows == 1 or columns == 1:
            return rows == 1
        return row_stride == 0 or 0 < abs(column_stride) <= abs(row_stride)

    def is_contiguous(self, axis: int) -> bool:
        return self.shape[axis] <= 1 or self.strides[axis] == self.dtype.itemsize

    def line_alignment(self, axis: int) -> int:
        """The bytes, up to a pack's, on whose multiples all lines along `axis` start.

        It is 0 if they are not contiguous. A table's items are taken to start on packs, so a kernel
        that relies on this must look at each.
        """
        others = self.axes
        del others[axis]
        starts = [self.residue + self.offset, *(stride for size, stride in others if size > 1)]
        return gcd(PACK_BYTES, *starts) if self.is_contiguous(axis) else 0

    def is_packed(self, axis: int) -> bool:
        """Whether every line along `axis` is contiguous and starts on a pack's boundary."""
        limit = self.table.alignment if self.table else PACK_BYTES
        return self.line_alignment(axis) == limit == PACK_BYTES

    def is_view_of(self, out: Operand) -> bool:
        """Whether this input is worked in place. Lowering leaves no other kind of overlap."""
        return (self.slot, self.offset, self.table) == (out.slot, out.offset, out.table)

    def with_axes(self, axes: list[tuple[int, int]]) -> Operand:
        shape, strides = zip(*axes, strict=True) if axes else ((), ())
        return replace(self, shape=shape, strides=strides)

    def transposed(self) -> Operand:
        """This view with its last two axes exchanged."""
        *batch, rows, columns = self.axes
        return self.with_axes([*batch, columns, rows])

    def reversed(self, axis: int = -1) -> Operand:
        """This view with one axis running backwards."""
        return self.part(axis, range(self.shape[axis])[::-1])

    def part(self, axis: int, places: range) -> Operand:
        """This view at some of the places along one axis."""
        axes, stride = self.axes, self.strides[axis]
        axes[axis] = len(places), places.step * stride
        return replace(self, offset=self.offset + places.start * stride).with_axes(axes)

    def block(self, rows: range, columns: range) -> Operand:
        return self.part(-2, rows).part(-1, columns)

    def conjugate(self) -> Operand:
        return replace(self, conjugated=is_complex(self.dtype) and not self.conjugated)

    def stored(self) -> Operand:
        """The values as they lie in memory, without lazy conjugation or negation."""
        return replace(self, conjugated=False, negated=False)

    def inserted(self, position: int, size: int = 1) -> Operand:
        """This view, repeated along a new axis that has `position` axes before it."""
        axes = self.axes
        axes.insert(position, (size, 0))
        return self.with_axes(axes)

    def listed(self, count: int, table: Table) -> Operand:
        """A batch of `count` views like this one, at the places that the table lists."""
        return replace(self, table=table).with_axes([(count, Table.STRIDE), *self.axes])

    def broadcast(self, shape: Shape) -> Operand:
        """This view under NumPy's rule of broadcasting, which the caller has checked."""
        axes = [(1, 0)] * (len(shape) - self.rank) + self.axes
        strides = tuple(stride if size > 1 else 0 for size, stride in axes)
        return replace(self, shape=shape, strides=strides)

    def unbroadcast(self) -> Operand:
        """This view without its repetitions."""
        return self.with_axes([(size if step else min(size, 1), step) for size, step in self.axes])

    def distinct_matrices(self) -> Operand:
        """The same, for its batch axes alone."""
        return replace(self, shape=(*self.unbroadcast().shape[:-2], *self.shape[-2:]))

    def as_bytes(self) -> Operand:
        """The same memory, with a last axis over the bytes of each element."""
        return replace(self.stored(), dtype=INT8).with_axes([*self.axes, (self.dtype.itemsize, 1)])

    def at(self, address: int) -> NDArray[Any]:
        """A NumPy view of the stored values, when the slot is at `address`. It owns nothing."""
        interface = {
            "version": 3,
            "data": (address + self.offset, False),
            "typestr": f"V{self.dtype.itemsize}",
            "shape": self.shape,
            "strides": self.strides,
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface)).view(self.dtype)


@dataclass(frozen=True, slots=True)
class Number:
    """A scalar that each call brings by value, in two slots."""

    real_slot: int
    imaginary_slot: int


#: A scalar is read from memory (one per batch item), brought by each call, or fixed in the plan.
Scalar: TypeAlias = Operand | Number | int


class Scratch:
    """Lays out the temporaries of one call within a single allocation."""

    ALIGNMENT: Final = 256
    LINE_BYTES: Final = 128

    def __init__(self, slot: int) -> None:
        self.slot = slot
        self.size = 0
        #: The bytes in use. They are fewer than `size` once a scope has ended.
        self.taken = 0

    @contextmanager
    def scope(self) -> Iterator[None]:
        """A block for steps whose temporaries are of no use to later steps."""
        taken = self.taken
        yield
        self.taken = taken

    def dense(self, shape: Shape, dtype: DType, order: Order = "C") -> Operand:
        strides = dense_strides(shape, dtype.itemsize, order)
        operand = Operand(self.slot, dtype, shape, strides, offset=self.taken)
        self.taken += -(-operand.size * dtype.itemsize // self.ALIGNMENT) * self.ALIGNMENT
        self.size = max(self.size, self.taken)
        return operand

    def like(self, matrices: Operand, dtype: DType | None = None) -> Operand:
        """A packed temporary of the same shape, whose lines lie as those of the matrices do."""
        down, across = map(abs, matrices.strides[-2:])
        if (0 < down < across and matrices.shape[-2] > 1) or matrices.shape[-1] == 1:
            flipped = matrices.transposed()
            return self.packed(flipped.shape, dtype or matrices.dtype).transposed()
        return self.packed(matrices.shape, dtype or matrices.dtype)

    def packed(self, shape: Shape, dtype: DType) -> Operand:
        """A temporary whose rows start on a pack's boundary, and long rows on a cache line's."""
        is_long = shape[-1] * dtype.itemsize >= 8 * self.LINE_BYTES
        padding = -shape[-1] % ((self.LINE_BYTES if is_long else PACK_BYTES) // dtype.itemsize)
        return replace(self.dense((*shape[:-1], shape[-1] + padding), dtype), shape=shape)
