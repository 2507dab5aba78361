"""The command `anyblas`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

import anyblas
from anyblas._bench import report
from anyblas._bench.cases import select_cases
from anyblas._bench.overhead import measure_overhead
from anyblas._bench.pytorch import measure_against_torch
from anyblas._bench.runner import Runner
from anyblas._devices import absences, open_named

app = typer.Typer(
    help="The BLAS for Python's arrays, on CUDA, OpenCL and the host.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_show_locals=False,
)
_notices = Console(stderr=True, markup=False, highlight=False)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (anyblas.DeviceError, ValueError, OSError) as error:
        _notices.print(f"Error: {error}")
        raise typer.Exit(1) from None


@app.command()
def devices() -> None:
    """List the devices that anyblas can use, best first."""
    table = Table("name", "description", box=None)
    for device in anyblas.devices():
        table.add_row(device.name, device.description)
    Console(markup=False).print(table)
    for kind, reason in absences().items():
        _notices.print(f"No {kind} device: {reason}", style="dim")


@app.command()
def bench(
    device: Annotated[
        str | None,
        typer.Option(envvar="ANYBLAS_DEVICE", help="Where to run.", show_default="the best device"),
    ] = None,
    group: Annotated[list[str] | None, typer.Option(help="Only these groups, as level1.")] = None,
    routine: Annotated[list[str] | None, typer.Option(help="Only these routines, as gemv.")] = None,
    types: Annotated[
        list[str] | None, typer.Option("--type", help="Only these types, of H, B, S, D, C, Z.")
    ] = None,
    quick: Annotated[
        bool | None,
        typer.Option("--quick/--full", help="Small sizes or full.", show_default="quick on a CPU"),
    ] = None,
    overhead: Annotated[
        bool, typer.Option("--overhead", help="Time small calls on PyTorch's CUDA tensors instead.")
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
) -> None:
    """Check and time each case beside its peer: cuBLAS, CLBlast or SciPy.

    Filters may be repeated. The status is 1 if any result is wrong.
    """
    with _plain_errors():
        if json_file and not json_file.parent.is_dir():
            raise ValueError(f"--json is in {json_file.parent}, which is not a folder")
        place = open_named(device or anyblas.devices()[0].name, "--device")
        if overhead:
            results = measure_overhead(place)
        elif torch:
            results = measure_against_torch(place)
        else:
            runner = Runner(place, interface=interface)
            small = runner.is_cpu if quick is None else quick
            cases = select_cases(group, routine, types, small=small)
            with Progress(console=_notices, transient=True) as progress:
                measurements = [runner.measure(case) for case in progress.track(cases)]
            results = report.Results(place.name, runner.model, runner.peer_name, measurements)
        report.show(results, Console(markup=False))
        if json_file:
            json_file.write_text(json.dumps(report.as_json(results), indent=1) + "\n")
    if not all(each.correct for each in results.measurements):
        raise typer.Exit(1)
