"""An array's values on the host."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from anyblas._arrays.library import Library
from anyblas._core.operand import Operand
from anyblas._devices.device import Accelerator, Place, Stream

#: It is quicker to make another copy than to fetch this many unwanted bytes.
_WIDEST_GAP = 1 << 18


def host_values(
    library: Library, place: Place, operand: Operand, address: int, owner: Any
) -> NDArray[Any]:
    """This is a view if the array is on the host already, and then it owns nothing."""
    if not isinstance(place, Accelerator):
        return resolved(operand.at(address), operand)
    # It lies as the array does, so that a dense one takes a single copy.
    slowest_first = sorted(range(operand.rank), key=lambda axis: -abs(operand.strides[axis]))
    values = np.empty([operand.shape[axis] for axis in slowest_first], operand.dtype)
    values = values.transpose(np.argsort(slowest_first))
    download(values, library, place, operand, address, owner)
    return values


def download(
    out: NDArray[Any],
    library: Library,
    place: Accelerator,
    operand: Operand,
    address: int,
    owner: Any,
) -> None:
    """Fill `out` from an array of the same shape and type on a device."""
    if operand.size:
        stream = library.stream(owner, place)
        library.acquire(owner, place, stream)
        _fetch(out, operand, place, address, owner, stream)
    if not operand.is_as_stored:
        out[...] = resolved(out, operand)


def _fetch(
    out: NDArray[Any], view: Operand, place: Accelerator, address: int, owner: Any, stream: Stream
) -> None:
    low, high = view.extent
    spans = [(abs(stride), axis) for axis, (size, stride) in enumerate(view.axes) if size > 1]
    lies_alike = all(out.strides[axis] == view.strides[axis] > 0 for _, axis in spans)
    if lies_alike and high - low == out.nbytes:
        place.download(address + low, owner, out.ravel("K").view(np.uint8), stream)
        return

    widest, axis = max(spans)
    piece_bytes = high - low - widest * (view.shape[axis] - 1)
    if widest - piece_bytes > _WIDEST_GAP:
        for index, piece in enumerate(np.split(out, view.shape[axis], axis)):
            _fetch(piece, view.part(axis, range(index, index + 1)), place, address, owner, stream)
        return

    memory = np.empty(high - low, np.uint8)
    place.download(address + low, owner, memory, stream)
    out[...] = np.ndarray(view.shape, view.dtype, memory, view.offset - low, view.strides)


def resolved(values: NDArray[Any], operand: Operand) -> NDArray[Any]:
    """The values with the operand's lazy conjugation and negation applied. Each undoes itself."""
    values = np.asarray(np.conj(values)) if operand.conjugated else values
    return np.asarray(-values) if operand.negated else values
