"""Plans for Cholesky factorisations, by one team or by halves, and for solves with them."""

from anyblas._core.batch import collapse_batch
from anyblas._core.factorisations import Cholesky, CholeskySolve
from anyblas._core.operand import Operand, Scratch
from anyblas._core.operations import RankKUpdate, Rest
from anyblas._core.plan import Target
from anyblas._core.structure import Kind, Structure
from anyblas._planners.blocks import Steps, halves, triangular_solve, verdict
from anyblas._planners.matrix_maps import copy_part
from anyblas._planners.small_solves import SmallSolve, Triangle
from anyblas._planners.teams import Work


def plan_cholesky(cholesky: Cholesky, target: Target, scratch: Scratch) -> Steps:
    cholesky = collapse_batch(cholesky, cholesky.out.rank - 2)
    out, order, fills = cholesky.out, cholesky.a.shape[-1], cholesky.fills_rest
    work = Work("cholesky_team", out, cholesky.a, order, cholesky.info, writes_triangle=not fills)
    if order and (launch := work.launch(target, {}, FILLS=fills)):
        yield launch
        return
    if order:
        yield from _by_halves(out, cholesky.a)
    if order and fills:
        yield from copy_part(
            out, None, Structure.full_triangle(Kind.PLAIN, order, "L").rest(), target
        )
    if cholesky.info:
        yield verdict(cholesky.info, out, out, target, positive=True)


def _by_halves(out: Operand, a: Operand) -> Steps:
    top, bottom = halves(a.shape[-1])
    corner, below, rest = out.block(top, top), out.block(bottom, top), out.block(bottom, bottom)
    yield Cholesky(corner, a.block(top, top), None)
    given = a.block(bottom, top).transposed()
    yield triangular_solve(below.transposed(), corner.conjugate(), Kind.PLAIN, "L", given)
    yield RankKUpdate(
        *(rest, -1, below, below.transposed().conjugate(), 1, a.block(bottom, bottom)),
        structure=Structure.full_triangle(Kind.HERMITIAN, len(bottom), "L"),
        rest=Rest.KEPT,
    )
    yield Cholesky(rest, rest, None)


def plan_cholesky_solve(solve: CholeskySolve, target: Target, scratch: Scratch) -> Steps:
    solve = collapse_batch(solve, solve.out.rank - 2)
    out, factor = solve.out, solve.factor
    small = SmallSolve(out, factor, solve.b, Triangle.STORED, Triangle.MIRRORED)
    if launches := small.launches(target):
        yield from launches
    else:
        yield triangular_solve(out, factor, Kind.PLAIN, "L", solve.b)
        yield triangular_solve(out, factor.transposed().conjugate(), Kind.PLAIN, "U", out)
