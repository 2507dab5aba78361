"""Checked calls to CUDA's driver."""

import ctypes
from functools import cache
from typing import Any

from cuda.bindings import driver

from anyblas._core.errors import DeviceError, DeviceMemoryError

_ADVICE = {
    "CUDA_ERROR_OUT_OF_MEMORY": (
        " Free some device memory, or split the problem. What PyTorch or CuPy keeps cached is not "
        "free: see torch.cuda.empty_cache and MemoryPool.free_all_blocks."
    ),
    "CUDA_ERROR_NO_DEVICE": " Check that nvidia-smi shows a GPU, and CUDA_VISIBLE_DEVICES.",
    "CUDA_ERROR_NOT_INITIALIZED": " CUDA cannot be used in the child of a fork.",
}


def failure(status: int, action: str) -> DeviceError:
    name = driver.CUresult(status).name
    kind = DeviceMemoryError if name == "CUDA_ERROR_OUT_OF_MEMORY" else DeviceError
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


class Context:
    """A block in which a context is the thread's current one."""

    def __init__(self, handle: int) -> None:
        self.handle = handle

    def is_current(self) -> bool:
        current = ctypes.c_void_p()
        bare_function("cuCtxGetCurrent")(ctypes.byref(current))
        return current.value == self.handle

    def __enter__(self) -> None:
        if status := bare_function("cuCtxPushCurrent")(ctypes.c_void_p(self.handle)):
            raise failure(status, "entering its context")

    def __exit__(self, *exception: object) -> None:
        bare_function("cuCtxPopCurrent")(None)
