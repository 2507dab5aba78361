"""JAX's two primitives: any routine, and its derivative in forward mode.

The second is linear in its tangents, and its transpose is the routine's pullback. So reverse mode
runs each rule as it is written.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir, partial_eval

from anyblas._dispatch.selection import use_device
from anyblas._transforms.derivatives import pullback
from anyblas._transforms.invocation import Invocation, run_mapped
from anyblas._transforms.jax.callback import called_back, inferred

__all__ = ["bind", "inferred"]

_MOST_COMPILED = 1024


class _Namespace:
    """See `Namespace`."""

    symmetrises = True

    def __getattr__(self, name: str) -> Any:
        return getattr(jnp, name)

    def is_complex(self, x: Any) -> bool:
        return bool(jnp.issubdtype(x.dtype, jnp.complexfloating))

    def is_floating(self, x: Any) -> bool:
        return bool(jnp.issubdtype(x.dtype, jnp.inexact))

    def indices(self, count: int, like: Any) -> Any:
        return jnp.arange(count)


_XP: Any = _Namespace()
_ROUTINE, _TANGENTS = Primitive("anyblas"), Primitive("anyblas_tangents")
_ROUTINE.multiple_results = _TANGENTS.multiple_results = True


def bind(invocation: Invocation, arrays: Sequence[Any], device: str | None) -> list[Any]:
    """`device` is the one that is chosen for host arrays."""
    # Within shard_map, every array must vary along the same axes of the mesh.
    varying = [jax.typeof(each).manual_axis_type.varying for each in arrays]
    every = frozenset().union(*varying)
    arrays = [
        x if own == every else jax.lax.pcast(x, (*(every - own),), to="varying")
        for x, own in zip(arrays, varying, strict=True)
    ]
    results: list[Any] = _ROUTINE.bind(*arrays, invocation=invocation, device=device)
    return results


def _results(*given: Any, invocation: Invocation, device: str | None) -> list[Any]:
    first = given[0]
    whole = first.sharding.update(spec=jax.P())
    return [
        first.update(
            shape=x.shape,
            dtype=jax.dtypes.canonicalize_dtype(x.dtype),
            weak_type=False,
            sharding=whole,
        )
        for x in inferred(invocation, given)[0].results
    ]


@lru_cache(_MOST_COMPILED)
def _compiled(invocation: Invocation, device: str | None) -> Any:
    return jax.jit(partial(_ROUTINE.bind, invocation=invocation, device=device))


def _run(*arrays: Any, invocation: Invocation, device: str | None) -> Any:
    with jax.disable_jit(False):
        return _compiled(invocation, device)(*arrays)


for _platform in ("cpu", "cuda"):
    _lowering = mlir.lower_fun(partial(called_back, platform=_platform), multiple_results=True)
    mlir.register_lowering(_ROUTINE, _lowering, platform=_platform)


def _batched(
    arrays: Sequence[Any], axes: Sequence[int | None], *, invocation: Invocation, device: str | None
) -> tuple[Any, list[int]]:
    given = dict(zip(invocation.names, axes, strict=True))
    moved = [x if i is None else jnp.moveaxis(x, i, 0) for x, i in zip(arrays, axes, strict=True)]
    mapped = [name for name, axis in given.items() if axis is not None]
    run = partial(bind, invocation, device=device)
    results = run_mapped(invocation, moved, mapped, jnp.broadcast_to, jnp.dtype, run)
    return results, [0] * len(results)


class _Derivative(NamedTuple):
    """Its arguments are a call's arrays, its results, and the tangents of the `moved` arrays."""

    invocation: Invocation
    device: str | None
    moved: tuple[str, ...]

    def split(self, given: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any], Sequence[Any]]:
        count, end = len(self.invocation.names), len(given) - len(self.moved)
        return given[:count], given[count:end], given[end:]

    def pull(self, arrays: Sequence[Any], results: Sequence[Any], cotangents: Any) -> list[Any]:
        """For the moved arrays. A cotangent is the conjugate of a gradient."""
        gradients = [None if isinstance(x, ad.Zero) else jnp.conj(x) for x in cotangents]
        with use_device(self.device) if self.device else nullcontext():
            found = pullback(self.invocation, arrays, results, gradients, self.moved, _XP)
        pairs = zip(self.invocation.names, found, strict=True)
        return [x if x is None else jnp.conj(x) for name, x in pairs if name in self.moved]

    def push(self, *given: Any) -> list[Any]:
        """A pullback is linear, so its own pullback is the derivative in forward mode."""
        arrays, results, tangents = self.split(given)

        def pull(*cotangents: Any) -> list[Any]:
            pairs = zip(self.pull(arrays, results, cotangents), tangents, strict=True)
            return [jnp.zeros_like(like) if x is None else x for x, like in pairs]

        _, push = jax.vjp(pull, *(jnp.zeros_like(x) for x in results if _XP.is_floating(x)))
        return [*push([*tangents])]


def _jvp(
    arrays: Sequence[Any], tangents: Sequence[Any], *, invocation: Invocation, device: str | None
) -> tuple[list[Any], list[Any]]:
    results = _ROUTINE.bind(*arrays, invocation=invocation, device=device)
    pairs = zip(invocation.names, tangents, strict=True)
    moved = {name: x for name, x in pairs if not isinstance(x, ad.Zero)}
    pushed = []
    if any(map(_XP.is_floating, results)):
        derivative = _Derivative(invocation, device, (*moved,))
        pushed = _TANGENTS.bind(*arrays, *results, *moved.values(), derivative=derivative)
    found = iter(pushed)
    return results, [
        next(found) if _XP.is_floating(x) else ad.Zero(jax.typeof(x).to_tangent_aval())
        for x in results
    ]


def _transposed(cotangents: Any, *arrays: Any, invocation: Invocation, device: str | None) -> Any:
    """A routine is linear in those arrays if its pullback to them needs only their shapes."""
    linear = [*map(ad.is_undefined_primal, arrays)]
    names = tuple(name for name, x in zip(invocation.names, linear, strict=True) if x)
    forms = [
        x.aval if is_linear else jax.typeof(x) for x, is_linear in zip(arrays, linear, strict=True)
    ]
    results = _results(*forms, invocation=invocation, device=device)
    floating = [x for x, each in zip(cotangents, results, strict=True) if _XP.is_floating(each)]

    def pull(unknown: list[Any], results: list[Any]) -> list[Any]:
        given = iter(unknown)
        filled = [
            next(given) if is_linear else x for x, is_linear in zip(arrays, linear, strict=True)
        ]
        return _Derivative(invocation, device, names).pull(filled, results, floating)

    unknown = [x for x, is_linear in zip(forms, linear, strict=True) if is_linear]
    if _reads_its_arguments(pull, unknown, results):
        raise TypeError(f"{invocation.name}: it is not linear in {' and '.join(names)}")
    found = iter(pull(*([*map(ad.zeros_like_aval, each)] for each in (unknown, results))))
    return [next(found) if is_linear else None for is_linear in linear]


def _reads_its_arguments(function: Callable[..., Any], *forms: Any) -> bool:
    traced = jax.make_jaxpr(function)(*forms).jaxpr
    return any(partial_eval.dce_jaxpr(traced, [True] * len(traced.outvars))[1])


_ROUTINE.def_abstract_eval(_results)
_ROUTINE.def_impl(_run)
batching.primitive_batchers[_ROUTINE] = _batched
ad.primitive_jvps[_ROUTINE] = _jvp
ad.primitive_transposes[_ROUTINE] = _transposed


def _tangent_forms(*given: Any, derivative: _Derivative) -> list[Any]:
    return [x.to_tangent_aval() for x in derivative.split(given)[1] if _XP.is_floating(x)]


def _push(*given: Any, derivative: _Derivative) -> list[Any]:
    return derivative.push(*given)


def _pull(cotangents: Any, *given: Any, derivative: _Derivative) -> list[Any]:
    arrays, results, tangents = derivative.split(given)
    found = zip(derivative.pull(arrays, results, cotangents), tangents, strict=True)
    pulled = [x if ad.is_undefined_primal(tangent) else None for x, tangent in found]
    return [None] * (len(arrays) + len(results)) + pulled


def _push_batched(given: Sequence[Any], axes: Any, *, derivative: _Derivative) -> Any:
    pushed = jax.vmap(derivative.push, (*axes,))(*given)
    return pushed, [0] * len(pushed)


def _push_jvp(given: Sequence[Any], tangents: Any, *, derivative: _Derivative) -> Any:
    moved = {i: x for i, x in enumerate(tangents) if not isinstance(x, ad.Zero)}

    def push(changed: dict[int, Any]) -> list[Any]:
        return derivative.push(*(changed.get(i, x) for i, x in enumerate(given)))

    return jax.jvp(push, ({i: given[i] for i in moved},), (moved,))


_TANGENTS.def_abstract_eval(_tangent_forms)
_TANGENTS.def_impl(_push)
mlir.register_lowering(_TANGENTS, mlir.lower_fun(_push, multiple_results=True))
batching.primitive_batchers[_TANGENTS] = _push_batched
ad.primitive_jvps[_TANGENTS] = _push_jvp
ad.primitive_transposes[_TANGENTS] = _pull
