"""Plans for triangular solves with many right-hand sides.

The triangle is halved until one launch can substitute in each part. Between two halves, a matrix
product takes the first one's solution out of the second one's right-hand sides.
"""

from dataclasses import replace

from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.records import record
from anyblas._core.structure import Kind
from anyblas._core.target import Target
from anyblas._core.types import accumulator_of
from anyblas._core.workspace import Workspace
from anyblas._families.common.epilogue import Epilogue
from anyblas._families.common.sizes import ceil_div, pack_length, round_up
from anyblas._families.gemm.factors import Factors, lines_of
from anyblas._families.gemm.planner import plan_factors
from anyblas._families.planning import Steps, planner
from anyblas._families.trsm.operations import MatrixSolve
from anyblas._families.trsm.substitutions import Strips, System
from anyblas._families.trsv.operations import Solve


@planner
def plan_matrix_solve(solve: MatrixSolve, target: Target, workspace: Workspace) -> Steps:
    solve = collapse_batch(solve, solve.out.rank - 2)
    out, structure, (order, columns) = solve.out, solve.structure, solve.out.shape[-2:]
    is_unit, summed = structure.kind is Kind.UNIT, accumulator_of(out.dtype)
    whole = System(out, solve.alpha, solve.a, structure.is_lower, is_unit, solve.b)
    if launches := whole.small_launches(target):
        yield from launches
        return
    if columns == 1 and solve.alpha == 1 and whole.batch.count < target.units:
        yield Solve(out.as_vector(), solve.a, structure, False, solve.b.as_vector())
        return

    # Pending sums of 16-bit elements are twice their size, and products may need a packed copy too.
    # So many columns go in pieces, which keeps workspace within the operands' size.
    copies = 0
    if out.dtype != summed:
        copies = 2 if lines_of(out).is_packed else 3
    pieces = max(1, ceil_div(copies * columns, order + columns))
    width = round_up(ceil_div(columns, pieces), pack_length(out.dtype))
    operand_bytes = solve.a.distinct_bytes + out.distinct_bytes
    for first in range(0, columns, width):
        part = range(columns)[first : first + width]
        system = replace(whole, out=out.part(-1, part), b=solve.b.part(-1, part))
        strips = Strips.best_for(system, target)
        with workspace.scope():
            sums = (
                workspace.like(system.out, summed) if copies and order > strips.leaf else system.out
            )
            yield from _Halving(strips, operand_bytes, target, workspace).steps(system, sums)


@record
class _Halving:
    strips: Strips
    operand_bytes: int
    target: Target
    workspace: Workspace

    def steps(self, system: System, sums: Operand) -> Steps:
        """`sums` is where products leave what is pending, in the accumulator's type."""
        target, workspace, rows = self.target, self.workspace, range(system.a.shape[-1])
        if len(rows) <= self.strips.leaf:
            with workspace.scope():
                small = system.small_launches(target)
                yield from small or self.strips.steps(system, workspace)
            return
        middle = round_up(ceil_div(len(rows), 2), self.strips.leaf)
        top, bottom = rows[:middle], rows[middle:]
        early, late = (top, bottom) if system.is_lower else (bottom, top)
        yield from self.steps(system.part(early), sums.part(-2, early))

        rest, pending = system.part(late), sums.part(-2, late)
        epilogue = Epilogue(system.batch, pending, -1, 1 if rest.pending else 0, rest.pending)
        if rest.b and rest.b.dtype == pending.dtype:  # Then the product can take b along.
            epilogue, rest = replace(epilogue, beta=system.alpha, c=rest.b), replace(rest, b=None)
        factors = Factors(system.a.block(late, early), system.out.part(-2, early).transposed())
        with workspace.scope():
            yield from plan_factors(
                epilogue, factors, "ieee", target, workspace, operand_bytes=self.operand_bytes
            )
        yield from self.steps(replace(rest, pending=pending), pending)
