"""`anyblas cache`."""

import typer
from rich.filesize import decimal

from anyblas._devices.cache import cache_folder, entries
from anyblas._routines.warming import types_of, warm
from anyblas._tools.cli import common

app = typer.Typer(help="Show, fill or clear the folder of compiled kernels.", no_args_is_help=True)


@app.command()
def show() -> None:
    """Say where the folder is, and how much it holds."""
    with common.plain_errors():
        sizes = [entry.stat().st_size for entry in entries()]
        typer.echo(f"{cache_folder()}: {len(sizes)} compiled kernels, {decimal(sum(sizes))}")


@app.command()
def fill(device: common.DeviceName = None) -> None:
    """Compile the commonest kernels for a device, in each type that it has."""
    with common.plain_errors(), common.progress_bar() as bar:
        place = common.accelerator_of(device)
        for dtype in bar.track(types_of(place), description="Compiling"):
            warm(place, dtype)
    show()


@app.command()
def clear() -> None:
    """Delete the compiled kernels. Anything else in the folder stays."""
    with common.plain_errors():
        for entry in entries():
            entry.unlink(missing_ok=True)
    show()
