"""Handles, and their settings."""

import ctypes
import os
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, cast

from anyblas._classic.views import is_opencl
from anyblas._core.errors import DeviceAbsentError
from anyblas._devices import open_named
from anyblas._devices.device import HOST, Device, Place
from anyblas._dispatch.selection import chosen_name
from anyblas._routines import Precision
from anyblas.cublas import _enums as enums
from anyblas.cublas._errors import CublasError, reported
from anyblas.cublas._nvidia import NvidiaLibrary, open_library

if TYPE_CHECKING:  # A driver is loaded only when it is asked for.
    from anyblas._devices.cuda import CudaDevice

#: The version of cuBLAS whose behaviour this interface follows.
_VERSION = 13, 1, 0
_SETTINGS: dict[str, Any] = {
    "PointerMode": enums.cublasPointerMode_t,
    "AtomicsMode": enums.cublasAtomicsMode_t,
    "MathMode": enums.cublasMath_t,
}


@dataclass(eq=False)
class Handle:
    """What `cublasCreate` returns. Only the functions of this interface look inside it."""

    _place: Place
    _nvidia: NvidiaLibrary | None = None
    _native: ctypes.c_void_p | None = None
    _stream: Any = 0
    _pointer_mode: int = enums.CUBLAS_POINTER_MODE_HOST
    _atomics_mode: int = enums.CUBLAS_ATOMICS_NOT_ALLOWED
    _math_mode: int = enums.CUBLAS_DEFAULT_MATH
    _is_open: bool = True

    def __repr__(self) -> str:
        library = self._nvidia.path if self._nvidia else "anyblas"
        return f"<cuBLAS handle: {library} on {self._place.name}>"

    def _forward(self, name: str, *arguments: Any) -> None:
        """Call NVIDIA's function of that name, if this handle is for its library."""
        if self._nvidia:
            with cast("CudaDevice", self._place).current():
                self._nvidia.call(name, self._native, *arguments)


def precision_of(handle: Handle) -> Precision:
    """The faster method that the handle's mode permits."""
    mode = handle._math_mode & ~enums.CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION
    permits = mode in (enums.CUBLAS_TENSOR_OP_MATH, enums.CUBLAS_TF32_TENSOR_OP_MATH)
    return "tf32" if permits else "ieee"


def opened(name: str, handle: object) -> Handle:
    if isinstance(handle, Handle) and handle._is_open:
        return handle
    given = "destroyed" if isinstance(handle, Handle) else repr(handle)
    complaint = f"{name}: handle is {given}, but must be one from cublasCreate"
    raise CublasError(enums.CUBLAS_STATUS_NOT_INITIALIZED, complaint)


def default_place() -> Place:
    """The device of `use_device` or ANYBLAS_DEVICE, else the first CUDA GPU, else the host."""
    return open_named(chosen_name() or _best_name(), "ANYBLAS_DEVICE")


@cache
def _best_name() -> str:
    try:
        return open_named("cuda", "device").name
    except DeviceAbsentError:  # A GPU that is there but fails is an error.
        return HOST.name


def stream_for(stream: Any) -> Any:
    """A CUDA stream's handle, from that or from any library's stream, or else an OpenCL queue."""
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    for attribute in ("cuda_stream", "ptr"):
        if hasattr(stream, attribute):
            return int(getattr(stream, attribute))
    if hasattr(stream, "context"):
        return stream
    if isinstance(stream, float | str) or not (stream is None or hasattr(stream, "__int__")):
        raise TypeError(f"the stream is {stream!r}, but must be a CUDA stream or an OpenCL queue")
    return 0 if stream is None else int(stream)


def cublasCreate(
    device: str | Device | None = None, library: str | os.PathLike[str] | None = None
) -> Handle:
    """A handle, on which host arrays are worked on `device`, and bare addresses are taken to be.

    That defaults to the device of `use_device` or ANYBLAS_DEVICE, else the first CUDA GPU, else the
    host. With `library="nvidia"`, or the path of a cuBLAS, calls go to that library instead.
    """
    with reported("cublasCreate", enums.CUBLAS_STATUS_NOT_INITIALIZED):
        if library is None:
            return Handle(default_place() if device is None else open_named(device, "device"))
        nvidia, native = open_library(os.fspath(library)), ctypes.c_void_p()
        place = open_named(device or "cuda", "device")
        if place is HOST or is_opencl(place):
            raise ValueError(f"device is {place.name}, but NVIDIA's library needs a CUDA device")
        with cast("CudaDevice", place).current():
            nvidia.call("cublasCreate", ctypes.byref(native))
        return Handle(place, nvidia, native)


def cublasDestroy(handle: Handle) -> None:
    """Close a handle."""
    opened("cublasDestroy", handle)._forward("cublasDestroy")
    handle._is_open = False


def cublasGetVersion(handle: Handle | None = None) -> int:
    """The version of cuBLAS that the handle is or follows, as 10000 major + 100 minor + patch."""
    version = ctypes.c_int(10_000 * _VERSION[0] + 100 * _VERSION[1] + _VERSION[2])
    if handle is not None:
        opened("cublasGetVersion", handle)._forward("cublasGetVersion", ctypes.byref(version))
    return version.value


def cublasGetProperty(type: int) -> int:  # noqa: A002
    """A part of the version of cuBLAS that this interface follows."""
    with reported("cublasGetProperty"):
        return _VERSION[enums.libraryPropertyType(type)]


def cublasSetStream(handle: Handle, streamId: Any) -> None:
    """Send the handle's work to a CUDA stream or an OpenCL queue. None is the null stream."""
    opened("cublasSetStream", handle)
    with reported("cublasSetStream"):
        stream = stream_for(streamId)
        if handle._nvidia:
            handle._forward("cublasSetStream", ctypes.c_void_p(stream))
    handle._stream = stream


def cublasGetStream(handle: Handle) -> Any:
    """The handle of its CUDA stream, or its OpenCL queue."""
    return opened("cublasGetStream", handle)._stream


def _set(handle: Handle, setting: str, mode: int, flags: int = 0) -> int:
    name = f"cublasSet{setting}"
    opened(name, handle)
    with reported(name):
        handle._forward(name, ctypes.c_int(mode))
        checked: int = _SETTINGS[setting](mode & ~flags)
    return mode if mode & flags else checked


def cublasSetPointerMode(handle: Handle, mode: int) -> None:
    """Say whether scalars are read at the call, or on the device. Numbers serve in either mode."""
    handle._pointer_mode = _set(handle, "PointerMode", mode)


def cublasSetAtomicsMode(handle: Handle, mode: int) -> None:
    """anyblas's results repeat bit for bit in either mode."""
    handle._atomics_mode = _set(handle, "AtomicsMode", mode)


def cublasSetMathMode(handle: Handle, mode: int) -> None:
    """The two modes for tensor operations permit TF32 in products of float32 matrices."""
    flag = enums.CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION
    handle._math_mode = _set(handle, "MathMode", mode, flag)


def cublasGetPointerMode(handle: Handle) -> int:
    """The handle's pointer mode."""
    return opened("cublasGetPointerMode", handle)._pointer_mode


def cublasGetAtomicsMode(handle: Handle) -> int:
    """The handle's atomics mode."""
    return opened("cublasGetAtomicsMode", handle)._atomics_mode


def cublasGetMathMode(handle: Handle) -> int:
    """The handle's math mode."""
    return opened("cublasGetMathMode", handle)._math_mode
