"""Plans for Cholesky factorisations, and for the solutions and inverses that come from them."""

from anyblas import _tuning
from anyblas._core.arguments import Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.structure import Kind, Structure
from anyblas._core.target import Target
from anyblas._core.types import INT32
from anyblas._core.workspace import Workspace
from anyblas._families.cholesky.operations import (
    Cholesky,
    CholeskyInverse,
    CholeskySolve,
    PositiveSolve,
)
from anyblas._families.common.sizes import ceil_div
from anyblas._families.common.staging import is_large_batch
from anyblas._families.factorisation.blocks import find_info, halves, triangular_solve
from anyblas._families.factorisation.panels import PanelShape
from anyblas._families.factorisation.teams import ByTeams, TeamKernel
from anyblas._families.gemm.operations import RankKUpdate, Rest
from anyblas._families.level1.operations import Copy
from anyblas._families.planning import Steps, planner
from anyblas._families.rank_update.planner import clear_above_diagonal, copy_part
from anyblas._families.trsm.operations import TriangleInverse
from anyblas._families.trsm.small import SmallSolve, TriangleKind

_TEAMS = TeamKernel("cholesky/cholesky_team.cl", "cholesky_team")


@planner
def plan_cholesky(cholesky: Cholesky, target: Target, workspace: Workspace) -> Steps:
    cholesky = collapse_batch(cholesky, cholesky.out.rank - 2)
    out, a, order, fills = cholesky.out, cholesky.a, cholesky.a.shape[-1], cholesky.fills_rest
    teams = ByTeams(_TEAMS, out, a, order, cholesky.info, writes_triangle=not fills)
    if order and (launch := teams.launch(target, {}, FILLS=fills)):
        yield launch
        return
    if order:
        are_many = is_large_batch(teams.batch, target)
        yield from _by_halves(out, a) if are_many else _by_panels(out, a, target, workspace)
    if fills:
        yield from clear_above_diagonal(out, target)
    if cholesky.info:
        yield find_info(cholesky.info, out, out, target, positive=True, is_triangle=True)


def _by_panels(out: Operand, a: Operand, target: Target, workspace: Workspace) -> Steps:
    """The columns are halved until they are a panel, with one product between two halves."""
    *items, (order, down), (_, across) = out.axes
    batch = Batch(out.shape[:-2], out.dtype)
    shape = PanelShape.of(
        _tuning.parameters(target, out.dtype, "cholesky_panel"), out.dtype, target
    )
    width, count = shape.width, (order - 1) // shape.width
    # The squares on the diagonal wait here until the end, but for the last, which has one group.
    tops = workspace.dense((*batch.shape, count * width, width), out.dtype)

    def factoring(columns: range) -> Steps:
        given, rows = out if columns.start else a, range(columns.start, order)
        if len(columns) <= width:
            panel = out.block(rows, columns)
            top = batch.memory(tops.part(-2, columns) if columns.stop < order else panel)
            own = given.block(rows, columns)
            yield shape.launch("cholesky/cholesky_panel.cl", panel, own, width, {"top": top})
            return
        middle = halves(ceil_div(len(columns), width))[0].stop * width
        left, right, below = columns[:middle], columns[middle:], rows[middle:]
        yield from factoring(left)
        yield _update(out.block(below, right), out.block(below, left), given.block(below, right))
        yield from factoring(right)

    yield from factoring(range(order))
    if count:
        along = count, width * (down + across)
        squares = out.with_axes([*items, along, (width, down), (width, across)])
        lower = Structure.full_triangle(Kind.PLAIN, width, "L")
        yield from copy_part(squares, tops.row_blocks(range(count), width), lower, target)


def _by_halves(out: Operand, a: Operand) -> Steps:
    top, bottom = halves(a.shape[-1])
    corner, below, rest = out.block(top, top), out.block(bottom, top), out.block(bottom, bottom)
    yield Cholesky(corner, a.block(top, top), None)
    given = a.block(bottom, top).transposed()
    yield triangular_solve(below.transposed(), corner.conjugate(), Kind.PLAIN, "L", given)
    yield _update(rest, below, a.block(bottom, bottom))
    yield Cholesky(rest, rest, None)


def _update(out: Operand, columns: Operand, c: Operand) -> RankKUpdate:
    """out = c less what those finished columns account for."""
    lower = Structure.full_triangle(Kind.HERMITIAN, out.shape[-1], "L")
    adjoint = columns.part(-2, range(out.shape[-1])).transposed().conjugate()
    return RankKUpdate(out, -1, columns, adjoint, 1, c, structure=lower, rest=Rest.KEPT)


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


@planner
def plan_positive_solve(solve: PositiveSolve, target: Target, workspace: Workspace) -> Steps:
    solve = collapse_batch(solve, solve.out.rank - 2)
    out, a, info = solve.out, solve.a, solve.info
    teams = ByTeams(_TEAMS, out, a, a.shape[-1], info, solve.b)
    if out.size and (launch := teams.launch(target, {}, FILLS=True)):
        yield launch
        return
    distinct = a.distinct_matrices()
    factor = workspace.like(distinct)
    found = info if distinct.shape == a.shape else workspace.dense(distinct.shape[:-2], INT32)
    yield Cholesky(factor, distinct, found)  # A factor that fails is NaN, and so is its solution.
    yield CholeskySolve(out, factor.broadcast(a.shape), solve.b)
    if found is not info:
        yield Copy(out=info, x=found.broadcast(info.shape))


@planner
def plan_cholesky_inverse(inverse: CholeskyInverse, target: Target, workspace: Workspace) -> Steps:
    inverse = collapse_batch(inverse, inverse.out.rank - 2)
    out, factor, info = inverse.out, inverse.factor, inverse.info
    small = SmallSolve(out, factor, None, TriangleKind.STORED, TriangleKind.MIRRORED, info=info)
    if launches := small.launches(target):
        yield from launches
        return
    root, lower = workspace.like(out), Structure.full_triangle(Kind.HERMITIAN, out.shape[-1], "L")
    yield TriangleInverse(root, factor, Kind.PLAIN, info, fills_rest=True)
    adjoint = root.transposed().conjugate()
    yield RankKUpdate(out, 1, adjoint, root, 0, None, structure=lower, rest=Rest.MIRRORED)
