"""The table of element types, for Python and for the kernels, and the sets that routines take.

ml_dtypes, which has bfloat16 and float8, takes longer to import than all of anyblas. So types go
by their names here, and it is imported only when such a type itself is wanted.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from typing import Any, Final, NamedTuple, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]

FLOAT16: Final[DType] = np.dtype(np.float16)
FLOAT32: Final[DType] = np.dtype(np.float32)
FLOAT64: Final[DType] = np.dtype(np.float64)
COMPLEX64: Final[DType] = np.dtype(np.complex64)
COMPLEX128: Final[DType] = np.dtype(np.complex128)
INT8: Final[DType] = np.dtype(np.int8)
UINT8: Final[DType] = np.dtype(np.uint8)
INT32: Final[DType] = np.dtype(np.int32)
INT64: Final[DType] = np.dtype(np.int64)


class ElementType(NamedTuple):
    #: The C type in memory.
    stored: str
    #: The type in which arithmetic on it is done. None if it is only ever converted.
    accumulator: DType | None = None
    #: The C functions that convert it to and from that type. See types.h.
    widen: str = "by_assignment"
    narrow: str = "by_assignment"


ELEMENT_TYPES: Final = {
    "float16": ElementType("ushort", FLOAT32, "float_from_half", "half_from_float"),
    "bfloat16": ElementType("ushort", FLOAT32, "float_from_bfloat", "bfloat_from_float"),
    "float32": ElementType("float", FLOAT32),
    "float64": ElementType("double", FLOAT64),
    "complex64": ElementType("float2", COMPLEX64),
    "complex128": ElementType("double2", COMPLEX128),
    "int8": ElementType("signed char", INT32),
    "int16": ElementType("short"),
    "int32": ElementType("uint", INT32),  # Unsigned, so that overflow wraps and is not undefined.
    "int64": ElementType("int64"),
    "uint8": ElementType("uchar"),
    "uint16": ElementType("ushort"),
    "uint32": ElementType("uint"),
    "uint64": ElementType("uint64"),
    "bool": ElementType("uchar"),
    "float8_e4m3fn": ElementType("uchar", FLOAT32, "float_from_e4m3", "e4m3_from_exact"),
    "float8_e5m2": ElementType("uchar", FLOAT32, "float_from_e5m2", "e5m2_from_exact"),
}
#: How kernels name each type. None is 0, which the preprocessor gives to a name that it lacks.
TYPE_NUMBERS: Final = {name: number for number, name in enumerate(ELEMENT_TYPES, 1)}
_BEYOND_NUMPY: Final = "bfloat16", "float8_e4m3fn", "float8_e5m2"


@cache
def type_named(name: str) -> DType:
    return np.dtype(getattr(import_module("ml_dtypes"), name) if name in _BEYOND_NUMPY else name)


@cache
def name_of(dtype: DType) -> str:
    """NumPy takes microseconds to work out `dtype.name`."""
    return dtype.name


class Types:
    """Some types, in order."""

    def __init__(self, *names: str) -> None:
        self.names = names

    def __contains__(self, dtype: DType) -> bool:
        return dtype.isnative and name_of(dtype) in self.names

    def __iter__(self) -> Iterator[DType]:
        return map(type_named, self.names)


REAL_TYPES: Final = Types("float16", "bfloat16", "float32", "float64")
FLOATING_TYPES: Final = Types(*REAL_TYPES.names, "complex64", "complex128")
SOLVER_TYPES: Final = Types(*FLOATING_TYPES.names[2:])
FACTOR_TYPES: Final = Types(*FLOATING_TYPES.names, "int8")
FLOAT8_TYPES: Final = Types(*_BEYOND_NUMPY[1:])
#: What an array of scalars may hold. It is converted to the accumulator's type before use.
SCALAR_TYPES: Final = Types(*ELEMENT_TYPES)

_COMPONENT: Final = {COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}


@cache
def accumulator_of(dtype: DType) -> DType:
    """The type in which arithmetic on `dtype` is done."""
    entry = ELEMENT_TYPES.get(dtype.name)
    return dtype if entry is None or entry.accumulator is None else entry.accumulator


@cache
def product_types(dtype: DType) -> Sequence[DType]:
    """The types in which a product of such factors may be stored. The first is the default."""
    summed = accumulator_of(dtype)
    return [summed] if dtype in (summed, INT8) else [dtype, summed]


def real_of(dtype: DType) -> DType:
    """The type of the real part of `dtype`."""
    return _COMPONENT.get(dtype, dtype)


def is_complex(dtype: DType) -> bool:
    return dtype.kind == "c"
