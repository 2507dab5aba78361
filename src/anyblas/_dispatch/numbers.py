"""Checks of a call's numbers. They run on every call, since plans do not depend on values."""

from collections.abc import Callable
from functools import cache
from math import isfinite
from typing import Any, TypeAlias

import numpy as np

from anyblas._core.operand import Number, Operand
from anyblas._core.types import INT32, DType, accumulator_of, real_of
from anyblas._dispatch.signature import Signature

#: Checks a number among a call's values, and leaves it there as kernels take it.
Check: TypeAlias = Callable[[list[Any]], None]


@cache
def conversion(
    signature: Signature, name: str, operand_type: DType, given_complex: bool
) -> tuple[Number, Check]:
    """Where a call keeps that number, and what converts it to the accumulator's type."""
    slot = signature.slots[name]
    number, dtype = Number(slot, signature.imaginary_slot(slot)), accumulator_of(operand_type)
    label = f"{signature.title}: {name}"
    if dtype == INT32:
        return number, _to_integer(label, slot)
    return number, _to_floating(label, number, dtype, given_complex)


def _to_floating(label: str, number: Number, dtype: DType, given_complex: bool) -> Check:
    slot, imaginary_slot = number.real_slot, number.imaginary_slot
    limit = float(np.finfo(real_of(dtype)).max)

    def check_range(values: list[Any], slot: int = slot) -> None:
        if abs(values[slot]) > limit and isfinite(values[slot]):
            raise ValueError(f"{label} has {values[slot]}, which is beyond the range of {dtype}")

    def split(values: list[Any]) -> None:
        values[slot], values[imaginary_slot] = values[slot].real, values[slot].imag
        check_range(values)
        check_range(values, imaginary_slot)

    return split if given_complex else check_range


def array_conversion(label: str, scalars: Operand, dtype: DType) -> Check:
    """The same test of range, for an array on the host."""
    limits = np.iinfo(dtype) if dtype == INT32 else np.finfo(real_of(dtype))

    def check_range(values: list[Any]) -> None:
        stored = scalars.unbroadcast().at(values[scalars.slot])
        for part in (stored.real, stored.imag):
            beyond = part[np.isfinite(part) & ((part < limits.min) | (part > limits.max))]
            if beyond.size:
                raise ValueError(f"{label} has {beyond[0]}, which is beyond the range of {dtype}")

    return check_range


def can_overflow(given: DType, wanted: DType) -> bool:
    if wanted == INT32:
        return not np.can_cast(given, wanted)
    return given.kind in "fc" and real_of(given).itemsize > real_of(wanted).itemsize


def _to_integer(label: str, slot: int) -> Check:
    def convert(values: list[Any]) -> None:
        if not (values[slot].is_integer() and -(2**31) <= values[slot] < 2**31):
            raise ValueError(f"{label} is {values[slot]}, but must be an integer that fits int32")
        values[slot] = int(values[slot])

    return convert


def must_be_zero(slot: int, complaint: str) -> Check:
    def check(values: list[Any]) -> None:
        if values[slot] != 0:
            raise TypeError(complaint)

    return check
