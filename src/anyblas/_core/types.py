"""Element types, and the table of combinations that operations may use.

ml_dtypes, which has bfloat16, takes longer to import than all of anyblas. So types go by their
names here, and it is imported only when that type itself is wanted.
"""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any, Final, TypeAlias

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


def type_named(name: str) -> DType:
    return np.dtype(import_module("ml_dtypes").bfloat16 if name == "bfloat16" else name)


class Types:
    """Some types, in order."""

    def __init__(self, *names: str) -> None:
        self.names = names

    def __contains__(self, dtype: DType) -> bool:
        return dtype.isnative and dtype.name in self.names

    def __iter__(self) -> Iterator[DType]:
        return map(type_named, self.names)


REAL_TYPES: Final = Types("float16", "bfloat16", "float32", "float64")
FLOATING_TYPES: Final = Types(*REAL_TYPES.names, "complex64", "complex128")
SOLVER_TYPES: Final = Types(*FLOATING_TYPES.names[2:])
FACTOR_TYPES: Final = Types(*FLOATING_TYPES.names, "int8")
#: What an array of scalars may hold. It is converted to the accumulator's type before use.
SCALAR_TYPES: Final = Types(
    *FACTOR_TYPES.names, "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "bool"
)

_WIDENED: Final = {"float16": FLOAT32, "bfloat16": FLOAT32, "int8": INT32}
_COMPONENT: Final = {COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}


@cache
def accumulator_of(dtype: DType) -> DType:
    """The type in which arithmetic on `dtype` is done."""
    return _WIDENED.get(dtype.name, dtype)


def product_types(dtype: DType) -> list[DType]:
    """The types in which a product of such factors may be stored. The first is the default."""
    return [INT32] if dtype == INT8 else [*dict.fromkeys((dtype, accumulator_of(dtype)))]


def real_of(dtype: DType) -> DType:
    """The type of the real part of `dtype`."""
    return _COMPONENT.get(dtype, dtype)


def is_complex(dtype: DType) -> bool:
    return dtype.kind == "c"
