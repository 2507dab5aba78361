"""The arrays that a C-style call describes by a pointer, sizes and leading dimensions.

They are an array library of their own, so the routines of the array interface take them.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from math import inf
from typing import Any, NamedTuple

import numpy as np

from anyblas._arrays import READERS
from anyblas._arrays.library import Description, Library, Reading
from anyblas._arrays.transfer import native_library, upload
from anyblas._classic.pointers import Memory, Pointer, pointer_to
from anyblas._core.operand import PACK_BYTES, Operand, Shape, Table, dense_strides
from anyblas._core.types import DType, is_complex
from anyblas._devices.device import Accelerator, Place, Stream


class BadArgumentError(Exception):
    """What is wrong with an argument of a C-style call. Each interface gives it a status."""


def is_opencl(place: Place) -> bool:
    return isinstance(place, Accelerator) and place.target.language == "opencl"


@dataclass(slots=True)
class Argument:
    """A pointer as one call has it: with a name, a type, a device and a stream."""

    name: str
    address: int
    dtype: DType
    place: Place
    memory: Memory | None
    #: A CUDA stream's handle or an OpenCL queue. One of the wrong kind means the default.
    stream: Any

    @staticmethod
    def of(name: str, given: Pointer, dtype: DType, home: Place, stream: Any) -> Argument:
        """A bare address is taken to be on `home`."""
        memory = given._memory
        if memory is None and given and is_opencl(home):
            raise BadArgumentError(f"{name} is a bare address, which OpenCL has no use for")
        return Argument(
            name, given.address, dtype, memory.place if memory else home, memory, stream
        )

    @property
    def is_null(self) -> bool:
        return self.address == 0 and self.memory is None

    def queue(self) -> Stream:
        """Where its work goes, as a device takes that."""
        if not is_opencl(self.place):
            return self.stream if isinstance(self.stream, int) else 0
        device: Any = self.place
        has_queue = hasattr(self.stream, "context")
        if self.memory and not has_queue:
            return self.memory.library.stream(self.memory.owner, device)
        queue = self.stream if has_queue else device.queue
        return device.submission_to(queue)

    def shifted(self, elements: int) -> Argument:
        """A null pointer stays null, so that it is still refused."""
        distance = 0 if self.is_null else elements * self.dtype.itemsize
        return replace(self, address=self.address + distance)

    def cast(self, dtype: DType) -> Argument:
        return replace(self, dtype=dtype)

    def view(self, shape: Shape, steps: Shape) -> View:
        """The array that starts here, and takes those steps, in elements."""
        strides = tuple(step * self.dtype.itemsize for step in steps)
        return View(self, Operand(0, self.dtype, shape, strides))

    def scalar(self) -> View:
        return self.view((), ())

    def vector(self, length: int, increment: int = 1) -> View:
        """With a negative increment its first element is the last in memory."""
        start = self.shifted((1 - length) * increment) if increment < 0 < length else self
        return start.view((length,), (increment,))

    def matrix(self, rows: int, columns: int, leading: int, trans: str = "N") -> View:
        """op(A), of that shape, where A is column-major."""
        stored = (rows, columns) if trans == "N" else (columns, rows)
        if leading < max(1, stored[0]):
            raise BadArgumentError(
                f"{self.name} has a leading dimension of {leading}, "
                f"but needs at least {max(1, stored[0])}"
            )
        view = self.view((rows, columns), (1, leading) if trans == "N" else (leading, 1))
        return view.conj() if trans == "C" else view

    def packed(self, order: int) -> View:
        return self.vector(order * (order + 1) // 2)

    def temporary(self, dtype: DType, shape: Shape = ()) -> View:
        """A new dense array on the same device, which is freed in the stream's order."""
        place, size = self.place, max(1, int(np.prod(shape))) * dtype.itemsize
        if isinstance(place, Accelerator) and not is_opencl(place):
            block = _Block(place, size, self.queue())
            memory = Memory(place, VIEWS, block, block.address, block.address + size)
            start = Pointer(block.address, dtype, memory)
        else:
            allocate = native_library(place).allocator((size,), np.dtype(np.uint8), "C", place)
            start = pointer_to(allocate(self.queue(), None), "a temporary")
        argument = Argument.of("a temporary", start, dtype, place, self.stream)
        return argument.view(shape, dense_strides(shape, 1))

    def beside(self, values: Any) -> View:
        """A dense copy of a host array on the same device."""
        values, place = np.array(values, order="C"), self.place
        if is_opencl(place) or not isinstance(place, Accelerator):
            there = upload(values, place) if isinstance(place, Accelerator) else values
            start = Argument.of("a copy", pointer_to(there, ""), values.dtype, place, self.stream)
            return start.view(values.shape, dense_strides(values.shape, 1))
        copy = self.temporary(values.dtype, values.shape)
        device: Any = place
        device.upload(copy.start.address, values, self.queue())
        return copy


class _Block:
    def __init__(self, device: Any, size: int, stream: int) -> None:
        self.address: int = device.allocate(size, stream)
        weakref.finalize(self, device.free, self.address, stream).atexit = False


@dataclass(slots=True)
class View:
    """Its bounds are checked when a routine takes it, so a call with nothing to do takes any."""

    start: Argument
    operand: Operand
    #: What a batch's table needs kept alive. On OpenCL that is the tables' buffer.
    tables: Any = None

    @property
    def shape(self) -> Shape:
        return self.operand.shape

    @property
    def mT(self) -> View:  # noqa: N802
        return replace(self, operand=self.operand.transposed())

    def conj(self) -> View:
        operand = self.operand
        has_parts = is_complex(operand.dtype) or operand.dtype.names is not None
        return replace(
            self, operand=replace(operand, conjugated=has_parts and not operand.conjugated)
        )

    def with_axes(self, axes: Sequence[tuple[int, int]], dtype: DType | None = None) -> View:
        operand = self.operand if dtype is None else replace(self.operand.stored(), dtype=dtype)
        return replace(self, operand=operand.with_axes(list(axes)))

    def without(self, axis: int) -> View:
        """The same with no element along that axis."""
        return replace(self, operand=self.operand.part(axis, range(0)))

    def reversed(self, axis: int) -> View:
        return replace(self, operand=self.operand.reversed(axis))

    def strided(self, count: int, step: int) -> View:
        """A batch of views like this one, that many elements apart."""
        return self.with_axes([(count, step * self.operand.dtype.itemsize), *self.operand.axes])

    def listed(self, count: int, table: Table, tables: Any) -> View:
        return View(self.start, self.operand.listed(count, table), tables)

    def checked(self) -> View:
        if complaint := self.complaint():
            raise BadArgumentError(complaint)
        return self

    def complaint(self) -> str | None:
        """Why it cannot be used, if it cannot."""
        start, operand = self.start, self.operand
        if operand.size == 0 or operand.table:
            return None
        if start.is_null:
            return f"{start.name} is null, but must point to {operand.unbroadcast().size} elements"
        low, high = (start.memory.start, start.memory.end) if start.memory else (0, inf)
        first, end = (start.address + each for each in operand.extent)
        if low <= first and end <= high:
            return None
        size = operand.dtype.itemsize
        return (
            f"{start.name} has {(high - low) // size} elements, but the call needs those from "
            f"{(first - low) // size} to {(end - low) // size - 1}"
        )


class RecordedRun(NamedTuple):
    """A prepared call of the array interface, and what it was given."""

    run: Any
    arguments: Sequence[Any]
    values: list[Any]
    #: The names of the pointers that lead to what it has written.
    written: list[str]


_RECORDED: ContextVar[list[RecordedRun] | None] = ContextVar("anyblas runs", default=None)


@contextmanager
def recording() -> Iterator[list[RecordedRun]]:
    """Gives a list, to which each call on views within the block is added."""
    runs: list[RecordedRun] = []
    token = _RECORDED.set(runs)
    try:
        yield runs
    finally:
        _RECORDED.reset(token)
        if (outer := _RECORDED.get()) is not None:
            outer += runs


class ViewLibrary(Library):
    """An owner is an OpenCL buffer, the view's start, and the view's tables.

    On CUDA a call joins its own stream and orders no other, as in C.
    """

    ORDERS_EACH_ARRAY = NOTES_WRITES = True

    def reads(self, kind: type) -> bool:
        return kind is View

    def read(self, array: View) -> Reading:
        start, memory = array.checked().start, array.start.memory
        unwritable = memory.unwritable if memory and not array.operand.table else None
        form = self, start.place, array.operand, start.address % PACK_BYTES, unwritable
        buffer = memory.owner[0] if memory and is_opencl(start.place) else None
        return form, start.address, (buffer, start, array.tables)

    def describe(self, form: Any) -> Description:
        _, place, operand, residue, unwritable = form
        return Description(place, replace(operand, residue=residue), unwritable)

    def watched(self, run: Any) -> Any:
        def noting(arguments: Sequence[Any], values: list[Any], owners: list[Any]) -> Any:
            if (runs := _RECORDED.get()) is not None:
                runs.append(RecordedRun(run, arguments, values.copy(), []))
            return run(arguments, values, owners)

        return noting

    def stream(self, owner: Any, place: Accelerator) -> Stream:
        return owner[1].queue()

    def acquire(self, owner: Any, place: Accelerator, stream: Stream) -> None:
        if owner[0] is not None and (memory := owner[1].memory):
            memory.library.acquire(memory.owner, place, stream)

    def release(self, owner: Any, place: Accelerator, stream: Stream) -> None:
        if owner[0] is not None and (memory := owner[1].memory):
            memory.library.release(memory.owner, place, stream)

    def note_write(self, owner: Any) -> None:
        if runs := _RECORDED.get():
            runs[-1].written.append(owner[1].name)
        if (memory := owner[1].memory) and memory.library is not self:
            memory.library.note_write(memory.owner)


VIEWS = ViewLibrary()
READERS[View] = VIEWS.read
