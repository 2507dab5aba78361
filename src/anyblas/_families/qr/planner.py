"""Plans for QR factorisations, by one team or by halves, and for least squares."""

from anyblas._core.arguments import Arguments
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.structure import Kind
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.factorisation.blocks import (
    find_info,
    halves,
    tall_panel,
    triangular_solve,
    widest_tall_panel,
)
from anyblas._families.factorisation.teams import ByTeams, TeamKernel
from anyblas._families.geam.operations import Multiply
from anyblas._families.gemm.operations import MatrixProduct
from anyblas._families.level1.operations import Copy
from anyblas._families.planning import Steps, planner
from anyblas._families.qr.operations import QR, LeastSquares
from anyblas._families.rank_update.planner import expand_unit_lower

_TEAMS = TeamKernel("qr/qr_team.cl", "qr_team", sums_columns=True)


@planner
def plan_qr(qr: QR, target: Target, workspace: Workspace) -> Steps:
    qr = collapse_batch(qr, qr.out.rank - 2)
    out, a, taus, (rows, columns), steps = qr.out, qr.a, qr.taus, qr.a.shape[-2:], qr.taus.shape[-1]
    teams = ByTeams(_TEAMS, out, a, steps)
    if launch := teams.launch(target, _outputs(teams, taus)):
        yield launch
        return
    is_narrow = steps <= widest_tall_panel(a, target)
    if is_narrow and steps == columns:
        yield from tall_panel("qr/qr_tall.cl", out, a, target, taus=teams.batch.memory(taus))
        return

    left = range(steps) if is_narrow else halves(steps)[0]
    right, below = range(left.stop, columns), range(left.stop, rows)
    done, early = out.part(-1, left), taus.part(-1, left)
    yield QR(done, a.part(-1, left), early)
    with workspace.scope():
        yield from _reflected(
            out.part(-1, right), a.part(-1, right), done, early, target, workspace
        )
    if not is_narrow:
        rest = out.block(below, right)
        yield QR(rest, rest, taus.part(-1, range(left.stop, steps)))


def _outputs(teams: ByTeams, taus: Operand | None) -> Arguments:
    return {"taus": teams.batch.memory(taus), "kept": teams.batch.memory(teams.kept)}


def _reflected(
    out: Operand, c: Operand, qr: Operand, taus: Operand, target: Target, workspace: Workspace
) -> Steps:
    """out = Q^H c, which is c - V W for the reflectors V.

    Row k of W is conj(tau) v^H times what the earlier reflectors leave of c. With Y = V diag(tau),
    that is a solve with the unit lower triangle of Y^H V, for Y^H c.
    """
    *items, rows, steps = qr.shape
    v, y = workspace.like(qr), workspace.like(qr)
    yield from expand_unit_lower(v, qr, target)
    yield Multiply(y, v, taus.inserted(len(items), rows))
    adjoint = y.transposed().conjugate()
    overlaps = workspace.packed((*items, steps, steps), qr.dtype)
    shares = workspace.packed((*items, steps, c.shape[-1]), qr.dtype)
    yield MatrixProduct(overlaps, 1, adjoint, v, 0, None)
    yield MatrixProduct(shares, 1, adjoint, c, 0, None)
    yield triangular_solve(shares, overlaps, Kind.UNIT, "L", shares)
    yield MatrixProduct(out, -1, v, shares, 1, c)


@planner
def plan_least_squares(fit: LeastSquares, target: Target, workspace: Workspace) -> Steps:
    fit = collapse_batch(fit, fit.out.rank - 2)
    out, a, (*items, rows, columns) = fit.out, fit.a, fit.a.shape
    teams = ByTeams(_TEAMS, out, a, columns, fit.info, fit.b, kept=fit.qr)
    if out.size and (launch := teams.launch(target, _outputs(teams, None))):
        yield launch
        return
    # With b beside a, the factorisation leaves Q^H b there.
    own, rhs = range(columns), range(columns, columns + out.shape[-1])
    both = workspace.packed((*items, rhs.stop, rows), a.dtype).transposed()
    r = both.block(own, own)
    if columns:
        yield Copy(out=both.part(-1, own), x=a)
        yield Copy(out=both.part(-1, rhs), x=fit.b)
        yield QR(both, both, workspace.dense((*items, columns), a.dtype))
        yield triangular_solve(out, r, Kind.PLAIN, "U", both.block(own, rhs))
    if fit.qr:
        yield Copy(out=fit.qr, x=both.part(-1, own))
    yield find_info(fit.info, r, out, target)
