"""A call with its arrays taken out, which a framework can record, batch and differentiate."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from anyblas._arrays import read_named
from anyblas._arrays.library import Description
from anyblas._core.operand import Order
from anyblas._core.operation import Operation
from anyblas._core.types import DType
from anyblas._dispatch.call import Call, Given
from anyblas._dispatch.routine import ROUTINES, Routine


class Invocation(NamedTuple):
    name: str
    #: In the order of the routine's `flag_names`.
    flags: tuple[Any, ...]
    #: The arguments that are numbers, by name.
    numbers: tuple[tuple[str, Any], ...]
    #: The names of those that are arrays. Every method takes the arrays in this order.
    names: tuple[str, ...]

    @staticmethod
    def of(
        routine: Routine, arguments: Sequence[Any], flags: tuple[Any, ...], array_type: Any
    ) -> "tuple[Invocation, list[Any]]":
        """Also the arrays. Each argument is one of that type, a plain number or None."""
        numbers, names, arrays = [], [], []
        for name, each in zip(routine.signature.parameters, arguments, strict=True):
            if isinstance(each, array_type):
                names.append(name)
                arrays.append(each)
            elif each is not None:
                numbers.append((name, each))
        return Invocation(routine.signature.name, flags, (*numbers,), (*names,)), arrays

    @property
    def writes(self) -> Sequence[str]:
        """The names of the arrays that it writes."""
        signature = self.routine.signature
        return [x for x in signature.outs if x in self.names] if signature.results else self.names

    @property
    def routine(self) -> Routine:
        return ROUTINES[self.name]

    @property
    def named_flags(self) -> dict[str, Any]:
        return dict(zip(self.routine.flag_names, self.flags, strict=True))

    def run(self, arrays: Sequence[Any]) -> tuple[Any, ...]:
        routine, given = ROUTINES[self.name], dict(zip(self.names, arrays, strict=True))
        given.update(self.numbers)
        results = routine.run([*map(given.get, routine.signature.parameters)], *self.flags)
        return results if type(results) is tuple else () if results is None else (results,)

    def infer(
        self, arrays: Iterable[Description], only_order: Order | None = None
    ) -> tuple[Call, Operation]:
        given: dict[str, Given] = {
            name: complex if isinstance(x, complex) else float for name, x in self.numbers
        }
        given.update(zip(self.names, arrays, strict=True))
        return self.routine.infer(given, only_order, **self.named_flags)

    def checked_values(self, call: Call) -> list[Any]:
        """A value for each slot before the workspace's, with the numbers as kernels take them."""
        values: list[Any] = [0] * call.signature.workspace_slot
        for name, number in self.numbers:
            values[call.signature.slots[name]] = (
                number if type(number) is complex else float(number)
            )
        for check in call.checks:
            check(values)
        return values


def as_arrays_of(
    routine: Routine, arguments: Sequence[Any], array_type: Any, convert: Callable[[Any], Any]
) -> list[Any]:
    """The arguments as arrays of that type, Python's numbers and None."""
    signature, found = routine.signature, [*arguments]
    for slot, each in enumerate(arguments):
        if each is None or isinstance(each, array_type) or type(each) in (int, float, complex):
            continue
        form, value, owner = read_named(each, f"{signature.title}: {signature.parameters[slot]}")
        if not isinstance(form, tuple):
            found[slot] = value
        else:
            found[slot] = convert(owner if isinstance(owner, np.ndarray) else each)
    return found


class Alignment:
    """Gives a call's arrays the same number of batch axes, and makes one right-hand side a matrix.

    No shape is then ambiguous, whatever axes are added.
    """

    def __init__(self, invocation: Invocation, ranks: Sequence[int]) -> None:
        signature, given = (
            invocation.routine.signature,
            dict(zip(invocation.names, ranks, strict=True)),
        )
        self._signature = signature
        self._cores = signature.operands | dict.fromkeys(signature.scalars, signature.scalar_rank)
        #: The axis that a lone right-hand side gains, and its solution too.
        self._vector_axis = None
        if signature.rhs and given.get(signature.rhs) == 1:
            side = invocation.named_flags.get("side")
            self._vector_axis = -2 if side in ("R", "r") else -1
        operands = [name for name in signature.operands if name in given]
        self.batch_rank = max(0, *(given[name] - self._cores[name] for name in operands))

    def aligned(self, name: str, array: Any, leading: int = 0) -> Any:
        """`leading` axes stay in front, such as one that is mapped over."""
        if name not in self._cores:
            return self.widened(array) if name == self._signature.outs[0] else array
        if name == self._signature.rhs:
            array = self.widened(array)
        missing = leading + self.batch_rank + self._cores[name] - array.ndim
        return array[(*[slice(None)] * leading, *[None] * missing)] if missing > 0 else array

    def widened(self, array: Any) -> Any:
        if self._vector_axis is None or array is None:
            return array
        return array[..., None] if self._vector_axis == -1 else array[..., None, :]

    def narrowed(self, array: Any) -> Any:
        return array if self._vector_axis is None else array.squeeze(self._vector_axis)


def run_mapped(
    invocation: Invocation,
    arrays: Sequence[Any],
    mapped: Collection[str],
    broadcast_to: Callable[[Any, tuple[int, ...]], Any],
    type_of: Callable[[Any], DType],
    run: Callable[[list[Any]], Sequence[Any]],
) -> tuple[Any, ...]:
    """The results of a call in which the `mapped` arrays have one more axis, in front."""
    signature, given = (
        invocation.routine.signature,
        dict(zip(invocation.names, arrays, strict=True)),
    )
    ranks = [x.ndim - (name in mapped) for name, x in given.items()]
    # What is wrong with one item's shapes must not come right by the new axis.
    invocation.infer(
        Description.without_memory(tuple(x.shape[name in mapped :]), type_of(x.dtype))
        for name, x in given.items()
    )
    alignment, size = Alignment(invocation, ranks), given[next(iter(mapped))].shape[0]
    aligned = {
        name: alignment.aligned(name, x if name in mapped else x[None], leading=1)
        for name, x in given.items()
    }
    if not any(name in signature.operands for name in mapped):  # Scalars do not make a batch.
        first = invocation.names[0]
        aligned[first] = broadcast_to(aligned[first], (size, *aligned[first].shape[1:]))
    results = run([*aligned.values()])
    return (*map(alignment.narrowed, results[:1]), *results[1:])
