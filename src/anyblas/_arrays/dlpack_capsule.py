"""The tensor inside a DLPack capsule."""

import ctypes
from typing import Any, Final

import numpy as np

from anyblas._core.capsules import address_in, name_of
from anyblas._core.operand import Operand
from anyblas._core.types import SCALAR_TYPES, DType, type_named

CPU: Final = 1
CUDA: Final = 2
PINNED: Final = 3
ROCM: Final = 10
MANAGED: Final = 13

#: Streams as DLPack numbers them. The CUDA array interface also has the second.
UNORDERED: Final = -1
LEGACY_STREAM: Final = 1

#: The names of types, by their code and without their bits.
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
#: These codes each stand for one type.
_FLOAT8 = {10: "float8_e4m3fn", 12: "float8_e5m2"}


def type_code(dtype: DType) -> int:
    return next(code for code, kind in (_FLOAT8 | _KINDS).items() if dtype.name.startswith(kind))


def type_of(code: int, bits: int, lanes: int) -> DType | None:
    name = _FLOAT8.get(code) or f"{_KINDS.get(code)}{bits}".replace("bool8", "bool")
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
    major, minor = versioned.version
    if major > 1:  # Then only the fields before the flags are known to lie as they do here.
        raise ValueError(f"is exported in DLPack {major}.{minor}, but must be in a version 1")
    return versioned.tensor, versioned.flags


class _Cell(bytearray):
    """Room for one element, which keeps another object alive."""

    kept: object


def new_capsule(
    view: Operand,
    address: int,
    device: tuple[int, int],
    owner: object,
    max_version: tuple[int, int] | None,
) -> Any:
    """A capsule of the view whose first element is at `address`. It keeps `owner` alive.

    NumPy makes it, for an array that repeats one element, since NumPy's deleter is C and so is safe
    on any thread and at exit. The tensor in it is then rewritten.
    """
    cell = _Cell(1)
    cell.kept = owner
    stand_in = np.ndarray(view.shape, np.uint8, cell, strides=(0,) * view.rank)
    capsule = stand_in.__dlpack__(max_version=max_version)
    tensor, _ = open_capsule(capsule)
    tensor.data, (tensor.device_type, tensor.device_id) = address, device
    tensor.code, tensor.bits = type_code(view.dtype), 8 * view.dtype.itemsize
    if tensor.strides:  # NumPy may leave them out where there is at most one element.
        for axis, stride in enumerate(view.strides):
            tensor.strides[axis] = stride // view.dtype.itemsize
    return capsule
