"""Element types, and the table of combinations that operations may use."""

from typing import Any, Final, TypeAlias

import ml_dtypes
import numpy as np

DType: TypeAlias = np.dtype[Any]

FLOAT16: Final[DType] = np.dtype(np.float16)
BFLOAT16: Final[DType] = np.dtype(ml_dtypes.bfloat16)
FLOAT32: Final[DType] = np.dtype(np.float32)
FLOAT64: Final[DType] = np.dtype(np.float64)
COMPLEX64: Final[DType] = np.dtype(np.complex64)
COMPLEX128: Final[DType] = np.dtype(np.complex128)
INT8: Final[DType] = np.dtype(np.int8)
UINT8: Final[DType] = np.dtype(np.uint8)
INT32: Final[DType] = np.dtype(np.int32)
INT64: Final[DType] = np.dtype(np.int64)

REAL_TYPES: Final = (FLOAT16, BFLOAT16, FLOAT32, FLOAT64)
COMPLEX_TYPES: Final = (COMPLEX64, COMPLEX128)
FLOATING_TYPES: Final = REAL_TYPES + COMPLEX_TYPES
SOLVER_TYPES: Final = (FLOAT32, FLOAT64, *COMPLEX_TYPES)

#: What an array of scalars may hold. It is converted to the accumulator's type before use.
SCALAR_TYPES: Final = FLOATING_TYPES + tuple(
    np.dtype(name)
    for name in ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "bool")
)

#: For each input type, the types in which a product may be stored. The first is the default.
PRODUCT_TYPES: Final[dict[DType, tuple[DType, ...]]] = {
    FLOAT16: (FLOAT16, FLOAT32),
    BFLOAT16: (BFLOAT16, FLOAT32),
    FLOAT32: (FLOAT32,),
    FLOAT64: (FLOAT64,),
    COMPLEX64: (COMPLEX64,),
    COMPLEX128: (COMPLEX128,),
    INT8: (INT32,),
}

_WIDENED: Final = {FLOAT16: FLOAT32, BFLOAT16: FLOAT32, INT8: INT32}
_COMPONENT: Final = {COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}


def accumulator_of(dtype: DType) -> DType:
    """The type in which arithmetic on `dtype` is done."""
    return _WIDENED.get(dtype, dtype)


def real_of(dtype: DType) -> DType:
    """The type of the real part of `dtype`."""
    return _COMPONENT.get(dtype, dtype)


def is_complex(dtype: DType) -> bool:
    return dtype.kind == "c"
