"""The log of calls, which belongs to no handle."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from anyblas.cublas._errors import reported, succeeds


@dataclass
class _Logger:
    is_on: bool = False
    to_stdout: bool = False
    to_stderr: bool = False
    file: Path | None = None
    callback: Callable[[str], object] | None = None

    @staticmethod
    def from_environment() -> "_Logger":
        where = os.environ.get("CUBLAS_LOGDEST_DBG", "")
        file = None if where in ("", "stdout", "stderr") else Path(where)
        is_on = os.environ.get("CUBLAS_LOGINFO_DBG") == "1"
        return _Logger(is_on, where == "stdout", where == "stderr", file)

    def record(self, name: str, arguments: Mapping[str, Any]) -> None:
        message = f"{name}({', '.join(f'{key}={_shown(x)}' for key, x in arguments.items())})\n"
        for wanted, stream in ((self.to_stdout, sys.stdout), (self.to_stderr, sys.stderr)):
            if wanted:
                stream.write(message)
        if self.file:
            with self.file.open("a", encoding="utf-8") as file:
                file.write(message)
        if self.callback:
            self.callback(message)


def _shown(argument: Any) -> str:
    """An array's values would have to be waited for, so only its form is shown."""
    if isinstance(argument, list | tuple):
        return f"<{len(argument)} pointers>"
    if getattr(argument, "shape", ()) or hasattr(argument, "__dlpack__"):
        return f"<{argument.dtype} {tuple(argument.shape)}>"
    return repr(argument)


LOGGER = _Logger.from_environment()


@succeeds
def cublasLoggerConfigure(
    logIsOn: int,
    logToStdOut: int,
    logToStdErr: int,
    logFileName: Annotated[str | os.PathLike[str] | None, "const char *"],
) -> None:
    """Turn the log of routines' calls on or off, and say where it goes. A file is started anew."""
    with reported("cublasLoggerConfigure"):
        file = None if logFileName is None else Path(logFileName).absolute()
        try:
            if file and logIsOn:
                file.write_bytes(b"")
        except OSError as error:
            raise ValueError(f"logFileName cannot be written: {error}") from None
    LOGGER.is_on, LOGGER.file = bool(logIsOn), file
    LOGGER.to_stdout, LOGGER.to_stderr = bool(logToStdOut), bool(logToStdErr)


@succeeds
def cublasSetLoggerCallback(
    userCallback: Annotated[Callable[[str], object] | None, "cublasLogCallback"],
) -> None:
    """Have each message of the log sent to a function, which turns the log on. None removes it."""
    with reported("cublasSetLoggerCallback"):
        if not (userCallback is None or callable(userCallback)):
            raise TypeError(f"userCallback is {userCallback!r}, but must be a function or None")
    LOGGER.callback = userCallback
    LOGGER.is_on |= userCallback is not None


def cublasGetLoggerCallback() -> Annotated[
    Callable[[str], object] | None, "cublasLogCallback *userCallback"
]:
    """The function that gets the log's messages, if there is one."""
    return LOGGER.callback


def cublasXerbla(srName: Annotated[str, "const char *"], info: int) -> Annotated[None, "void"]:
    """Print that a routine's parameter of that number was bad. It does not stop the program."""
    print(f" ** On entry to {srName:6} parameter number {info} had an illegal value", flush=True)
