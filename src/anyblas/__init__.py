"""The BLAS for NumPy, PyTorch, CuPy, JAX and PyOpenCL arrays, on CUDA, OpenCL and the host.

Work runs where the data lives. Leading axes are a batch. Only `out` is written, and without it a
routine returns a new array of its first operand's library.
"""

from anyblas._arrays.device_array import DeviceArray
from anyblas._core.errors import DeviceError
from anyblas._devices import devices
from anyblas._devices.device import Device
from anyblas._dispatch.selection import use_device
from anyblas._routines.givens import rotg, rotmg
from anyblas._routines.matrix_product import gemm
from anyblas._routines.matrix_vector import gemv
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
from anyblas._routines.transfers import to_device, to_host
from anyblas._routines.vectors import axpy, copy, rot, rotm, scal, swap

__version__ = "0.1.0"

__all__ = [
    "Device",
    "DeviceArray",
    "DeviceError",
    "asum",
    "axpy",
    "copy",
    "devices",
    "dot",
    "dotc",
    "dotu",
    "gemm",
    "gemv",
    "iamax",
    "iamin",
    "imax",
    "imin",
    "nrm2",
    "rot",
    "rotg",
    "rotm",
    "rotmg",
    "scal",
    "sum",
    "swap",
    "to_device",
    "to_host",
    "use_device",
]
