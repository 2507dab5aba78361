"""Copies to and from devices, for those who have no GPU array library."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from anyblas._arrays import describe_named, read_named
from anyblas._arrays.transfer import host_values, upload
from anyblas._core.types import SCALAR_TYPES
from anyblas._devices import open_named
from anyblas._devices.device import HOST, Accelerator, Device
from anyblas._routines import Array


def to_device(x: Array, name: str | Device) -> Array:
    """A copy of x on the device: a DeviceArray on CUDA, a PyOpenCL array on OpenCL.

    `name` is "cuda[:i]", "opencl[:i]" or "host". Fortran order is kept.
    """
    place = open_named(name, "to_device: name")
    if not isinstance(place, Accelerator):
        return _values(x, "to_device", own=True)
    return upload(_values(x, "to_device", own=type(x) is not np.ndarray), place)


def to_host(x: Array) -> NDArray[Any]:
    """A copy of x as a NumPy array, once the work that is queued on x is done."""
    return _values(x, "to_host", own=True)


def _values(x: Array, routine: str, *, own: bool) -> NDArray[Any]:
    is_number = isinstance(x, np.generic | int | float | complex)
    form, address, owner = read_named(np.asarray(x) if is_number else x, f"{routine}: x")
    if not isinstance(form, tuple):
        raise TypeError(f"{routine}: x is {x!r}, but must be an array")
    found = describe_named(form, f"{routine}: x")
    if found.operand.dtype not in SCALAR_TYPES:
        raise TypeError(f"{routine}: x has type {found.operand.dtype}, but must hold numbers")
    values = host_values(form[0], found.place, found.operand, address, owner)
    is_fresh = found.place is not HOST and (values.flags.c_contiguous or values.flags.f_contiguous)
    return values.copy(order="K") if own and not is_fresh else values
