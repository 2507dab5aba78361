"""The one error of the cuBLAS interface, and the status that each kind of fault has."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from anyblas._classic.functions import returning
from anyblas._classic.views import BadArgumentError
from anyblas._core.errors import DeviceError
from anyblas.cublas import _enums as enums

succeeds = returning(enums.CUBLAS_STATUS_SUCCESS)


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


_MEANINGS = {
    "SUCCESS": "the call succeeded",
    "NOT_INITIALIZED": "the handle or the device is not open",
    "ALLOC_FAILED": "there is too little memory",
    "INVALID_VALUE": "an argument is not valid",
    "ARCH_MISMATCH": "the device lacks something that the call needs",
    "MAPPING_ERROR": "the device's memory could not be reached",
    "EXECUTION_FAILED": "the device failed to run the call",
    "INTERNAL_ERROR": "the library itself failed",
    "NOT_SUPPORTED": "the call is not supported with those arguments",
    "LICENSE_ERROR": "a licence is missing",
}


def cublasGetStatusName(status: Annotated[int, "cublasStatus_t"]) -> Annotated[str, "const char *"]:
    """The status's name in C."""
    return enums.cublasStatus_t(status).name if status in {*enums.cublasStatus_t} else "<unknown>"


def cublasGetStatusString(
    status: Annotated[int, "cublasStatus_t"],
) -> Annotated[str, "const char *"]:
    """What the status means."""
    return _MEANINGS.get(cublasGetStatusName(status).removeprefix("CUBLAS_STATUS_"), "<unknown>")


def cudaGetErrorString(error: Annotated[int, "cudaError_t"]) -> Annotated[str, "const char *"]:
    """What a status of the runtime's calls means."""
    meanings = {0: "no error", 1: "invalid argument", 2: "out of memory"}
    return meanings.get(error, "unknown error")
