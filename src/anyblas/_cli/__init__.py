"""The command `anyblas`."""

import typer

from anyblas._cli import bench, cache, devices, tune

app = typer.Typer(
    help="The BLAS for Python's arrays, on CUDA, OpenCL and the host.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_show_locals=False,
)
for _command in (devices.devices, devices.check, bench.bench, tune.tune):
    app.command()(_command)
app.add_typer(cache.app, name="cache")
