"""Tasks that call a routine on blocks, and the arrays that are made of them."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np
from dask.utils import funcname

from anyblas._core.types import DType
from anyblas._dispatch.selection import chosen_name, use_device

#: The axis along which products and reductions sum.
DEPTH = "k"


@dataclass(frozen=True)
class _Task:
    """Calls a function with blocks and constants, all by name. It travels to a worker."""

    function: Callable[..., Any]
    names: tuple[str, ...]
    constants: dict[str, Any]
    #: The device that the caller had chosen for host arrays, if any.
    device: str | None
    #: Whether the result gets a last axis of length 1, along which it is later summed.
    is_partial: bool

    def __call__(self, *blocks: Any) -> Any:
        arrays = dict(zip(self.names, map(_bare, blocks), strict=True))
        with use_device(self.device) if self.device else nullcontext():
            result = self.function(**arrays, **self.constants)
        return result[..., None] if self.is_partial else result


def _bare(block: Any) -> Any:
    """Dask puts a block in a list for each axis that the result lacks, and may unbox a scalar."""
    while isinstance(block, list):
        (block,) = block
    return np.asarray(block) if isinstance(block, np.generic) else block


@dataclass(frozen=True)
class Term:
    """A Dask array, with a letter for each of its last axes. Those before them are the batch."""

    array: Any
    axes: str = ""

    @property
    def index(self) -> tuple[str, ...]:
        """A name for each axis. Those of the batch count back from its last, as in broadcasting."""
        return (*map(str, range(len(self.axes) - self.array.ndim, 0)), *self.axes)

    def chunks(self, axis: str) -> tuple[int, ...]:
        found: tuple[int, ...] = self.array.chunks[self.axes.index(axis) - len(self.axes)]
        return found

    def part(self, axis: str, span: slice) -> Term:
        spans = (span if each == axis else slice(None) for each in self.axes)
        return replace(self, array=self.array[..., *spans])

    def astype(self, dtype: DType) -> Term:
        return replace(self, array=self.array.astype(dtype))


def over_blocks(
    function: Callable[..., Any],
    axes: str,
    dtype: DType,
    arguments: dict[str, Any],
    sizes: dict[str, int] | None = None,
) -> Any:
    """The function of each set of blocks whose letters agree. Its results have those `axes`.

    Axes that they lack must not be split. With DEPTH among them, each block along it gives a
    partial result. `sizes` has the lengths of new axes. A Dask array that is no Term is all batch.
    """
    terms = {
        name: each if isinstance(each, Term) else Term(each)
        for name, each in arguments.items()
        if isinstance(each, Term | da.Array)
    }
    constants = {name: each for name, each in arguments.items() if name not in terms}
    batch = max(
        (term.index[: term.array.ndim - len(term.axes)] for term in terms.values()), key=len
    )
    index, first = (*batch, *axes), next(iter(terms.values())).array
    return da.blockwise(
        _Task(function, tuple(terms), constants, chosen_name(), DEPTH in axes),
        index,
        *(each for term in terms.values() for each in (term.array, term.index)),
        token=funcname(function),
        new_axes=sizes,
        adjust_chunks={DEPTH: 1} if DEPTH in axes else None,
        meta=np.empty_like(first._meta, dtype, shape=(0,) * len(index)),
    )
