"""cuBLAS's interface, on any device, for programs that are ported line by line.

Each function has its C name and parameters. A failing status raises `CublasError`, and a function
with nothing else to return gives that of success. `cublasX...` takes its type from its arrays.
docs/porting.md says what stands for a pointer, and what differs.
"""

import re as _re
from typing import Any as _Any

from anyblas._classic.pointers import Pointer as Pointer, pointer as pointer
from anyblas._core.types import (
    COMPLEX64 as _C,
    COMPLEX128 as _Z,
    FLOAT16 as _H,
    FLOAT32 as _S,
    FLOAT64 as _D,
)
from anyblas.cublas import (
    _batched,
    _extensions,
    _gemv_batched,
    _grouped,
    _level1,
    _level2,
    _level3,
    _mixed,
    _mixed_level1,
    _solvers,
)
from anyblas.cublas._binding import (
    generic as _generic,
    typed as _typed,
    with_64_bits as _with_64_bits,
)
from anyblas.cublas._enums import *  # noqa: F403
from anyblas.cublas._errors import (
    CublasError as CublasError,
    cublasGetStatusName as cublasGetStatusName,
    cublasGetStatusString as cublasGetStatusString,
    cudaGetErrorString as cudaGetErrorString,
)
from anyblas.cublas._handles import (
    Handle as Handle,
    cublasCreate as cublasCreate,
    cublasDestroy as cublasDestroy,
    cublasGetCudartVersion as cublasGetCudartVersion,
    cublasGetProperty as cublasGetProperty,
    cublasGetStream as cublasGetStream,
    cublasGetVersion as cublasGetVersion,
    cublasSetStream as cublasSetStream,
)
from anyblas.cublas._logger import (
    cublasGetLoggerCallback as cublasGetLoggerCallback,
    cublasLoggerConfigure as cublasLoggerConfigure,
    cublasSetLoggerCallback as cublasSetLoggerCallback,
    cublasXerbla as cublasXerbla,
)
from anyblas.cublas._memory import (
    cublasGetMatrix as cublasGetMatrix,
    cublasGetMatrixAsync as cublasGetMatrixAsync,
    cublasGetVector as cublasGetVector,
    cublasGetVectorAsync as cublasGetVectorAsync,
    cublasSetMatrix as cublasSetMatrix,
    cublasSetMatrixAsync as cublasSetMatrixAsync,
    cublasSetVector as cublasSetVector,
    cublasSetVectorAsync as cublasSetVectorAsync,
    cudaFree as cudaFree,
    cudaMalloc as cudaMalloc,
    cudaMemcpy as cudaMemcpy,
    cudaMemcpyAsync as cudaMemcpyAsync,
    cudaMemset as cudaMemset,
    cudaMemsetAsync as cudaMemsetAsync,
)
from anyblas.cublas._settings import (
    cublasGetAtomicsMode as cublasGetAtomicsMode,
    cublasGetEmulationSpecialValuesSupport as cublasGetEmulationSpecialValuesSupport,
    cublasGetEmulationStrategy as cublasGetEmulationStrategy,
    cublasGetFixedPointEmulationMantissaBitCountPointer as cublasGetFixedPointEmulationMantissaBitCountPointer,
    cublasGetFixedPointEmulationMantissaBitOffset as cublasGetFixedPointEmulationMantissaBitOffset,
    cublasGetFixedPointEmulationMantissaControl as cublasGetFixedPointEmulationMantissaControl,
    cublasGetFixedPointEmulationMaxMantissaBitCount as cublasGetFixedPointEmulationMaxMantissaBitCount,
    cublasGetMathMode as cublasGetMathMode,
    cublasGetPointerMode as cublasGetPointerMode,
    cublasGetSmCountTarget as cublasGetSmCountTarget,
    cublasSetAtomicsMode as cublasSetAtomicsMode,
    cublasSetEmulationSpecialValuesSupport as cublasSetEmulationSpecialValuesSupport,
    cublasSetEmulationStrategy as cublasSetEmulationStrategy,
    cublasSetFixedPointEmulationMantissaBitCountPointer as cublasSetFixedPointEmulationMantissaBitCountPointer,
    cublasSetFixedPointEmulationMantissaBitOffset as cublasSetFixedPointEmulationMantissaBitOffset,
    cublasSetFixedPointEmulationMantissaControl as cublasSetFixedPointEmulationMantissaControl,
    cublasSetFixedPointEmulationMaxMantissaBitCount as cublasSetFixedPointEmulationMaxMantissaBitCount,
    cublasSetMathMode as cublasSetMathMode,
    cublasSetPointerMode as cublasSetPointerMode,
    cublasSetSmCountTarget as cublasSetSmCountTarget,
    cublasSetWorkspace as cublasSetWorkspace,
)
from anyblas.cublas._streams import (
    cudaDeviceReset as cudaDeviceReset,
    cudaDeviceSynchronize as cudaDeviceSynchronize,
    cudaStreamCreate as cudaStreamCreate,
    cudaStreamCreateWithFlags as cudaStreamCreateWithFlags,
    cudaStreamDestroy as cudaStreamDestroy,
    cudaStreamSynchronize as cudaStreamSynchronize,
)
from anyblas.cublas._types import BFLOAT16 as _B

cublasCreate_v2 = cublasCreate
cublasDestroy_v2 = cublasDestroy
cublasGetVersion_v2 = cublasGetVersion
cublasSetStream_v2 = cublasSetStream
cublasGetStream_v2 = cublasGetStream
cublasSetWorkspace_v2 = cublasSetWorkspace
cublasGetPointerMode_v2 = cublasGetPointerMode
cublasSetPointerMode_v2 = cublasSetPointerMode

# Level 1

cublasXaxpy = _generic(_level1.axpy)
cublasSaxpy = cublasSaxpy_v2 = _typed(_level1.axpy, _S)
cublasDaxpy = cublasDaxpy_v2 = _typed(_level1.axpy, _D)
cublasCaxpy = cublasCaxpy_v2 = _typed(_level1.axpy, _C)
cublasZaxpy = cublasZaxpy_v2 = _typed(_level1.axpy, _Z)
cublasXscal = _generic(_level1.scal)
cublasSscal = cublasSscal_v2 = _typed(_level1.scal, _S)
cublasDscal = cublasDscal_v2 = _typed(_level1.scal, _D)
cublasCscal = cublasCscal_v2 = _typed(_level1.scal, _C)
cublasZscal = cublasZscal_v2 = _typed(_level1.scal, _Z)
cublasCsscal = cublasCsscal_v2 = _typed(_level1.real_scal, _C, "Csscal")
cublasZdscal = cublasZdscal_v2 = _typed(_level1.real_scal, _Z, "Zdscal")
cublasXcopy = _generic(_level1.copy)
cublasScopy = cublasScopy_v2 = _typed(_level1.copy, _S)
cublasDcopy = cublasDcopy_v2 = _typed(_level1.copy, _D)
cublasCcopy = cublasCcopy_v2 = _typed(_level1.copy, _C)
cublasZcopy = cublasZcopy_v2 = _typed(_level1.copy, _Z)
cublasXswap = _generic(_level1.swap)
cublasSswap = cublasSswap_v2 = _typed(_level1.swap, _S)
cublasDswap = cublasDswap_v2 = _typed(_level1.swap, _D)
cublasCswap = cublasCswap_v2 = _typed(_level1.swap, _C)
cublasZswap = cublasZswap_v2 = _typed(_level1.swap, _Z)
cublasXrot = _generic(_level1.rot)
cublasSrot = cublasSrot_v2 = _typed(_level1.rot, _S)
cublasDrot = cublasDrot_v2 = _typed(_level1.rot, _D)
cublasCrot = cublasCrot_v2 = _typed(_level1.rot, _C)
cublasZrot = cublasZrot_v2 = _typed(_level1.rot, _Z)
cublasCsrot = cublasCsrot_v2 = _typed(_level1.real_rot, _C, "Csrot")
cublasZdrot = cublasZdrot_v2 = _typed(_level1.real_rot, _Z, "Zdrot")
cublasXrotm = _generic(_level1.rotm)
cublasSrotm = cublasSrotm_v2 = _typed(_level1.rotm, _S)
cublasDrotm = cublasDrotm_v2 = _typed(_level1.rotm, _D)
cublasXrotg = _generic(_level1.rotg)
cublasSrotg = cublasSrotg_v2 = _typed(_level1.rotg, _S)
cublasDrotg = cublasDrotg_v2 = _typed(_level1.rotg, _D)
cublasCrotg = cublasCrotg_v2 = _typed(_level1.rotg, _C)
cublasZrotg = cublasZrotg_v2 = _typed(_level1.rotg, _Z)
cublasXrotmg = _generic(_level1.rotmg)
cublasSrotmg = cublasSrotmg_v2 = _typed(_level1.rotmg, _S)
cublasDrotmg = cublasDrotmg_v2 = _typed(_level1.rotmg, _D)
cublasXdot = _generic(_level1.dot, _level1.dotu)
cublasSdot = cublasSdot_v2 = _typed(_level1.dot, _S)
cublasDdot = cublasDdot_v2 = _typed(_level1.dot, _D)
cublasXdotu = _generic(_level1.dotu, _level1.dot)
cublasCdotu = cublasCdotu_v2 = _typed(_level1.dotu, _C)
cublasZdotu = cublasZdotu_v2 = _typed(_level1.dotu, _Z)
cublasXdotc = _generic(_level1.dotc, _level1.dot)
cublasCdotc = cublasCdotc_v2 = _typed(_level1.dotc, _C)
cublasZdotc = cublasZdotc_v2 = _typed(_level1.dotc, _Z)
cublasXnrm2 = _generic(_level1.nrm2)
cublasSnrm2 = cublasSnrm2_v2 = _typed(_level1.nrm2, _S)
cublasDnrm2 = cublasDnrm2_v2 = _typed(_level1.nrm2, _D)
cublasScnrm2 = cublasScnrm2_v2 = _typed(_level1.nrm2, _C, "Scnrm2")
cublasDznrm2 = cublasDznrm2_v2 = _typed(_level1.nrm2, _Z, "Dznrm2")
cublasXasum = _generic(_level1.asum)
cublasSasum = cublasSasum_v2 = _typed(_level1.asum, _S)
cublasDasum = cublasDasum_v2 = _typed(_level1.asum, _D)
cublasScasum = cublasScasum_v2 = _typed(_level1.asum, _C, "Scasum")
cublasDzasum = cublasDzasum_v2 = _typed(_level1.asum, _Z, "Dzasum")
cublasXiamax = _generic(_level1.iamax)
cublasIsamax = cublasIsamax_v2 = _typed(_level1.iamax, _S, "Isamax")
cublasIdamax = cublasIdamax_v2 = _typed(_level1.iamax, _D, "Idamax")
cublasIcamax = cublasIcamax_v2 = _typed(_level1.iamax, _C, "Icamax")
cublasIzamax = cublasIzamax_v2 = _typed(_level1.iamax, _Z, "Izamax")
cublasXiamin = _generic(_level1.iamin)
cublasIsamin = cublasIsamin_v2 = _typed(_level1.iamin, _S, "Isamin")
cublasIdamin = cublasIdamin_v2 = _typed(_level1.iamin, _D, "Idamin")
cublasIcamin = cublasIcamin_v2 = _typed(_level1.iamin, _C, "Icamin")
cublasIzamin = cublasIzamin_v2 = _typed(_level1.iamin, _Z, "Izamin")

# Level 2

cublasXgemv = _generic(_level2.gemv)
cublasSgemv = cublasSgemv_v2 = _typed(_level2.gemv, _S)
cublasDgemv = cublasDgemv_v2 = _typed(_level2.gemv, _D)
cublasCgemv = cublasCgemv_v2 = _typed(_level2.gemv, _C)
cublasZgemv = cublasZgemv_v2 = _typed(_level2.gemv, _Z)
cublasXgbmv = _generic(_level2.gbmv)
cublasSgbmv = cublasSgbmv_v2 = _typed(_level2.gbmv, _S)
cublasDgbmv = cublasDgbmv_v2 = _typed(_level2.gbmv, _D)
cublasCgbmv = cublasCgbmv_v2 = _typed(_level2.gbmv, _C)
cublasZgbmv = cublasZgbmv_v2 = _typed(_level2.gbmv, _Z)
cublasXsymv = _generic(_level2.symv)
cublasSsymv = cublasSsymv_v2 = _typed(_level2.symv, _S)
cublasDsymv = cublasDsymv_v2 = _typed(_level2.symv, _D)
cublasCsymv = cublasCsymv_v2 = _typed(_level2.symv, _C)
cublasZsymv = cublasZsymv_v2 = _typed(_level2.symv, _Z)
cublasXhemv = _generic(_level2.hemv, _level2.symv)
cublasChemv = cublasChemv_v2 = _typed(_level2.hemv, _C)
cublasZhemv = cublasZhemv_v2 = _typed(_level2.hemv, _Z)
cublasXsbmv = _generic(_level2.sbmv)
cublasSsbmv = cublasSsbmv_v2 = _typed(_level2.sbmv, _S)
cublasDsbmv = cublasDsbmv_v2 = _typed(_level2.sbmv, _D)
cublasXhbmv = _generic(_level2.hbmv, _level2.sbmv)
cublasChbmv = cublasChbmv_v2 = _typed(_level2.hbmv, _C)
cublasZhbmv = cublasZhbmv_v2 = _typed(_level2.hbmv, _Z)
cublasXspmv = _generic(_level2.spmv)
cublasSspmv = cublasSspmv_v2 = _typed(_level2.spmv, _S)
cublasDspmv = cublasDspmv_v2 = _typed(_level2.spmv, _D)
cublasXhpmv = _generic(_level2.hpmv, _level2.spmv)
cublasChpmv = cublasChpmv_v2 = _typed(_level2.hpmv, _C)
cublasZhpmv = cublasZhpmv_v2 = _typed(_level2.hpmv, _Z)
cublasXtrmv = _generic(_level2.trmv)
cublasStrmv = cublasStrmv_v2 = _typed(_level2.trmv, _S)
cublasDtrmv = cublasDtrmv_v2 = _typed(_level2.trmv, _D)
cublasCtrmv = cublasCtrmv_v2 = _typed(_level2.trmv, _C)
cublasZtrmv = cublasZtrmv_v2 = _typed(_level2.trmv, _Z)
cublasXtrsv = _generic(_level2.trsv)
cublasStrsv = cublasStrsv_v2 = _typed(_level2.trsv, _S)
cublasDtrsv = cublasDtrsv_v2 = _typed(_level2.trsv, _D)
cublasCtrsv = cublasCtrsv_v2 = _typed(_level2.trsv, _C)
cublasZtrsv = cublasZtrsv_v2 = _typed(_level2.trsv, _Z)
cublasXtbmv = _generic(_level2.tbmv)
cublasStbmv = cublasStbmv_v2 = _typed(_level2.tbmv, _S)
cublasDtbmv = cublasDtbmv_v2 = _typed(_level2.tbmv, _D)
cublasCtbmv = cublasCtbmv_v2 = _typed(_level2.tbmv, _C)
cublasZtbmv = cublasZtbmv_v2 = _typed(_level2.tbmv, _Z)
cublasXtbsv = _generic(_level2.tbsv)
cublasStbsv = cublasStbsv_v2 = _typed(_level2.tbsv, _S)
cublasDtbsv = cublasDtbsv_v2 = _typed(_level2.tbsv, _D)
cublasCtbsv = cublasCtbsv_v2 = _typed(_level2.tbsv, _C)
cublasZtbsv = cublasZtbsv_v2 = _typed(_level2.tbsv, _Z)
cublasXtpmv = _generic(_level2.tpmv)
cublasStpmv = cublasStpmv_v2 = _typed(_level2.tpmv, _S)
cublasDtpmv = cublasDtpmv_v2 = _typed(_level2.tpmv, _D)
cublasCtpmv = cublasCtpmv_v2 = _typed(_level2.tpmv, _C)
cublasZtpmv = cublasZtpmv_v2 = _typed(_level2.tpmv, _Z)
cublasXtpsv = _generic(_level2.tpsv)
cublasStpsv = cublasStpsv_v2 = _typed(_level2.tpsv, _S)
cublasDtpsv = cublasDtpsv_v2 = _typed(_level2.tpsv, _D)
cublasCtpsv = cublasCtpsv_v2 = _typed(_level2.tpsv, _C)
cublasZtpsv = cublasZtpsv_v2 = _typed(_level2.tpsv, _Z)
cublasXger = _generic(_level2.ger, _level2.geru)
cublasSger = cublasSger_v2 = _typed(_level2.ger, _S)
cublasDger = cublasDger_v2 = _typed(_level2.ger, _D)
cublasXgeru = _generic(_level2.geru, _level2.ger)
cublasCgeru = cublasCgeru_v2 = _typed(_level2.geru, _C)
cublasZgeru = cublasZgeru_v2 = _typed(_level2.geru, _Z)
cublasXgerc = _generic(_level2.gerc, _level2.ger)
cublasCgerc = cublasCgerc_v2 = _typed(_level2.gerc, _C)
cublasZgerc = cublasZgerc_v2 = _typed(_level2.gerc, _Z)
cublasXsyr = _generic(_level2.syr)
cublasSsyr = cublasSsyr_v2 = _typed(_level2.syr, _S)
cublasDsyr = cublasDsyr_v2 = _typed(_level2.syr, _D)
cublasCsyr = cublasCsyr_v2 = _typed(_level2.syr, _C)
cublasZsyr = cublasZsyr_v2 = _typed(_level2.syr, _Z)
cublasXsyr2 = _generic(_level2.syr2)
cublasSsyr2 = cublasSsyr2_v2 = _typed(_level2.syr2, _S)
cublasDsyr2 = cublasDsyr2_v2 = _typed(_level2.syr2, _D)
cublasCsyr2 = cublasCsyr2_v2 = _typed(_level2.syr2, _C)
cublasZsyr2 = cublasZsyr2_v2 = _typed(_level2.syr2, _Z)
cublasXher = _generic(_level2.her, _level2.syr)
cublasCher = cublasCher_v2 = _typed(_level2.her, _C)
cublasZher = cublasZher_v2 = _typed(_level2.her, _Z)
cublasXher2 = _generic(_level2.her2, _level2.syr2)
cublasCher2 = cublasCher2_v2 = _typed(_level2.her2, _C)
cublasZher2 = cublasZher2_v2 = _typed(_level2.her2, _Z)
cublasXspr = _generic(_level2.spr)
cublasSspr = cublasSspr_v2 = _typed(_level2.spr, _S)
cublasDspr = cublasDspr_v2 = _typed(_level2.spr, _D)
cublasXspr2 = _generic(_level2.spr2)
cublasSspr2 = cublasSspr2_v2 = _typed(_level2.spr2, _S)
cublasDspr2 = cublasDspr2_v2 = _typed(_level2.spr2, _D)
cublasXhpr = _generic(_level2.hpr, _level2.spr)
cublasChpr = cublasChpr_v2 = _typed(_level2.hpr, _C)
cublasZhpr = cublasZhpr_v2 = _typed(_level2.hpr, _Z)
cublasXhpr2 = _generic(_level2.hpr2, _level2.spr2)
cublasChpr2 = cublasChpr2_v2 = _typed(_level2.hpr2, _C)
cublasZhpr2 = cublasZhpr2_v2 = _typed(_level2.hpr2, _Z)

# Level 3

cublasXgemm = _generic(_level3.gemm)
cublasHgemm = _typed(_level3.gemm, _H)
cublasSgemm = cublasSgemm_v2 = _typed(_level3.gemm, _S)
cublasDgemm = cublasDgemm_v2 = _typed(_level3.gemm, _D)
cublasCgemm = cublasCgemm_v2 = _typed(_level3.gemm, _C)
cublasZgemm = cublasZgemm_v2 = _typed(_level3.gemm, _Z)
cublasXgemm3m = _generic(_level3.gemm3m)
cublasCgemm3m = _typed(_level3.gemm3m, _C)
cublasZgemm3m = _typed(_level3.gemm3m, _Z)
cublasXsymm = _generic(_level3.symm)
cublasSsymm = cublasSsymm_v2 = _typed(_level3.symm, _S)
cublasDsymm = cublasDsymm_v2 = _typed(_level3.symm, _D)
cublasCsymm = cublasCsymm_v2 = _typed(_level3.symm, _C)
cublasZsymm = cublasZsymm_v2 = _typed(_level3.symm, _Z)
cublasXhemm = _generic(_level3.hemm, _level3.symm)
cublasChemm = cublasChemm_v2 = _typed(_level3.hemm, _C)
cublasZhemm = cublasZhemm_v2 = _typed(_level3.hemm, _Z)
cublasXsyrk = _generic(_level3.syrk)
cublasSsyrk = cublasSsyrk_v2 = _typed(_level3.syrk, _S)
cublasDsyrk = cublasDsyrk_v2 = _typed(_level3.syrk, _D)
cublasCsyrk = cublasCsyrk_v2 = _typed(_level3.syrk, _C)
cublasZsyrk = cublasZsyrk_v2 = _typed(_level3.syrk, _Z)
cublasXherk = _generic(_level3.herk, _level3.syrk)
cublasCherk = cublasCherk_v2 = _typed(_level3.herk, _C)
cublasZherk = cublasZherk_v2 = _typed(_level3.herk, _Z)
cublasXsyr2k = _generic(_level3.syr2k)
cublasSsyr2k = cublasSsyr2k_v2 = _typed(_level3.syr2k, _S)
cublasDsyr2k = cublasDsyr2k_v2 = _typed(_level3.syr2k, _D)
cublasCsyr2k = cublasCsyr2k_v2 = _typed(_level3.syr2k, _C)
cublasZsyr2k = cublasZsyr2k_v2 = _typed(_level3.syr2k, _Z)
cublasXher2k = _generic(_level3.her2k, _level3.syr2k)
cublasCher2k = cublasCher2k_v2 = _typed(_level3.her2k, _C)
cublasZher2k = cublasZher2k_v2 = _typed(_level3.her2k, _Z)
cublasXsyrkx = _generic(_level3.syrkx)
cublasSsyrkx = _typed(_level3.syrkx, _S)
cublasDsyrkx = _typed(_level3.syrkx, _D)
cublasCsyrkx = _typed(_level3.syrkx, _C)
cublasZsyrkx = _typed(_level3.syrkx, _Z)
cublasXherkx = _generic(_level3.herkx, _level3.syrkx)
cublasCherkx = _typed(_level3.herkx, _C)
cublasZherkx = _typed(_level3.herkx, _Z)
cublasXtrmm = _generic(_level3.trmm)
cublasStrmm = cublasStrmm_v2 = _typed(_level3.trmm, _S)
cublasDtrmm = cublasDtrmm_v2 = _typed(_level3.trmm, _D)
cublasCtrmm = cublasCtrmm_v2 = _typed(_level3.trmm, _C)
cublasZtrmm = cublasZtrmm_v2 = _typed(_level3.trmm, _Z)
cublasXtrsm = _generic(_level3.trsm)
cublasStrsm = cublasStrsm_v2 = _typed(_level3.trsm, _S)
cublasDtrsm = cublasDtrsm_v2 = _typed(_level3.trsm, _D)
cublasCtrsm = cublasCtrsm_v2 = _typed(_level3.trsm, _C)
cublasZtrsm = cublasZtrsm_v2 = _typed(_level3.trsm, _Z)

# Extensions

cublasXgeam = _generic(_extensions.geam)
cublasSgeam = _typed(_extensions.geam, _S)
cublasDgeam = _typed(_extensions.geam, _D)
cublasCgeam = _typed(_extensions.geam, _C)
cublasZgeam = _typed(_extensions.geam, _Z)
cublasXdgmm = _generic(_extensions.dgmm)
cublasSdgmm = _typed(_extensions.dgmm, _S)
cublasDdgmm = _typed(_extensions.dgmm, _D)
cublasCdgmm = _typed(_extensions.dgmm, _C)
cublasZdgmm = _typed(_extensions.dgmm, _Z)
cublasXtpttr = _generic(_extensions.tpttr)
cublasStpttr = _typed(_extensions.tpttr, _S)
cublasDtpttr = _typed(_extensions.tpttr, _D)
cublasCtpttr = _typed(_extensions.tpttr, _C)
cublasZtpttr = _typed(_extensions.tpttr, _Z)
cublasXtrttp = _generic(_extensions.trttp)
cublasStrttp = _typed(_extensions.trttp, _S)
cublasDtrttp = _typed(_extensions.trttp, _D)
cublasCtrttp = _typed(_extensions.trttp, _C)
cublasZtrttp = _typed(_extensions.trttp, _Z)

# Batches

cublasXgemmBatched = _generic(_batched.gemmBatched)
cublasHgemmBatched = _typed(_batched.gemmBatched, _H)
cublasSgemmBatched = _typed(_batched.gemmBatched, _S)
cublasDgemmBatched = _typed(_batched.gemmBatched, _D)
cublasCgemmBatched = _typed(_batched.gemmBatched, _C)
cublasZgemmBatched = _typed(_batched.gemmBatched, _Z)
cublasXgemm3mBatched = _generic(_batched.gemm3mBatched)
cublasCgemm3mBatched = _typed(_batched.gemm3mBatched, _C)
cublasXgemmStridedBatched = _generic(_batched.gemmStridedBatched)
cublasHgemmStridedBatched = _typed(_batched.gemmStridedBatched, _H)
cublasSgemmStridedBatched = _typed(_batched.gemmStridedBatched, _S)
cublasDgemmStridedBatched = _typed(_batched.gemmStridedBatched, _D)
cublasCgemmStridedBatched = _typed(_batched.gemmStridedBatched, _C)
cublasZgemmStridedBatched = _typed(_batched.gemmStridedBatched, _Z)
cublasXgemm3mStridedBatched = _generic(_batched.gemm3mStridedBatched)
cublasCgemm3mStridedBatched = _typed(_batched.gemm3mStridedBatched, _C)
cublasXtrsmBatched = _generic(_batched.trsmBatched)
cublasStrsmBatched = _typed(_batched.trsmBatched, _S)
cublasDtrsmBatched = _typed(_batched.trsmBatched, _D)
cublasCtrsmBatched = _typed(_batched.trsmBatched, _C)
cublasZtrsmBatched = _typed(_batched.trsmBatched, _Z)

# Batched solvers

cublasSgemvBatched = _typed(_gemv_batched.gemvBatched, _S)
cublasDgemvBatched = _typed(_gemv_batched.gemvBatched, _D)
cublasCgemvBatched = _typed(_gemv_batched.gemvBatched, _C)
cublasZgemvBatched = _typed(_gemv_batched.gemvBatched, _Z)
cublasHSHgemvBatched = _typed(_gemv_batched.gemvBatched, _H, "HSHgemvBatched")
cublasHSSgemvBatched = _typed(_gemv_batched.wide_gemvBatched, _H, "HSSgemvBatched")
cublasTSTgemvBatched = _typed(_gemv_batched.gemvBatched, _B, "TSTgemvBatched")
cublasTSSgemvBatched = _typed(_gemv_batched.wide_gemvBatched, _B, "TSSgemvBatched")
cublasSgemvStridedBatched = _typed(_gemv_batched.gemvStridedBatched, _S)
cublasDgemvStridedBatched = _typed(_gemv_batched.gemvStridedBatched, _D)
cublasCgemvStridedBatched = _typed(_gemv_batched.gemvStridedBatched, _C)
cublasZgemvStridedBatched = _typed(_gemv_batched.gemvStridedBatched, _Z)
cublasHSHgemvStridedBatched = _typed(_gemv_batched.gemvStridedBatched, _H, "HSHgemvStridedBatched")
cublasHSSgemvStridedBatched = _typed(
    _gemv_batched.wide_gemvStridedBatched, _H, "HSSgemvStridedBatched"
)
cublasTSTgemvStridedBatched = _typed(_gemv_batched.gemvStridedBatched, _B, "TSTgemvStridedBatched")
cublasTSSgemvStridedBatched = _typed(
    _gemv_batched.wide_gemvStridedBatched, _B, "TSSgemvStridedBatched"
)
cublasSgemmGroupedBatched = _typed(_grouped.gemmGroupedBatched, _S)
cublasDgemmGroupedBatched = _typed(_grouped.gemmGroupedBatched, _D)
cublasXgetrfBatched = _generic(_solvers.getrfBatched)
cublasSgetrfBatched = _typed(_solvers.getrfBatched, _S)
cublasDgetrfBatched = _typed(_solvers.getrfBatched, _D)
cublasCgetrfBatched = _typed(_solvers.getrfBatched, _C)
cublasZgetrfBatched = _typed(_solvers.getrfBatched, _Z)
cublasXgetriBatched = _generic(_solvers.getriBatched)
cublasSgetriBatched = _typed(_solvers.getriBatched, _S)
cublasDgetriBatched = _typed(_solvers.getriBatched, _D)
cublasCgetriBatched = _typed(_solvers.getriBatched, _C)
cublasZgetriBatched = _typed(_solvers.getriBatched, _Z)
cublasXgetrsBatched = _generic(_solvers.getrsBatched)
cublasSgetrsBatched = _typed(_solvers.getrsBatched, _S)
cublasDgetrsBatched = _typed(_solvers.getrsBatched, _D)
cublasCgetrsBatched = _typed(_solvers.getrsBatched, _C)
cublasZgetrsBatched = _typed(_solvers.getrsBatched, _Z)
cublasXmatinvBatched = _generic(_solvers.matinvBatched)
cublasSmatinvBatched = _typed(_solvers.matinvBatched, _S)
cublasDmatinvBatched = _typed(_solvers.matinvBatched, _D)
cublasCmatinvBatched = _typed(_solvers.matinvBatched, _C)
cublasZmatinvBatched = _typed(_solvers.matinvBatched, _Z)
cublasXgeqrfBatched = _generic(_solvers.geqrfBatched)
cublasSgeqrfBatched = _typed(_solvers.geqrfBatched, _S)
cublasDgeqrfBatched = _typed(_solvers.geqrfBatched, _D)
cublasCgeqrfBatched = _typed(_solvers.geqrfBatched, _C)
cublasZgeqrfBatched = _typed(_solvers.geqrfBatched, _Z)
cublasXgelsBatched = _generic(_solvers.gelsBatched)
cublasSgelsBatched = _typed(_solvers.gelsBatched, _S)
cublasDgelsBatched = _typed(_solvers.gelsBatched, _D)
cublasCgelsBatched = _typed(_solvers.gelsBatched, _C)
cublasZgelsBatched = _typed(_solvers.gelsBatched, _Z)

# Mixed types. Here a type is only that of the scalars, where no argument names theirs

cublasNrm2Ex = _typed(_mixed_level1.Nrm2Ex, _S, "Nrm2Ex")
cublasDotEx = _typed(_mixed_level1.DotEx, _S, "DotEx")
cublasDotcEx = _typed(_mixed_level1.DotcEx, _S, "DotcEx")
cublasScalEx = _typed(_mixed_level1.ScalEx, _S, "ScalEx")
cublasAxpyEx = _typed(_mixed_level1.AxpyEx, _S, "AxpyEx")
cublasCopyEx = _typed(_mixed_level1.CopyEx, _S, "CopyEx")
cublasSwapEx = _typed(_mixed_level1.SwapEx, _S, "SwapEx")
cublasIamaxEx = _typed(_mixed_level1.IamaxEx, _S, "IamaxEx")
cublasIaminEx = _typed(_mixed_level1.IaminEx, _S, "IaminEx")
cublasAsumEx = _typed(_mixed_level1.AsumEx, _S, "AsumEx")
cublasRotEx = _typed(_mixed_level1.RotEx, _S, "RotEx")
cublasRotmEx = _typed(_mixed_level1.RotmEx, _S, "RotmEx")
cublasRotgEx = _typed(_mixed_level1.RotgEx, _S, "RotgEx")
cublasRotmgEx = _typed(_mixed_level1.RotmgEx, _S, "RotmgEx")
cublasSgemmEx = _typed(_mixed.SgemmEx, _S, "SgemmEx")
cublasCgemmEx = _typed(_mixed.CgemmEx, _C, "CgemmEx")
cublasCgemm3mEx = _typed(_mixed.Cgemm3mEx, _C, "Cgemm3mEx")
cublasGemmEx = _typed(_mixed.GemmEx, _S, "GemmEx")
cublasGemmBatchedEx = _typed(_mixed.GemmBatchedEx, _S, "GemmBatchedEx")
cublasGemmStridedBatchedEx = _typed(_mixed.GemmStridedBatchedEx, _S, "GemmStridedBatchedEx")
cublasGemmGroupedBatchedEx = _typed(_grouped.GemmGroupedBatchedEx, _S, "GemmGroupedBatchedEx")
cublasCsyrkEx = _typed(_mixed.CsyrkEx, _C, "CsyrkEx")
cublasCsyrk3mEx = _typed(_mixed.Csyrk3mEx, _C, "Csyrk3mEx")
cublasCherkEx = _typed(_mixed.CherkEx, _C, "CherkEx")
cublasCherk3mEx = _typed(_mixed.Cherk3mEx, _C, "Cherk3mEx")
cublasUint8gemmBias = _typed(_mixed.Uint8gemmBias, _S, "Uint8gemmBias")

# The _64 forms, which all routines have but the rotations' makers, the solvers and a few more


def _forms_with_64_bits(public: dict[str, _Any]) -> dict[str, _Any]:
    lacking = _re.compile(r"(?i).*(rotm?g|getr|matinv|geqrf|gels|tpttr|trttp|uint8)")
    routines = {
        name: x for name, x in public.items() if hasattr(x, "body") and not lacking.match(name)
    }
    forms = {each: _with_64_bits(each) for each in routines.values()}
    copies = {
        name: x for name, x in public.items() if _re.match("cublas[GS]et(Vector|Matrix)", name)
    }
    return {f"{name}_64": forms.get(x, x) for name, x in (routines | copies).items()}


globals().update(_forms_with_64_bits(globals()))
