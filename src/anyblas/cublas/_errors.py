"""The one error of the cuBLAS interface, and the status that each kind of fault has."""

from collections.abc import Iterator
from contextlib import contextmanager

from anyblas._classic.views import BadArgumentError
from anyblas._core.errors import DeviceError
from anyblas.cublas import _enums as enums


class CublasError(RuntimeError):
    """A call that C would end with a failing status, which is `status`."""

    __module__ = "anyblas.cublas"

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status = enums.cublasStatus_t(status)

    def __str__(self) -> str:
        return f"{self.args[1]} ({self.status.name})"


class UnsupportedError(Exception):
    """Arguments that are each valid, but that cuBLAS does not take together."""


@contextmanager
def reported(name: str, failure: int = enums.CUBLAS_STATUS_EXECUTION_FAILED) -> Iterator[None]:
    """Raise a CublasError for any fault within. `failure` is the status if the device fails."""
    try:
        yield
    except (BadArgumentError, OverflowError, TypeError, ValueError) as error:
        raise CublasError(enums.CUBLAS_STATUS_INVALID_VALUE, f"{name}: {error}") from None
    except UnsupportedError as error:
        raise CublasError(enums.CUBLAS_STATUS_NOT_SUPPORTED, f"{name}: {error}") from None
    except MemoryError as error:
        raise CublasError(enums.CUBLAS_STATUS_ALLOC_FAILED, f"{name}: {error}") from error
    except DeviceError as error:
        raise CublasError(failure, f"{name}: {error}") from error
