"""The bytes of a kernel's arguments, as formats for the struct module."""

import struct
from typing import Final

from anyblas._core.plan import Memory
from anyblas._core.types import FLOAT32, FLOAT64, INT32

#: The format of each part of a scalar.
PART_FORMATS: Final = {FLOAT32: "f", FLOAT64: "d", INT32: "i"}


def table_words(memory: Memory) -> tuple[int, int]:
    """What a layout has after its table's address, in a kernel that has tables. See layout.h."""
    return (memory.table.offset, memory.itemsize.bit_length() - 1) if memory.table else (0, -1)


def pack_words(words: int | tuple[int, ...]) -> bytes:
    words = words if isinstance(words, tuple) else (words,)
    return struct.pack(f"={len(words)}q", *words)
