"""CuPy arrays."""

from typing import Any

import cupy

from anyblas._arrays.library import Allocator, Description, Library, Reading
from anyblas._core.operand import PACK_BYTES, Operand, Order, Shape
from anyblas._core.types import DType
from anyblas._devices import open_indexed
from anyblas._devices.device import Stream


class CupyLibrary(Library):
    def reads(self, kind: type) -> bool:
        return issubclass(kind, cupy.ndarray)

    def read(self, array: Any) -> Reading:
        memory = array.data
        address = memory.ptr
        form = self, array.dtype, array.shape, array.strides, address % PACK_BYTES, memory.device_id
        return form, address, array

    def describe(self, form: Any) -> Description:
        _, dtype, shape, strides, residue, index = form
        operand = Operand(0, dtype, shape, strides, residue=residue)
        return Description(open_indexed("cuda", index), operand)

    def allocator(self, shape: Shape, dtype: DType, order: Order, place: Any) -> Allocator:
        def allocate(stream: Stream) -> Any:
            with cupy.cuda.Device(place.index):
                return cupy.ndarray(shape, dtype, order=order)

        return allocate

    def stream(self, owner: Any, place: Any) -> Stream:
        return cupy.cuda.get_current_stream(place.index).ptr


LIBRARY = CupyLibrary()
