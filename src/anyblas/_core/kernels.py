"""Kernels, and their assembly into one text for a compiler.

Files ending in .cl compile as OpenCL C 1.2 and as CUDA, through dialect.h. Those ending in .cu or
.cuh are for CUDA alone. A file is named by its path within `_families`, as it is in an #include.
"""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import PurePosixPath

from anyblas._core.types import ELEMENT_TYPES, TYPE_NUMBERS, DType

FAMILIES_FOLDER = files("anyblas") / "_families"
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Kernel:
    """One entry point of a kernel file, with the constants that it is compiled under."""

    file: str
    entry: str
    constants: dict[str, int | str]


@cache
def kernel_of(file: str, entry: str | None = None, **constants: int | str | DType) -> Kernel:
    """Equal requests get one object. The entry point is named as the file, unless it is given.

    A constant that is a type names a role, such as INPUT. See types.h.
    """
    plain: dict[str, int | str] = {}
    for name, value in constants.items():
        if isinstance(value, int):
            plain[name] = int(value)
        elif isinstance(value, str):
            plain[name] = value
        else:
            plain |= _role(name, value)
    return Kernel(file, entry or PurePosixPath(file).stem, plain)


def _role(role: str, dtype: DType) -> dict[str, str]:
    constants = {role: dtype.name.upper()}
    if known := ELEMENT_TYPES.get(dtype.name):  # Without these, any use of it fails to compile.
        constants[f"{role}_STORED"] = known.stored
        constants[f"{role}_WIDEN"] = known.widen
        constants[f"{role}_NARROW"] = known.narrow
    return constants


def source_of(kernel: Kernel) -> str:
    """The types' numbers and the kernel's constants, followed by its file with all it includes."""
    constants = {name.upper(): number for name, number in TYPE_NUMBERS.items()} | kernel.constants
    definitions = "".join(f"#define {name} {value}\n" for name, value in constants.items())
    return definitions + _text_of(kernel.file)


@cache
def _text_of(file: str) -> str:
    included: set[str] = set()

    def expand(name: str) -> str:
        if name in included:
            return ""
        included.add(name)
        text = FAMILIES_FOLDER.joinpath(name).read_text(encoding="utf-8")
        return _INCLUDE.sub(lambda match: expand(match[1]), text)

    return expand(file)
