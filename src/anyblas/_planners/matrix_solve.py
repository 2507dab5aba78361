"""Plans for triangular solves with many right-hand sides.

The triangle is halved until its parts suit the kernels of trsm.h. Between two halves, a matrix
product takes the first one's solution out of the second one's right-hand sides.
"""

from dataclasses import dataclass, replace
from typing import Any

from anyblas import _tuning
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand, Scratch
from anyblas._core.operations import MatrixSolve, Solve
from anyblas._core.plan import Argument, Launch, Target
from anyblas._core.structure import Kind
from anyblas._core.types import accumulator_of
from anyblas._planners.arguments import Batch, bits_to_cover, ceil_div, pack_length, round_up
from anyblas._planners.factors import Factors
from anyblas._planners.mailbox import new_mailbox
from anyblas._planners.matrix_product import plan_factors
from anyblas._planners.matrix_vector import is_along_rows
from anyblas._planners.panels import is_packed
from anyblas._planners.results import Result
from anyblas._planners.small_solves import SmallSolve, Triangle
from anyblas._planners.solve import plan_solve

#: A chain has at least this many blocks, and this many times as many rows as right-hand sides.
_SHORTEST_CHAIN = 4
#: What a group's local memory holds besides its panel, at the most, as a multiple of that.
_ROOM_FACTOR = 1.5


@dataclass(frozen=True)
class _Shape:
    """One configuration of trsm.h. default.toml explains the fields."""

    height: int
    width: int
    rows: int
    columns: int
    panel: int
    resident_threads: int

    @property
    def group_size(self) -> int:
        return self.height // self.rows * (self.width // self.columns)

    @property
    def constants(self) -> dict[str, Any]:
        return {
            "GROUP_SIZE": self.group_size,
            "RESIDENT_GROUPS": max(1, min(self.resident_threads // self.group_size, 32)),
            "WIDTH": self.width,
            "ROWS": self.rows,
            "COLUMNS": self.columns,
            "PANEL": self.panel,
        }

    def fitted(self, order: int, itemsize: int, target: Target) -> "_Shape":
        """The same with lower blocks, where the triangle or the device is too small for these."""
        shape = replace(self, height=max(self.panel, 1 << bits_to_cover(order, self.height)))
        while shape.height > shape.panel and (
            shape.group_size > target.max_group_size
            or _ROOM_FACTOR * shape.height * shape.panel * itemsize > target.local_bytes
        ):
            shape = replace(shape, height=shape.height // 2)
        return shape


@dataclass(frozen=True)
class _Planner:
    solve: MatrixSolve
    batch: Batch
    shape: _Shape
    #: The most rows that one launch solves, and whether its groups then form a chain.
    leaf: int
    chains: bool
    #: Where the products leave what they subtract, in the accumulator's type. It may be `out`.
    pending: Operand
    target: Target
    scratch: Scratch

    def launches(self, rows: range, *, is_first: bool) -> list[Launch]:
        """Solve those rows. Unless they are the first to be solved, they have something pending."""
        if len(rows) <= self.leaf:
            with self.scratch.scope():
                return self._substitution(rows, is_first)
        middle = round_up(ceil_div(len(rows), 2), self.leaf)
        early, late = (rows[:middle], rows[middle:])[:: 1 if self.solve.structure.is_lower else -1]
        launches = self.launches(early, is_first=is_first)
        with self.scratch.scope():
            launches += self._subtraction(early, late, is_first)
        return launches + self.launches(late, is_first=False)

    def _subtraction(self, early: range, late: range, is_first: bool) -> list[Launch]:
        solve, pending = self.solve, self.pending.part(-2, late)
        result = Result(self.batch, pending, alpha=-1)
        if not is_first:
            result = replace(result, beta=1, c=pending)
        elif self.pending is solve.out:
            result = replace(result, beta=solve.alpha, c=solve.b.part(-2, late))
        factors = Factors(solve.a.block(late, early), solve.out.part(-2, early).transposed())
        operand_bytes = solve.a.distinct_bytes + solve.out.distinct_bytes
        return plan_factors(
            result, factors, "ieee", self.target, self.scratch, operand_bytes=operand_bytes
        )

    def _substitution(self, rows: range, is_first: bool) -> list[Launch]:
        solve, batch, shape = self.solve, self.batch, self.shape
        rows = rows if solve.structure.is_lower else rows[::-1]
        a, out = solve.a.block(rows, rows), solve.out.part(-2, rows)
        needs_b = is_first or self.pending is not solve.out
        is_unit, strips = solve.structure.kind is Kind.UNIT, ceil_div(out.shape[-1], shape.width)
        arguments: dict[str, Argument] = {
            "batch": batch.argument,
            "system": (*out.shape[-2:], is_unit, is_along_rows(a), is_along_rows(out)),
            "out": batch.memory(out),
            "alphas": batch.value(solve.alpha),
            "a": batch.memory(a),
            "b": batch.memory(solve.b.part(-2, rows) if needs_b else None),
            "pending": batch.memory(None if is_first else self.pending.part(-2, rows)),
        }
        groups, size = batch.count * strips, shape.group_size
        if not self.chains:
            kernel = batch.kernel("trsm_strips.cl", "trsm_strips", **shape.constants)
            return [Launch(kernel, groups, size, arguments)]

        values = strips * len(rows) * shape.width
        clearing, mailbox = new_mailbox(batch, values, self.target, self.scratch)
        patience = _tuning.parameters(self.target, "trsm", batch.dtype)["patience"]
        constants = shape.constants | {"PATIENCE": patience}
        kernel = batch.kernel("trsm_chained.cu", "trsm_chained", **constants)
        groups *= ceil_div(len(rows), shape.height)
        return [*clearing, Launch(kernel, groups, size, arguments | mailbox)]


def plan_matrix_solve(solve: MatrixSolve, target: Target, scratch: Scratch) -> list[Launch]:
    solve = collapse_batch(solve, solve.out.rank - 2)
    out, (order, columns) = solve.out, solve.out.shape[-2:]
    kinds = Triangle.UNIT if solve.structure.kind is Kind.UNIT else Triangle.STORED, Triangle.ABSENT
    lower, upper = kinds if solve.structure.is_lower else kinds[::-1]
    if launch := SmallSolve(out, solve.a, solve.b, lower, upper, solve.alpha).launch(target):
        return [launch]
    if columns == 1 and solve.alpha == 1:
        x, b = (each.with_axes(each.axes[:-1]) for each in (out, solve.b))
        return plan_solve(Solve(x, solve.a, solve.structure, False, b), target, scratch)

    # Pending sums of 16-bit elements are twice their size, and products may need a packed copy too.
    # So many columns go in pieces, which keeps scratch memory within the operands' size.
    copies = 0 if out.dtype == accumulator_of(out.dtype) else 2 if is_packed(out) else 3
    pieces = max(1, ceil_div(copies * columns, order + columns))
    launches, width = [], round_up(ceil_div(columns, pieces), pack_length(out.dtype))
    for first in range(0, columns, width):
        part = range(columns)[first : first + width]
        piece = replace(solve, out=out.part(-1, part), b=solve.b.part(-1, part))
        with scratch.scope():
            launches += _plan(piece, target, scratch)
    return launches


def _plan(solve: MatrixSolve, target: Target, scratch: Scratch) -> list[Launch]:
    out, (order, columns) = solve.out, solve.out.shape[-2:]
    batch, summed = Batch(out.shape[:-2], out.dtype), accumulator_of(out.dtype)
    tuning = _tuning.parameters(target, "trsm", out.dtype)
    wide, narrow, chained = (
        _Shape(**_tuning.parameters(target, name, summed)).fitted(order, summed.itemsize, target)
        for name in ("trsm_wide", "trsm_narrow", "trsm_chained")
    )
    is_busy = batch.count * ceil_div(columns, wide.width) >= tuning["busy_share"] * target.units
    shape = wide if is_busy and columns > narrow.width else narrow

    # A chain is as long as lets all its groups run at once.
    strips = batch.count * ceil_div(columns, chained.width)
    chain = min(tuning["chained_groups"] * target.units // strips, ceil_div(order, chained.height))
    chains = target.cuda_capability >= 70 and min(chain, order // columns) >= _SHORTEST_CHAIN
    shape, leaf = (chained, chain * chained.height) if chains else (shape, tuning["leaf"])

    pending = scratch.like(out, summed) if summed != out.dtype and order > leaf else out
    planner = _Planner(solve, batch, shape, leaf, chains, pending, target, scratch)
    return planner.launches(range(order), is_first=True)
