"""Checked calls to CUDA's driver."""

import ctypes
import threading
from functools import cache
from typing import Any

from cuda.bindings import driver

from anyblas._core.errors import DeviceAbsentError, DeviceError, DeviceMemoryError

_ADVICE = {
    "CUDA_ERROR_OUT_OF_MEMORY": (
        " Free some device memory, or split the problem. What PyTorch or CuPy keeps cached is not "
        "free: see torch.cuda.empty_cache and MemoryPool.free_all_blocks."
    ),
    "CUDA_ERROR_NO_DEVICE": " Check that nvidia-smi shows a GPU, and CUDA_VISIBLE_DEVICES.",
    "CUDA_ERROR_NOT_INITIALIZED": " CUDA cannot be used in the child of a fork.",
}
_KINDS: dict[str, type[DeviceError]] = {
    "CUDA_ERROR_OUT_OF_MEMORY": DeviceMemoryError,
    "CUDA_ERROR_NO_DEVICE": DeviceAbsentError,
    "CUDA_ERROR_STUB_LIBRARY": DeviceAbsentError,
}


def failure(status: int, action: str) -> DeviceError:
    name = driver.CUresult(status).name
    kind = _KINDS.get(name, DeviceError)
    return kind(f"CUDA failed in {action}: {name}.{_ADVICE.get(name, '')}")


def call(function: Any, *arguments: Any) -> Any:
    """The first value that a driver function returns, if any. A bad status raises."""
    status, *values = function(*arguments)
    if status:
        raise failure(status, function.__name__)
    return values[0] if values else None


@cache
def bare_function(name: str) -> Any:
    """A driver function through ctypes, which costs less for each call than the bindings do.

    Its arguments must be ctypes objects, since converting them is much of what a call costs.
    """
    address = call(driver.cuGetProcAddress, name.encode(), 12000, 0)
    function = ctypes.CFUNCTYPE(ctypes.c_int)(int(address))
    function.argtypes = None  # type: ignore[assignment]
    return function


def recorded_event(stream: int) -> Any:
    """An event that follows the stream's present work. The caller destroys it."""
    event = call(driver.cuEventCreate, driver.CUevent_flags.CU_EVENT_DISABLE_TIMING.value)
    call(driver.cuEventRecord, event, stream)
    return event


def is_capturing(stream: int) -> bool:
    return bool(call(driver.cuStreamIsCapturing, stream))


class Context(threading.local):
    """A block in which a context is the thread's current one."""

    def __init__(self, handle: int) -> None:
        self.handle = handle
        #: Whether it was the current one when this thread last asked.
        self.was_current = False

    def is_current(self) -> bool:
        current = ctypes.c_void_p()
        bare_function("cuCtxGetCurrent")(ctypes.byref(current))
        self.was_current = current.value == self.handle
        return self.was_current

    def attempt(self, function: Any, *arguments: Any) -> int:
        """The status of a driver function that fails, and does nothing, outside this context.

        To be refused now and then is quicker than to ask which context is current each time.
        """
        was_current = self.was_current
        status = was_current and int(function(*arguments))
        if was_current and not status:
            return 0
        if self.is_current() and was_current:  # So the failure had another cause.
            return status
        with self:
            return int(function(*arguments))

    def __enter__(self) -> None:
        if status := bare_function("cuCtxPushCurrent")(ctypes.c_void_p(self.handle)):
            raise failure(status, "entering its context")

    def __exit__(self, *exception: object) -> None:
        bare_function("cuCtxPopCurrent")(None)
