"""`anyblas bench`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from anyblas._devices.device import Place
from anyblas._tools.bench import accelerated, everyday, plot, products, report, solvers
from anyblas._tools.bench.cases import (
    Case,
    all_cases,
    one_below,
    require_among,
    select_cases,
    shifted,
)
from anyblas._tools.bench.overhead import measure_overhead
from anyblas._tools.bench.pytorch import measure_against_torch
from anyblas._tools.bench.runner import Runner, is_cpu, model_of
from anyblas._tools.cli import common

_WALL_GROUPS = everyday.GROUP, solvers.GROUP, *accelerated.GROUPS


def bench(
    device: common.DeviceName = None,
    group: Annotated[
        list[str] | None,
        typer.Option(help="Only these, as level1, core, everyday, solvers or programs."),
    ] = None,
    routine: Annotated[list[str] | None, typer.Option(help="Only these routines, as gemv.")] = None,
    types: Annotated[
        list[str] | None, typer.Option("--type", help="Only these types, of H, B, S, D, C, Z.")
    ] = None,
    quick: Annotated[
        bool | None,
        typer.Option("--quick/--full", help="Small sizes or full.", show_default="quick on a CPU"),
    ] = None,
    shift: Annotated[
        bool, typer.Option("--shift", help="Move every size off its round number.")
    ] = False,
    below: Annotated[
        bool, typer.Option("--one-below", help="Make every power of two one smaller.")
    ] = False,
    seed: Annotated[int, typer.Option(help="From which --group everyday draws its sizes.")] = 0,
    force: Annotated[
        bool, typer.Option("--force", help="In --group programs, take every call, faster or not.")
    ] = False,
    overhead: Annotated[
        bool, typer.Option("--overhead", help="Time small calls beside PyTorch and CuPy instead.")
    ] = False,
    torch: Annotated[
        bool, typer.Option("--torch", help="Time large calls beside PyTorch's own instead.")
    ] = False,
    interface: Annotated[
        bool, typer.Option("--interface", help="Make anyblas's own C-style interface the peer.")
    ] = False,
    json_file: Annotated[
        Path | None, typer.Option("--json", dir_okay=False, help="Also write the results here.")
    ] = None,
    picture: Annotated[
        Path | None, typer.Option("--plot", dir_okay=False, help="Also draw them, as PNG or SVG.")
    ] = None,
) -> None:
    """Check and time each case beside its peer: cuBLAS, CLBlast or SciPy.

    Filters may be repeated. The status is 1 if any result is wrong.
    """
    with common.plain_errors():
        for option, path in (("--json", json_file), ("--plot", picture)):
            if path and not path.parent.is_dir():
                raise ValueError(f"{option} is in {path.parent}, which is not a folder")
        figure = picture and plot.new_figure(picture)
        place, letters = common.place_of(device), [each.upper() for each in types or ()]
        _check_groups(group or [])
        if routine and not (group or torch):
            group = _group_of(routine)
        if overhead:
            results = measure_overhead(place)
        elif group == [everyday.GROUP]:
            results = everyday.measure_everyday(place, seed, routine or [], letters)
        elif group and all(each.startswith(solvers.GROUP) for each in group):
            results = solvers.measure_solvers(place, group, routine or [], letters, shift=shift)
        elif group and len(group) == 1 and group[0] in accelerated.GROUPS:
            names = routine or []
            results = accelerated.measure_accelerated(place, group[0], names, letters, force=force)
        elif group and any(each.startswith(_WALL_GROUPS) for each in group):
            raise ValueError(
                f"the groups {', '.join(_WALL_GROUPS)} go by the wall clock, each alone"
            )
        elif group == [products.GROUP]:
            results = products.measure_products(place, routine or [])
        elif torch:
            results = measure_against_torch(place, routine or [])
        else:
            small = is_cpu(place) if quick is None else quick
            cases = select_cases(group, routine, types, small=small)
            cases = [*map(one_below, cases)] if below else cases
            results = _measure(place, [*map(shifted, cases)] if shift else cases, interface)
        report.show(results, common.output())
        if json_file:
            json_file.write_text(json.dumps(report.as_json(results), indent=1) + "\n")
        if picture:
            plot.draw(figure, report.as_json(results), picture)
    raise typer.Exit(not all(each.correct for each in results.measurements))


def _check_groups(groups: list[str]) -> None:
    """Those of `solvers` depend on the device, and are checked there."""
    known = "core", *_WALL_GROUPS, products.GROUP, *(case.group for case in all_cases())
    names = [name.lower() for name in groups if not name.startswith(solvers.GROUP)]
    require_among("--group", names, known)


def _group_of(routines: list[str]) -> list[str] | None:
    """The group that has them all, where those that go by the device's clock do not."""
    if {*routines} <= {case.routine for case in all_cases()}:
        return None
    wanted = {solvers.ALIASES.get(name, name) for name in routines}
    groups = {
        solvers.GROUP: solvers.cases(),
        products.GROUP: products.cases(),
        everyday.GROUP: everyday.cases(0, on_host=False),
        **{
            name: [x for x in accelerated.cases() if x.group == name] for name in accelerated.GROUPS
        },
    }
    return next(([x] for x, own in groups.items() if wanted <= {y.routine for y in own}), None)


def _measure(place: Place, cases: list[Case], interface: bool) -> report.Results:
    runner = Runner(place, interface=interface)
    with common.progress_bar() as bar:
        measurements = [runner.measure(case) for case in bar.track(cases)]
    model = model_of(place)
    return report.Results(place.name, model, runner.peer_name, measurements, runner.why_no_peer)
