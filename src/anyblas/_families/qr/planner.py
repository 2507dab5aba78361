"""Plans for QR factorisations and for least squares.

What a team can hold is one launch. A larger matrix is cut into panels, and the reflectors of each
are applied to the columns after it.
"""

from dataclasses import replace

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.structure import Kind, Structure
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.common.mailbox import can_cooperate, cooperating
from anyblas._families.common.staging import is_large_batch
from anyblas._families.factorisation.blocks import find_info, halves, triangular_solve
from anyblas._families.factorisation.teams import ByTeams, TeamKernel
from anyblas._families.level1.operations import Copy
from anyblas._families.planning import Step, Steps, planner
from anyblas._families.qr.operations import QR, LeastSquares, QProduct, QRFactors
from anyblas._families.qr.panels import factor_blocks, narrowest_block
from anyblas._families.qr.tree import shortened_fit, side_by_side, tree_panel, widest_tree_panel
from anyblas._families.rank_update.planner import expand_part

_TEAMS = TeamKernel("qr/qr_team.cl", "qr_team", sums_columns=True)


@planner
def plan_qr(qr: QR, target: Target, workspace: Workspace) -> Steps:
    qr = collapse_batch(qr, qr.out.rank - 2)
    if launch := _by_teams(qr, target):
        yield launch
        return
    block = _tuning.parameters(target, qr.a.dtype, "ormqr")["block"]
    while qr.taus.shape[-1] > block:
        yield from _leading(qr, block, target, workspace)
        qr = _trailing(qr, block)
    yield from _by_halves(qr, target, workspace)


def _by_teams(qr: QR, target: Target) -> Launch | None:
    if qr.a.shape[-2] > _tuning.parameters(target, qr.a.dtype, "qr_panel")["tallest_for_teams"]:
        return None
    teams = ByTeams(_TEAMS, qr.out, qr.a, qr.taus.shape[-1])
    return teams.launch(target, _outputs(teams, qr.taus))


def _outputs(teams: ByTeams, taus: Operand | None) -> Arguments:
    return {"taus": teams.batch.memory(taus), "kept": teams.batch.memory(teams.kept)}


def _by_halves(qr: QR, target: Target, workspace: Workspace) -> Steps:
    with workspace.scope():
        if panel := _panel(qr, target, workspace):
            yield from panel
            return
    steps = qr.taus.shape[-1]
    if steps < qr.a.shape[-1] and steps <= widest_tree_panel(qr.a, target):
        yield from _leading(qr, steps, target, workspace)
        return
    middle = halves(steps)[0].stop
    yield from _leading(qr, middle, target, workspace)
    yield from _by_halves(_trailing(qr, middle), target, workspace)


def _leading(qr: QR, steps: int, target: Target, workspace: Workspace) -> Steps:
    """Make the first reflectors, and apply them to the other columns."""
    left, right = range(steps), range(steps, qr.a.shape[-1])
    done, taus = qr.out.part(-1, left), qr.taus.part(-1, left)
    yield from _by_halves(QR(done, qr.a.part(-1, left), taus), target, workspace)
    yield QProduct(qr.out.part(-1, right), done, taus, qr.a.part(-1, right), adjoint=True)


def _trailing(qr: QR, steps: int) -> QR:
    """What is left after that."""
    rest = qr.out.block(*(range(steps, size) for size in qr.out.shape[-2:]))
    return QR(rest, rest, qr.taus.part(-1, range(steps, qr.taus.shape[-1])))


def _panel(qr: QR, target: Target, workspace: Workspace) -> list[Step]:
    """The steps for a matrix that needs no halving, or else none."""
    a, steps, batch = qr.a, qr.taus.shape[-1], Batch(qr.batch, qr.a.dtype)
    if is_large_batch(batch, target) and (launch := _by_teams(qr, target)):
        return [launch]
    if not (block := narrowest_block(a.shape[-1], a.dtype, target)):
        return []
    is_tall = a.shape[-2] > block.height
    launch = factor_blocks(block, a, steps, out=qr.out, taus=qr.taus, cooperates=is_tall)
    if not is_tall:
        return [launch]
    if can_cooperate(launch.groups, target):
        posted = launch.groups // batch.count * (block.width + 2) + block.width
        return cooperating(launch, batch, posted, workspace)
    if steps == a.shape[-1] <= widest_tree_panel(a, target):
        return tree_panel(qr, block, target, workspace)
    return []


@planner
def plan_qr_factors(factors: QRFactors, target: Target, workspace: Workspace) -> Steps:
    factors = collapse_batch(factors, factors.out.rank - 2)
    r, a, (*items, rows, columns) = factors.out, factors.a, factors.a.shape
    qr, taus = workspace.like(a), workspace.dense((*items, min(rows, columns)), a.dtype)
    yield QR(qr, a, taus)
    if r.size:
        upper = replace(Structure.general(*r.shape[-2:]), below=0)
        yield from expand_part(r, qr.part(-2, range(r.shape[-2])), upper, target)
    if factors.q:
        yield QProduct(factors.q, qr, taus, None)


@planner
def plan_least_squares(fit: LeastSquares, target: Target, workspace: Workspace) -> Steps:
    fit = collapse_batch(fit, fit.out.rank - 2)
    out, a, (*items, rows, columns) = fit.out, fit.a, fit.a.shape
    teams = ByTeams(_TEAMS, out, a, columns, fit.info, fit.b, kept=fit.qr)
    if out.size and (launch := teams.launch(target, _outputs(teams, None))):
        yield launch
        return
    if out.size and not fit.qr and (steps := shortened_fit(fit, fit.b, target, workspace)):
        yield from steps
        return
    # With b beside a, the factorisation leaves Q^H b there.
    own, rhs = range(columns), range(columns, columns + out.shape[-1])
    both = workspace.packed((*items, rows, rhs.stop), a.dtype)
    r = both.block(own, own)
    if columns:
        yield from side_by_side(both, a, fit.b)
        yield QR(both, both, workspace.dense((*items, columns), a.dtype))
        yield triangular_solve(out, r, Kind.PLAIN, "U", both.block(own, rhs))
    if fit.qr:
        yield Copy(out=fit.qr, x=both.part(-1, own))
    yield find_info(fit.info, r, out, target)
