"""Routines on Dask arrays. A call is checked at once, and gives tasks that work on blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from string import ascii_uppercase
from typing import Any

import dask.array as da
import numpy as np

from anyblas._arrays import READERS
from anyblas._arrays.library import Description, Reading
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import ROUTINES, Routine, Transform
from anyblas._transforms.dask import products, vectors
from anyblas._transforms.dask.tasks import Term, over_blocks

#: The routines whose vectors and matrices may be split across chunks. Each takes its arguments by
#: name, with the operands broadcast to the batch, then its result's type, and its flags.
_SPLIT = products.ROUTINES | vectors.ROUTINES


class DaskTransform(Transform):
    def reads(self, kind: type) -> bool:
        return issubclass(kind, da.Array)

    def read(self, array: Any) -> Reading:
        return (self,), 0, array

    def describe(self, form: Any) -> Description:
        raise TypeError("is a Dask array, which has no values yet. Pass its .compute()")

    def run(
        self,
        routine: Routine,
        flags: dict[str, Any],
        arguments: Sequence[Any],
        values: list[Any],
        owners: Sequence[Any],
    ) -> Any:
        given = _as_dask(routine, arguments, owners)
        call = _inferred(routine, flags, given, values)
        split = [name for name in call.arrays if _is_split(given[name], call.ranks[name])]
        if not split:
            return _over_batch(call, flags, given)
        if routine.signature.name not in _SPLIT:
            name, rank = split[0], call.ranks[split[0]]
            raise call.refuse(
                ValueError,
                f"{name} has chunks of {given[name].chunksize}, but only its batch axes may be "
                f"split. Pass {name}.rechunk({dict.fromkeys(range(-rank, 0), -1)})",
            )
        for name in call.arrays.keys() & routine.signature.operands:
            core = given[name].shape[-call.ranks[name] :]
            if name in routine.signature.spread:
                core = call.results[0].shape[len(call.batch) :]
            given[name] = da.broadcast_to(given[name], call.batch + core)
        return _SPLIT[routine.signature.name](given, call.results[0].dtype, **flags)


LIBRARY = DaskTransform()


def _as_dask(routine: Routine, arguments: Sequence[Any], owners: Sequence[Any]) -> dict[str, Any]:
    """The operands and scalars by name, with every array a Dask array."""
    signature, given = routine.signature, {}
    if not signature.results:
        raise TypeError(f"{signature.title}: it writes its operands, which Dask arrays forbid")
    for name, argument, owner in zip(signature.parameters, arguments, owners, strict=True):
        label = f"{signature.title}: {name}"
        if name in signature.outs:
            if argument is not None:
                raise TypeError(f"{label} is given, but with Dask arrays it must be None")
        elif owner is None:  # A number, or None.
            given[name] = argument
        elif isinstance(owner, da.Array):
            if np.isnan(owner.size):
                raise ValueError(f"{label} has unknown chunks. Call its .compute_chunk_sizes()")
            given[name] = _without_empty_chunks(owner)
        elif hasattr(owner, "__array_function__"):
            given[name] = da.from_array(owner, chunks=-1)
        else:
            kind = type(argument).__name__
            raise TypeError(f"{label} is a {kind}, but beside Dask must be NumPy's or CuPy's")
    return given


def _without_empty_chunks(array: Any) -> Any:
    """Filters leave them, and they keep the chunks of two operands from lining up."""
    chunks = tuple((*filter(None, each),) or (0,) for each in array.chunks)
    return array.rechunk(chunks) if array.size else da.zeros_like(array, chunks=chunks)


def _inferred(
    routine: Routine, flags: dict[str, Any], given: dict[str, Any], values: list[Any]
) -> Call:
    known = {
        name: Description.without_memory(x.shape, x.dtype)
        if isinstance(x, da.Array)
        else READERS[type(x)](x)[0]
        for name, x in given.items()
    }
    call, _ = routine.infer(known, **flags)
    values += [0] * (routine.signature.workspace_slot - len(values))
    for check in call.checks:
        check(values)
    return call


def _is_split(array: Any, rank: int) -> bool:
    return any(count > 1 for count in array.numblocks[array.ndim - rank :])


def _over_batch(call: Call, flags: dict[str, Any], given: dict[str, Any]) -> Any:
    """The routine on each chunk of the batch. Each result is picked from what that task returns."""
    letters = iter(ascii_uppercase)
    for name in call.arrays:
        given[name] = Term(given[name], "".join(islice(letters, call.ranks[name])))
    tuples, results = (
        over_blocks(_Named(call.signature.name, (*flags.values(),)), "", call.dtype, given),
        [],
    )
    for index, each in enumerate(call.results):
        sizes = dict(zip("ij", each.shape[len(call.batch) :], strict=False))
        picking = {"results": tuples, "index": index}
        results.append(over_blocks(_pick, "".join(sizes), each.dtype, picking, sizes))
    return tuple(results) if len(results) > 1 else results[0]


@dataclass(frozen=True)
class _Named:
    """A routine and its flags, in a form that can be pickled. It always returns a tuple."""

    name: str
    flags: Sequence[Any]

    def __str__(self) -> str:
        return self.name

    def __call__(self, **given: Any) -> tuple[Any, ...]:
        routine = ROUTINES[self.name]
        results = routine.run([*map(given.get, routine.signature.parameters)], *self.flags)
        return results if isinstance(results, tuple) else (results,)


def _pick(results: tuple[Any, ...], index: int) -> Any:
    return results[index]
