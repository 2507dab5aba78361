"""Level 1, on vectors that are split across chunks."""

from collections.abc import Callable
from functools import partial
from typing import Any

from anyblas._core.types import DType
from anyblas._routines import reductions, vectors
from anyblas._transforms.dask.tasks import DEPTH, Term, over_blocks


def _along(axis: str, given: dict[str, Any]) -> dict[str, Any]:
    return {name: Term(x, axis) if name in ("x", "y") else x for name, x in given.items()}


def _elementwise(function: Callable[..., Any], given: dict[str, Any], dtype: DType) -> Any:
    return over_blocks(function, "i", dtype, _along("i", given))


def _sum(function: Callable[..., Any], given: dict[str, Any], dtype: DType) -> Any:
    return over_blocks(function, DEPTH, dtype, _along(DEPTH, given)).sum(axis=-1)


def _norm(given: dict[str, Any], dtype: DType) -> Any:
    """The norm of the blocks' norms, whose squares could overflow."""
    norms = over_blocks(reductions.nrm2, DEPTH, dtype, _along(DEPTH, given))
    return over_blocks(reductions.nrm2, "", dtype, {"x": Term(norms.rechunk({-1: -1}), DEPTH)})


_SUMS = reductions.dot, reductions.dotu, reductions.dotc, reductions.asum, reductions.sum
ROUTINES: dict[str, Callable[..., Any]] = {
    **{x.__name__: partial(_elementwise, x) for x in (vectors.axpy, vectors.scal, vectors.copy)},
    **{x.__name__: partial(_sum, x) for x in _SUMS},
    "nrm2": _norm,
}
