"""What a preloaded function adds: the vendor's handles, and calls that go back to it."""

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from anyblas import cublas
from anyblas._classic.views import RecordedRun, recording
from anyblas.cublas._handles import Handle, current_gpu, new_handle

#: What a preloaded function gets where the vendor must take the call after all. See preload.h.
DECLINED = 1 << 30
_Settings = ctypes.c_char * 32


class DeclinedError(Exception):
    """The vendor must take the call, of which nothing has been done."""


def or_declined(function: Callable[..., Any]) -> Callable[..., Any]:
    """The vendor may have types that anyblas lacks, and a workspace where memory has run out."""
    statuses = cublas.CUBLAS_STATUS_ALLOC_FAILED, cublas.CUBLAS_STATUS_NOT_SUPPORTED
    repeat = getattr(function, "repeat", lambda _: False)

    def offered(*arguments: Any) -> Any:
        runs: list[RecordedRun] = []
        try:
            if repeat(arguments):
                return cublas.CUBLAS_STATUS_SUCCESS
            with recording() as runs:
                return function(*arguments)
        except cublas.CublasError as error:
            if error.status not in statuses or any(run.written for run in runs):
                raise
            raise DeclinedError(error) from None

    return offered


@cache
def tell_once(message: str) -> None:
    print(f"anyblas: a call is left to the vendor: {message}", file=sys.stderr, flush=True)


@cache
def _handle_like(settings: bytes) -> Handle:
    """Their last word is the thread's device, which only keys the cache."""
    stream, pointer_mode, math_mode, _ = memoryview(settings).cast("q")
    handle = new_handle(current_gpu())
    handle._stream, handle._pointer_mode = stream, pointer_mode
    handle._math_mode |= math_mode
    return handle


def vendors_handle(address: int) -> Handle:
    """From the settings of NVIDIA's handle, which preload.h has read. Its pointers are a GPU's."""
    return _handle_like(_Settings.from_address(address).raw)
