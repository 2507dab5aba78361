"""`anyblas tune`."""

import time
from collections.abc import Iterable
from math import inf
from typing import Annotated

import typer
from rich.table import Column, Table

from anyblas._tools.bench.cases import TYPES
from anyblas._tools.cli import common
from anyblas._tools.tuner.search import Climb, Search, serves
from anyblas._tools.tuner.spaces import SPACES
from anyblas._tools.workers import Workers
from anyblas._tuning.saved import saved_path

_SECONDS_FOR_A_TRIAL = 120
#: bfloat16 takes float16's parameters.
_LETTERS = "SDHZC"


def tune(
    device: common.DeviceName = None,
    minutes: Annotated[float, typer.Option(min=0, help="When to stop.")] = 10,
    family: Annotated[
        list[str] | None,
        typer.Option(help="Only these families or their sections, as level1 or reduce."),
    ] = None,
    types: Annotated[
        list[str] | None, typer.Option("--type", help="Only these types, of H, S, D, C, Z.")
    ] = None,
    restart: Annotated[
        bool, typer.Option("--restart", help="Start from the shipped parameters again.")
    ] = False,
    jobs: common.Jobs = None,
) -> None:
    """Search for the kernels' fastest parameters on a device, and save them for later runs.

    It may be stopped at any time, and goes on from there when it is run again.
    """
    with common.plain_errors():
        place = common.accelerator_of(device)
        choices = {name: None for each in SPACES for name in (each.family, each.name) if name}
        names = _chosen("--family", family, [*choices])
        letters = _chosen("--type", types and [x.upper() for x in types], _LETTERS)
        search = Search(place.name, place.target, restart=restart)
        climbs = [
            search.climb(each, letter)
            for letter in letters
            for each in SPACES
            if {each.family, each.name} & {*names} and serves(each, letter, place.target)
        ]
        if not climbs:
            raise ValueError(f"{place.name} runs none of those families for those types")
        try:
            _run(search, climbs, 60 * minutes, jobs)
        finally:
            _show(climbs)


def _chosen(option: str, wanted: list[str] | None, known: Iterable[str]) -> list[str]:
    for name in wanted or ():
        if name not in [*known]:
            raise ValueError(f"{option} is {name!r}, but must be among {', '.join(known)}")
    return [name for name in known if not wanted or name in wanted]


def _run(search: Search, climbs: list[Climb], seconds: float, jobs: int | None) -> None:
    start = time.monotonic()
    with Workers(jobs, _SECONDS_FOR_A_TRIAL) as workers, common.progress_bar() as bar:
        task = bar.add_task("Tuning", total=seconds)

        def has_time() -> bool:
            bar.update(task, completed=time.monotonic() - start)
            return time.monotonic() - start < seconds

        for letter in dict.fromkeys(x.letter for x in climbs if x.space.has_tiles):
            bar.update(task, description=f"{f'rates of {TYPES[letter]} tiles':30}")
            search.measure_rates(letter, workers, has_time)
        for climb in search.steps(climbs, workers, has_time):
            bar.update(task, description=f"{climb.name:30}")


def _show(climbs: list[Climb]) -> None:
    figures = (Column(name, justify="right") for name in ("tried", "failed", "speed-up"))
    table = Table("section", *figures, box=None)
    for climb in filter(lambda climb: climb.tried, climbs):
        before, after = climb.time_of({}), climb.time_of(climb.best)
        failed = sum(isinstance(each, str) for each in climb.tried.values())
        gain = f"{before / after:.2f}" if max(before, after) < inf else "-"
        table.add_row(climb.name, str(len(climb.tried)), str(failed), gain)
    common.output().print(table)
    left = sum(not climb.is_done for climb in climbs)
    ending = f"{left} of {len(climbs)} searches are unfinished. Run it again to go on."
    typer.echo(f"Results go to {saved_path()}. {ending if left else 'The search is complete.'}")
