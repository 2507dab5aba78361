"""The options and the manners that the commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress

import anyblas
from anyblas._devices import open_named
from anyblas._devices.device import Accelerator, Place

DeviceName = Annotated[
    str | None,
    typer.Option(envvar="ANYBLAS_DEVICE", help="Where to run.", show_default="the best device"),
]
Jobs = Annotated[
    int | None, typer.Option(min=1, help="Processes that compile.", show_default="up to 4")
]

notices = Console(stderr=True, markup=False, highlight=False)


def output() -> Console:
    return Console(markup=False, highlight=False)


def progress_bar() -> Progress:
    return Progress(console=notices, transient=True)


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (anyblas.DeviceError, ValueError, OSError) as error:
        notices.print(f"Error: {error}", soft_wrap=True)
        raise typer.Exit(1) from None


def place_of(device: str | None) -> Place:
    return open_named(device or anyblas.devices()[0].name, "--device")


def accelerator_of(device: str | None) -> Accelerator:
    place = place_of(device)
    if not isinstance(place, Accelerator):
        raise ValueError("the host runs no kernels. `anyblas devices` shows what else there is")
    return place
