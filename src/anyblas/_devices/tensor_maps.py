"""Encodes the descriptions of matrices that Hopper's copy engine reads."""

import ctypes
from collections.abc import Callable
from functools import lru_cache

from anyblas._core.plan import TensorMap
from anyblas._devices.cuda_driver import Context, bare_function, failure

TENSOR_MAP_BYTES = 128
_ALIGNMENT = 64
#: The driver's types, by their size. Only that matters to a copy, unless it is to round.
_TYPES, _TF32 = {1: 0, 2: 1, 4: 2}, 11
#: A box's lines are swizzled over their whole length, here in bytes.
_SWIZZLES = {32: 1, 64: 2, 128: 3}
_NOT_INTERLEAVED, _PROMOTE_256, _FILL_ZEROS = 0, 3, 0


def encoder(tensor: TensorMap, context: Context) -> Callable[[int], bytes]:
    """A function from the slot's address to the map's bytes. It remembers the last few."""
    kind = _TF32 if tensor.rounds_to_tf32 else _TYPES[tensor.itemsize]
    sizes, strides = (ctypes.c_uint64 * 3)(*tensor.sizes), (ctypes.c_uint64 * 2)(*tensor.strides)
    box, steps = (ctypes.c_uint32 * 3)(*tensor.box, 1), (ctypes.c_uint32 * 3)(1, 1, 1)
    swizzle = _SWIZZLES[tensor.box[0] * tensor.itemsize]
    options = _NOT_INTERLEAVED, swizzle, _PROMOTE_256, _FILL_ZEROS

    @lru_cache(maxsize=8)
    def encode(address: int) -> bytes:
        room = ctypes.create_string_buffer(TENSOR_MAP_BYTES + _ALIGNMENT)
        start = -ctypes.addressof(room) % _ALIGNMENT
        first = ctypes.c_void_p(address + tensor.offset)
        with context:
            status = bare_function("cuTensorMapEncodeTiled")(
                ctypes.byref(room, start), kind, 3, first, sizes, strides, box, steps, *options
            )
        if status:
            raise failure(status, "describing a matrix to its copy engine")
        return room.raw[start : start + TENSOR_MAP_BYTES]

    return encode
