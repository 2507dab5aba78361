"""`anyblas run` and `anyblas library`."""

import os
import shutil
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from anyblas._tools.cli import common

#: What follows the program's name is its own.
CONTEXT = {"allow_interspersed_args": False}


def library(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="It is made if need be.")],
) -> None:
    """Build libanyblas.so, with cuBLAS's and CLBlast's C functions, and its headers."""
    with common.plain_errors():
        import_module("anyblas._library.build").build(folder)
    flags = f"PKG_CONFIG_PATH={folder.resolve()}/lib/pkgconfig pkg-config --cflags --libs anyblas"
    typer.echo(f"To use it: cc program.c $({flags})")


def run(
    program: Annotated[str, typer.Argument(help="A Python script, or any other program.")],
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
    is_script, environment = program.endswith(".py"), os.environ.copy()
    with common.plain_errors():
        if not (
            found := program if is_script and Path(program).is_file() else shutil.which(program)
        ):
            advice = f". Write ./{program}" if shutil.which(f"./{program}") else ""
            raise ValueError(f"{program} is not a {'file' if is_script else 'program'}{advice}")
        command = [found, *(arguments or ())]
        if is_script:
            options = " ".join(["products"] * products + ["force"] * force)
            command = [sys.executable, "-P", "-m", "anyblas._tools.script", options, *command]
        else:
            environment["ANYBLAS_REPORTING_PROCESS"] = str(os.getpid())
            if Path(found).name.startswith("python"):
                common.notices.print("For PyTorch's calls too, use: anyblas run SCRIPT.py")
        if force:
            environment["ANYBLAS_FORCE"] = "1"
        try:
            preloaded = import_module("anyblas._library.build").preloaded_library()
            if {*" :"} & {*str(preloaded)}:
                raise ValueError(f"{preloaded} cannot be preloaded. Set ANYBLAS_CACHE_DIR")
            environment["LD_PRELOAD"] = f"{preloaded} {os.environ.get('LD_PRELOAD', '')}".strip()
        except (ValueError, OSError) as error:
            if not is_script:
                raise
            common.notices.print(f"Only PyTorch's calls are offered to anyblas: {error}")
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # A program would inherit Python's ways.
            signal.signal(ignored, signal.SIG_DFL)
        os.execve(command[0], command, environment)
