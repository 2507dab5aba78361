"""Plans for LU factorisations, and for the solutions and inverses that come from them.

What a team can hold is one launch. A larger matrix is halved, with products and triangular solves
between the halves.
"""

from dataclasses import replace

from anyblas._core.arguments import Arguments, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.structure import Kind
from anyblas._core.target import Target
from anyblas._core.types import INT32
from anyblas._core.workspace import Workspace
from anyblas._families.factorisation.blocks import (
    find_info,
    halves,
    tall_panel,
    triangular_solve,
    widest_tall_panel,
)
from anyblas._families.factorisation.teams import ByTeams, TeamKernel
from anyblas._families.gemm.operations import MatrixProduct
from anyblas._families.level1.operations import Copy
from anyblas._families.lu.laswp import permuted
from anyblas._families.lu.operations import LU, Inverse, LinearSolve, LUInverse, LUSolve
from anyblas._families.planning import Steps, planner
from anyblas._families.trsm.small import SmallSolve, Swaps, TriangleKind

_TEAMS = TeamKernel("lu/lu_team.cl", "lu_team", rotates=True)


@planner
def plan_lu(lu: LU, target: Target, workspace: Workspace) -> Steps:
    lu = collapse_batch(lu, lu.out.rank - 2)
    out, a, (rows, columns) = lu.out, lu.a, lu.a.shape[-2:]
    teams = ByTeams(_TEAMS, out, a, min(rows, columns), lu.info)
    pivoting = _pivoting(teams.batch, lu.pivots, lu.first_row, exchanges=lu.exchanges)
    if out.size and (launch := teams.launch(target, pivoting, INVERTS=False)):
        yield launch
        return
    if out.size and columns <= min(rows, widest_tall_panel(a, target)):
        yield from tall_panel("lu/lu_tall.cl", out, a, target, **pivoting)
    elif out.size:
        yield from _by_halves(lu, target, workspace)
    if lu.info:
        yield find_info(lu.info, out, None, target)


def _pivoting(
    batch: Batch, pivots: Operand | None = None, first_row: int = 0, *, exchanges: bool = True
) -> Arguments:
    return {"pivots": batch.memory(pivots), "first_row": first_row, "exchanges": exchanges}


def _by_halves(lu: LU, target: Target, workspace: Workspace) -> Steps:
    out, a, (rows, columns) = lu.out, lu.a, lu.a.shape[-2:]
    left, right = (range(rows), range(rows, columns)) if columns > rows else halves(columns)
    below, source = range(left.stop, rows), a
    early, late = (lu.pivots and lu.pivots.part(-1, each) for each in (left, right))
    yield replace(lu, out=out.part(-1, left), a=a.part(-1, left), pivots=early, info=None)
    if lu.exchanges and early:
        source, swapped = out, (out.part(-1, right), a.part(-1, right))
        yield from permuted(*swapped, early, lu.first_row, target, workspace)

    lower, upper, rest = out.block(below, left), out.block(left, right), out.block(below, right)
    yield triangular_solve(upper, out.block(left, left), Kind.UNIT, "L", source.block(left, right))
    if below:
        yield MatrixProduct(rest, -1, lower, upper, 1, source.block(below, right))
        first_row = lu.first_row + below.start
        yield replace(lu, out=rest, a=rest, pivots=late, info=None, first_row=first_row)
        if lu.exchanges and late:
            yield from permuted(lower, lower, late, first_row, target, workspace)


@planner
def plan_lu_solve(solve: LUSolve, target: Target, workspace: Workspace) -> Steps:
    solve = collapse_batch(solve, solve.out.rank - 2)
    out, lu, pivots, first_row = solve.out, solve.lu, solve.pivots, solve.first_row
    small = SmallSolve(
        out, lu, solve.b, TriangleKind.UNIT, TriangleKind.STORED, Swaps.BEFORE, pivots
    )
    if solve.transposed:
        lu = lu.transposed()
        small = replace(small, a=lu, lower=small.upper, upper=small.lower, swaps=Swaps.AFTER)
    if launches := replace(small, first_row=first_row).launches(target):
        yield from launches
    elif solve.transposed:
        unswapped = workspace.like(out)
        yield triangular_solve(unswapped, lu, Kind.PLAIN, "L", solve.b)
        yield triangular_solve(unswapped, lu, Kind.UNIT, "U", unswapped)
        yield from permuted(out, unswapped, pivots, first_row, target, workspace, inverts=True)
    else:
        yield from permuted(out, solve.b, pivots, first_row, target, workspace)
        yield from _substitutions(out, lu)


def _substitutions(out: Operand, lu: Operand) -> Steps:
    yield triangular_solve(out, lu, Kind.UNIT, "L", out)
    yield triangular_solve(out, lu, Kind.PLAIN, "U", out)


@planner
def plan_lu_inverse(inverse: LUInverse, target: Target, workspace: Workspace) -> Steps:
    inverse = collapse_batch(inverse, inverse.out.rank - 2)
    out, lu, pivots, first_row = inverse.out, inverse.lu, inverse.pivots, inverse.first_row
    small = SmallSolve(out, lu, None, TriangleKind.UNIT, TriangleKind.STORED, Swaps.BEFORE, pivots)
    if launches := replace(small, first_row=first_row, info=inverse.info).launches(target):
        yield from launches
        return
    if out.size:
        if lu.is_view_of(out):
            lu = workspace.like(lu)
            yield Copy(out=lu, x=inverse.lu)
        yield from permuted(out, None, pivots, first_row, target, workspace)
        yield from _substitutions(out, lu)
    yield find_info(inverse.info, lu, out, target)


@planner
def plan_inverse(inverse: Inverse, target: Target, workspace: Workspace) -> Steps:
    inverse = collapse_batch(inverse, inverse.out.rank - 2)
    out, a = inverse.out, inverse.a
    teams = ByTeams(_TEAMS, out, a, a.shape[-1], inverse.info)
    if launch := _fused(teams, target, inverts=True):
        yield launch
        return
    factoring, lu, pivots = _factoring(a, workspace)
    yield factoring
    yield LUInverse(out, lu, pivots, inverse.info)


@planner
def plan_linear_solve(solve: LinearSolve, target: Target, workspace: Workspace) -> Steps:
    solve = collapse_batch(solve, solve.out.rank - 2)
    out, a = solve.out, solve.a
    teams = ByTeams(_TEAMS, out, a, a.shape[-1], solve.info, solve.b)
    if launch := _fused(teams, target, inverts=False):
        yield launch
        return
    factoring, lu, pivots = _factoring(a, workspace)
    yield factoring
    yield LUSolve(out, lu, pivots, solve.b)
    yield find_info(solve.info, lu, out, target)


def _fused(teams: ByTeams, target: Target, *, inverts: bool) -> Launch | None:
    return teams.launch(target, _pivoting(teams.batch), INVERTS=inverts) if teams.out.size else None


def _factoring(a: Operand, workspace: Workspace) -> tuple[LU, Operand, Operand]:
    """The factorisation of each distinct matrix, and its results for the whole batch."""
    distinct = a.distinct_matrices()
    lu, pivots = workspace.like(distinct), workspace.dense(distinct.shape[:-1], INT32)
    return LU(lu, distinct, pivots, None), lu.broadcast(a.shape), pivots.broadcast(a.shape[:-1])
