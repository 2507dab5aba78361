"""Says where anyblas is faster than PyTorch, from rules.toml."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

import torch

from anyblas._core.memos import memo

#: What a gain must be on the first GPU of the table, to be trusted on one that has no rules.
_MANY_FOLD = 3
#: These take wide matrices too, of which the benchmark has none.
_NOT_MEASURED_WIDE = "lu_factor", "geqrf", "qr", "ormqr"


@cache
def rules_for(model: str) -> list[dict[str, Any]]:
    tables = tomllib.loads(files(__package__).joinpath("rules.toml").read_text(encoding="utf-8"))
    own = [rules for name, rules in tables.items() if name in model.replace("-", " ").split()]
    first, *_ = tables.values()
    return own[0] if own else [rule for rule in first if rule["gain"] >= _MANY_FOLD]


def model_of(device: Any) -> str:
    return str(torch.cuda.get_device_name(device)) if device.type == "cuda" else "CPU"


@memo
def why_slower(
    function: str, device: Any, dtype: Any, count: int, rows: int, columns: int, sides: int
) -> str:
    """Nothing, if a rule takes the call."""
    kind = str(dtype).removeprefix("torch.")
    if function == "svd" and rows < columns:  # Both libraries work on the transpose.
        rows, columns = columns, rows
    sizes = {"rows": rows, "columns": columns, "sides": sides}
    rules = [x for x in rules_for(model_of(device)) if function in x["functions"]]
    if not rules:
        return "no gain is measured for it on this GPU"
    if not (rules := [x for x in rules if kind in x["types"]]):
        return f"no gain is measured in {kind}"
    fitting = [x for x in rules if all(x[axis][0] <= sizes[axis] <= x[axis][1] for axis in sizes)]
    if not fitting or (rows < columns and function in _NOT_MEASURED_WIDE):
        return "no gain is measured for matrices of its shape"
    elements = count * max(rows * columns, rows * sides, columns * sides)
    if all(elements < x["least_elements"] for x in fitting):
        return "no gain is measured for so little work"
    return ""
