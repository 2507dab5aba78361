"""cuBLAS's older interface, of cublas.h: no handles, letters for flags, and scalars by value.

As in C, a call that fails raises nothing, and `cublasGetError` has its status. It also warns. Work
runs on the device that `cublasCreate` would default to.
"""

from typing import Annotated as _Annotated, Any as _Any

from anyblas import cublas as _v2
from anyblas.cublas import CUBLAS_STATUS_SUCCESS as _SUCCESS, Pointer as Pointer, pointer as pointer
from anyblas.cublas._enums import *  # noqa: F403
from anyblas.cublas._errors import reported as _reported
from anyblas.cublas._handles import stream_for as _stream_for
from anyblas.cublas._implicit import (
    State as _State,
    complex_rotg as _complex_rotg,
    in_place as _in_place,
    legacy as _legacy,
    recorded as _recorded,
    with_status as _with_status,
)


def cublasInit() -> int:
    """Open the device, and return the status. Routines also work without it."""
    _recorded(_v2.cublasCreate)
    return _State.status


def cublasShutdown() -> int:
    """Go back to the null stream, and return the status."""
    return cublasSetKernelStream(None)


def cublasGetError() -> int:
    """The status of the latest call, which is then cleared."""
    status, _State.status = _State.status, _SUCCESS
    return status


def cublasGetVersion() -> _Annotated[int, "int *version"]:
    """The version of cuBLAS that this interface follows."""
    return _v2.cublasGetVersion()


def cublasAlloc(n: int, elemSize: int) -> _Annotated[Pointer | None, "void **devicePtr"]:
    """A pointer without a type to n elements of device memory, or None if that fails."""

    def allocate() -> Pointer:
        with _reported("cublasAlloc"):
            if min(n, elemSize) <= 0:
                raise ValueError(f"n is {n} and elemSize is {elemSize}, but both must be positive")
        return _v2.cudaMalloc(n * elemSize)

    found: Pointer | None = _recorded(allocate)
    return found


def cublasFree(devicePtr: _Annotated[Pointer | int | None, "void *"]) -> int:
    """Give back what `cublasAlloc` gave, and return the status."""
    _recorded(lambda: _v2.cudaFree(devicePtr))
    return _State.status


def cublasSetKernelStream(stream: _Annotated[_Any, "cudaStream_t"]) -> int:
    """Send all further work to a CUDA stream or an OpenCL queue, and return the status."""

    def choose() -> None:
        with _reported("cublasSetKernelStream"):
            _State.stream = _stream_for(stream)

    _recorded(choose)
    return _State.status


cublasXerbla = _v2.cublasXerbla
cublasSetVector = _with_status(_v2.cublasSetVector)
cublasGetVector = _with_status(_v2.cublasGetVector)
cublasSetMatrix = _with_status(_v2.cublasSetMatrix)
cublasGetMatrix = _with_status(_v2.cublasGetMatrix)
cublasSetVectorAsync = _with_status(_v2.cublasSetVectorAsync)
cublasGetVectorAsync = _with_status(_v2.cublasGetVectorAsync)
cublasSetMatrixAsync = _with_status(_v2.cublasSetMatrixAsync)
cublasGetMatrixAsync = _with_status(_v2.cublasGetMatrixAsync)

cublasSaxpy = _legacy(_v2.cublasSaxpy)
cublasDaxpy = _legacy(_v2.cublasDaxpy)
cublasCaxpy = _legacy(_v2.cublasCaxpy)
cublasZaxpy = _legacy(_v2.cublasZaxpy)
cublasSscal = _legacy(_v2.cublasSscal)
cublasDscal = _legacy(_v2.cublasDscal)
cublasCscal = _legacy(_v2.cublasCscal)
cublasZscal = _legacy(_v2.cublasZscal)
cublasCsscal = _legacy(_v2.cublasCsscal)
cublasZdscal = _legacy(_v2.cublasZdscal)
cublasScopy = _legacy(_v2.cublasScopy)
cublasDcopy = _legacy(_v2.cublasDcopy)
cublasCcopy = _legacy(_v2.cublasCcopy)
cublasZcopy = _legacy(_v2.cublasZcopy)
cublasSswap = _legacy(_v2.cublasSswap)
cublasDswap = _legacy(_v2.cublasDswap)
cublasCswap = _legacy(_v2.cublasCswap)
cublasZswap = _legacy(_v2.cublasZswap)
cublasSrot = _legacy(_v2.cublasSrot)
cublasDrot = _legacy(_v2.cublasDrot)
cublasCrot = _legacy(_v2.cublasCrot)
cublasZrot = _legacy(_v2.cublasZrot)
cublasCsrot = _legacy(_v2.cublasCsrot)
cublasZdrot = _legacy(_v2.cublasZdrot)
cublasSrotm = _legacy(_v2.cublasSrotm)
cublasDrotm = _legacy(_v2.cublasDrotm)
cublasSrotg = _legacy(_v2.cublasSrotg)
cublasDrotg = _legacy(_v2.cublasDrotg)
cublasCrotg = _complex_rotg(_v2.cublasCrotg)
cublasZrotg = _complex_rotg(_v2.cublasZrotg)
cublasSrotmg = _legacy(_v2.cublasSrotmg)
cublasDrotmg = _legacy(_v2.cublasDrotmg)
cublasSdot = _legacy(_v2.cublasSdot)
cublasDdot = _legacy(_v2.cublasDdot)
cublasCdotu = _legacy(_v2.cublasCdotu)
cublasZdotu = _legacy(_v2.cublasZdotu)
cublasCdotc = _legacy(_v2.cublasCdotc)
cublasZdotc = _legacy(_v2.cublasZdotc)
cublasSnrm2 = _legacy(_v2.cublasSnrm2)
cublasDnrm2 = _legacy(_v2.cublasDnrm2)
cublasScnrm2 = _legacy(_v2.cublasScnrm2)
cublasDznrm2 = _legacy(_v2.cublasDznrm2)
cublasSasum = _legacy(_v2.cublasSasum)
cublasDasum = _legacy(_v2.cublasDasum)
cublasScasum = _legacy(_v2.cublasScasum)
cublasDzasum = _legacy(_v2.cublasDzasum)
cublasIsamax = _legacy(_v2.cublasIsamax)
cublasIdamax = _legacy(_v2.cublasIdamax)
cublasIcamax = _legacy(_v2.cublasIcamax)
cublasIzamax = _legacy(_v2.cublasIzamax)
cublasIsamin = _legacy(_v2.cublasIsamin)
cublasIdamin = _legacy(_v2.cublasIdamin)
cublasIcamin = _legacy(_v2.cublasIcamin)
cublasIzamin = _legacy(_v2.cublasIzamin)
cublasSgemv = _legacy(_v2.cublasSgemv)
cublasDgemv = _legacy(_v2.cublasDgemv)
cublasCgemv = _legacy(_v2.cublasCgemv)
cublasZgemv = _legacy(_v2.cublasZgemv)
cublasSgbmv = _legacy(_v2.cublasSgbmv)
cublasDgbmv = _legacy(_v2.cublasDgbmv)
cublasCgbmv = _legacy(_v2.cublasCgbmv)
cublasZgbmv = _legacy(_v2.cublasZgbmv)
cublasSsymv = _legacy(_v2.cublasSsymv)
cublasDsymv = _legacy(_v2.cublasDsymv)
cublasChemv = _legacy(_v2.cublasChemv)
cublasZhemv = _legacy(_v2.cublasZhemv)
cublasSsbmv = _legacy(_v2.cublasSsbmv)
cublasDsbmv = _legacy(_v2.cublasDsbmv)
cublasChbmv = _legacy(_v2.cublasChbmv)
cublasZhbmv = _legacy(_v2.cublasZhbmv)
cublasSspmv = _legacy(_v2.cublasSspmv)
cublasDspmv = _legacy(_v2.cublasDspmv)
cublasChpmv = _legacy(_v2.cublasChpmv)
cublasZhpmv = _legacy(_v2.cublasZhpmv)
cublasStrmv = _legacy(_v2.cublasStrmv)
cublasDtrmv = _legacy(_v2.cublasDtrmv)
cublasCtrmv = _legacy(_v2.cublasCtrmv)
cublasZtrmv = _legacy(_v2.cublasZtrmv)
cublasStrsv = _legacy(_v2.cublasStrsv)
cublasDtrsv = _legacy(_v2.cublasDtrsv)
cublasCtrsv = _legacy(_v2.cublasCtrsv)
cublasZtrsv = _legacy(_v2.cublasZtrsv)
cublasStbmv = _legacy(_v2.cublasStbmv)
cublasDtbmv = _legacy(_v2.cublasDtbmv)
cublasCtbmv = _legacy(_v2.cublasCtbmv)
cublasZtbmv = _legacy(_v2.cublasZtbmv)
cublasStbsv = _legacy(_v2.cublasStbsv)
cublasDtbsv = _legacy(_v2.cublasDtbsv)
cublasCtbsv = _legacy(_v2.cublasCtbsv)
cublasZtbsv = _legacy(_v2.cublasZtbsv)
cublasStpmv = _legacy(_v2.cublasStpmv)
cublasDtpmv = _legacy(_v2.cublasDtpmv)
cublasCtpmv = _legacy(_v2.cublasCtpmv)
cublasZtpmv = _legacy(_v2.cublasZtpmv)
cublasStpsv = _legacy(_v2.cublasStpsv)
cublasDtpsv = _legacy(_v2.cublasDtpsv)
cublasCtpsv = _legacy(_v2.cublasCtpsv)
cublasZtpsv = _legacy(_v2.cublasZtpsv)
cublasSger = _legacy(_v2.cublasSger)
cublasDger = _legacy(_v2.cublasDger)
cublasCgeru = _legacy(_v2.cublasCgeru)
cublasZgeru = _legacy(_v2.cublasZgeru)
cublasCgerc = _legacy(_v2.cublasCgerc)
cublasZgerc = _legacy(_v2.cublasZgerc)
cublasSsyr = _legacy(_v2.cublasSsyr)
cublasDsyr = _legacy(_v2.cublasDsyr)
cublasSsyr2 = _legacy(_v2.cublasSsyr2)
cublasDsyr2 = _legacy(_v2.cublasDsyr2)
cublasCher = _legacy(_v2.cublasCher)
cublasZher = _legacy(_v2.cublasZher)
cublasCher2 = _legacy(_v2.cublasCher2)
cublasZher2 = _legacy(_v2.cublasZher2)
cublasSspr = _legacy(_v2.cublasSspr)
cublasDspr = _legacy(_v2.cublasDspr)
cublasSspr2 = _legacy(_v2.cublasSspr2)
cublasDspr2 = _legacy(_v2.cublasDspr2)
cublasChpr = _legacy(_v2.cublasChpr)
cublasZhpr = _legacy(_v2.cublasZhpr)
cublasChpr2 = _legacy(_v2.cublasChpr2)
cublasZhpr2 = _legacy(_v2.cublasZhpr2)
cublasSgemm = _legacy(_v2.cublasSgemm)
cublasDgemm = _legacy(_v2.cublasDgemm)
cublasCgemm = _legacy(_v2.cublasCgemm)
cublasZgemm = _legacy(_v2.cublasZgemm)
cublasSsymm = _legacy(_v2.cublasSsymm)
cublasDsymm = _legacy(_v2.cublasDsymm)
cublasCsymm = _legacy(_v2.cublasCsymm)
cublasZsymm = _legacy(_v2.cublasZsymm)
cublasChemm = _legacy(_v2.cublasChemm)
cublasZhemm = _legacy(_v2.cublasZhemm)
cublasSsyrk = _legacy(_v2.cublasSsyrk)
cublasDsyrk = _legacy(_v2.cublasDsyrk)
cublasCsyrk = _legacy(_v2.cublasCsyrk)
cublasZsyrk = _legacy(_v2.cublasZsyrk)
cublasCherk = _legacy(_v2.cublasCherk)
cublasZherk = _legacy(_v2.cublasZherk)
cublasSsyr2k = _legacy(_v2.cublasSsyr2k)
cublasDsyr2k = _legacy(_v2.cublasDsyr2k)
cublasCsyr2k = _legacy(_v2.cublasCsyr2k)
cublasZsyr2k = _legacy(_v2.cublasZsyr2k)
cublasCher2k = _legacy(_v2.cublasCher2k)
cublasZher2k = _legacy(_v2.cublasZher2k)
cublasStrmm = _in_place(_v2.cublasStrmm)
cublasDtrmm = _in_place(_v2.cublasDtrmm)
cublasCtrmm = _in_place(_v2.cublasCtrmm)
cublasZtrmm = _in_place(_v2.cublasZtrmm)
cublasStrsm = _legacy(_v2.cublasStrsm)
cublasDtrsm = _legacy(_v2.cublasDtrsm)
cublasCtrsm = _legacy(_v2.cublasCtrsm)
cublasZtrsm = _legacy(_v2.cublasZtrsm)
