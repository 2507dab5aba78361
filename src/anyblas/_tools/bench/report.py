"""The benchmark's results, as tables and as JSON."""

from dataclasses import asdict, dataclass
from math import isfinite
from statistics import geometric_mean
from typing import Any

from rich.console import Console
from rich.table import Column, Table

import anyblas
from anyblas._tools.bench.cases import Case


@dataclass(frozen=True)
class Measurement:
    case: Case
    microseconds: float
    peer_microseconds: float | None
    floor_microseconds: float | None
    share_of_limit: float | None
    #: The largest error, relative to the largest element of the reference.
    difference: float
    correct: bool

    @property
    def ratio(self) -> float | None:
        """The peer's time over ours. A wrong result has none."""
        if self.peer_microseconds is None or not self.correct:
            return None
        return self.peer_microseconds / self.microseconds


@dataclass(frozen=True)
class Results:
    device: str
    model: str
    peer: str | None
    measurements: list[Measurement]
    why_no_peer: str | None = None


def summary(results: Results) -> dict[str, dict[str, Any]]:
    ratios: dict[str, list[float]] = {}
    for each in results.measurements:
        if each.ratio:
            ratios.setdefault(each.case.group, []).append(each.ratio)
    return {
        group: {
            "cases": len(found),
            "geometric_mean": geometric_mean(found),
            "worst": min(found),
            "lost": sum(ratio < 1 for ratio in found),
        }
        for group, found in ratios.items()
    }


def as_json(results: Results) -> dict[str, Any]:
    def row(each: Measurement) -> dict[str, Any]:
        case = each.case
        names = {
            "group": case.group,
            "routine": case.routine,
            "type": case.letter,
            "shape": case.shape,
        }
        figures = {name: x for name, x in asdict(each).items() if name != "case"}
        difference = each.difference if isfinite(each.difference) else None
        return names | figures | {"difference": difference, "ratio": each.ratio}

    return {
        "anyblas": anyblas.__version__,
        "device": results.device,
        "model": results.model,
        "peer": results.peer,
        "summary": summary(results),
        "cases": [row(each) for each in results.measurements],
    }


def show(results: Results, console: Console) -> None:
    def figure(number: float | None, spec: str) -> str:
        return "-" if number is None else format(number, spec)

    def table(names: tuple[str, ...], figures: tuple[str, ...]) -> Table:
        return Table(*names, *(Column(name, justify="right") for name in figures), box=None)

    peer = results.peer or f"no peer, since {results.why_no_peer}"
    console.print(f"{results.device} ({results.model}) against {peer}", soft_wrap=True)
    cases = table(("routine", "type", "shape"), ("µs", "peer µs", "ratio", "of limit"))
    heading = None
    for each in results.measurements:
        if each.case.group != heading:
            cases.add_row(heading := each.case.group, style="underline")
        cases.add_row(
            *(each.case.routine, each.case.letter, each.case.shape),
            figure(each.microseconds, ".1f"),
            figure(each.peer_microseconds, ".1f"),
            figure(each.ratio, ".2f") if each.correct else "WRONG",
            figure(each.share_of_limit, ".0%"),
            style=None if each.correct else "bold red",
        )
    console.print(cases)

    groups = table(("group",), ("cases", "geometric mean", "worst", "lost"))
    for group, figures in summary(results).items():
        groups.add_row(group, *(format(each, ".3g") for each in figures.values()))
    if groups.row_count:
        console.print()
        console.print(groups)
