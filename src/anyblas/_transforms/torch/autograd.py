"""One autograd function for every routine, in reverse and forward mode."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from anyblas._transforms.derivatives import pullback, reads_results
from anyblas._transforms.invocation import Invocation


def _is_floating(dtype: Any) -> bool:
    return bool(dtype.is_floating_point or dtype.is_complex)


class _Namespace:
    """See `Namespace`."""

    symmetrises = False
    broadcast_arrays = staticmethod(torch.broadcast_tensors)

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)

    def is_complex(self, x: Any) -> bool:
        return bool(x.dtype.is_complex)

    def is_floating(self, x: Any) -> bool:
        return _is_floating(x.dtype)

    def astype(self, x: Any, dtype: Any) -> Any:
        return x if x.dtype == dtype else x.to(dtype)

    def indices(self, count: int, like: Any) -> Any:
        return torch.arange(count, device=like.device)


_XP = _Namespace()


def is_differentiated(tensors: Sequence[Any]) -> bool:
    if torch.is_grad_enabled():
        for each in tensors:
            if each.requires_grad:
                return True
    return forward_ad._current_level >= 0 and any(
        forward_ad.unpack_dual(each).tangent is not None for each in tensors
    )


def differentiated(
    invocation: Invocation, tensors: Sequence[Any], run: Callable[[Sequence[Any]], Any]
) -> Any:
    """What `run` makes of the tensors, with its derivatives recorded."""
    return _Routine.apply(invocation, run, *tensors)


class _Routine(_SingleLevelFunction):  # type: ignore[misc]
    """It serves one level of torch.func's transforms. The operator brings it to each in turn."""

    @staticmethod
    def forward(ctx: Any, invocation: Invocation, run: Any, *tensors: Any) -> Any:
        found = run(tensors)
        results = found if type(found) is tuple else (found,)
        kept = tensors + results if reads_results(invocation) else tensors
        ctx.save_for_backward(*kept)
        if forward_ad._current_level >= 0:
            ctx.save_for_forward(*kept)
            ctx.shapes = [each.shape for each in results]
        ctx.set_materialize_grads(False)
        ctx.invocation, ctx.types = invocation, [each.dtype for each in results]
        return found

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        names = ctx.invocation.names
        wanted = [x for x, needs in zip(names, ctx.needs_input_grad[2:], strict=True) if needs]
        floating = [x for x, dtype in zip(gradients, ctx.types, strict=True) if _is_floating(dtype)]
        return None, None, *_pullback(ctx.invocation, ctx.saved_tensors, floating, wanted)

    @staticmethod
    def jvp(ctx: Any, _invocation: None, _run: None, *tangents: Any) -> tuple[Any, ...]:
        invocation, device = ctx.invocation, ctx.saved_tensors[0].device
        moved = {x: t for x, t in zip(invocation.names, tangents, strict=True) if t is not None}
        forms = [x for x in zip(ctx.shapes, ctx.types, strict=True) if _is_floating(x[1])]
        if not forms:
            return (None,) * len(ctx.types)
        # PyTorch turns forward mode off here, but an outer transform must still see this work.
        with forward_ad._set_fwd_grad_enabled(True):
            kept = [forward_ad.unpack_dual(each).primal for each in ctx.saved_tensors]
            zeros = [
                torch.zeros(shape, dtype=dtype, device=device, requires_grad=True)
                for shape, dtype in forms
            ]
            pushed = iter(_pushforward(invocation, kept, zeros, moved))
        return tuple(next(pushed) if _is_floating(dtype) else None for dtype in ctx.types)


def _pullback(
    invocation: Invocation, kept: Sequence[Any], gradients: Sequence[Any], wanted: Any
) -> list[Any]:
    count, device = len(invocation.names), kept[0].device
    # A scalar may be on the host, but the rules need it beside the operands.
    arrays = [x if x.device == device else x.to(device) for x in kept[:count]]
    found = pullback(invocation, arrays, kept[count:], gradients, wanted, _XP)
    pairs = zip(found, kept, strict=False)
    return [g if g is None or x.device == device else g.to(x.device) for g, x in pairs]


def _pushforward(
    invocation: Invocation, kept: list[Any], zeros: list[Any], tangents: dict[str, Any]
) -> Any:
    """A pullback is linear, so its own pullback is the derivative in forward mode."""
    is_nested = torch._C._are_functorch_transforms_active()
    is_recorded = is_nested or any(x.requires_grad for x in (*kept, *tangents.values()))
    records = is_recorded and torch.is_grad_enabled()
    with torch.enable_grad():
        found = zip(invocation.names, _pullback(invocation, kept, zeros, tangents), strict=True)
    reached = {name: x for name, x in found if x is not None and x.requires_grad}
    if not reached:
        return [x.detach() for x in zeros]
    options = {"create_graph": records, "materialize_grads": True}
    return torch.autograd.grad([*reached.values()], zeros, [*map(tangents.get, reached)], **options)
