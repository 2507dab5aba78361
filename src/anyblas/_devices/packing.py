"""What CUDA and OpenCL share in the bytes of a kernel's arguments."""

import struct
from typing import Final

from anyblas._core.arguments import Batch, Memory
from anyblas._core.types import FLOAT32, FLOAT64, INT32

WORD_BYTES: Final = 8
#: The format of each part of a scalar, for the struct module.
PART_FORMATS: Final = {FLOAT32: "f", FLOAT64: "d", INT32: "i"}


def table_words(memory: Memory) -> tuple[int, int]:
    """What a layout has after its table's address, in a kernel that has tables. See layout.h."""
    return (memory.table.offset, memory.itemsize.bit_length() - 1) if memory.table else (0, -1)


def words_of(argument: int | tuple[int, ...] | Batch, has_tables: bool) -> tuple[int, ...]:
    """The int64s of an argument that is the same in every call."""
    if isinstance(argument, Batch):
        words = argument.count, *argument.shape
        return (*words, 0) if has_tables else words
    return argument if isinstance(argument, tuple) else (argument,)


def pack_words(*words: int) -> bytes:
    return struct.pack(f"={len(words)}q", *words)
