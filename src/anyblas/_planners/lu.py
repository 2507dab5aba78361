"""Plans for LU factorisations, and for the solutions and inverses that come from them.

What a team can hold is one launch. A larger matrix is halved, with products and triangular solves
between the halves.
"""

from dataclasses import replace

from anyblas._core.batch import collapse_batch
from anyblas._core.factorisations import LU, Inverse, LinearSolve, LUInverse, LUSolve
from anyblas._core.operand import Operand, Scratch
from anyblas._core.operations import Copy, MatrixProduct
from anyblas._core.plan import Argument, Launch, Target
from anyblas._core.structure import Kind
from anyblas._core.types import INT32
from anyblas._planners.arguments import Batch
from anyblas._planners.blocks import (
    Steps,
    halves,
    permuted,
    tall_panel,
    triangular_solve,
    verdict,
    widest_tall_panel,
)
from anyblas._planners.small_solves import SmallSolve, Swaps, Triangle
from anyblas._planners.teams import Work


def plan_lu(lu: LU, target: Target, scratch: Scratch) -> Steps:
    lu = collapse_batch(lu, lu.out.rank - 2)
    out, a, (rows, columns) = lu.out, lu.a, lu.a.shape[-2:]
    work = Work("lu_team", out, a, min(rows, columns), lu.info)
    pivoting = _pivoting(work.batch, lu.pivots, lu.first_row, exchanges=lu.exchanges)
    if out.size and (launch := work.launch(target, pivoting, INVERTS=False)):
        yield launch
        return
    if out.size and columns <= min(rows, widest_tall_panel(a, target)):
        yield from tall_panel("lu_tall", out, a, target, **pivoting)
    elif out.size:
        yield from _by_halves(lu, target, scratch)
    if lu.info:
        yield verdict(lu.info, out, None, target)


def _pivoting(
    batch: Batch, pivots: Operand | None = None, first_row: int = 0, *, exchanges: bool = True
) -> dict[str, Argument]:
    return {"pivots": batch.memory(pivots), "first_row": first_row, "exchanges": exchanges}


def _by_halves(lu: LU, target: Target, scratch: Scratch) -> Steps:
    out, a, (rows, columns) = lu.out, lu.a, lu.a.shape[-2:]
    left, right = (range(rows), range(rows, columns)) if columns > rows else halves(columns)
    below, source = range(left.stop, rows), a
    early, late = (lu.pivots and lu.pivots.part(-1, each) for each in (left, right))
    yield replace(lu, out=out.part(-1, left), a=a.part(-1, left), pivots=early, info=None)
    if lu.exchanges and early:
        source, swapped = out, (out.part(-1, right), a.part(-1, right))
        yield from permuted(*swapped, early, lu.first_row, target, scratch)

    lower, upper, rest = out.block(below, left), out.block(left, right), out.block(below, right)
    yield triangular_solve(upper, out.block(left, left), Kind.UNIT, "L", source.block(left, right))
    if below:
        yield MatrixProduct(rest, -1, lower, upper, 1, source.block(below, right))
        first_row = lu.first_row + below.start
        yield replace(lu, out=rest, a=rest, pivots=late, info=None, first_row=first_row)
        if lu.exchanges and late:
            yield from permuted(lower, lower, late, first_row, target, scratch)


def plan_lu_solve(solve: LUSolve, target: Target, scratch: Scratch) -> Steps:
    solve = collapse_batch(solve, solve.out.rank - 2)
    out, lu, pivots, first_row = solve.out, solve.lu, solve.pivots, solve.first_row
    small = SmallSolve(out, lu, solve.b, Triangle.UNIT, Triangle.STORED, Swaps.BEFORE, pivots)
    if solve.transposed:
        lu = lu.transposed()
        small = replace(small, a=lu, lower=small.upper, upper=small.lower, swaps=Swaps.AFTER)
    if launches := replace(small, first_row=first_row).launches(target):
        yield from launches
    elif solve.transposed:
        unswapped = scratch.like(out)
        yield triangular_solve(unswapped, lu, Kind.PLAIN, "L", solve.b)
        yield triangular_solve(unswapped, lu, Kind.UNIT, "U", unswapped)
        yield from permuted(out, unswapped, pivots, first_row, target, scratch, inverts=True)
    else:
        yield from permuted(out, solve.b, pivots, first_row, target, scratch)
        yield from _substitutions(out, lu)


def _substitutions(out: Operand, lu: Operand) -> Steps:
    yield triangular_solve(out, lu, Kind.UNIT, "L", out)
    yield triangular_solve(out, lu, Kind.PLAIN, "U", out)


def plan_lu_inverse(inverse: LUInverse, target: Target, scratch: Scratch) -> Steps:
    inverse = collapse_batch(inverse, inverse.out.rank - 2)
    out, lu, pivots, first_row = inverse.out, inverse.lu, inverse.pivots, inverse.first_row
    small = SmallSolve(out, lu, None, Triangle.UNIT, Triangle.STORED, Swaps.BEFORE, pivots)
    if launches := replace(small, first_row=first_row, info=inverse.info).launches(target):
        yield from launches
        return
    if out.size:
        if lu.is_view_of(out):
            lu = scratch.like(lu)
            yield Copy(out=lu, x=inverse.lu)
        yield from permuted(out, None, pivots, first_row, target, scratch)
        yield from _substitutions(out, lu)
    yield verdict(inverse.info, lu, out, target)


def plan_inverse(inverse: Inverse, target: Target, scratch: Scratch) -> Steps:
    inverse = collapse_batch(inverse, inverse.out.rank - 2)
    out, a = inverse.out, inverse.a
    work = Work("lu_team", out, a, a.shape[-1], inverse.info)
    if launch := _fused(work, target, inverts=True):
        yield launch
        return
    factoring, lu, pivots = _factoring(a, scratch)
    yield factoring
    yield LUInverse(out, lu, pivots, inverse.info)


def plan_linear_solve(solve: LinearSolve, target: Target, scratch: Scratch) -> Steps:
    solve = collapse_batch(solve, solve.out.rank - 2)
    out, a = solve.out, solve.a
    work = Work("lu_team", out, a, a.shape[-1], solve.info, solve.b)
    if launch := _fused(work, target, inverts=False):
        yield launch
        return
    factoring, lu, pivots = _factoring(a, scratch)
    yield factoring
    yield LUSolve(out, lu, pivots, solve.b)
    yield verdict(solve.info, lu, out, target)


def _fused(work: Work, target: Target, *, inverts: bool) -> Launch | None:
    return work.launch(target, _pivoting(work.batch), INVERTS=inverts) if work.out.size else None


def _factoring(a: Operand, scratch: Scratch) -> tuple[LU, Operand, Operand]:
    """The factorisation of each distinct matrix, and its results for the whole batch."""
    distinct = a.distinct_matrices()
    lu, pivots = scratch.like(distinct), scratch.dense(distinct.shape[:-1], INT32)
    return LU(lu, distinct, pivots, None), lu.broadcast(a.shape), pivots.broadcast(a.shape[:-1])
