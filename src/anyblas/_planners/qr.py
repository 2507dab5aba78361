"""Plans for QR factorisations, by one team or by halves, and for least squares."""

from anyblas._core.batch import collapse_batch
from anyblas._core.factorisations import QR, LeastSquares
from anyblas._core.operand import Operand, Scratch
from anyblas._core.operations import Copy, MatrixProduct, Multiply
from anyblas._core.plan import Argument, Target
from anyblas._core.structure import Kind
from anyblas._planners.blocks import (
    Steps,
    halves,
    tall_panel,
    triangular_solve,
    verdict,
    widest_tall_panel,
)
from anyblas._planners.matrix_maps import expand_unit_lower
from anyblas._planners.teams import Work


def plan_qr(qr: QR, target: Target, scratch: Scratch) -> Steps:
    qr = collapse_batch(qr, qr.out.rank - 2)
    out, a, taus, (rows, columns), steps = qr.out, qr.a, qr.taus, qr.a.shape[-2:], qr.taus.shape[-1]
    work = Work("qr_team", out, a, steps)
    if launch := work.launch(target, _outputs(work, taus)):
        yield launch
        return
    is_narrow = steps <= widest_tall_panel(a, target)
    if is_narrow and steps == columns:
        yield from tall_panel("qr_tall", out, a, target, taus=work.batch.memory(taus))
        return

    left = range(steps) if is_narrow else halves(steps)[0]
    right, below = range(left.stop, columns), range(left.stop, rows)
    done, early = out.part(-1, left), taus.part(-1, left)
    yield QR(done, a.part(-1, left), early)
    with scratch.scope():
        yield from _reflected(out.part(-1, right), a.part(-1, right), done, early, target, scratch)
    if not is_narrow:
        rest = out.block(below, right)
        yield QR(rest, rest, taus.part(-1, range(left.stop, steps)))


def _outputs(work: Work, taus: Operand | None) -> dict[str, Argument]:
    return {"taus": work.batch.memory(taus), "kept": work.batch.memory(work.kept)}


def _reflected(
    out: Operand, c: Operand, qr: Operand, taus: Operand, target: Target, scratch: Scratch
) -> Steps:
    """out = Q^H c, which is c - V W for the reflectors V.

    Row k of W is conj(tau) v^H times what the earlier reflectors leave of c. With Y = V diag(tau),
    that is a solve with the unit lower triangle of Y^H V, for Y^H c.
    """
    *items, rows, steps = qr.shape
    v, y = scratch.like(qr), scratch.like(qr)
    yield from expand_unit_lower(v, qr, target)
    yield Multiply(y, v, taus.inserted(len(items), rows))
    adjoint = y.transposed().conjugate()
    overlaps = scratch.packed((*items, steps, steps), qr.dtype)
    shares = scratch.packed((*items, steps, c.shape[-1]), qr.dtype)
    yield MatrixProduct(overlaps, 1, adjoint, v, 0, None)
    yield MatrixProduct(shares, 1, adjoint, c, 0, None)
    yield triangular_solve(shares, overlaps, Kind.UNIT, "L", shares)
    yield MatrixProduct(out, -1, v, shares, 1, c)


def plan_least_squares(fit: LeastSquares, target: Target, scratch: Scratch) -> Steps:
    fit = collapse_batch(fit, fit.out.rank - 2)
    out, a, (*items, rows, columns) = fit.out, fit.a, fit.a.shape
    work = Work("qr_team", out, a, columns, fit.info, fit.b, kept=fit.qr)
    if out.size and (launch := work.launch(target, _outputs(work, None))):
        yield launch
        return
    # With b beside a, the factorisation leaves Q^H b there.
    own, sides = range(columns), range(columns, columns + out.shape[-1])
    both = scratch.packed((*items, sides.stop, rows), a.dtype).transposed()
    r = both.block(own, own)
    if columns:
        yield Copy(out=both.part(-1, own), x=a)
        yield Copy(out=both.part(-1, sides), x=fit.b)
        yield QR(both, both, scratch.dense((*items, columns), a.dtype))
        yield triangular_solve(out, r, Kind.PLAIN, "U", both.block(own, sides))
    if fit.qr:
        yield Copy(out=fit.qr, x=both.part(-1, own))
    yield verdict(fit.info, r, out, target)
