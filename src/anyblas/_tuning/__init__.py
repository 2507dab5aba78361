"""Kernel parameters, as data.

Each family's tuning.toml has tables such as [default.reduce] and [sm_90.reduce]: first the devices
that it is for, then a section, and within that any type that differs. A device takes the tables
that `_table_names` lists. Later ones, and types, override earlier. What `anyblas tune` has saved
overrides them all. The tables under [search] are the tuner's.

The sections that are searched, and their parameters, keep their names, which saved files use.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

from anyblas._core.memos import memo
from anyblas._core.target import Capability, Target
from anyblas._core.types import DType
from anyblas._tuning import saved, tables

Tuning: TypeAlias = Mapping[str, Any]

#: Types of one size and cost share their parameters.
_TUNED_AS = {"bfloat16": "float16", "float8_e4m3fn": "float8", "float8_e5m2": "float8"}

#: An A100 has more than this on each unit, and a GeForce less.
_LARGE_SHARED_MEMORY = 128 << 10

#: What a program has set, by the device's key, the section and the type. It counts above all else.
#: A change takes effect after `forget_memos`.
OVERRIDES: dict[tuple[str, str, DType], dict[str, Any]] = {}


@memo
def parameters(target: Target, dtype: DType, *sections: str) -> Tuning:
    """The parameters for one device and input type. Later sections override earlier ones."""
    device = saved.key_of(target)
    found: dict[str, Any] = {}
    tuned = saved.in_use().get(device, {}).get("parameters", {})
    for section in sections:
        changes = tuned.get(section, {}).get(_name_of(dtype), {})
        found |= with_changes(shipped(target, dtype, section), changes)
        found |= OVERRIDES.get((device, section, dtype), {})
    return found


def shipped(target: Target, dtype: DType, section: str) -> dict[str, Any]:
    """The same, from the tables alone."""
    merged: dict[str, Any] = {}
    for name in _table_names(target):
        table = tables.by_devices().get(name, {}).get(section, {})
        merged |= {key: value for key, value in table.items() if not isinstance(value, dict)}
        merged |= table.get(_name_of(dtype), {})
    return merged


def with_changes(shipped: Tuning, changes: Tuning) -> dict[str, Any]:
    """Shipped parameters with the tuner's. Tiles that have been shipped since it ran are kept."""
    merged = {**shipped, **changes}
    if tiles := changes.get("tiles"):
        newer = [x for x in shipped.get("tiles", ()) if x not in tiles]
        # The tuner reshapes a list's first tile, and leaves its figures, by which it is known.
        merged["tiles"] = tiles + [x for x in newer if _figures(x) != _figures(tiles[0])]
    return merged


def _figures(tile: Tuning) -> tuple[Any, ...]:
    return tile["rate"], tile["startup"], tile.get("precision")


def _name_of(dtype: DType) -> str:
    return _TUNED_AS.get(dtype.name, dtype.name)


def _table_names(target: Target) -> list[str]:
    # Mesa's llvmpipe runs threads in a CPU's vector lanes, as a GPU does in its own.
    kind = "gpu" if target.model.startswith("llvmpipe") else target.kind
    architecture = target.architecture
    names = ["default", kind]
    if target.language == "cuda" and target.unit_local_bytes < _LARGE_SHARED_MEMORY:
        names.append("small_shared_memory")
    names += architecture, f"{architecture}-{target.language}"
    if Capability.FAST_FLOAT64 in target.capabilities:
        names.append(f"{architecture}-fast_float64")
    return names
