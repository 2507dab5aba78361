"""The values that kernels can take for their parameters.

Others could give wrong results, so a tuning file is held to these. Files must go on opening, so a
limit may be widened but never narrowed.
"""

from collections.abc import Callable, Iterator
from math import isfinite
from typing import Any

from anyblas._tuning import tables

#: Says whether a value will do, and has the words for those that will.
_Rule = tuple[Callable[[Any], bool], str]


def _whole(least: int, most: int) -> _Rule:
    return lambda x: type(x) is int and least <= x <= most, f"a whole number from {least} to {most}"


def _power_of_two(most: int, least: int = 1) -> _Rule:
    is_whole, _ = _whole(least, most)
    return lambda x: is_whole(x) and x.bit_count() == 1, f"a power of two from {least} to {most}"


def _list_of(length: int, rule: _Rule) -> _Rule:
    allows, words = rule
    return (
        lambda x: type(x) is list and len(x) == length and all(map(allows, x)),
        f"a list of {length}, each {words}",
    )


_POSITIVE: _Rule = lambda x: type(x) in (int, float) and isfinite(x) and x > 0, "a positive number"
_COUNT = _whole(1, 1 << 30)

#: By name, for the parameters that the tuner saves. Others of the same name may have other ranges.
#: One that is not here takes the values that the tuner tries.
_RULES: dict[str, _Rule] = {
    "group_size": _power_of_two(1024),
    "lanes": _power_of_two(1024),
    "packs": _power_of_two(32),
    "rows": _power_of_two(32),
    "columns": _power_of_two(32),
    "block": _power_of_two(32),
    "panel": _power_of_two(1 << 16, least=32),
    "leaf": _power_of_two(1 << 16, least=16),
    "loads": _whole(1, 32),
    "rounds": _COUNT,
    "threads_per_unit": _COUNT,
    "groups_per_unit": _COUNT,
    "local_bytes": _COUNT,
    # These are within a list of tiles or of classes. The kernels check how a tile's fit together.
    "size": _list_of(3, _whole(1, 1024)),
    "part": _list_of(2, _whole(1, 64)),
    "stages": _whole(2, 16),
    "resident": _whole(1, 32),
    "cluster": _whole(1, 2),
    "boxes": _whole(2, 4),
    "rate": _POSITIVE,
    "rates": (
        lambda x: type(x) is dict and all(map(_POSITIVE[0], x.values())),
        "a table of positive numbers",
    ),
    "alone": _POSITIVE,
    "startup": _POSITIVE,
    "gathers": (lambda x: type(x) is bool, "true or false"),
    "precision": (lambda x: x in ("ieee", "tf32", "tf32x3", "3m"), "the name of a precision"),
    "order": _COUNT,
    "team": _list_of(2, _power_of_two(32)),
}
#: The parameters that are lists of tables, and what each table must have.
_REQUIRED = {"tiles": {"size", "rate", "startup"}, "classes": {"order", "team"}}


def complaints(parameters: dict[str, Any], section: str, path: str) -> Iterator[str]:
    """What is wrong with some of a section's parameters."""
    for name, value in parameters.items():
        if name in _REQUIRED:
            if not value or any(_REQUIRED[name] - entry.keys() for entry in value):
                yield f"{path}.{name} is incomplete"
            for index, entry in enumerate(value):
                yield from complaints(entry, section, f"{path}.{name}.{index}")
        elif not (rule := _RULES.get(name) or _as_searched(section, name)):
            yield f"{path}.{name} is not a parameter that can be tuned"
        elif not rule[0](value):
            yield f"{path}.{name} is {value!r}, but must be {rule[1]}"


def _as_searched(section: str, name: str) -> _Rule | None:
    knobs = tables.by_devices()["search"].get(section, {}).get("knobs", {})
    if name not in knobs:
        return None
    return lambda x: type(x) is int and x in knobs[name], f"among {knobs[name]}"
