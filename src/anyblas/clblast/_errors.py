"""The one error of the CLBlast interface."""

from collections.abc import Iterator
from contextlib import contextmanager

from anyblas._classic.views import BadArgumentError
from anyblas._core.errors import DeviceError
from anyblas.clblast._enums import CLBlastStatusCode


class CLBlastError(RuntimeError):
    """A call that C would end with a failing status, which is `status`."""

    __module__ = "anyblas.clblast"

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status = CLBlastStatusCode(status)

    def __str__(self) -> str:
        return f"{self.args[1]} ({self.status.name})"


class RefusalError(Exception):
    """A fault, and the name of its status without "CLBlast". The routine's name is added later."""

    def __init__(self, status: str, complaint: str) -> None:
        super().__init__(complaint)
        self.status = CLBlastStatusCode[f"CLBlast{status}"]


@contextmanager
def reported(name: str) -> Iterator[None]:
    """Raise a CLBlastError for any fault within."""
    try:
        yield
    except RefusalError as error:
        raise CLBlastError(error.status, f"{name}: {error}") from None
    except (BadArgumentError, OverflowError, TypeError, ValueError) as error:
        raise CLBlastError(CLBlastStatusCode.CLBlastInvalidValue, f"{name}: {error}") from None
    except DeviceError as error:
        code = getattr(error.__cause__, "code", None)  # CLBlast passes OpenCL's own codes on.
        known = code in set(CLBlastStatusCode)
        status = code if code and known else CLBlastStatusCode.CLBlastUnknownError
        raise CLBlastError(status, f"{name}: {error}") from error
