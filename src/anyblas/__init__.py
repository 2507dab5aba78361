"""The BLAS for NumPy, PyTorch, CuPy, JAX and PyOpenCL arrays, on CUDA, OpenCL and the host.

Work runs where the data lives. Leading axes are a batch. Only `out` is written, and without it a
routine returns a new array of its first operand's library.
"""

from anyblas import _transforms, linalg  # noqa: F401
from anyblas._arrays.device_array import DeviceArray
from anyblas._core.errors import DeviceError
from anyblas._devices import devices
from anyblas._devices.device import Device
from anyblas._dispatch.selection import use_device
from anyblas._routines.bands import gbsv, gbtrf, gbtrs, gtsv, pbsv, pbtrf, pbtrs
from anyblas._routines.cholesky import posv, potrf, potri, potrs
from anyblas._routines.extensions import dgmm, geam, im2col, tpttr, trttp
from anyblas._routines.givens import rotg, rotmg
from anyblas._routines.lu import gesv, getrf, getri, getrs, matinv
from anyblas._routines.matrix_product import gemm, gemm_grouped, gemmt
from anyblas._routines.matrix_vector import gbmv, gemv
from anyblas._routines.qr import gels, geqrf, orgqr, ormqr, ungqr, unmqr
from anyblas._routines.rank_k_updates import her2k, herk, syr2k, syrk
from anyblas._routines.rank_updates import (
    ger,
    gerc,
    geru,
    her,
    her2,
    hpr,
    hpr2,
    spr,
    spr2,
    syr,
    syr2,
)
from anyblas._routines.reductions import (
    asum,
    dot,
    dotc,
    dotu,
    iamax,
    iamin,
    imax,
    imin,
    nrm2,
    sum,  # noqa: A004
)
from anyblas._routines.spectra import gelss, gesvd, heev, syev
from anyblas._routines.structured_matrix import hemm, symm, trmm, trsm, trtri
from anyblas._routines.symmetric_vector import hbmv, hemv, hpmv, sbmv, spmv, symv
from anyblas._routines.transfers import to_device, to_host
from anyblas._routines.triangular_vector import tbmv, tbsv, tpmv, tpsv, trmv, trsv
from anyblas._routines.vectors import axpy, copy, rot, rotm, scal, swap

__version__ = "0.2.0"

__all__ = [
    "Device",
    "DeviceArray",
    "DeviceError",
    "asum",
    "axpy",
    "copy",
    "devices",
    "dgmm",
    "dot",
    "dotc",
    "dotu",
    "gbmv",
    "gbsv",
    "gbtrf",
    "gbtrs",
    "geam",
    "gels",
    "gelss",
    "gemm",
    "gemm_grouped",
    "gemmt",
    "gemv",
    "geqrf",
    "ger",
    "gerc",
    "geru",
    "gesv",
    "gesvd",
    "getrf",
    "getri",
    "getrs",
    "gtsv",
    "hbmv",
    "heev",
    "hemm",
    "hemv",
    "her",
    "her2",
    "her2k",
    "herk",
    "hpmv",
    "hpr",
    "hpr2",
    "iamax",
    "iamin",
    "im2col",
    "imax",
    "imin",
    "linalg",
    "matinv",
    "nrm2",
    "orgqr",
    "ormqr",
    "pbsv",
    "pbtrf",
    "pbtrs",
    "posv",
    "potrf",
    "potri",
    "potrs",
    "rot",
    "rotg",
    "rotm",
    "rotmg",
    "sbmv",
    "scal",
    "spmv",
    "spr",
    "spr2",
    "sum",
    "swap",
    "syev",
    "symm",
    "symv",
    "syr",
    "syr2",
    "syr2k",
    "syrk",
    "tbmv",
    "tbsv",
    "to_device",
    "to_host",
    "tpmv",
    "tpsv",
    "tpttr",
    "trmm",
    "trmv",
    "trsm",
    "trsv",
    "trtri",
    "trttp",
    "ungqr",
    "unmqr",
    "use_device",
]
