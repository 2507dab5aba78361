"""Device memory for ports, and copies to and from it."""

import operator
from dataclasses import replace
from typing import Any

from anyblas._arrays.transfer import native_library
from anyblas._classic.pointers import Pointer, pointer_to
from anyblas._classic.routines import transfer
from anyblas._classic.views import Argument, BadArgumentError, View
from anyblas._core.types import INT8
from anyblas._devices.device import HOST, Accelerator, Place
from anyblas.cublas import _enums as enums
from anyblas.cublas._errors import reported
from anyblas.cublas._handles import default_place, stream_for

#: What cudaMalloc has given out, by address. As in C, it stays until it is freed.
_ALLOCATED: dict[int, Pointer] = {}


def cudaMalloc(size: int) -> Pointer:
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


def cudaFree(devPtr: Pointer | int | None) -> None:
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


def cudaMemcpy(dst: Any, src: Any, count: int, kind: int = enums.cudaMemcpyDefault) -> None:
    """Copy that many bytes. `kind` is needed only to say where a bare address is."""
    with reported("cudaMemcpy", enums.CUBLAS_STATUS_MAPPING_ERROR):
        kind = enums.cudaMemcpyKind(kind)
        from_host = kind in (enums.cudaMemcpyHostToHost, enums.cudaMemcpyHostToDevice)
        to_host = kind in (enums.cudaMemcpyHostToHost, enums.cudaMemcpyDeviceToHost)
        _copy(count, 1, 1, ("src", src, count or 1, from_host), ("dst", dst, count or 1, to_host))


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


def cublasSetVector(n: int, elemSize: int, x: Any, incx: int, devicePtr: Any, incy: int) -> None:
    """Copy a vector from the host to the device."""
    sides = ("x", x, incx, True), ("devicePtr", devicePtr, incy, False)
    _transfer("cublasSetVector", 1, n, elemSize, *sides)


def cublasGetVector(n: int, elemSize: int, x: Any, incx: int, y: Any, incy: int) -> None:
    """Copy a vector from the device to the host."""
    _transfer("cublasGetVector", 1, n, elemSize, ("x", x, incx, False), ("y", y, incy, True))


def cublasSetMatrix(
    rows: int, cols: int, elemSize: int, A: Any, lda: int, B: Any, ldb: int
) -> None:
    """Copy a matrix from the host to the device."""
    _transfer("cublasSetMatrix", rows, cols, elemSize, ("A", A, lda, True), ("B", B, ldb, False))


def cublasGetMatrix(
    rows: int, cols: int, elemSize: int, A: Any, lda: int, B: Any, ldb: int
) -> None:
    """Copy a matrix from the device to the host."""
    _transfer("cublasGetMatrix", rows, cols, elemSize, ("A", A, lda, False), ("B", B, ldb, True))


def cublasSetVectorAsync(
    n: int, elemSize: int, hostPtr: Any, incx: int, devicePtr: Any, incy: int, stream: Any
) -> None:
    """Copy a vector to the device, in a stream's order. The host's may be changed on return."""
    sides = ("hostPtr", hostPtr, incx, True), ("devicePtr", devicePtr, incy, False)
    _transfer("cublasSetVectorAsync", 1, n, elemSize, *sides, stream)


def cublasGetVectorAsync(
    n: int, elemSize: int, devicePtr: Any, incx: int, hostPtr: Any, incy: int, stream: Any
) -> None:
    """Copy a vector to the host, in a stream's order. It waits, as C does for pageable memory."""
    sides = ("devicePtr", devicePtr, incx, False), ("hostPtr", hostPtr, incy, True)
    _transfer("cublasGetVectorAsync", 1, n, elemSize, *sides, stream)


def cublasSetMatrixAsync(
    rows: int, cols: int, elemSize: int, A: Any, lda: int, B: Any, ldb: int, stream: Any
) -> None:
    """Copy a matrix to the device, in a stream's order. The host's may be changed on return."""
    sides = ("A", A, lda, True), ("B", B, ldb, False)
    _transfer("cublasSetMatrixAsync", rows, cols, elemSize, *sides, stream)


def cublasGetMatrixAsync(
    rows: int, cols: int, elemSize: int, A: Any, lda: int, B: Any, ldb: int, stream: Any
) -> None:
    """Copy a matrix to the host, in a stream's order. It waits, as C does for pageable memory."""
    sides = ("A", A, lda, False), ("B", B, ldb, True)
    _transfer("cublasGetMatrixAsync", rows, cols, elemSize, *sides, stream)
