"""SciPy's BLAS, by address.

The functions of scipy.linalg.blas copy whatever is not Fortran-contiguous. Those that SciPy exports
for Cython take leading dimensions and increments, so views need no copy.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import cython_blas

from anyblas._core.capsules import address_in
from anyblas._core.types import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, DType
from anyblas._host.slots import Values

#: The letter that starts the names of each type's routines.
LETTERS = {FLOAT32: "s", FLOAT64: "d", COMPLEX64: "c", COMPLEX128: "z"}
LARGEST_INTEGER = 2**31 - 1


class _Complex64(ctypes.Structure):
    _fields_ = (("re", ctypes.c_float), ("im", ctypes.c_float))


class _Complex128(ctypes.Structure):
    _fields_ = (("re", ctypes.c_double), ("im", ctypes.c_double))


_RETURNED = {
    FLOAT32: ctypes.c_float,
    FLOAT64: ctypes.c_double,
    COMPLEX64: _Complex64,
    COMPLEX128: _Complex128,
}


def exists(name: str) -> bool:
    return name in cython_blas.__pyx_capi__


@cache
def _function(name: str, returned: Any) -> Any:
    return ctypes.CFUNCTYPE(returned)(address_in(cython_blas.__pyx_capi__[name]))


def _by_reference(argument: Any) -> Any:
    if isinstance(argument, str):
        return argument.encode()
    if isinstance(argument, int):
        return ctypes.byref(ctypes.c_int64(argument))  # Also an int32, on a little-endian machine.
    return ctypes.c_void_p(argument.ctypes.data)


def call(name: str, *arguments: Any, returns: DType | type[int] | None = None) -> Any:
    """Call a routine with flags, integers and arrays. Scalars are arrays without axes."""
    returned = ctypes.c_int if returns is int else _RETURNED.get(returns)  # type: ignore[arg-type]
    result = _function(name, returned)(*map(_by_reference, arguments))
    return complex(result.re, result.im) if isinstance(result, ctypes.Structure) else result


def increment(vector: Values) -> int | None:
    """A vector's increment, if the BLAS can take it as it lies."""
    if vector.ndim != 1 or vector.dtype not in LETTERS or not vector.flags.aligned:
        return None
    step = vector.strides[0] // vector.itemsize if vector.size > 1 else 1
    return step if 0 < step * max(vector.size, 1) <= LARGEST_INTEGER else None


def vectors(*arrays: Values) -> list[Any] | None:
    """The length, then each array and its increment, if the BLAS can take them all."""
    arguments: list[Any] = [arrays[0].size]
    for array in arrays:
        arguments += [array, increment(array)]
    return None if any(each is None for each in arguments) else arguments


def leading_dimension(matrix: Values) -> int | None:
    """A matrix's leading dimension, if it is column-major as the BLAS wants."""
    rows, columns = matrix.shape
    row_step, column_step = (stride // matrix.itemsize for stride in matrix.strides)
    leading = column_step if columns > 1 else max(rows, 1)
    fits = (row_step == 1 or rows == 1) and rows <= leading
    return leading if fits and max(leading, columns) <= LARGEST_INTEGER else None


def as_reals(vector: Values) -> Values:
    """A contiguous complex vector as its parts, and any other as it is."""
    contiguous = np.iscomplexobj(vector) and vector.flags.c_contiguous
    return vector.view(vector.real.dtype) if contiguous else vector
