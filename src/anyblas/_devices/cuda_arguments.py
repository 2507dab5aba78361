"""Turns a launch's arguments into the bytes of a CUDA kernel's parameters. It needs no driver."""

import struct
from array import array
from functools import cache
from typing import Any, Final, NamedTuple

from anyblas._core.arguments import Memory, TensorMap, Value
from anyblas._core.operand import Number
from anyblas._core.plan import Launch
from anyblas._devices.packing import PART_FORMATS, WORD_BYTES, pack_words, table_words, words_of

TENSOR_MAP_BYTES: Final = 128
_BLANK_MAP = (0,) * (TENSOR_MAP_BYTES // WORD_BYTES)


class Packed(NamedTuple):
    """The parameters after the first, with zeros in the blanks that each call fills."""

    content: bytes
    #: Each address's index in words, and its slot.
    pointers: list[tuple[int, int]]
    #: Each number's format, its index among items of that format, and its slot.
    numbers: list[tuple[str, int, int]]
    maps: list[tuple[slice, TensorMap]]
    #: Where each parameter starts, in words.
    starts: list[int]


def pack(launch: Launch, start: int) -> Packed:
    """The blanks are placed as if `start` bytes came before the content."""
    skipped, has_tables = start // WORD_BYTES, launch.has_tables
    words = [0] * skipped
    pointers: list[tuple[int, int]] = []
    numbers: list[tuple[str, int, int]] = []
    maps: list[tuple[slice, TensorMap]] = []
    starts: list[int] = []

    for argument in launch.arguments.values():
        given: Any = argument
        kind = type(argument)  # This is hot enough that isinstance would show.
        starts.append(len(words))
        if kind is Memory or kind is Value:
            starts.append(len(words) + 1)  # The layout, after the pointer.
            memory = given.memory if kind is Value else given
            if memory.slot is not None:
                pointers.append((len(words), memory.slot))
                if memory.table:
                    pointers.append((len(words) + 1, memory.slot))
            words += (0, 0, *table_words(memory)) if has_tables else (0,)
            words += memory.words
            if kind is Value:
                number, code = given.number, PART_FORMATS[given.part_type]
                if type(number) is Number:
                    index = len(words) * WORD_BYTES // given.part_type.itemsize
                    numbers.append((code, index, number.real_slot))
                    numbers.append((code, index + 1, number.imaginary_slot))
                    number = 0
                words += _words_of_number(number, code)
        elif kind is TensorMap:
            first = len(words) * WORD_BYTES
            maps.append((slice(first, first + TENSOR_MAP_BYTES), given))
            words += _BLANK_MAP
        else:
            words += words_of(given, has_tables)
    return Packed(pack_words(*words[skipped:]), pointers, numbers, maps, starts)


@cache
def _words_of_number(number: int, code: str) -> list[int]:
    return array("q", struct.pack(f"=2{code}", number, 0)).tolist()
