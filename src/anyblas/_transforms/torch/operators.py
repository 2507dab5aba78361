"""An operator of PyTorch's for each routine, made from the routine's own signature.

`torch.ops.anyblas.gemm` takes the operands and the scalars as tensors, then the scalars as numbers,
and then the flags. `gemm_out` also takes the entries of `out`, and returns those that it made.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from anyblas._arrays.library import Description
from anyblas._arrays.torch import LIBRARY as TENSORS
from anyblas._core.operand import Operand
from anyblas._core.types import name_of
from anyblas._devices.device import NOWHERE
from anyblas._dispatch.routine import ROUTINES, Routine
from anyblas._transforms.invocation import Invocation, run_mapped
from anyblas._transforms.torch.autograd import differentiated, is_differentiated

_LIBRARY = torch.library.Library("anyblas", "DEF")
#: The type of each flag that is no string.
_FLAG_TYPES = {
    "bool": "unit_diagonal pivot complete inverts vectors full_matrices",
    "SymInt?": "kl ku m columns",
    "SymInt[]": "kernel_size padding stride dilation",
    "ScalarType?": "out_dtype",
    "float?": "rcond",
}
_FLAG_TYPE = {name: kind for kind, names in _FLAG_TYPES.items() for name in names.split()}


class Operator:
    def __init__(self, routine: Routine) -> None:
        signature = self._signature = routine.signature
        self._inputs = [*signature.operands, *signature.scalars]
        #: The arguments for which a number may stand.
        self._numbers = [
            x for x in self._inputs if x in signature.scalars or not signature.operands[x]
        ]
        self._flag_types = [_FLAG_TYPE.get(name, "str?") for name in routine.flag_names]
        self._flag_names = routine.flag_names
        if signature.results:
            self._new = self._define(signature.name, [])
            self._into = self._define(f"{signature.name}_out", signature.outs)
        else:
            self._new = self._into = self._define(signature.name, self._inputs)

    def call(self, arguments: Sequence[Any], flags: Sequence[Any]) -> Any:
        """Takes what `Routine.run` takes, with tensors, numbers and None for its arguments."""
        count = len(self._inputs)
        inputs, outs = arguments[:count], arguments[count:]
        given = [x if isinstance(x, torch.Tensor) else None for x in inputs]
        for name, x in zip(self._inputs, inputs):  # noqa: B905
            is_number = x is not None and not isinstance(x, torch.Tensor)
            if name in self._numbers:
                given.append(x if is_number else None)
            elif is_number:
                raise TypeError(
                    f"{self._signature.title}: {name} is a number, but must be an array"
                )
        given += [_as_schema_has_it(x, kind) for x, kind in zip(flags, self._flag_types)]  # noqa: B905
        if all(each is None for each in outs):
            return self._new(*given)
        made = self._into(*given, *outs)
        if len(outs) == 1:
            return outs[0]
        return tuple(new if out is None else out for out, new in zip(outs, made))  # noqa: B905

    def _define(self, name: str, written: Sequence[str]) -> Any:
        def tensor(parameter: str) -> str:
            mark = f"({chr(ord('a') + written.index(parameter))}!)" if parameter in written else ""
            return f"Tensor{mark}? {parameter.replace('[', '').replace(']', '')}"

        outs = [each for each in written if each not in self._inputs]
        parameters = [*map(tensor, self._inputs), *(f"Scalar? {x}_number" for x in self._numbers)]
        parameters += map(" ".join, zip(self._flag_types, self._flag_names, strict=True))
        returned = 0 if len(outs) == 1 else self._signature.results
        results = "Tensor" if returned == 1 else f"({', '.join(['Tensor'] * returned)})"
        schema = f"{name}({', '.join([*parameters, *map(tensor, outs)])}) -> {results}"
        _LIBRARY.define(schema, tags=(torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides))
        operator = getattr(torch.ops.anyblas, name).default
        kernels = _Kernels(self, operator, returned)
        _LIBRARY.impl(name, kernels.run, "CompositeExplicitAutograd")
        _LIBRARY.impl(name, kernels.differentiate, "Autograd", with_keyset=True)
        torch.library.register_fake(operator, kernels.infer, lib=_LIBRARY)
        torch.library.register_vmap(operator, kernels.vmap, lib=_LIBRARY)
        return operator

    def invocation_of(self, given: Sequence[Any]) -> tuple[Invocation, list[int]]:
        """From the operator's arguments. It comes with the positions of its tensors among them."""
        first_number = len(self._inputs)
        first_flag = first_number + len(self._numbers)
        first_out = first_flag + len(self._flag_names)
        names = dict(enumerate(self._inputs)) | dict(enumerate(self._signature.outs, first_out))
        positions = [i for i, x in enumerate(given) if i in names and x is not None]
        numbers = zip(self._numbers, given[first_number:first_flag], strict=True)
        invocation = Invocation(
            self._signature.name,
            tuple(map(_as_routine_has_it, given[first_flag:first_out])),
            tuple((name, x) for name, x in numbers if x is not None),
            tuple(names[i] for i in positions),
        )
        return invocation, positions


def _as_schema_has_it(flag: Any, kind: str) -> Any:
    if kind == "SymInt[]":
        return [*flag] if isinstance(flag, tuple) else [flag, flag]
    if kind == "ScalarType?" and not (flag is None or isinstance(flag, torch.dtype)):
        return getattr(
            torch, flag if isinstance(flag, str) else getattr(flag, "__name__", str(flag))
        )
    return flag


def _as_routine_has_it(flag: Any) -> Any:
    """A size among the flags is fixed here, so a graph is compiled for each value of it."""
    if isinstance(flag, list):
        return tuple(map(int, flag))
    return int(flag) if isinstance(flag, torch.SymInt) else flag


class _Kernels:
    """What the dispatcher calls for one operator."""

    def __init__(self, owner: Operator, operator: Any, returned: int) -> None:
        self._invocation_of, self._operator, self._returned = (
            owner.invocation_of,
            operator,
            returned,
        )

    def run(self, *given: Any) -> Any:
        invocation, positions = self._invocation_of(given)
        tensors = [given[i] for i in positions]
        with torch.no_grad(), forward_ad._set_fwd_grad_enabled(False):
            return self._packed(invocation, invocation.run(tensors))

    def infer(self, *given: Any) -> Any:
        invocation, positions = self._invocation_of(given)
        call, _ = invocation.infer(_described(given[i]) for i in positions)
        device = given[positions[0]].device
        return self._packed(invocation, [_empty(each, device) for each in call.results])

    def differentiate(self, keys: Any, *given: Any) -> Any:
        invocation, positions = self._invocation_of(given)
        tensors, below = [given[i] for i in positions], keys & torch._C._after_autograd_keyset
        modes = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()

        def run(tensors: Sequence[Any]) -> Any:
            # The function turns both modes off, but outer levels of torch.func need them.
            with (
                torch.set_grad_enabled(modes[0]),
                forward_ad._set_fwd_grad_enabled(modes[1]),
                torch._C._AutoDispatchBelowAutograd(),
            ):
                return self._operator.redispatch(below, *_with(given, positions, tensors))

        if not is_differentiated(tensors):
            return run(tensors)
        if invocation.writes:
            raise ValueError(
                f"{invocation.name}: it would write to an argument, and one requires grad "
                "or has a tangent. Leave out `out`, or call under torch.no_grad()"
            )
        with enable_single_level_autograd_function():
            return differentiated(invocation, tensors, run)

    def vmap(self, info: Any, axes: Sequence[int | None], *given: Any) -> Any:
        invocation, positions = self._invocation_of(given)
        tensors = [given[i] if axes[i] is None else given[i].movedim(axes[i], 0) for i in positions]
        mapped = [
            x for x, i in zip(invocation.names, positions, strict=True) if axes[i] is not None
        ]
        if unmapped := [name for name in invocation.writes if name not in mapped]:
            raise ValueError(
                f"{invocation.name}: {unmapped[0]} is written, so vmap must map it too"
            )

        def run(tensors: list[Any]) -> tuple[Any, ...]:
            return _as_tuple(self._operator(*_with(given, positions, tensors)))

        results = run_mapped(invocation, tensors, mapped, torch.broadcast_to, TENSORS.type_of, run)
        outs = invocation.routine.signature.outs
        new_axes = tuple(None if name in invocation.names else 0 for name in outs)
        if self._returned <= 1:
            return (results[0], 0) if results else (None, None)
        return results, new_axes

    def _packed(self, invocation: Invocation, results: Sequence[Any]) -> Any:
        """As the schema returns them. An operator may not return what it was given."""
        if self._returned <= 1:
            return results[0] if self._returned else None
        outs = invocation.routine.signature.outs
        return tuple(
            x.new_empty(0) if name in invocation.names else x
            for name, x in zip(outs, results, strict=True)
        )


def _with(given: Sequence[Any], positions: list[int], tensors: Sequence[Any]) -> list[Any]:
    changed = dict(zip(positions, tensors, strict=True))
    return [changed.get(position, each) for position, each in enumerate(given)]


def _as_tuple(results: Any) -> tuple[Any, ...]:
    return (
        () if results is None else (results,) if isinstance(results, torch.Tensor) else (*results,)
    )


def _described(tensor: Any) -> Description:
    """Its sizes may be symbols."""
    dtype = TENSORS.type_of(tensor.dtype)
    strides = tuple(step * dtype.itemsize for step in tensor.stride())
    return Description(NOWHERE, Operand(0, dtype, tuple(tensor.shape), strides))


def _empty(result: Operand, device: Any) -> Any:
    steps = [stride // result.dtype.itemsize for stride in result.strides]
    dtype = getattr(torch, name_of(result.dtype))
    return torch.empty_strided(result.shape, steps, dtype=dtype, device=device)


OPERATORS = {name: Operator(each) for name, each in ROUTINES.items() if each.is_recordable}
