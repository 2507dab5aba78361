"""Arrays that offer DLPack, on the CPU or on CUDA."""

from typing import Any

from anyblas._arrays import dlpack_capsule as capsules
from anyblas._arrays.foreign import ForeignLibrary
from anyblas._arrays.library import ON_AMD_GPU, Description, Reading
from anyblas._core.operand import PACK_BYTES, Operand, dense_strides
from anyblas._devices import open_indexed
from anyblas._devices.device import HOST, Accelerator, Stream

_ON_CUDA = (capsules.CUDA, capsules.MANAGED)
_ON_HOST = (capsules.CPU, capsules.PINNED)
_READ_ONLY, _COPIED = 1, 2


def _export(array: Any, stream: int | None) -> Any:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # As the protocol prescribes for producers from before its version 1.
        return array.__dlpack__(stream=stream)


class DlpackLibrary(ForeignLibrary):
    def reads(self, kind: type) -> bool:
        return hasattr(kind, "__dlpack__")

    def read(self, array: Any) -> Reading:
        # The call's stream is not known yet. `acquire` names it to the producer.
        stream = capsules.UNORDERED if array.__dlpack_device__()[0] in _ON_CUDA else None
        return self.read_capsule(array, _export(array, stream))

    def read_capsule(self, array: Any, capsule: Any) -> Reading:
        tensor, flags = capsules.open_capsule(capsule)
        address = tensor.data + tensor.byte_offset
        form = (
            self,
            (tensor.code, tensor.bits, tensor.lanes),
            tuple(tensor.shape[: tensor.ndim]),
            tuple(tensor.strides[: tensor.ndim]) if tensor.strides else None,
            address % PACK_BYTES,
            (tensor.device_type, tensor.device_id),
            flags,
        )
        return form, address, (array, capsule)

    def describe(self, form: Any) -> Description:
        _, code, shape, steps, residue, (device_type, index), flags = form
        if (dtype := capsules.type_of(*code)) is None:
            raise TypeError(f"has the DLPack type {code}, which no routine takes")
        if device_type == capsules.ROCM:
            raise ValueError(ON_AMD_GPU)
        if device_type not in _ON_HOST + _ON_CUDA:
            raise ValueError(
                f"is on DLPack device type {device_type}, but must be on a CPU or CUDA"
            )
        steps = dense_strides(shape, 1) if steps is None else steps
        strides = tuple(step * dtype.itemsize for step in steps)
        return Description(
            HOST if device_type in _ON_HOST else open_indexed("cuda", index),
            Operand(0, dtype, shape, strides, residue=residue),
            self.why_unwritable(flags),
        )

    def why_unwritable(self, flags: int) -> str | None:
        if flags & _COPIED:
            return "is exported as a copy"
        return "is read-only" if flags & _READ_ONLY else None

    def acquire(self, owner: Any, place: Accelerator, stream: Stream) -> None:
        _export(owner[0], stream or capsules.LEGACY_STREAM)

    def release(self, owner: Any, place: Accelerator, stream: Stream) -> None:
        # The producer's stream is unknown, so only this stops it from reusing the memory early.
        place.keep_alive(owner, stream)


LIBRARY = DlpackLibrary()
