"""Products of matrices that are split across chunks.

All is summed in the accumulator's type, so a 16-bit result is rounded once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask.array as da

from anyblas._core.types import DType, accumulator_of
from anyblas._routines.extensions import geam
from anyblas._routines.matrix_product import gemm
from anyblas._routines.matrix_vector import gemv
from anyblas._routines.rank_k_updates import herk, syrk
from anyblas._transforms.dask.tasks import DEPTH, Term, over_blocks


def _factor(array: Any, axes: str, trans: str) -> Term:
    """The term for which op(A) has those axes."""
    return Term(array, axes if trans.upper() == "N" else axes[::-1])


def _added(given: dict[str, Any], name: str, axes: str, dtype: DType) -> dict[str, Any]:
    """The added operand and beta, or nothing."""
    if given[name] is None:
        return {}
    return {name: Term(given[name], axes).astype(dtype), "beta": given["beta"]}


def _product(
    blocks: Callable[..., Any],
    axes: str,
    factors: dict[str, Term],
    options: dict[str, Any],
    added: dict[str, Any],
) -> Any:
    """The sum of the blocks' products along DEPTH, of which only the first takes what is added.

    `blocks` is `over_blocks` for one routine, and takes the axes and the arguments.
    """
    depths = [each.chunks(DEPTH) for each in factors.values()]
    if all(len(each) == 1 for each in depths):
        return blocks(axes, factors | options | added)

    def within(span: slice) -> dict[str, Any]:
        return {name: each.part(DEPTH, span) for name, each in factors.items()} | options

    first = min(each[0] for each in depths) if added else 0
    partials = blocks(axes + DEPTH, within(slice(first, None)))
    total = partials.sum(axis=-1, dtype=partials.dtype)
    return total + blocks(axes, within(slice(first)) | added) if added else total


def _blocks_of(function: Callable[..., Any], dtype: DType, **sizes: int) -> Callable[..., Any]:
    return lambda axes, arguments: over_blocks(function, axes, dtype, arguments, sizes)


def _gemv(given: dict[str, Any], dtype: DType, trans: str) -> Any:
    wide = accumulator_of(dtype)
    factors = {"a": _factor(given["a"], "ik", trans), "x": Term(given["x"], "k")}
    factors = {name: each.astype(wide) for name, each in factors.items()}
    options, added = {"alpha": given["alpha"], "trans": trans}, _added(given, "y", "i", wide)
    return _product(_blocks_of(gemv, wide), "i", factors, options, added).astype(dtype)


def _gemm(
    given: dict[str, Any],
    dtype: DType,
    trans_a: str,
    trans_b: str,
    precision: str,
    out_dtype: Any = None,
) -> Any:
    wide = accumulator_of(dtype)
    factors = {"a": _factor(given["a"], "ik", trans_a), "b": _factor(given["b"], "kj", trans_b)}
    options = {"alpha": given["alpha"], "precision": precision, "out_dtype": wide}
    options |= {"trans_a": trans_a, "trans_b": trans_b}
    added = _added(given, "c", "ij", wide)
    return _product(_blocks_of(gemm, wide), "ij", factors, options, added).astype(dtype)


@dataclass(frozen=True)
class _RankKUpdate:
    """syrk or herk by halves. One product serves both sides of the diagonal."""

    function: Callable[..., Any]
    #: The flag that turns a block into its mirror image.
    mirror: str
    alpha: Any
    beta: Any
    dtype: DType
    uplo: str | None
    trans: str
    precision: str

    def of(self, a: Term, c: Any) -> Any:
        """The result for those rows of op(A), and the square of C that they meet, or None."""
        rows = a.chunks("i")
        if len(rows) == 1:
            return self._diagonal(a, c, rows[0])
        middle = sum(rows[: len(rows) // 2])
        early, late = slice(middle), slice(middle, None)
        top, bottom = a.part("i", early), a.part("i", late)

        def quarter(*spans: slice) -> Any:
            return None if c is None else c[..., *spans]

        flags = ("N", self.mirror) if self.trans == "N" else (self.mirror, "N")
        given = {"a": bottom.array, "b": top.array, "c": None, "alpha": self.alpha}
        product = _gemm(given, self.dtype, *flags, self.precision)
        above = self._beside("U", product, quarter(early, late))
        below = self._beside("L", product, quarter(late, early))
        return da.block(
            [
                [self.of(top, quarter(early, early)), above],
                [below, self.of(bottom, quarter(late, late))],
            ]
        )

    def _diagonal(self, a: Term, c: Any, order: int) -> Any:
        options = {"uplo": self.uplo, "trans": self.trans, "alpha": self.alpha}
        options |= {"precision": self.precision, "out_dtype": self.dtype}
        c = None if c is None else c.rechunk({-2: -1, -1: -1})
        added = _added({"c": c, "beta": self.beta}, "c", "ij", self.dtype)
        return _product(
            _blocks_of(self.function, self.dtype, j=order), "ij", {"a": a}, options, added
        )

    def _beside(self, side: str, product: Any, c: Any) -> Any:
        """The quarter on that side of the diagonal, from the product for the one below it."""
        axes, trans = ("ij", "N") if side == "L" else ("ji", self.mirror)
        added = _added({"b": c, "beta": self.beta}, "b", "ij", self.dtype)
        updated = over_blocks(
            geam, "ij", self.dtype, {"a": Term(product, axes), "trans_a": trans, **added}
        )
        if self.uplo in (None, side):
            return updated
        return da.zeros_like(updated) if c is None else c.astype(self.dtype)


def _rank_k_update(
    function: Callable[..., Any],
    mirror: str,
    given: dict[str, Any],
    dtype: DType,
    uplo: str | None,
    trans: str,
    precision: str,
    out_dtype: Any,
) -> Any:
    scalars, flags = (given["alpha"], given["beta"]), (uplo and uplo.upper(), trans.upper())
    update = _RankKUpdate(function, mirror, *scalars, accumulator_of(dtype), *flags, precision)
    return update.of(_factor(given["a"], "ik", trans), given["c"]).astype(dtype)


ROUTINES: dict[str, Callable[..., Any]] = {
    "gemv": _gemv,
    "gemm": _gemm,
    "syrk": partial(_rank_k_update, syrk, "T"),
    "herk": partial(_rank_k_update, herk, "C"),
}
