"""Reads a routine's structured matrix from its arguments."""

import numbers
from dataclasses import dataclass
from math import floor, isqrt
from typing import Any

import numpy as np

from anyblas._core.operand import Operand, Shape
from anyblas._core.structure import Kind, Storage, Structure
from anyblas._core.types import DType
from anyblas._dispatch.call import Call


def stored_shape(storage: Storage, order: int) -> Shape:
    """The last axes of a full or a packed triangle."""
    return (order * (order + 1) // 2,) if storage is Storage.PACKED else (order, order)


def triangle(
    call: Call, name: str, storage: Storage, kind: Kind, uplo: object, order: int
) -> tuple[Operand, Structure]:
    """A triangle of the given order, in any storage."""
    side, bands = call.flag("uplo", uplo, "LU"), max(order - 1, 0)
    operand = call.operand(name)
    if storage is Storage.BAND:
        bands = operand.shape[-2] - 1
        if bands < 0 or operand.shape[-1] != order:
            raise call.mismatch(name, f"end in (bands, {order}), with at least one band,")
    else:
        operand = call.operand(name, stored_shape(storage, order))
    return operand, Structure.triangle(storage, kind, order, side, bands)


@dataclass(frozen=True)
class Multiplied:
    """A matrix or one vector, which a square matrix multiplies from either side."""

    #: As it was given, which the result is shaped like.
    given: Operand
    is_right: bool
    is_vector: bool

    @staticmethod
    def of(call: Call, name: str, order: int, *, is_right: bool) -> "Multiplied":
        given, is_vector = call.operand(name), call.ranks[name] == 1
        if given.shape[-1 if is_right or is_vector else -2] != order:
            lines = "elements" if is_vector else "columns" if is_right else "rows"
            raise call.mismatch(name, f"have {order} {lines}")
        return Multiplied(given, is_right, is_vector)

    @property
    def core(self) -> Shape:
        return self.given.shape[-1 if self.is_vector else -2 :]

    def turned(self, like_given: Operand) -> Operand:
        """As it is once the square matrix stands on the left."""
        if self.is_vector:
            return like_given.as_column()
        return like_given.transposed() if self.is_right else like_given

    def result(
        self, call: Call, dtype: DType | None = None, like: Operand | None = None
    ) -> Operand:
        return self.turned(call.result(self.core, dtype, like=like or self.given))


def triangle_kind(call: Call, unit_diagonal: object) -> Kind:
    return Kind.UNIT if switch(call, "unit_diagonal", unit_diagonal) else Kind.PLAIN


def order_of_square(call: Call, name: str) -> int:
    rows, columns = call.operand(name).shape[-2:]
    if rows != columns:
        raise call.mismatch(name, "be square")
    return rows


def order_of_packed(call: Call, name: str) -> int:
    length = call.operand(name).shape[-1]
    order = (isqrt(8 * length + 1) - 1) // 2
    shorter, longer = (stored_shape(Storage.PACKED, each)[0] for each in (order, order + 1))
    if length != shorter:
        raise call.mismatch(
            name, f"end in a length of n (n + 1) / 2, such as {shorter} or {longer}"
        )
    return order


def whole_number(call: Call, name: str, given: Any, least: int = 0) -> int:
    # Flags are remembered by equality, so what can change is refused, and 2.0 is the same as 2.
    if not isinstance(given, numbers.Real | np.bool_) or given % 1 != 0:
        raise call.refuse(TypeError, f"{name} is {given!r}, but must be an integer")
    number: int = floor(given)
    if not least <= number < 2**62:
        need = f"at least {least}" if number < least else "below 2^62"
        raise call.refuse(ValueError, f"{name} is {number}, but must be {need}")
    return number


def switch(call: Call, name: str, given: object) -> bool:
    if not isinstance(given, numbers.Real | np.bool_) or given not in (True, False):
        raise call.refuse(TypeError, f"{name} is {given!r}, but must be True or False")
    return bool(given)
