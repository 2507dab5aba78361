"""Prints `accelerate`'s rules from the group `operators`: python -m anyblas._tools.bench.rules FILE

A class of shapes is taken from the least amount of work past which all its corners gain.
"""

import json
import sys
from collections.abc import Iterator
from itertools import takewhile
from math import floor, inf
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from anyblas._tools.bench import operators
from anyblas._tools.bench.cases import TYPES

#: A smaller gain could be noise.
_LEAST_GAIN = 1.15
#: Rules that gain this much are kept apart, since `accelerate` takes only those on other GPUs.
_MANY_FOLD = 3
#: A size that is measured up to this has no bound.
_LONG = 1 << 20
#: These run the kernels of the one that is measured.
_FOLLOWERS = {"bmm": ("baddbmm",), "mm": ("addmm",)}
_AXES = "rows", "columns", "sides"


class Rule(NamedTuple):
    functions: tuple[str, ...]
    types: tuple[str, ...]
    rows: tuple[float, float]
    columns: tuple[float, float]
    sides: tuple[float, float]
    least_elements: int
    gain: float


def _measured(results: dict[str, Any]) -> Iterator[Rule]:
    ratios = {(x["routine"], x["type"], x["shape"]): x["ratio"] or 0 for x in results["cases"]}
    for each in operators.classes():
        levels = each.levels[::-1]
        worst = (
            min(ratios.get((x.routine, x.letter, x.shape), 0) for x in each.corners(level))
            for level in levels
        )
        gains = [*takewhile(lambda gain: gain >= _LEAST_GAIN, worst)]
        functions = each.function, *_FOLLOWERS.get(each.function, ())
        rows, columns, sides = ((low, high if high < _LONG else inf) for low, high in each[2:5])
        if gains:
            types, level = (TYPES[each.letter].name,), levels[len(gains) - 1]
            yield Rule(functions, types, rows, columns, sides, level, min(gains))


def _merged(rules: list[Rule], field: str) -> list[Rule]:
    """Rules that differ only in that field become one. Spans must meet."""
    runs: dict[Any, list[Rule]] = {}
    for rule in sorted(rules, key=attrgetter(field)):
        others: Any = {field: None, "gain": rule.gain >= _MANY_FOLD}
        run, own = runs.setdefault(rule._replace(**others), []), getattr(rule, field)
        last: Any = run and getattr(run[-1], field)
        if not run or (field in _AXES and last[1] + 1 < own[0]):
            run.append(rule)
            continue
        joined: Any = {field: (last[0], max(last[1], own[1])) if field in _AXES else last + own}
        run[-1] = rule._replace(**joined, gain=min(rule.gain, run[-1].gain))
    return [rule for run in runs.values() for rule in run]


def rules_from(results: dict[str, Any]) -> list[Rule]:
    rules = [*_measured(results)]
    for field in ("sides", "columns", "rows", "types", "functions"):
        rules = _merged(rules, field)
    return rules


def _line(rule: Rule) -> str:
    fields = rule._replace(gain=floor(10 * rule.gain) / 10)._asdict()
    text = ", ".join(f"{name} = {json.dumps(value)}" for name, value in fields.items())
    return f"    {{ {text.replace('Infinity', 'inf')} }},"


if __name__ == "__main__":
    found = rules_from(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
    print("\n".join(map(_line, found)))
