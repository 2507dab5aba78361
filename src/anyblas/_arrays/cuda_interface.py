"""Arrays that offer the CUDA array interface."""

from typing import Any

import numpy as np

from anyblas._arrays.dlpack_capsule import LEGACY_STREAM
from anyblas._arrays.foreign import ForeignLibrary
from anyblas._arrays.library import Description, Reading
from anyblas._core.operand import PACK_BYTES, Operand, dense_strides
from anyblas._devices import backend, open_indexed
from anyblas._devices.device import Accelerator, Stream


class CudaInterfaceLibrary(ForeignLibrary):
    def reads(self, kind: type) -> bool:
        return hasattr(kind, "__cuda_array_interface__")

    def read(self, array: Any) -> Reading:
        interface = array.__cuda_array_interface__
        if interface.get("mask") is not None:
            raise TypeError("is a masked array, whose mask would be ignored")
        address, read_only = interface["data"]
        strides = interface.get("strides")
        form = (
            self,
            interface["typestr"],
            tuple(interface["shape"]),
            None if strides is None else tuple(strides),
            address % PACK_BYTES,
            backend("cuda").index_of_address(address),
            read_only,
        )
        return form, address, (array, interface.get("stream"))

    def describe(self, form: Any) -> Description:
        _, typestr, shape, strides, residue, index, read_only = form
        dtype = np.dtype(typestr)
        strides = dense_strides(shape, dtype.itemsize) if strides is None else strides
        return Description(
            open_indexed("cuda", index),
            Operand(0, dtype, shape, strides, residue=residue),
            "is read-only" if read_only else None,
        )

    def stream(self, owner: Any, place: Accelerator) -> Stream:
        return 0 if owner[1] in (None, LEGACY_STREAM) else owner[1]

    def acquire(self, owner: Any, place: Accelerator, stream: Stream) -> None:
        if owner[1] is not None:
            super().acquire(owner, place, stream)

    def release(self, owner: Any, place: Accelerator, stream: Stream) -> None:
        if owner[1] is None:
            place.keep_alive(owner, stream)
        else:
            super().release(owner, place, stream)


LIBRARY = CudaInterfaceLibrary()
