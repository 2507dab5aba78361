"""Prints a page of tables from the benchmark's JSON: python -m anyblas._tools.bench.tables FILE"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from anyblas._tools.bench.cases import TYPES


def _cell(case: dict[str, Any] | None) -> str:
    if not case:
        return ""
    time, ratio = case["microseconds"], case["ratio"]
    shown = f"{time:,.{1 if time < 100 else 0}f}"
    return f"{shown} ({ratio:,.{2 if ratio < 10 else 0}f})" if ratio else shown


def _table(cases: list[dict[str, Any]]) -> Iterator[str]:
    letters = [letter for letter in TYPES if any(case["type"] == letter for case in cases)]
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for case in cases:
        rows.setdefault((case["routine"], case["shape"]), {})[case["type"]] = case
    yield f"| Routine | Shape | {' | '.join(letters)} |"
    yield "|---|---|" + "--:|" * len(letters)
    for names, row in rows.items():
        yield f"| {' | '.join([*names, *(_cell(row.get(letter)) for letter in letters)])} |"


def page(results: dict[str, Any]) -> str:
    lines = [
        "# Times",
        "",
        f"anyblas on an {results['model']}, against {results['peer']}. Each cell is its time in",
        "microseconds, with the peer's time over that in brackets.",
        "",
        "[Performance](performance.md) has the method and the summary.",
        "`make docs` makes this page from [results.json](results.json).",
    ]
    for group in dict.fromkeys(case["group"] for case in results["cases"]):
        lines += ["", f"## {group}", ""]
        lines += _table([case for case in results["cases"] if case["group"] == group])
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(page(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))), end="")
