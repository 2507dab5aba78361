"""Plans for Cholesky factorisations, by one team or by halves, and for solves with them."""

from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.structure import Kind, Structure
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.cholesky.operations import Cholesky, CholeskySolve
from anyblas._families.factorisation.blocks import find_info, halves, triangular_solve
from anyblas._families.factorisation.teams import ByTeams, TeamKernel
from anyblas._families.gemm.operations import RankKUpdate, Rest
from anyblas._families.planning import Steps, planner
from anyblas._families.rank_update.planner import copy_part
from anyblas._families.trsm.small import SmallSolve, TriangleKind

_TEAMS = TeamKernel("cholesky/cholesky_team.cl", "cholesky_team")


@planner
def plan_cholesky(cholesky: Cholesky, target: Target, workspace: Workspace) -> Steps:
    cholesky = collapse_batch(cholesky, cholesky.out.rank - 2)
    out, order, fills = cholesky.out, cholesky.a.shape[-1], cholesky.fills_rest
    teams = ByTeams(_TEAMS, out, cholesky.a, order, cholesky.info, writes_triangle=not fills)
    if order and (launch := teams.launch(target, {}, FILLS=fills)):
        yield launch
        return
    if order:
        yield from _by_halves(out, cholesky.a)
    if order and fills:
        yield from copy_part(
            out, None, Structure.full_triangle(Kind.PLAIN, order, "L").rest(), target
        )
    if cholesky.info:
        yield find_info(cholesky.info, out, out, target, positive=True)


def _by_halves(out: Operand, a: Operand) -> Steps:
    top, bottom = halves(a.shape[-1])
    corner, below, rest = out.block(top, top), out.block(bottom, top), out.block(bottom, bottom)
    yield Cholesky(corner, a.block(top, top), None)
    given = a.block(bottom, top).transposed()
    yield triangular_solve(below.transposed(), corner.conjugate(), Kind.PLAIN, "L", given)
    yield RankKUpdate(
        out=rest,
        alpha=-1,
        a=below,
        b=below.transposed().conjugate(),
        beta=1,
        c=a.block(bottom, bottom),
        structure=Structure.full_triangle(Kind.HERMITIAN, len(bottom), "L"),
        rest=Rest.KEPT,
    )
    yield Cholesky(rest, rest, None)


@planner
def plan_cholesky_solve(solve: CholeskySolve, target: Target, workspace: Workspace) -> Steps:
    solve = collapse_batch(solve, solve.out.rank - 2)
    out, factor = solve.out, solve.factor
    small = SmallSolve(out, factor, solve.b, TriangleKind.STORED, TriangleKind.MIRRORED)
    if launches := small.launches(target):
        yield from launches
    else:
        yield triangular_solve(out, factor, Kind.PLAIN, "L", solve.b)
        yield triangular_solve(out, factor.transposed().conjugate(), Kind.PLAIN, "U", out)
