"""Reads a routine's structured matrix from its arguments."""

import numbers
from math import floor, isqrt
from typing import Any

import numpy as np

from anyblas._core.operand import Operand, Shape
from anyblas._core.structure import Kind, Storage, Structure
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
