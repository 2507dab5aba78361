"""PyTorch tensors, on the CPU or on CUDA."""

from importlib import import_module
from typing import Any

import torch
from torch._subclasses import FakeTensor
from torch.autograd import forward_ad
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from anyblas._arrays.library import ON_AMD_GPU, Allocator, Description, Reading
from anyblas._arrays.pooled import PooledLibrary
from anyblas._core.errors import RecordedError
from anyblas._core.memos import memo
from anyblas._core.operand import PACK_BYTES, Operand, Order, Shape, dense_strides
from anyblas._core.types import SCALAR_TYPES, DType, name_of, type_named
from anyblas._devices import open_indexed
from anyblas._devices.device import HOST, Accelerator, Place, Stream

_TYPE_NAMES = {getattr(torch, name): name for name in SCALAR_TYPES.names}
_COMPLEX_TYPES = frozenset({torch.complex64, torch.complex128})
_is_jit_tracing = torch._C._is_tracing
_is_transforming = torch._C._are_functorch_transforms_active


def _recorded(reason: str) -> RecordedError:
    return RecordedError("torch", reason)


def _check_modes(tensor: Any) -> None:
    """None of these would see work on the tensor's memory."""
    if _is_jit_tracing():
        raise _recorded("is under torch.jit.trace, which cannot record this")
    if import_module("torch.fx.experimental.proxy_tensor").get_proxy_mode():
        raise _recorded("is under make_fx or torch.export, which cannot record this")
    if torch._guards.active_fake_mode():
        raise _recorded("is under FakeTensorMode, in which results have no memory")
    can_be_dual = torch._C._is_fwd_grad_enabled() and not _is_wrapped(tensor)
    if can_be_dual and forward_ad.unpack_dual(tensor).tangent is not None:
        raise _recorded("has a tangent from forward_ad, which would be lost")


def _is_wrapped(tensor: Any) -> bool:
    functorch = torch._C._functorch
    return bool(
        functorch.is_functorch_wrapped_tensor(tensor) or functorch.is_legacy_batchedtensor(tensor)
    )


def _check_without_memory(tensor: Any) -> None:
    """Only an empty tensor may have no address."""
    if type(tensor).__name__ == "DTensor":
        raise ValueError(
            "is a DTensor, whose elements are spread over processes. "
            "Pass its .to_local(), or its .full_tensor()"
        )
    if _is_wrapped(tensor):
        raise _recorded("is under vmap, torch.func.jvp or their like, and so has no memory")
    if tensor.numel() or tensor.untyped_storage().device.type == "meta":
        raise _recorded(f"is a tensor on {tensor.device} that has no memory of its own")


@memo
def _place_of(device: Any) -> Place:
    if device.type == "cuda" and torch.version.hip:
        raise ValueError(ON_AMD_GPU)
    if device.type not in ("cpu", "cuda"):
        raise ValueError(f"is on {device}, but must be on the CPU or on an NVIDIA GPU")
    return HOST if device.type == "cpu" else open_indexed("cuda", device.index)


class TorchLibrary(PooledLibrary):
    FRAMEWORK = "torch"
    NOTES_WRITES = True
    OUT_OF_MEMORY = torch.cuda.OutOfMemoryError

    def reads(self, kind: type) -> bool:
        return issubclass(kind, torch.Tensor)

    def read(self, array: Any) -> Reading:
        if array.requires_grad and torch.is_grad_enabled():
            raise _recorded(
                "requires grad, and this records no gradient. "
                "Pass its .detach(), or call under torch.no_grad()"
            )
        if _is_jit_tracing() or is_in_torch_dispatch_mode() or forward_ad._current_level >= 0:
            _check_modes(array)
        try:
            address = array.data_ptr()
        except RuntimeError:
            if not (_is_wrapped(array) or isinstance(array, FakeTensor)):
                raise
            address = 0
        if not address:
            _check_without_memory(array)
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
        dtype, place = self.type_of(torch_type), _place_of(device)
        shape, size = tuple(shape), dtype.itemsize
        strides = dense_strides(shape, size) if steps is None else tuple([size * x for x in steps])
        operand = Operand(0, dtype, shape, strides, 0, residue, conjugated, negated)
        return Description(place, operand)

    def type_of(self, torch_type: Any) -> DType:
        if torch_type not in _TYPE_NAMES:
            raise TypeError(f"has type {torch_type}, which no routine takes")
        return type_named(_TYPE_NAMES[torch_type])

    def allocator(self, shape: Shape, dtype: DType, order: Order, place: Place) -> Allocator:
        steps, torch_type = dense_strides(shape, 1, order), getattr(torch, name_of(dtype))
        device = torch.device("cpu" if place is HOST else place.name)
        return lambda stream, first: torch.empty_strided(
            shape, steps, dtype=torch_type, device=device
        )

    def locate(self, result: Any) -> tuple[Any, Any]:
        # Under some of torch.func's transforms, even a new tensor has no memory.
        return super().locate(result) if _is_transforming() else (result.data_ptr(), result)

    def borrow(self, size: int, place: Accelerator, stream: int) -> tuple[int, Any]:
        if torch._C._cuda_getDevice() == place.index:  # Choosing it costs more than the rest.
            address = torch._C._cuda_cudaCachingAllocator_raw_alloc(size, stream)
        else:
            address = torch.cuda.caching_allocator_alloc(size, place.index, stream)
        return address, address

    give_back = staticmethod(torch.cuda.caching_allocator_delete)

    def stream(self, owner: Any, place: Accelerator) -> Stream:
        # The public torch.cuda.current_stream takes as long as the launch does.
        return torch._C._cuda_getCurrentRawStream(place.index)

    note_write = staticmethod(torch.autograd.graph.increment_version)


LIBRARY = TorchLibrary()
