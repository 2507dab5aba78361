"""Kernel parameters, as data.

Each table has a section for each kernel family, and in that a subsection for any type that differs.
A device takes the tables that `_table_names` lists. Later ones, and subsections, override earlier.
"""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from anyblas._core.plan import Target
from anyblas._core.types import DType

#: Types of one size and cost share their parameters.
_TUNED_AS = {"bfloat16": "float16"}


#: What a program has set, by device, family and type. It counts above all tables.
OVERRIDES: dict[tuple[Target, str, DType], dict[str, Any]] = {}


def parameters(target: Target, family: str, dtype: DType) -> dict[str, Any]:
    """The parameters of a kernel family for one device and input type."""
    merged: dict[str, Any] = {}
    for name in _table_names(target):
        section = _tables().get(name, {}).get(family, {})
        merged |= {key: value for key, value in section.items() if not isinstance(value, dict)}
        merged |= section.get(_TUNED_AS.get(dtype.name, dtype.name), {})
    return merged | OVERRIDES.get((target, family, dtype), {})


def _table_names(target: Target) -> tuple[str, ...]:
    architecture = target.architecture
    return "default", target.kind, architecture, f"{architecture}-{target.language}"


@cache
def _tables() -> dict[str, dict[str, Any]]:
    return {
        file.name.removesuffix(".toml"): tomllib.loads(file.read_text(encoding="utf-8"))
        for file in files(__name__).iterdir()
        if file.name.endswith(".toml")
    }
