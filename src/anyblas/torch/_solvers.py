"""Stand-ins for the operators on which `torch.linalg` and its derivatives stand.

Each gives the operator's results with PyTorch's strides, since compiled graphs rely on those.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from anyblas._dispatch.routine import ROUTINES
from anyblas._routines import Trans, Uplo
from anyblas._routines.cholesky import potri, potrs
from anyblas._routines.lu import GETRF_FROM_ONE, GETRS_FROM_ONE, matinv
from anyblas._routines.qr import gels, geqrf as factor_qr, ungqr, unmqr
from anyblas._routines.spectra import gesvd, heev
from anyblas._routines.structured_matrix import trsm
from anyblas.torch._offers import Offer, require, require_success, stands_in_for, strides_of

aten = torch.ops.aten
_POTRF_WITH_ZEROS = ROUTINES["potrf"].amended(lambda potrf: replace(potrf, fills_rest=True))


def _uplo(upper: bool) -> Uplo:
    return "U" if upper else "L"


def _take_system(offer: Offer, a: Any, b: Any, *more: Any, left: bool = True) -> tuple[int, ...]:
    """Returns the shape of the solution."""
    require(b.dim() >= 2)
    offer.take(a, b, *more, sides=b.shape[-1 if left else -2])
    if a.shape[:-2] == b.shape[:-2]:
        return tuple(b.shape)
    return (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:])


def _aligned(b: Any, a: Any) -> Any:
    """With an axis fewer than a, the routines could not tell b from a batch of vectors."""
    return b[None] if b.dim() == a.dim() - 1 else b


def _are_vectors(b: Any, a: Any) -> bool:
    return bool(b.dim() == 1 or b.shape == a.shape[:-1])


def _factor(offer: Offer, a: Any, *, has_info: bool = True) -> tuple[Any, Any, Any]:
    batch = a.shape[:-2]
    lu, pivots = offer.matrices(a.shape), offer.integers((*batch, min(a.shape[-2:])))
    outs = lu, pivots, offer.integers(batch) if has_info else None
    results: tuple[Any, Any, Any] = GETRF_FROM_ONE.run((a, *outs), True)
    return results


def _substitute(x: Any, lu: Any, pivots: Any, b: Any, *, left: bool, adjoint: bool = False) -> None:
    trans: Trans = "C" if adjoint else "N"
    if not left:  # X op(A) = B is op(A)^T X^T = B^T.
        x, b, lu, trans = x.mT, b.mT, lu.conj() if adjoint else lu, "N" if adjoint else "T"
    GETRS_FROM_ONE.run((lu, pivots, _aligned(b, lu), x), trans)


@stands_in_for(aten.linalg_lu_factor_ex.default, aten.linalg_lu_factor_ex.out)
def lu_factor(offer: Offer, a: Any, pivot: bool = True, check_errors: bool = False) -> Any:
    offer.take(a)
    require(pivot, "it does not pivot")
    lu, pivots, info = _factor(offer, a)
    if check_errors:
        offer.raise_for(info, "torch.linalg.lu_factor_ex")
    return lu, pivots, info


@stands_in_for(aten.linalg_lu_solve.default, aten.linalg_lu_solve.out)
def lu_solve(
    offer: Offer, lu: Any, pivots: Any, b: Any, left: bool = True, adjoint: bool = False
) -> Any:
    shape = _take_system(offer, lu, b, pivots, left=left)
    require(pivots.shape == lu.shape[:-1])
    x = offer.result(shape, order="F" if left else "C")
    _substitute(x, lu, pivots, b, left=left, adjoint=adjoint)
    return x


@stands_in_for(aten._linalg_solve_ex.default, aten._linalg_solve_ex.result)
def solve(offer: Offer, a: Any, b: Any, left: bool = True, check_errors: bool = False) -> Any:
    """It always gives the LU too, since a backward pass may need that."""
    are_vectors = _are_vectors(b, a)
    require(left or not are_vectors)
    sides = b[..., None] if are_vectors else b
    shape = _take_system(offer, a, sides, left=left)
    x = offer.result(shape[:-1] if are_vectors else shape, order="F" if left else "C")
    lu, pivots, info = _factor(offer, a)
    _substitute(x[..., None] if are_vectors else x, lu, pivots, sides, left=left)
    if check_errors:
        offer.raise_for(info, "torch.linalg.solve_ex")
    return x, lu, pivots, info


@stands_in_for(aten.linalg_inv_ex.default, aten.linalg_inv_ex.inverse)
def inv(offer: Offer, a: Any, check_errors: bool = False) -> Any:
    offer.take(a)
    inverse, info = matinv(a, out=(offer.matrices(a.shape), offer.integers(a.shape[:-2])))
    if check_errors:
        offer.raise_for(info, "linalg.inv_ex")
    return inverse, info


def _with_factors(offer: Offer, name: str, a: Any, *results: Any) -> Any:
    """For a contiguous real matrix, PyTorch's backward pass expects the LU of its transpose."""
    a = a.mT if a.is_contiguous() and not a.is_complex() else a
    ROUTINES[name].run((a, *results))
    return *results, *_factor(offer, a, has_info=False)[:2]


@stands_in_for(aten._linalg_det.default, aten._linalg_det.result)
def det(offer: Offer, a: Any) -> Any:
    offer.take(a)
    return _with_factors(offer, "det", a, offer.result(a.shape[:-2]))


@stands_in_for(aten._linalg_slogdet.default, aten._linalg_slogdet.sign)
def slogdet(offer: Offer, a: Any) -> Any:
    offer.take(a)
    return _with_factors(offer, "slogdet", a, offer.result(a.shape[:-2]), offer.reals(a.shape[:-2]))


@stands_in_for(aten.linalg_cholesky_ex.default, aten.linalg_cholesky_ex.L)
def cholesky(offer: Offer, a: Any, upper: bool = False, check_errors: bool = False) -> Any:
    offer.take(a)
    outs = offer.matrices(a.shape), offer.integers(a.shape[:-2])
    factor, info = _POTRF_WITH_ZEROS.run((a, *outs), _uplo(upper))
    if check_errors:
        offer.raise_for(info, "linalg.cholesky_ex")
    return factor, info


@stands_in_for(aten.cholesky.default, name="cholesky")
def older_cholesky(offer: Offer, a: Any, upper: bool = False) -> Any:
    offer.take(a)
    factor, info = _POTRF_WITH_ZEROS.run((a, offer.matrices(a.shape), None), _uplo(upper))
    offer.raise_for(info, "cholesky")
    return factor


@stands_in_for(aten._cholesky_solve_helper.default)
def cholesky_solve(offer: Offer, b: Any, factor: Any, upper: bool) -> Any:
    x = offer.matrices(_take_system(offer, factor, b))
    return potrs(factor, b, uplo=_uplo(upper), out=x)


@stands_in_for(aten.cholesky_inverse.default, aten.cholesky_inverse.out)
def cholesky_inverse(offer: Offer, factor: Any, upper: bool = False) -> Any:
    offer.take(factor)
    inverse, info = potri(factor, uplo=_uplo(upper), out=(offer.matrices(factor.shape), None))
    require_success(info)
    return inverse


@stands_in_for(aten.linalg_solve_triangular.default, aten.linalg_solve_triangular.out)
def solve_triangular(
    offer: Offer, a: Any, b: Any, upper: bool, left: bool = True, unitriangular: bool = False
) -> Any:
    x = offer.matrices(_take_system(offer, a, b, left=left))
    require(x.element_size() > 2)
    flags: dict[str, Any] = {"uplo": _uplo(upper), "side": "L" if left else "R"}
    return trsm(a, _aligned(b, a), **flags, unit_diagonal=unitriangular, out=x)


@stands_in_for(aten.triangular_solve.default, aten.triangular_solve.X, name="solve_triangular")
def triangular_solve(
    offer: Offer,
    b: Any,
    a: Any,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
) -> Any:
    x = offer.matrices(_take_system(offer, a, b))
    require(x.element_size() > 2)
    copy = offer.matrices((*x.shape[:-2], *a.shape[-2:]))
    flags: dict[str, Any] = {"uplo": _uplo(upper), "trans": "T" if transpose else "N"}
    return trsm(a, _aligned(b, a), **flags, unit_diagonal=unitriangular, out=x), copy.copy_(a)


@stands_in_for(aten.linalg_qr.default, aten.linalg_qr.out)
def qr(offer: Offer, a: Any, mode: str = "reduced") -> Any:
    offer.take(a)
    require(mode in ("reduced", "complete", "r"))
    *batch, rows, columns = a.shape
    inner = rows if mode == "complete" else min(rows, columns)
    q = offer.matrices((0,) if mode == "r" else (*batch, rows, inner))
    r = offer.matrices((*batch, inner, columns))
    if mode == "r":
        return q, ROUTINES["qr_r"].run((a, r))
    return ROUTINES["qr"].run((a, q, r), mode == "complete")


@stands_in_for(aten.geqrf.default, aten.geqrf.a)
def geqrf(offer: Offer, a: Any) -> Any:
    offer.take(a)
    outs = offer.matrices(a.shape), offer.result((*a.shape[:-2], min(a.shape[-2:])))
    return factor_qr(a, out=outs)


def _reflectors(a: Any, tau: Any) -> Any:
    require(a.shape[:-2] == tau.shape[:-1] and tau.dim() == a.dim() - 1)
    require(tau.shape[-1] <= min(a.shape[-2:]))
    return a[..., : tau.shape[-1]]


@stands_in_for(aten.linalg_householder_product.default, aten.linalg_householder_product.out)
def householder_product(offer: Offer, a: Any, tau: Any) -> Any:
    offer.take(a, tau)
    return ungqr(_reflectors(a, tau), tau, columns=a.shape[-1], out=offer.matrices(a.shape))


@stands_in_for(aten.ormqr.default, aten.ormqr.out)
def ormqr(
    offer: Offer, a: Any, tau: Any, c: Any, left: bool = True, transpose: bool = False
) -> Any:
    out = offer.matrices(_take_system(offer, a, c, tau, left=left))
    require(a.shape[:-2] == c.shape[:-2] and tau.shape[-1:] == (min(a.shape[-2:]),))
    flags: dict[str, Any] = {"side": "L" if left else "R", "trans": "C" if transpose else "N"}
    return unmqr(_reflectors(a, tau), tau, c, **flags, out=out)


@stands_in_for(aten.linalg_lstsq.out)
def lstsq(
    offer: Offer, a: Any, b: Any, rcond: float | None = None, driver: str | None = None
) -> Any:
    """On CUDA, PyTorch takes A to have full rank, and gives neither a rank nor singular values."""
    are_vectors = _are_vectors(b, a)
    require(are_vectors or b.dim() == a.dim())
    sides = b[..., None] if are_vectors else b
    *batch, rows, count = _take_system(offer, a, sides)
    require(driver == "gels" or (driver is None and a.is_cuda), "it names another driver")
    require(rows >= (columns := a.shape[-1]), "its matrix is wide")
    # PyTorch's solution is the top of a copy of b.
    shape, steps = (*batch, columns, count), strides_of((*batch, rows, count), "F")
    x = offer.strided_result(*((shape[:-1], steps[:-1]) if are_vectors else (shape, steps)))
    residuals = offer.reals((*batch, count) if rows > columns else (0,))
    unknown = offer.result((0,), torch.int64), offer.reals((0,))
    solution, info = gels(a, _aligned(sides, a), out=(x[..., None] if are_vectors else x, None))
    if rows > columns:
        ROUTINES["residuals"].run((a, solution, sides, residuals))
    require_success(info)
    return x, residuals, *unknown


@stands_in_for(aten._linalg_eigh.default, aten._linalg_eigh.eigenvalues)
def eigh(offer: Offer, a: Any, uplo: Any = "L", compute_v: bool = True) -> Any:
    offer.take(a)
    w, v = offer.reals(a.shape[:-1]), offer.matrices(a.shape if compute_v else (0,))
    outs = w, v if compute_v else None, None
    require_success(heev(a, uplo=uplo.upper(), vectors=compute_v, out=outs)[-1])
    return w, v


@stands_in_for(aten._linalg_svd.default, aten._linalg_svd.U)
def svd(
    offer: Offer,
    a: Any,
    full_matrices: bool = False,
    compute_uv: bool = True,
    driver: str | None = None,
) -> Any:
    offer.take(a)
    require(driver is None, "it names a driver")
    *batch, rows, columns = a.shape
    count = min(rows, columns)
    left, right = (rows, columns) if full_matrices else (count, count)
    u, s = (
        offer.matrices((*batch, rows, left) if compute_uv else (0,)),
        offer.reals((*batch, count)),
    )
    vh = offer.result(
        (*batch, right, columns) if compute_uv else (0,), order="C" if a.is_cuda else "F"
    )
    outs = (u, s, vh, None) if compute_uv else (None, s, None, None)
    require_success(gesvd(a, vectors=compute_uv, full_matrices=full_matrices, out=outs)[-1])
    return u, s, vh
