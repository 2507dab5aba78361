"""PyTorch tensors, on the CPU or on CUDA."""

from typing import Any

import torch

from anyblas._arrays.library import Allocator, Description, Library, Reading
from anyblas._core.operand import PACK_BYTES, Operand, Order, Shape, dense_strides
from anyblas._core.types import SCALAR_TYPES, DType, type_named
from anyblas._devices import open_indexed
from anyblas._devices.device import HOST, Place, Stream

_TYPE_NAMES = {getattr(torch, name): name for name in SCALAR_TYPES.names}
_COMPLEX_TYPES = frozenset({torch.complex64, torch.complex128})


class TorchLibrary(Library):
    NOTES_WRITES = True

    def reads(self, kind: type) -> bool:
        return issubclass(kind, torch.Tensor)

    def read(self, array: Any) -> Reading:
        if array.requires_grad and torch.is_grad_enabled():
            raise ValueError(
                "requires grad, and anyblas records no gradients. "
                "Pass its .detach(), or call under torch.no_grad()"
            )
        address = array.data_ptr()
        if not address and array.numel():
            raise ValueError(f"is a tensor on {array.device} that has no memory of its own")
        # Each of these questions costs a tenth of a microsecond or two, so the dearer are skipped.
        dtype = array.dtype
        form = (
            self,
            dtype,
            array.shape,
            None if array.is_contiguous() else array.stride(),
            address % PACK_BYTES,
            array.device,
            dtype in _COMPLEX_TYPES and array.is_conj(),
            array.is_neg(),
        )
        return form, address, array

    def describe(self, form: Any) -> Description:
        _, torch_type, shape, steps, residue, device, conjugated, negated = form
        if torch_type not in _TYPE_NAMES:
            raise TypeError(f"has type {torch_type}, which no routine takes")
        if device.type not in ("cpu", "cuda") or (device.type == "cuda" and torch.version.hip):
            raise ValueError(f"is on {device}, but must be on the CPU or on an NVIDIA GPU")
        dtype = type_named(_TYPE_NAMES[torch_type])
        steps = dense_strides(shape, 1) if steps is None else steps
        strides = tuple(step * dtype.itemsize for step in steps)
        operand = Operand(0, dtype, tuple(shape), strides, 0, residue, conjugated, negated)
        place = HOST if device.type == "cpu" else open_indexed("cuda", device.index)
        return Description(place, operand)

    def allocator(self, shape: Shape, dtype: DType, order: Order, place: Place) -> Allocator:
        steps, torch_type = dense_strides(shape, 1, order), getattr(torch, dtype.name)
        device = torch.device("cpu" if place is HOST else place.name)
        return lambda stream: torch.empty_strided(shape, steps, dtype=torch_type, device=device)

    def stream(self, owner: Any, place: Any) -> Stream:
        # The public torch.cuda.current_stream takes as long as the launch does.
        return torch._C._cuda_getCurrentRawStream(place.index)

    note_write = staticmethod(torch.autograd.graph.increment_version)


LIBRARY = TorchLibrary()
