"""The benchmark's results as a picture."""

from importlib import import_module
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np

_WON, _LOST, _INK = "#2a78b5", "#d9622b", "#222222"


def new_figure(path: Path) -> Any:
    """An empty figure. Asking for it first saves a long run that could not be drawn."""
    try:
        figure = import_module("matplotlib.figure").Figure(layout="constrained")
    except ImportError:
        raise ValueError('--plot needs matplotlib. Install the extra "plot"') from None
    if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise ValueError(f"--plot is {path.name}, but must end in .png, .svg or the like")
    return figure


def draw(figure: Any, results: dict[str, Any], path: Path) -> None:
    """A row for each group, with a dot for each case. `results` is what `as_json` makes."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for case in results["cases"]:
        if case["ratio"]:
            groups.setdefault(case["group"], []).append(case)
    if not groups:
        raise ValueError("--plot has nothing to show, since no case has a peer")
    figure.set_size_inches(9, 1.9 + 0.5 * len(groups))
    axes = figure.subplots()
    for row, cases in enumerate(groups.values()):
        _draw_row(axes, row, cases)

    ratios = [case["ratio"] for cases in groups.values() for case in cases]
    axes.set_title(
        f"anyblas against {results['peer']} on {results['model']}\n"
        f"{len(ratios)} cases: geometric mean {geometric_mean(ratios):.2f}, "
        f"median {median(ratios):.2f}, {sum(ratio < 1 for ratio in ratios)} lost",
        loc="left",
    )
    axes.set(xscale="log", ylim=(len(groups) - 0.5, -0.5))
    axes.set_xlabel("The peer's time over anyblas's. To the right of 1, anyblas is faster.")
    axes.set_yticks(range(len(groups)), [f"{name} ({len(x)})" for name, x in groups.items()])
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("{x:g}" if max(ratios) < 20 * min(ratios) else "")
    axes.axvline(1, color=_INK, linewidth=0.8, zorder=0)
    axes.grid(axis="x", alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    handles, labels = axes.get_legend_handles_labels()
    kinds = dict(zip(labels, handles, strict=True))
    figure.legend(kinds.values(), kinds, loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)


def _draw_row(axes: Any, row: int, cases: list[dict[str, Any]]) -> None:
    ratios = np.array([case["ratio"] for case in cases])
    heights = row + np.linspace(-0.3, 0.3, len(cases) + 2)[1:-1]
    for label, colour, chosen in (("won", _WON, ratios >= 1), ("lost", _LOST, ratios < 1)):
        axes.scatter(ratios[chosen], heights[chosen], 14, colour, alpha=0.6, lw=0, label=label)
    mean = geometric_mean(ratios)
    axes.scatter(
        mean, row, 55, "white", marker="D", edgecolors=_INK, label="geometric mean", zorder=3
    )
    if all(case["share_of_limit"] for case in cases):
        limit = mean / geometric_mean(case["share_of_limit"] for case in cases)
        axes.scatter(limit, row, 420, _INK, marker="|", label="the same at the hardware's limit")
