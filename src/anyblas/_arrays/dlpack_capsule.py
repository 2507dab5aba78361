"""The tensor inside a DLPack capsule."""

import ctypes
from typing import Any, Final

from anyblas._core.capsules import address_in, name_of
from anyblas._core.types import SCALAR_TYPES, DType, type_named

CPU: Final = 1
CUDA: Final = 2
PINNED: Final = 3
MANAGED: Final = 13

#: Streams as DLPack numbers them. The CUDA array interface also has the second.
UNORDERED: Final = -1
LEGACY_STREAM: Final = 1

#: The names of types, by their code and without their bits.
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}


def type_code(dtype: DType) -> int:
    return next(code for code, kind in _KINDS.items() if dtype.name.startswith(kind))


def type_of(code: int, bits: int, lanes: int) -> DType | None:
    name = f"{_KINDS.get(code)}{bits}".replace("bool8", "bool")
    return type_named(name) if lanes == 1 and name in SCALAR_TYPES.names else None


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", Tensor),
    )


def open_capsule(capsule: Any) -> tuple[Tensor, int]:
    """The tensor and its flags. The capsule keeps them, and frees them when it is dropped."""
    if name_of(capsule) == b"dltensor":
        return Tensor.from_address(address_in(capsule)), 0
    versioned = _Versioned.from_address(address_in(capsule))
    return versioned.tensor, versioned.flags
