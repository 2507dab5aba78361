"""Device memory for ports, and copies to and from it."""

import operator
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from anyblas._arrays.transfer import native_library
from anyblas._classic.functions import returning
from anyblas._classic.pointers import Pointer, pointer_to
from anyblas._classic.routines import transfer
from anyblas._classic.views import Argument, BadArgumentError, View, is_opencl
from anyblas._core.types import INT8
from anyblas._devices.device import HOST, Accelerator, Place
from anyblas.cublas import _enums as enums
from anyblas.cublas._errors import reported, succeeds
from anyblas.cublas._handles import Stream, default_place, stream_for

cuda_succeeds = returning(enums.cudaSuccess)

Source = Annotated[Any, "const void *"]
Destination = Annotated[Any, "void *"]
Bytes = Annotated[int, "size_t"]
Kind = Annotated[int, "cudaMemcpyKind"]

#: What cudaMalloc has given out, by address. As in C, it stays until it is freed.
_ALLOCATED: dict[int, Pointer] = {}


def cudaMalloc(size: Bytes) -> Annotated[Pointer, "void **devPtr"]:
    """A pointer without a type to that many bytes, on the device that `cublasCreate` defaults to.

    `pointer(p, dtype)` gives it a type.
    """
    with reported("cudaMalloc", enums.CUBLAS_STATUS_ALLOC_FAILED):
        if operator.index(size) < 0:
            raise ValueError(f"size is {size}, but must be at least 0")
        if size == 0:
            return Pointer(0)
        place = default_place()
        stream = Argument("", 0, INT8, place, None, None).queue()
        array = native_library(place).allocator((size,), INT8, "C", place)(stream, None)
        _finish(place)
    start = replace(pointer_to(array, "the new array"), dtype=None)
    return _ALLOCATED.setdefault(start.address, start)


@cuda_succeeds
def cudaFree(devPtr: Annotated[Pointer | int | None, "void *"]) -> None:
    """Give back what `cudaMalloc` gave. It goes once no pointer to it is left."""
    with reported("cudaFree"):
        start = _ALLOCATED.pop(int(devPtr), None) if devPtr else Pointer(0)
        if start is None:
            raise ValueError(f"devPtr is {devPtr!r}, but must be from cudaMalloc and not yet freed")
        if start._memory:
            _finish(start._memory.place)


def _finish(place: Place) -> None:
    """As in C, memory is ready for every stream, and is not taken from under any."""
    if isinstance(place, Accelerator):
        place.finish_all()


@cuda_succeeds
def cudaMemcpy(
    dst: Destination, src: Source, count: Bytes, kind: Kind = enums.cudaMemcpyDefault
) -> None:
    """Copy that many bytes. `kind` is needed only to say where a bare address is."""
    _copy_bytes("cudaMemcpy", dst, src, count, kind, None)


@cuda_succeeds
def cudaMemcpyAsync(
    dst: Destination,
    src: Source,
    count: Bytes,
    kind: Kind = enums.cudaMemcpyDefault,
    stream: Stream = None,
) -> None:
    """The same, in a stream's order. A copy to the host waits, as C's does for pageable memory."""
    _copy_bytes("cudaMemcpyAsync", dst, src, count, kind, stream)


def _copy_bytes(name: str, dst: Any, src: Any, count: int, kind: int, stream: Any) -> None:
    with reported(name, enums.CUBLAS_STATUS_MAPPING_ERROR):
        kind = enums.cudaMemcpyKind(kind)
        from_host = kind in (enums.cudaMemcpyHostToHost, enums.cudaMemcpyHostToDevice)
        to_host = kind in (enums.cudaMemcpyHostToHost, enums.cudaMemcpyDeviceToHost)
        if kind == enums.cudaMemcpyDefault:
            from_host, to_host = map(_is_bare_on_host, (src, dst))
        sides = ("src", src, count or 1, from_host), ("dst", dst, count or 1, to_host)
        _copy(count, 1, 1, *sides, stream)


def _is_bare_on_host(given: Any) -> bool:
    start = pointer_to(given, "a pointer")
    if start._memory or (place := default_place()) is HOST or is_opencl(place):
        return False
    device: Any = place
    return not device.holds(start.address)


@cuda_succeeds
def cudaMemset(devPtr: Destination, value: int, count: Bytes) -> None:
    """Set that many bytes."""
    cudaMemsetAsync(devPtr, value, count)


@cuda_succeeds
def cudaMemsetAsync(devPtr: Destination, value: int, count: Bytes, stream: Stream = None) -> None:
    """The same, in a stream's order."""
    with reported("cudaMemset"):
        if operator.index(count) < 0:
            raise ValueError(f"count is {count}, but must be at least 0")
        start = pointer_to(devPtr, "devPtr")
        out = Argument.of("devPtr", start, INT8, default_place(), stream_for(stream)).vector(count)
        byte = out.checked().start.beside(np.array(value & 0xFF).astype(INT8))
        transfer(byte.start.vector(count, 0), out)


#: A name, a pointer, its leading dimension, and whether a bare address is one on the host.
_Side = tuple[str, Any, int, bool]


def _copy(rows: int, columns: int, size: int, x: _Side, out: _Side, stream: Any = None) -> None:
    rows, columns, size = map(operator.index, (rows, columns, size))
    if min(rows, columns) < 0 or min(size, x[2], out[2]) <= 0:
        raise BadArgumentError("sizes must be at least 0, and steps and elemSize at least 1")

    def view(name: str, given: Any, leading: int, is_on_host: bool) -> View:
        start = pointer_to(given, name)
        home: Place = HOST if is_on_host or start._memory else default_place()
        argument = Argument.of(name, start, INT8, home, stream_for(stream))
        matrix = argument.matrix(rows * size, columns, operator.index(leading) * size)
        return matrix.mT

    if rows and columns:
        transfer(view(*x), view(*out))


def _transfer(name: str, *arguments: Any) -> None:
    with reported(name, enums.CUBLAS_STATUS_MAPPING_ERROR):
        _copy(*arguments)


@succeeds
def cublasSetVector(
    n: int, elemSize: int, x: Source, incx: int, devicePtr: Destination, incy: int
) -> None:
    """Copy a vector from the host to the device."""
    sides = ("x", x, incx, True), ("devicePtr", devicePtr, incy, False)
    _transfer("cublasSetVector", 1, n, elemSize, *sides)


@succeeds
def cublasGetVector(n: int, elemSize: int, x: Source, incx: int, y: Destination, incy: int) -> None:
    """Copy a vector from the device to the host."""
    _transfer("cublasGetVector", 1, n, elemSize, ("x", x, incx, False), ("y", y, incy, True))


@succeeds
def cublasSetMatrix(
    rows: int, cols: int, elemSize: int, A: Source, lda: int, B: Destination, ldb: int
) -> None:
    """Copy a matrix from the host to the device."""
    _transfer("cublasSetMatrix", rows, cols, elemSize, ("A", A, lda, True), ("B", B, ldb, False))


@succeeds
def cublasGetMatrix(
    rows: int, cols: int, elemSize: int, A: Source, lda: int, B: Destination, ldb: int
) -> None:
    """Copy a matrix from the device to the host."""
    _transfer("cublasGetMatrix", rows, cols, elemSize, ("A", A, lda, False), ("B", B, ldb, True))


@succeeds
def cublasSetVectorAsync(
    n: int,
    elemSize: int,
    hostPtr: Source,
    incx: int,
    devicePtr: Destination,
    incy: int,
    stream: Stream,
) -> None:
    """Copy a vector to the device, in a stream's order. The host's may be changed on return."""
    sides = ("hostPtr", hostPtr, incx, True), ("devicePtr", devicePtr, incy, False)
    _transfer("cublasSetVectorAsync", 1, n, elemSize, *sides, stream)


@succeeds
def cublasGetVectorAsync(
    n: int,
    elemSize: int,
    devicePtr: Source,
    incx: int,
    hostPtr: Destination,
    incy: int,
    stream: Stream,
) -> None:
    """Copy a vector to the host, in a stream's order. It waits, as C does for pageable memory."""
    sides = ("devicePtr", devicePtr, incx, False), ("hostPtr", hostPtr, incy, True)
    _transfer("cublasGetVectorAsync", 1, n, elemSize, *sides, stream)


@succeeds
def cublasSetMatrixAsync(
    rows: int,
    cols: int,
    elemSize: int,
    A: Source,
    lda: int,
    B: Destination,
    ldb: int,
    stream: Stream,
) -> None:
    """Copy a matrix to the device, in a stream's order. The host's may be changed on return."""
    sides = ("A", A, lda, True), ("B", B, ldb, False)
    _transfer("cublasSetMatrixAsync", rows, cols, elemSize, *sides, stream)


@succeeds
def cublasGetMatrixAsync(
    rows: int,
    cols: int,
    elemSize: int,
    A: Source,
    lda: int,
    B: Destination,
    ldb: int,
    stream: Stream,
) -> None:
    """Copy a matrix to the host, in a stream's order. It waits, as C does for pageable memory."""
    sides = ("A", A, lda, False), ("B", B, ldb, True)
    _transfer("cublasGetMatrixAsync", rows, cols, elemSize, *sides, stream)
