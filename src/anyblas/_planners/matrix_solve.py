"""Plans for triangular solves with many right-hand sides.

The triangle is halved until one launch can substitute in each part. Between two halves, a matrix
product takes the first one's solution out of the second one's right-hand sides.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand, Scratch
from anyblas._core.operations import MatrixSolve, Solve
from anyblas._core.plan import Launch, Target
from anyblas._core.structure import Kind
from anyblas._core.types import accumulator_of
from anyblas._planners.arguments import ceil_div, pack_length, round_up
from anyblas._planners.factors import Factors
from anyblas._planners.matrix_product import plan_factors
from anyblas._planners.panels import is_packed
from anyblas._planners.results import Result
from anyblas._planners.solve import plan_solve
from anyblas._planners.substitutions import Strips, System


def plan_matrix_solve(solve: MatrixSolve, target: Target, scratch: Scratch) -> Iterator[Launch]:
    solve = collapse_batch(solve, solve.out.rank - 2)
    out, structure, (order, columns) = solve.out, solve.structure, solve.out.shape[-2:]
    is_unit, summed = structure.kind is Kind.UNIT, accumulator_of(out.dtype)
    whole = System(out, solve.alpha, solve.a, structure.is_lower, is_unit, solve.b)
    if launches := whole.small_launches(target):
        yield from launches
        return
    if columns == 1 and solve.alpha == 1 and whole.batch.count < target.units:
        x, b = (each.with_axes(each.axes[:-1]) for each in (out, solve.b))
        yield from plan_solve(Solve(x, solve.a, structure, False, b), target, scratch)
        return

    # Pending sums of 16-bit elements are twice their size, and products may need a packed copy too.
    # So many columns go in pieces, which keeps scratch memory within the operands' size.
    copies = 0 if out.dtype == summed else 2 if is_packed(out) else 3
    pieces = max(1, ceil_div(copies * columns, order + columns))
    width = round_up(ceil_div(columns, pieces), pack_length(out.dtype))
    operand_bytes = solve.a.distinct_bytes + out.distinct_bytes
    for first in range(0, columns, width):
        part = range(columns)[first : first + width]
        system = replace(whole, out=out.part(-1, part), b=solve.b.part(-1, part))
        strips = Strips.best_for(system, target)
        with scratch.scope():
            sums = (
                scratch.like(system.out, summed) if copies and order > strips.leaf else system.out
            )
            yield from _Halving(strips, operand_bytes, target, scratch).launches(system, sums)


@dataclass(frozen=True)
class _Halving:
    strips: Strips
    operand_bytes: int
    target: Target
    scratch: Scratch

    def launches(self, system: System, sums: Operand) -> Iterator[Launch]:
        """`sums` is where products leave what is pending, in the accumulator's type."""
        target, scratch, rows = self.target, self.scratch, range(system.a.shape[-1])
        if len(rows) <= self.strips.leaf:
            with scratch.scope():
                small = system.small_launches(target)
                yield from small or self.strips.launches(system, target, scratch)
            return
        middle = round_up(ceil_div(len(rows), 2), self.strips.leaf)
        early, late = (rows[:middle], rows[middle:])[:: 1 if system.is_lower else -1]
        yield from self.launches(system.part(early), sums.part(-2, early))

        rest, pending = system.part(late), sums.part(-2, late)
        result = Result(system.batch, pending, -1, int(bool(rest.pending)), rest.pending)
        if rest.b and rest.b.dtype == pending.dtype:  # Then the product can take b along.
            result, rest = replace(result, beta=system.alpha, c=rest.b), replace(rest, b=None)
        factors = Factors(system.a.block(late, early), system.out.part(-2, early).transposed())
        with scratch.scope():
            yield from plan_factors(
                result, factors, "ieee", target, scratch, operand_bytes=self.operand_bytes
            )
        yield from self.launches(replace(rest, pending=pending), pending)
