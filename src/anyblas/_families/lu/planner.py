"""Plans for LU factorisations, and for the solutions and inverses that come from them.

What a team can hold is one launch. blocked.py has the rest.
"""

from dataclasses import replace

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.structure import Kind
from anyblas._core.target import Target
from anyblas._core.types import INT32
from anyblas._core.workspace import Workspace
from anyblas._families.common.sizes import fitted_group_size
from anyblas._families.factorisation.blocks import (
    find_info,
    triangular_solve,
)
from anyblas._families.factorisation.teams import ByTeams
from anyblas._families.level1.operations import Copy
from anyblas._families.lu.blocked import TEAMS, blocked_lu, pivoting, wants_row_major
from anyblas._families.lu.laswp import permuted
from anyblas._families.lu.operations import (
    LU,
    Determinant,
    Inverse,
    LinearSolve,
    LUInverse,
    LUSolve,
    Permute,
)
from anyblas._families.planning import Steps, planner
from anyblas._families.trsm.small import SmallSolve, Swaps, TriangleKind


@planner
def plan_lu(lu: LU, target: Target, workspace: Workspace) -> Steps:
    lu = collapse_batch(lu, lu.out.rank - 2)
    out, a = lu.out, lu.a
    teams = ByTeams(TEAMS, out, a, min(a.shape[-2:]), lu.info)
    arguments = pivoting(teams.batch, lu.pivots, lu.first_row, exchanges=lu.exchanges)
    if out.size and (launch := teams.launch(target, arguments, INVERTS=False)):
        yield launch
        return
    if out.size:
        yield from blocked_lu(lu, target, workspace)
    if lu.info:
        yield find_info(lu.info, out, None, target)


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
    teams = ByTeams(TEAMS, out, a, a.shape[-1], inverse.info)
    if launch := _fused(teams, target, inverts=True):
        yield launch
        return
    factoring, lu, pivots = _factoring(a, target, workspace)
    yield factoring
    yield LUInverse(out, lu, pivots, inverse.info)


@planner
def plan_linear_solve(solve: LinearSolve, target: Target, workspace: Workspace) -> Steps:
    solve = collapse_batch(solve, solve.out.rank - 2)
    out, a = solve.out, solve.a
    teams = ByTeams(TEAMS, out, a, a.shape[-1], solve.info, solve.b)
    if launch := _fused(teams, target, inverts=False):
        yield launch
        return
    factoring, lu, pivots = _factoring(a, target, workspace)
    yield factoring
    yield LUSolve(out, lu, pivots, solve.b)
    yield find_info(solve.info, lu, out, target)


@planner
def plan_permute(permute: Permute, target: Target, workspace: Workspace) -> Steps:
    permute = collapse_batch(permute, permute.out.rank - 2)
    out, x, pivots = permute.out, permute.x, permute.pivots
    yield from permuted(out, x, pivots, 0, target, workspace, inverts=permute.inverts)


@planner
def plan_determinant(determinant: Determinant, target: Target, workspace: Workspace) -> Steps:
    determinant = collapse_batch(determinant, determinant.out.rank)
    a, batch = determinant.a, Batch(determinant.batch, determinant.a.dtype)
    results: Arguments = {
        "determinants": batch.memory(determinant.out),
        "logarithms": batch.memory(determinant.logarithm),
    }
    teams = ByTeams(TEAMS._replace(entry="lu_determinant"), a, a, a.shape[-1])
    if a.size and (launch := teams.launch(target, results, INVERTS=False, DETERMINES=True)):
        yield launch
        return
    factoring, lu, pivots = _factoring(a, target, workspace)
    yield factoring
    size = fitted_group_size(_tuning.parameters(target, a.dtype, "info"), target)
    factors: Arguments = {"lu": batch.memory(lu), "pivots": batch.memory(pivots)}
    kernel = batch.kernel("lu/determinant.cl", GROUP_SIZE=size)
    yield Launch(
        kernel, batch.count, size, {"batch": batch, "order": a.shape[-1], **factors, **results}
    )


def _fused(teams: ByTeams, target: Target, *, inverts: bool) -> Launch | None:
    return teams.launch(target, pivoting(teams.batch), INVERTS=inverts) if teams.out.size else None


def _factoring(a: Operand, target: Target, workspace: Workspace) -> tuple[LU, Operand, Operand]:
    """The factorisation of each distinct matrix, and its results for the whole batch."""
    distinct = a.distinct_matrices()
    is_turned = wants_row_major(a, target)
    lu = workspace.packed(distinct.shape, a.dtype) if is_turned else workspace.like(distinct)
    pivots = workspace.dense(distinct.shape[:-1], INT32)
    return LU(lu, distinct, pivots, None), lu.broadcast(a.shape), pivots.broadcast(a.shape[:-1])
