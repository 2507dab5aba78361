"""Arithmetic on the sizes of launches and of their groups."""

from typing import Any

from anyblas._core.operand import PACK_BYTES
from anyblas._core.target import Target
from anyblas._core.types import FLOAT32, DType, accumulator_of, is_complex, real_of
from anyblas._tuning import Tuning

#: A chain of this many float32 additions errs by less than 6e-6 on equal terms. See long_sum.h.
_LONGEST_CHAIN = 256


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def round_up(size: int, multiple: int) -> int:
    return ceil_div(size, multiple) * multiple


def bits_to_cover(count: int, limit: int) -> int:
    """The log of the least power of two that reaches `count`, or of `limit` if that is less."""
    return (max(1, min(count, limit)) - 1).bit_length()


def pack_length(dtype: DType) -> int:
    return PACK_BYTES // dtype.itemsize


def longest_chain(dtype: DType) -> int | None:
    """How many products of this type a thread may add in sequence. None if there is no limit."""
    if real_of(accumulator_of(dtype)) != FLOAT32:
        return None
    return _LONGEST_CHAIN // 2 if is_complex(dtype) else _LONGEST_CHAIN


def fitted_group_size(tuning: Tuning, target: Target) -> int:
    """The tuned size of a group, or the largest power of two that the device allows."""
    return int(min(tuning["group_size"], 1 << (target.max_group_size.bit_length() - 1)))


def group_constants(tuning: Tuning, target: Target) -> dict[str, Any]:
    """A group's size, and how many groups must fit on a unit, which caps their registers."""
    size = fitted_group_size(tuning, target)
    return {"GROUP_SIZE": size, "RESIDENT_GROUPS": max(1, tuning["resident_threads"] // size)}
