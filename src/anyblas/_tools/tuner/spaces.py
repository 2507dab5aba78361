"""What is searched: the parameters of each section of the tables, and the cases that time them."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from anyblas._core.target import Target
from anyblas._tools.bench.cases import Case, shrunk
from anyblas._tuning import tables

_LETTERS = "SDCZH"


@dataclass(frozen=True)
class Space:
    """A table under [search] in a family's tuning.toml."""

    #: The section that it tunes.
    name: str
    #: The values of each parameter, in order. A dot leads into a list or a table.
    knobs: dict[str, Sequence[int]]
    #: Their sizes are none of the benchmark's, and none is round.
    probes: tuple[Case, ...]
    letters: str = _LETTERS
    family: str = ""

    @property
    def has_tiles(self) -> bool:
        return any(knob.startswith("tiles") for knob in self.knobs)

    def cases(self, letter: str, target: Target) -> tuple[Case, ...]:
        cases = (replace(probe, letter=letter) for probe in self.probes)
        return tuple(map(shrunk, cases) if target.kind == "cpu" else cases)

    def edges(self, letter: str) -> tuple[Case, ...]:
        """The same cases, small and ragged, in both orders."""
        return tuple(
            replace(case, letter=letter, sizes=sizes, count=min(case.count, 301), row_major=by_rows)
            for case in self.probes
            for sizes in [tuple(min(size, size % 190 + 71) | 1 for size in case.sizes)]
            for by_rows in (False, True)
        )

    def neighbours(self, parameters: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """For each step of one knob, the parameter that it changes."""
        for path, values in self.knobs.items():
            name, *steps = (int(x) if x.isdigit() else x for x in path.split("."))
            try:
                present = _find(parameters, [name, *steps])
            except LookupError:  # This device or type has no such parameter.
                continue
            lower, higher = [x for x in values if x < present], [x for x in values if x > present]
            for value in lower[-1:] + higher[:1]:
                changed: Any = {name: deepcopy(parameters[str(name)])}
                *way, last = name, *steps
                _find(changed, way)[last] = value
                yield changed


def _find(tree: Any, way: list[int | str]) -> Any:
    for step in way:
        tree = tree[step]
    return tree


def _spaces() -> Iterator[Space]:
    for family, section, search in sorted(tables.searches(), key=lambda x: x[2]["priority"]):
        probes = [
            Case("probe", **probe | {"letter": "S", "sizes": tuple(probe["sizes"])})
            for probe in search["probes"]
        ]
        yield Space(section, search["knobs"], tuple(probes), search.get("types", _LETTERS), family)


#: Those that most programs spend most time in come first.
SPACES = tuple(_spaces())
