"""`anyblas devices` and `anyblas check`."""

from typing import Annotated

import typer
from rich.table import Table

import anyblas
from anyblas._devices import absences
from anyblas._tools.check import cases_for, failures_of, report
from anyblas._tools.cli import common
from anyblas._tools.workers import Workers

#: Some drivers take a minute to compile one kernel.
_SECONDS_FOR_A_CASE = 300


def devices() -> None:
    """List the devices that anyblas can use, best first."""
    table = Table("name", "description", box=None)
    for device in anyblas.devices():
        table.add_row(device.name, device.description)
    common.output().print(table)
    for kind, reason in absences().items():
        common.notices.print(f"No {kind} device: {reason}", style="dim")


def check(
    device: common.DeviceName = None,
    seconds: Annotated[float, typer.Option(min=0, help="When to stop.")] = 60,
    jobs: common.Jobs = None,
) -> None:
    """Compare a device's results with the host's, and print a report for a bug ticket.

    The status is 1 if any case fails.
    """
    with common.plain_errors():
        place = common.accelerator_of(device)
        cases = cases_for(place)
        with Workers(jobs, _SECONDS_FOR_A_CASE) as workers, common.progress_bar() as bar:
            failures = failures_of(place, cases, workers, seconds)
            found = list(bar.track(failures, len(cases), description="Checking"))
        typer.echo(report(place, cases, found))
    raise typer.Exit(any(found))
