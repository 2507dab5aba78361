"""Routines on tensors that PyTorch differentiates, batches or traces.

Each routine is an operator, which takes part in all of those. A call that only records a gradient
goes to its autograd function directly, which halves its cost.
"""

from collections.abc import Sequence
from functools import cache
from types import NoneType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from anyblas._dispatch.routine import Routine
from anyblas._transforms.invocation import Invocation, as_arrays_of
from anyblas._transforms.torch.autograd import differentiated, is_differentiated
from anyblas._transforms.torch.operators import OPERATORS

#: Autocast treats these as it does torch.matmul.
_PRODUCTS = (
    *("dot", "dotu", "dotc", "gemv", "gbmv", "trmv", "tbmv", "tpmv"),
    *("symv", "hemv", "sbmv", "hbmv", "spmv", "hpmv"),
    *("gemm", "gemm_grouped", "gemmt", "symm", "hemm", "syr2k", "her2k", "trmm"),
)
_NUMBERS = int, float, complex, torch.SymInt, torch.SymFloat
_is_autocasting = torch._C._is_any_autocast_enabled
_is_jit_tracing = torch._C._is_tracing
_is_transforming = torch._C._are_functorch_transforms_active


def run(routine: Routine, arguments: Sequence[Any], flags: tuple[Any, ...]) -> Any:
    """The results of a call that has a tensor which is more than its memory."""
    if _is_jit_tracing() or is_in_torch_dispatch_mode() or _is_transforming():
        return traced(routine, _as_tensors(routine, arguments), flags)
    layout = _layout_of(routine, *map(type, arguments))
    if layout is None:
        return run(routine, _as_tensors(routine, arguments), flags)
    if _is_autocasting():
        arguments = _autocast(routine, arguments)
    names, slots, numbers, writes = layout
    tensors = [arguments[slot] for slot in slots]
    if writes or not is_differentiated(tensors):
        return OPERATORS[routine.signature.name].call(arguments, flags)
    given = tuple([(name, arguments[slot]) for name, slot in numbers])
    invocation = Invocation(routine.signature.name, flags, given, names)
    return differentiated(invocation, tensors, lambda _: routine.run(arguments, *flags))


class _Layout(NamedTuple):
    """Where a call's tensors and numbers are."""

    names: tuple[str, ...]
    slots: list[int]
    numbers: list[tuple[str, int]]
    writes: bool


@cache
def _layout_of(routine: Routine, *kinds: type) -> _Layout | None:
    """None if some argument must first be converted."""
    if not all(issubclass(each, (torch.Tensor, NoneType)) or each in _NUMBERS for each in kinds):
        return None
    signature = routine.signature
    slots = [slot for slot, each in enumerate(kinds) if issubclass(each, torch.Tensor)]
    numbers = [(name, slot) for name, slot in signature.slots.items() if kinds[slot] in _NUMBERS]
    writes = not signature.results or any(x is not NoneType for x in kinds[-signature.results :])
    return _Layout(tuple(signature.parameters[slot] for slot in slots), slots, numbers, writes)


def is_traceable(arguments: Sequence[Any]) -> bool:
    """Whether Dynamo can put the call in its graph. Arrays of other libraries break that."""
    return isinstance(arguments[0], torch.Tensor) and all(
        each is None or isinstance(each, (torch.Tensor, *_NUMBERS)) for each in arguments
    )


def traced(routine: Routine, arguments: Sequence[Any], flags: tuple[Any, ...]) -> Any:
    """The call as an operator. Dynamo follows this, so it must stay plain."""
    return OPERATORS[routine.signature.name].call(_autocast(routine, arguments), flags)


def with_one_type(routine: Routine, arguments: Sequence[Any]) -> Sequence[Any] | None:
    """Operands of different types, as autocast casts them. None if it does not."""
    cast = _autocast(routine, arguments)
    return None if cast is arguments else cast


def _autocast(routine: Routine, arguments: Sequence[Any]) -> Sequence[Any]:
    if routine.signature.name not in _PRODUCTS:
        return arguments
    first, second = arguments[:2]
    if not (isinstance(first, torch.Tensor) and isinstance(second, torch.Tensor)):
        return arguments
    kind = first.device.type
    if first.dtype == second.dtype or not torch.is_autocast_enabled(kind):
        return arguments
    count, dtype = len(routine.signature.operands), torch.get_autocast_dtype(kind)
    cast = [x.to(dtype) if _is_eligible(x) else x for x in arguments[:count]]
    return [*cast, *arguments[count:]] if cast[0].dtype == cast[1].dtype else arguments


def _is_eligible(x: Any) -> bool:
    return isinstance(x, torch.Tensor) and x.is_floating_point() and x.dtype != torch.float64


def _as_tensors(routine: Routine, arguments: Sequence[Any]) -> list[Any]:
    return as_arrays_of(
        routine, arguments, (torch.Tensor, torch.SymInt, torch.SymFloat), _as_tensor
    )


def _as_tensor(array: Any) -> Any:
    """PyTorch cannot share an array that is reversed or read-only."""
    is_shared = not isinstance(array, np.ndarray) or (
        array.flags.writeable and min(array.strides, default=0) >= 0
    )
    return torch.as_tensor(array if is_shared else array.copy())
