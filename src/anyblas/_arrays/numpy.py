"""NumPy arrays, and what NumPy can make one of."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from anyblas._arrays.library import Allocator, Description, Library, Reading
from anyblas._core.operand import PACK_BYTES, Operand, Order, Shape
from anyblas._core.types import COMPLEX128, FLOAT64, DType
from anyblas._devices.device import HOST, Place

MOST_AXES = 64


def in_double_precision(values: NDArray[Any]) -> NDArray[Any]:
    try:
        with np.errstate(over="raise", under="ignore"):
            return values.astype(COMPLEX128 if values.dtype.kind == "c" else FLOAT64)
    except FloatingPointError:
        raise ValueError("has a number that is beyond the range of float64") from None


class NumpyLibrary(Library):
    def reads(self, kind: type) -> bool:
        return issubclass(kind, np.ndarray)

    def read(self, array: Any, unwritable: str | None = None) -> Reading:
        if type(array) is not np.ndarray and hasattr(array, "mask"):
            raise TypeError("is a masked array, whose mask would be ignored. Pass its .filled()")
        address = array.ctypes.data
        if not array.flags.writeable:
            unwritable = "is read-only"
        form = self, array.dtype, array.shape, array.strides, address % PACK_BYTES, unwritable
        return form, address, array

    def read_list(self, items: Any) -> Reading:
        try:
            array = np.array(items)
        except ValueError:
            raise ValueError("is a nested list whose rows differ in length") from None
        if array.dtype.kind not in "biufc":
            raise TypeError("is a list that holds something other than numbers")
        return self.read(in_double_precision(array), unwritable="is a list")

    def read_convertible(self, array: Any) -> Reading:
        """An object with __array__. Masks are kept, so that they are refused."""
        return self.read(np.asanyarray(array), "is read through __array__, which may give a copy")

    def describe(self, form: Any) -> Description:
        _, dtype, shape, strides, residue, unwritable = form
        return Description(HOST, Operand(0, dtype, shape, strides, residue=residue), unwritable)

    def allocator(self, shape: Shape, dtype: DType, order: Order, place: Place) -> Allocator:
        return lambda stream, first: np.empty(shape, dtype, order)

    def hand_over(self, result: Any, first: Any) -> Any:
        return result if result.ndim else result[()]


LIBRARY = NumpyLibrary()
