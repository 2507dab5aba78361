"""Kernel parameters, as data.

Each table has a section for each kernel family, and in that a subsection for any type that differs.
A device takes the tables that `_table_names` lists. Later ones, and subsections, override earlier.
What `anyblas tune` has saved overrides them all.
"""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from anyblas._core.plan import Target
from anyblas._core.types import DType
from anyblas._tuning import saved

#: Types of one size and cost share their parameters.
_TUNED_AS = {"bfloat16": "float16"}


#: What a program has set, by device, family and type. It counts above all else.
OVERRIDES: dict[tuple[Target, str, DType], dict[str, Any]] = {}


def parameters(target: Target, family: str, dtype: DType) -> dict[str, Any]:
    """The parameters of a kernel family for one device and input type."""
    tuned = saved.in_use().get(saved.key_of(target), {}).get("parameters", {}).get(family, {})
    found: dict[str, Any] = shipped(target, family, dtype) | tuned.get(_name_of(dtype), {})
    return found | OVERRIDES.get((target, family, dtype), {})


def shipped(target: Target, family: str, dtype: DType) -> dict[str, Any]:
    """The same, from the tables alone."""
    merged: dict[str, Any] = {}
    for name in _table_names(target):
        section = _tables().get(name, {}).get(family, {})
        merged |= {key: value for key, value in section.items() if not isinstance(value, dict)}
        merged |= section.get(_name_of(dtype), {})
    return merged


def _name_of(dtype: DType) -> str:
    return _TUNED_AS.get(dtype.name, dtype.name)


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
