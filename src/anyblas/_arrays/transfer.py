"""Copies between the host and a device."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from anyblas._arrays import adapter
from anyblas._arrays.library import Library
from anyblas._core.operand import Operand
from anyblas._devices.device import Accelerator, Place

#: The adapter whose arrays anyblas makes on each kind of device.
_NATIVE = {"cuda": "device_array", "opencl": "pyopencl"}


def native_library(place: Place) -> Library:
    return adapter(_NATIVE[place.target.language] if isinstance(place, Accelerator) else "numpy")


def upload(source: NDArray[Any], place: Accelerator) -> Any:
    order: Any = "F" if source.flags.f_contiguous and not source.flags.c_contiguous else "C"
    dense = np.asarray(source, order=order)
    return native_library(place).upload(dense, order, place)


def host_values(
    library: Library, place: Place, operand: Operand, address: int, owner: Any
) -> NDArray[Any]:
    """An array's values on the host. This is a view if it is there already, and owns nothing."""
    if not isinstance(place, Accelerator):
        return resolved(operand.at(address), operand)
    low, high = operand.extent
    memory = np.empty(high - low, np.uint8)
    if memory.size:
        stream = library.stream(owner, place)
        library.acquire(owner, place, stream)
        place.download(address + low, owner, memory, stream)
    stored = np.ndarray(operand.shape, operand.dtype, memory, operand.offset - low, operand.strides)
    return resolved(stored, operand)


def resolved(values: NDArray[Any], operand: Operand) -> NDArray[Any]:
    """The values with the operand's lazy conjugation and negation applied. Each undoes itself."""
    values = np.asarray(np.conj(values)) if operand.conjugated else values
    return np.asarray(-values) if operand.negated else values
