"""cudaDataType, and the combinations of types that the Ex functions take."""

from typing import Any, Final

import numpy as np

from anyblas._core.types import (
    COMPLEX64,
    COMPLEX128,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT8,
    INT32,
    DType,
    is_complex,
    type_named,
)
from anyblas.cublas import _enums as enums
from anyblas.cublas._errors import UnsupportedError

BFLOAT16: Final = type_named("bfloat16")
#: NumPy has no such type, so arrays of it are int8, with the two parts in turn.
COMPLEX_INT8: Final[DType] = np.dtype([("re", INT8), ("im", INT8)])

_TYPES: Final[dict[int, DType]] = {
    enums.CUDA_R_16F: FLOAT16,
    enums.CUDA_R_16BF: BFLOAT16,
    enums.CUDA_R_32F: FLOAT32,
    enums.CUDA_R_64F: FLOAT64,
    enums.CUDA_C_32F: COMPLEX64,
    enums.CUDA_C_64F: COMPLEX128,
    enums.CUDA_R_8I: INT8,
    enums.CUDA_C_8I: COMPLEX_INT8,
    enums.CUDA_R_32I: INT32,
}

#: What computeType was before it had an enum of its own.
_OLD_COMPUTE_TYPES: Final = {
    enums.CUDA_R_16F: enums.CUBLAS_COMPUTE_16F,
    enums.CUDA_R_32F: enums.CUBLAS_COMPUTE_32F,
    enums.CUDA_C_32F: enums.CUBLAS_COMPUTE_32F,
    enums.CUDA_R_64F: enums.CUBLAS_COMPUTE_64F,
    enums.CUDA_C_64F: enums.CUBLAS_COMPUTE_64F,
    enums.CUDA_R_32I: enums.CUBLAS_COMPUTE_32I,
}

_SINGLE: Final = (
    *((FLOAT32, FLOAT32), (COMPLEX64, COMPLEX64), (FLOAT16, FLOAT16), (BFLOAT16, BFLOAT16)),
    *((FLOAT16, FLOAT32), (BFLOAT16, FLOAT32), (INT8, FLOAT32), (COMPLEX_INT8, COMPLEX64)),
)
#: By the part of a computeType's name that counts: the scalars' real type, and the pairs of the
#: factors' type and the result's.
_PRODUCTS: Final[dict[str, tuple[DType, tuple[tuple[DType, DType], ...]]]] = {
    "16F": (FLOAT16, ((FLOAT16, FLOAT16),)),
    "32I": (INT32, ((INT8, INT32),)),
    "32F": (FLOAT32, _SINGLE),
    "64F": (FLOAT64, ((FLOAT64, FLOAT64), (COMPLEX128, COMPLEX128))),
}


def dtype_of(name: str, code: Any) -> DType:
    if code not in _TYPES:
        raise UnsupportedError(f"{name} is {code!r}, which is no type that a routine takes")
    return _TYPES[code]


def compute_type_of(code: int) -> int:
    return _OLD_COMPUTE_TYPES.get(code, code)  # type: ignore[call-overload,no-any-return]


def _family_of(code: int) -> str:
    if compute_type_of(code) not in set(enums.cublasComputeType_t):
        raise UnsupportedError(f"computeType is {code!r}, which is no cublasComputeType_t")
    return _name_of(code)[:3]


def _name_of(code: int) -> str:
    return enums.cublasComputeType_t(compute_type_of(code)).name.removeprefix("CUBLAS_COMPUTE_")


def is_fast(code: int) -> bool:
    return "FAST" in _name_of(code)


def scalar_type_of(code: int, result: DType) -> DType:
    """The type of a product's alpha and beta."""
    real, _ = _PRODUCTS[_family_of(code)]
    return np.result_type(real, COMPLEX64) if is_complex(result) else real


def check_product(code: int, a: DType, b: DType, c: DType) -> None:
    if a != b or (a, c) not in _PRODUCTS[_family_of(code)][1]:
        raise UnsupportedError(
            f"no product of {a} and {b} is summed as {_family_of(code)} into {c}"
        )
