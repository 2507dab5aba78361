"""`anyblas run`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from anyblas._tools.cli import common

#: What follows the program's name is its own.
CONTEXT = {"allow_interspersed_args": False}


def run(
    program: Annotated[str, typer.Argument(help="A Python script.")],
    arguments: Annotated[list[str] | None, typer.Argument(help="Its own arguments.")] = None,
    products: Annotated[
        bool, typer.Option("--products", help="Offer all of PyTorch's matrix products too.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Take every call that anyblas can do, faster or not.")
    ] = False,
) -> None:
    """Run an unchanged program on anyblas, and say which calls were taken.

    The status is the program's.
    """
    with common.plain_errors():
        if not Path(program).is_file():
            raise ValueError(f"{program} is not a file")
        if not find_spec("torch"):
            raise ValueError("a Python script is sped up through PyTorch, which is not installed")
        options = " ".join(["products"] * products + ["force"] * force)
        command = [sys.executable, "-P", "-m", "anyblas._tools.script", options, program]
        os.execv(sys.executable, [*command, *(arguments or ())])
