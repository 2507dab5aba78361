"""Plans for eigenvalues, singular values and least squares of least norm."""

from dataclasses import replace
from typing import NamedTuple

from anyblas._core.arguments import Arguments, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.structure import Structure
from anyblas._core.target import Target
from anyblas._core.types import real_of
from anyblas._core.workspace import Workspace
from anyblas._families.eigen.jacobi import by_rotations
from anyblas._families.eigen.operations import SVD, Eigen, LeastNorm, Residuals
from anyblas._families.eigen.tridiagonal import Spectrum
from anyblas._families.factorisation.blocks import cleared
from anyblas._families.geam.operations import Multiply
from anyblas._families.gemm.operations import MatrixProduct
from anyblas._families.level1.elementwise import thread_per_item
from anyblas._families.level1.operations import Reduce, Reduction
from anyblas._families.planning import Steps, planner
from anyblas._families.qr.operations import QR, QProduct
from anyblas._families.qr.tree import shortened_fit, side_by_side
from anyblas._families.rank_update.planner import expand_part, fill_identity


class Extent(NamedTuple):
    rows: int
    columns: int


def _finished(vectors: Operand, r: Operand | None, info: Operand, target: Target) -> Launch:
    batch, (rows, columns) = Batch(info.shape, vectors.dtype), vectors.shape[-2:]
    arguments: Arguments = {
        "extent": Extent(rows, columns),
        "along_rows": vectors.is_along_rows,
        "out": batch.memory(vectors),
        "r": batch.memory(r),
        "info": batch.memory(info),
    }
    return thread_per_item(
        "eigen/finish.cl", "finish_vectors", batch, target, arguments, rows * columns
    )


@planner
def plan_eigen(eigen: Eigen, target: Target, workspace: Workspace) -> Steps:
    eigen = collapse_batch(eigen, eigen.out.rank - 1)
    if eigen.out.size and (launch := by_rotations(eigen, target)):
        yield launch
        return
    assert eigen.info  # Only the leaves of a larger problem have none, and they fit.
    if not eigen.out.size:
        yield cleared(eigen.info)
        return
    spectrum = Spectrum(eigen.a, target, workspace, embeds=False)
    yield from spectrum.steps(eigen.out, eigen.vectors, eigen.info)
    if eigen.vectors:
        yield _finished(eigen.vectors, None, eigen.info, target)


@planner
def plan_svd(svd: SVD, target: Target, workspace: Workspace) -> Steps:
    svd = collapse_batch(svd, svd.out.rank - 1)
    if svd.a.shape[-2] < svd.a.shape[-1]:
        svd = svd.transposed()
    rows, columns = svd.a.shape[-2:]
    if not columns:
        yield cleared(svd.info)
        yield from fill_identity(svd.u, target) if svd.u and svd.u.size else ()
    elif rows > columns:
        yield from _through_qr(svd, target, workspace)
    elif launch := by_rotations(svd, target):
        yield launch
    else:
        yield from _through_eigenvectors(svd, target, workspace)


def _upper(r: Operand, qr: Operand, target: Target) -> list[Launch]:
    rows, columns = r.shape[-2:]
    part = replace(Structure.general(rows, columns), below=0)
    return expand_part(r, qr.block(range(rows), range(columns)), part, target)


def _through_qr(svd: SVD, target: Target, workspace: Workspace) -> Steps:
    a, u, (*items, _, columns) = svd.a, svd.u, svd.a.shape
    qr, taus = workspace.like(a), workspace.dense((*items, columns), a.dtype)
    r, own = workspace.dense((*items, columns, columns), a.dtype), range(columns)
    yield QR(qr, a, taus)
    yield from _upper(r, qr, target)
    yield from fill_identity(u, target) if u else ()
    yield replace(svd, a=r, u=u and u.block(own, own))
    if u:
        yield QProduct(u, qr, taus, u)
    if u and u.shape[-1] > columns:
        yield _finished(u, None, svd.info, target)


def _through_eigenvectors(svd: SVD, target: Target, workspace: Workspace) -> Steps:
    """The eigenvectors of [0 A^H; A 0] are (v; u) for each singular value.

    Where two values are small, their vectors mix with those of their negatives, by as much as
    changes A by a rounding. QR then takes that out of each half, from the largest value down.
    """
    a, (*items, order, _) = svd.a, svd.a.shape
    both = workspace.packed((*items, 2 * order, order), a.dtype) if svd.u else None
    with workspace.scope():
        yield from Spectrum(a, target, workspace, embeds=True).steps(svd.out, both, svd.info)
    if not (both and svd.u and svd.vh):
        return
    taus = workspace.dense((*items, order), a.dtype)
    for first, out in ((0, svd.vh.transposed()), (order, svd.u)):
        half = both.part(-2, range(first, first + order))
        yield QR(half, half if first else half.conjugate(), taus)
        yield QProduct(out, half, taus, None)
        yield _finished(out, half, svd.info, target)


@planner
def plan_least_norm(fit: LeastNorm, target: Target, workspace: Workspace) -> Steps:
    fit = collapse_batch(fit, fit.out.rank - 2)
    a, b, (*items, rows, columns) = fit.a, fit.b, fit.a.shape
    if not a.size:
        yield from map(cleared, (fit.out, fit.rank, fit.info))
        return
    if b and rows > columns:  # R and Q^H b have the same solution, and Q is never formed.
        if steps := shortened_fit(fit, b, target, workspace):
            yield from steps
            return
        both = workspace.packed((*items, rows, columns + b.shape[-1]), a.dtype)
        r = workspace.dense((*items, columns, columns), a.dtype)
        yield from side_by_side(both, a, b)
        yield QR(both, both, workspace.dense((*items, columns), a.dtype))
        yield from _upper(r, both, target)
        yield replace(fit, a=r, b=both.block(range(columns), range(columns, both.shape[-1])))
        return

    batch, count = Batch(fit.batch, a.dtype), min(rows, columns)
    u, vh = (workspace.packed((*items, *x), a.dtype) for x in ((rows, count), (count, columns)))
    yield SVD(fit.values, a, u, vh, fit.info)
    shares = u.transposed().conjugate()
    if b:
        adjoint, shares = shares, workspace.packed((*items, count, b.shape[-1]), a.dtype)
        yield MatrixProduct(shares, 1, adjoint, b, 0, None)
    arguments: Arguments = {
        "extent": Extent(count, shares.shape[-1]),
        "roundings": fit.size if fit.rcond is None else 1,
        "out": batch.memory(shares),
        "values": batch.memory(fit.values),
        "rconds": batch.value(-1 if fit.rcond is None else fit.rcond),
        "ranks": batch.memory(fit.rank),
    }
    threads = count * (shares.shape[-1] + 1)
    yield thread_per_item("eigen/finish.cl", "divide_rows", batch, target, arguments, threads)
    yield MatrixProduct(fit.out, 1, vh.transposed().conjugate(), shares, 0, None)


@planner
def plan_residuals(sums: Residuals, target: Target, workspace: Workspace) -> Steps:
    residuals, norms = (
        workspace.like(sums.b),
        workspace.dense(sums.out.shape, real_of(sums.a.dtype)),
    )
    yield MatrixProduct(residuals, -1, sums.a, sums.x, 1, sums.b)
    yield Reduce(norms, Reduction.NORM, residuals.transposed(), of_magnitudes=True)
    yield Multiply(sums.out, norms, norms)
