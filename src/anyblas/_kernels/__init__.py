"""The kernels' source files, and their assembly into one text for a compiler.

Files ending in .cl compile as OpenCL C 1.2 and as CUDA, through dialect.h. Those ending in .cu or
.cuh are for CUDA alone.
"""

import re
from functools import cache
from importlib.resources import files

from anyblas._core.plan import Kernel

_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)


def source_of(kernel: Kernel) -> str:
    """The kernel's constants, followed by its file with all that it includes."""
    definitions = "".join(f"#define {name} {value}\n" for name, value in kernel.constants)
    return definitions + _text_of(kernel.file)


@cache
def _text_of(file: str) -> str:
    included: set[str] = set()

    def expand(name: str) -> str:
        if name in included:
            return ""
        included.add(name)
        text = files(__name__).joinpath(name).read_text(encoding="utf-8")
        return _INCLUDE.sub(lambda match: expand(match[1]), text)

    return expand(file)
