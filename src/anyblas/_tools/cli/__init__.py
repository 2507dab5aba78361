"""The command `anyblas`."""

from typing import Annotated

import typer

import anyblas
from anyblas._tools.cli import bench, cache, devices, run, tune

app = typer.Typer(
    help="The BLAS for Python's arrays, on CUDA, OpenCL and the host.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_show_locals=False,
)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"anyblas {anyblas.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


for _command in (devices.devices, devices.check, bench.bench, tune.tune, run.library):
    app.command()(_command)
app.command(context_settings=run.CONTEXT)(run.run)
app.add_typer(cache.app, name="cache")
