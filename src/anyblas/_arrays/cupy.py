"""CuPy arrays."""

from typing import Any

import cupy

from anyblas._arrays.library import ON_AMD_GPU, Allocator, Description, Reading
from anyblas._arrays.pooled import PooledLibrary
from anyblas._core.operand import PACK_BYTES, Operand, Order, Shape
from anyblas._core.types import DType
from anyblas._devices import open_indexed
from anyblas._devices.device import Accelerator, Place, Stream


class CupyLibrary(PooledLibrary):
    OUT_OF_MEMORY = cupy.cuda.memory.OutOfMemoryError

    def reads(self, kind: type) -> bool:
        return issubclass(kind, cupy.ndarray)

    def read(self, array: Any) -> Reading:
        memory = array.data
        address = memory.ptr
        form = self, array.dtype, array.shape, array.strides, address % PACK_BYTES, memory.device_id
        return form, address, array

    def describe(self, form: Any) -> Description:
        if cupy.cuda.runtime.is_hip:
            raise ValueError(ON_AMD_GPU)
        _, dtype, shape, strides, residue, index = form
        operand = Operand(0, dtype, shape, strides, residue=residue)
        return Description(open_indexed("cuda", index), operand)

    def allocator(self, shape: Shape, dtype: DType, order: Order, place: Place) -> Allocator:
        assert isinstance(place, Accelerator)

        def allocate(stream: Stream, first: Any) -> Any:
            with cupy.cuda.Device(place.index):
                return cupy.ndarray(shape, dtype, order=order)

        return allocate

    def locate(self, result: Any) -> tuple[Any, Any]:
        return result.data.ptr, result

    def borrow(self, size: int, place: Accelerator, stream: int) -> tuple[int, Any]:
        with cupy.cuda.Device(place.index):
            memory = cupy.cuda.alloc(size)
        return memory.ptr, memory

    def stream(self, owner: Any, place: Accelerator) -> Stream:
        return cupy.cuda.get_current_stream(place.index).ptr


LIBRARY = CupyLibrary()
