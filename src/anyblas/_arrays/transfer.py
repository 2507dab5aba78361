"""Copies from the host to a device."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from anyblas._arrays import adapter
from anyblas._arrays.library import Library
from anyblas._devices.device import Accelerator, Place

#: The adapter whose arrays anyblas makes on each kind of device.
_NATIVE = {"cuda": ".device_array", "opencl": ".pyopencl"}


def native_library(place: Place) -> Library:
    return adapter(_NATIVE[place.target.language] if isinstance(place, Accelerator) else ".numpy")


def upload(source: NDArray[Any], place: Accelerator) -> Any:
    order: Any = "F" if source.flags.f_contiguous and not source.flags.c_contiguous else "C"
    dense = np.asarray(source, order=order)
    return native_library(place).upload(dense, order, place)
