"""Checks of a call's numbers. They run on every call, since plans do not depend on values."""

from collections.abc import Callable
from math import isfinite
from typing import Any, TypeAlias

import numpy as np

from anyblas._core.operand import Number
from anyblas._core.types import INT32, DType, real_of

#: Checks a number among a call's values, and leaves it there as kernels take it.
Check: TypeAlias = Callable[[list[Any]], None]


def conversion(label: str, number: Number, dtype: DType, *, given_complex: bool) -> Check:
    slot, imaginary_slot = number.real_slot, number.imaginary_slot
    if dtype == INT32:
        return _to_integer(label, slot)
    limit = float(np.finfo(real_of(dtype)).max)

    def check_range(values: list[Any], slot: int = slot) -> None:
        if abs(values[slot]) > limit and isfinite(values[slot]):
            raise ValueError(f"{label} has {values[slot]}, which is beyond the range of {dtype}")

    def split(values: list[Any]) -> None:
        values[slot], values[imaginary_slot] = values[slot].real, values[slot].imag
        check_range(values)
        check_range(values, imaginary_slot)

    return split if given_complex else check_range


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
