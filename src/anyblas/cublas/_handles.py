"""Handles, and their settings."""

import ctypes
import os
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, cast

from anyblas._classic.views import is_opencl
from anyblas._core.errors import DeviceAbsentError, DeviceError
from anyblas._core.types import FLOAT64, DType, real_of
from anyblas._devices import backend, open_indexed, open_named
from anyblas._devices.device import HOST, Device, Place
from anyblas._dispatch.selection import chosen_name
from anyblas._routines import Precision
from anyblas.cublas import _enums as enums
from anyblas.cublas._errors import CublasError, reported, succeeds
from anyblas.cublas._nvidia import NvidiaLibrary, open_library

if TYPE_CHECKING:  # A driver is loaded only when it is asked for.
    from anyblas._devices.cuda import CudaDevice

#: The version of cuBLAS whose behaviour this interface follows.
_VERSION = 13, 1, 0
#: In C, a call without a handle is for the thread's GPU, and pointers are bare addresses.
CALLED_FROM_C = ContextVar("anyblas called from C", default=False)
#: What may be added to any math mode.
MATH_FLAGS = (
    enums.CUBLAS_FP32_EMULATED_BF16X9_MATH
    | enums.CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH
    | enums.CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION
)

#: A string among a helper's annotations is its type in C. A result's also names its parameter.
Stream = Annotated[Any, "cudaStream_t"]


@dataclass(eq=False)
class Handle:
    """What `cublasCreate` returns. Only the functions of this interface look inside it."""

    _place: Place
    _nvidia: NvidiaLibrary | None = None
    _native: ctypes.c_void_p | None = None
    _stream: Any = 0
    _pointer_mode: int = enums.CUBLAS_POINTER_MODE_HOST
    _math_mode: int = enums.CUBLAS_DEFAULT_MATH
    #: The settings that change nothing in anyblas, by name, once they are set.
    _hints: dict[str, int] = field(default_factory=dict)
    _is_open: bool = True

    def __repr__(self) -> str:
        library = self._nvidia.path if self._nvidia else "anyblas"
        return f"<cuBLAS handle: {library} on {self._place.name}>"

    def _forward(self, name: str, *arguments: Any) -> None:
        """Call NVIDIA's function of that name, if this handle is for its library."""
        if self._nvidia:
            with cast("CudaDevice", self._place).current():
                self._nvidia.call(name, self._native, *arguments)


def precision_of(handle: Handle, dtype: DType) -> Precision:
    """The faster method that the handle's mode permits for that type."""
    if real_of(dtype) == FLOAT64:
        return "ozaki" if handle._math_mode & enums.CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH else "ieee"
    mode = handle._math_mode & ~MATH_FLAGS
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
    name = chosen_name()
    if not CALLED_FROM_C.get():
        return open_named(name or _best_name(), "ANYBLAS_DEVICE")
    if not name:
        return HOST if _best_name() == HOST.name else current_gpu()
    if is_opencl(place := open_named(name, "ANYBLAS_DEVICE")):
        raise DeviceError(f"ANYBLAS_DEVICE is {name}, but from C cuBLAS needs CUDA or the host")
    return place


def current_gpu() -> Place:
    """The one that the thread has chosen, as by cudaSetDevice. No other is opened."""
    cuda = backend("cuda")
    cuda.listing()
    return open_indexed("cuda", cuda.current_index() or 0)


@cache
def _best_name() -> str:
    try:
        return str(backend("cuda").listing()[0].name)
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


def new_handle(place: Place) -> Handle:
    emulates = os.environ.get("CUBLAS_EMULATE_DOUBLE_PRECISION") == "1"
    mode = enums.CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH if emulates else enums.CUBLAS_DEFAULT_MATH
    return Handle(place, _math_mode=mode)


def cublasCreate(
    device: str | Device | None = None, library: str | os.PathLike[str] | None = None
) -> Annotated[Handle, "cublasHandle_t *handle"]:
    """A handle, on which host arrays are worked on `device`, and bare addresses are taken to be.

    That defaults to the device of `use_device` or ANYBLAS_DEVICE, else the first CUDA GPU, else the
    host. With `library="nvidia"`, or the path of a cuBLAS, calls go to that library instead.
    """
    with reported("cublasCreate", enums.CUBLAS_STATUS_NOT_INITIALIZED):
        if library is None:
            return new_handle(default_place() if device is None else open_named(device, "device"))
        nvidia, native = open_library(os.fspath(library)), ctypes.c_void_p()
        place = open_named(device or "cuda", "device")
        if place is HOST or is_opencl(place):
            raise ValueError(f"device is {place.name}, but NVIDIA's library needs a CUDA device")
        with cast("CudaDevice", place).current():
            nvidia.call("cublasCreate", ctypes.byref(native))
        return Handle(place, nvidia, native)


@succeeds
def cublasDestroy(handle: Handle) -> None:
    """Close a handle."""
    opened("cublasDestroy", handle)._forward("cublasDestroy")
    handle._is_open = False


def cublasGetVersion(handle: Handle | None = None) -> Annotated[int, "int *version"]:
    """The version of cuBLAS that the handle is or follows, as 10000 major + 100 minor + patch."""
    version = ctypes.c_int(10_000 * _VERSION[0] + 100 * _VERSION[1] + _VERSION[2])
    if handle is not None:
        opened("cublasGetVersion", handle)._forward("cublasGetVersion", ctypes.byref(version))
    return version.value


def cublasGetCudartVersion() -> Annotated[int, "size_t"]:
    """That of the CUDA runtime for which the cuBLAS that this interface follows was built."""
    return 1000 * _VERSION[0]


def cublasGetProperty(
    type: Annotated[int, "libraryPropertyType"],  # noqa: A002
) -> Annotated[int, "int *value"]:
    """A part of the version of cuBLAS that this interface follows."""
    with reported("cublasGetProperty"):
        return _VERSION[enums.libraryPropertyType(type)]


@succeeds
def cublasSetStream(handle: Handle, streamId: Stream) -> None:
    """Send the handle's work to a CUDA stream or an OpenCL queue. None is the null stream."""
    opened("cublasSetStream", handle)
    with reported("cublasSetStream"):
        stream = stream_for(streamId)
        if handle._nvidia:
            handle._forward("cublasSetStream", ctypes.c_void_p(stream))
    handle._stream = stream


def cublasGetStream(handle: Handle) -> Annotated[Any, "cudaStream_t *streamId"]:
    """The handle of its CUDA stream, or its OpenCL queue."""
    return opened("cublasGetStream", handle)._stream
