"""Encodes the descriptions of matrices that Hopper's TMA reads."""

import ctypes
import struct
from functools import lru_cache

from anyblas._core.arguments import TensorMap
from anyblas._devices.cuda_arguments import TENSOR_MAP_BYTES
from anyblas._devices.cuda_driver import Context, bare_function, failure

_ALIGNMENT = 64
#: The driver's types, by their size. Only that matters to a copy, unless it is to round.
_TYPES, _TF32 = {1: 0, 2: 1, 4: 2}, 11
#: A box's lines are swizzled over their whole length, here in bytes.
_SWIZZLES = {32: 1, 64: 2, 128: 3}
_NOT_INTERLEAVED, _FILL_ZEROS = 0, 0
#: How many bytes the cache fetches at a time. The larger slows lines that straddle its own.
_PROMOTE_128, _PROMOTE_256 = 2, 3
_UNIT_STEPS = struct.pack("=3I", 1, 1, 1)
_Room = ctypes.c_char * (TENSOR_MAP_BYTES + _ALIGNMENT)


@lru_cache(maxsize=4096)
def encoded(tensor: TensorMap, address: int, context: Context) -> bytes:
    """The map's bytes, when its slot is at that address."""
    kind = _TF32 if tensor.rounds_to_tf32 else _TYPES[tensor.itemsize]
    layout = struct.pack("=3Q", *tensor.sizes), struct.pack("=2Q", *tensor.strides)
    box = struct.pack("=3I", *tensor.box, 1), _UNIT_STEPS
    swizzle = _SWIZZLES[tensor.box[0] * tensor.itemsize]
    promotion = _PROMOTE_128 if tensor.strides[0] % 128 else _PROMOTE_256
    options = _NOT_INTERLEAVED, swizzle, promotion, _FILL_ZEROS
    room, first = _Room(), ctypes.c_void_p(address + tensor.offset)
    start = -ctypes.addressof(room) % _ALIGNMENT
    arguments = ctypes.byref(room, start), kind, 3, first, *layout, *box, *options
    if status := context.attempt(bare_function("cuTensorMapEncodeTiled"), *arguments):
        raise failure(status, "describing a matrix to TMA")
    return room.raw[start : start + TENSOR_MAP_BYTES]
