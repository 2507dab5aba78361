"""Pointers, as C has them, except that one into an array knows where the array ends."""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from anyblas._arrays import describe_named, read_named
from anyblas._arrays.library import Library
from anyblas._core.types import DType
from anyblas._devices.device import Place


@dataclass(frozen=True, slots=True)
class Memory:
    """The bytes of a contiguous array, and what keeps them alive."""

    place: Place
    library: Library
    owner: Any
    start: int
    end: int
    unwritable: str | None = None


@dataclass(frozen=True, slots=True)
class Pointer:
    """An address. `+` and `-` count elements, or without a type bytes. `int` gives the address."""

    address: int
    dtype: DType | None = None
    #: None for a bare address, whose device and bounds are the caller's word.
    _memory: Memory | None = None

    def __add__(self, elements: int) -> Pointer:
        step = 1 if self.dtype is None else self.dtype.itemsize
        return replace(self, address=self.address + operator.index(elements) * step)

    __radd__ = __add__

    def __sub__(self, elements: int) -> Pointer:
        return self + -elements

    def __int__(self) -> int:
        return self.address

    def __bool__(self) -> bool:
        return self.address != 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pointer) and self.address == other.address

    def __hash__(self) -> int:
        return hash(self.address)

    def __repr__(self) -> str:
        return f"pointer({self.address:#x}, {self.dtype})"


def pointer(x: Any, dtype: Any = None) -> Pointer:
    """A pointer to the first element of a contiguous array, or to an integer address, or null.

    With `dtype` it points to that type, as after a cast.
    """
    found = pointer_to(x, "pointer: x")
    return found if dtype is None else replace(found, dtype=np.dtype(dtype))


def pointer_to(x: Any, name: str) -> Pointer:
    """The same, with a name for any refusal."""
    if isinstance(x, Pointer):
        return x
    if x is None or (isinstance(x, int | np.integer) and not isinstance(x, bool) and x >= 0):
        return Pointer(int(x or 0))
    if isinstance(x, int | float | complex | np.generic | list | tuple | str):
        raise TypeError(f"{name} is {x!r:.40}, but must be an array, a pointer or an address")
    form, address, owner = read_named(x, name)
    found = describe_named(form, name)
    operand, filled = found.operand, found.operand.dtype.itemsize
    for stride, size in sorted((stride, size) for size, stride in operand.axes if size > 1):
        if stride != filled and operand.size:
            raise ValueError(f"{name} has byte strides {operand.strides}, but must be contiguous")
        filled *= size
    if not operand.is_as_stored:
        raise ValueError(f"{name} is lazily conjugated or negated, so its memory is not its values")
    start = address + operand.offset
    end = start + operand.size * operand.dtype.itemsize
    memory = Memory(found.place, form[0], owner, start, end, found.unwritable)
    return Pointer(start, operand.dtype, memory)
