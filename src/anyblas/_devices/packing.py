"""The bytes of a kernel's arguments, as formats for the struct module."""

import struct
from typing import Final

from anyblas._core.types import FLOAT32, FLOAT64, INT32

#: The format of each part of a scalar.
PART_FORMATS: Final = {FLOAT32: "f", FLOAT64: "d", INT32: "i"}


def pack_words(words: int | tuple[int, ...]) -> bytes:
    words = words if isinstance(words, tuple) else (words,)
    return struct.pack(f"={len(words)}q", *words)
