"""Routines with no public name, on which `anyblas.linalg` and the derivatives stand."""

from anyblas._core.types import INT32, real_of
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import Routine, routine
from anyblas._families.eigen.operations import LeastNorm, Residuals
from anyblas._families.lu.operations import Determinant, Permute
from anyblas._families.qr.operations import QRFactors
from anyblas._families.trsm.operations import ZeroOnDiagonal
from anyblas._routines import Array, Scalar, Uplo
from anyblas._routines.cholesky import describe_cholesky
from anyblas._routines.solvers import matrices
from anyblas._routines.spectra import describe_eigen, eigenpairs, least_norm


def det(a: Array) -> Array:
    return _det.run((a, None))


def slogdet(a: Array) -> tuple[Array, Array]:
    results: tuple[Array, Array] = _slogdet.run((a, None, None))
    return results


def cholesky(a: Array, *, uplo: Uplo) -> tuple[Array, Array]:
    """`potrf`, but its gradient is shared evenly between the two triangles."""
    results: tuple[Array, Array] = _cholesky.run((a, None, None), uplo)
    return results


def qr(a: Array, *, complete: bool = False) -> tuple[Array, Array]:
    results: tuple[Array, Array] = _qr.run((a, None, None), complete)
    return results


def qr_r(a: Array) -> Array:
    return _qr_r.run((a, None))


def eigh(a: Array, *, uplo: Uplo, vectors: bool = True) -> tuple[Array, Array, Array]:
    """`heev`, but its gradient is shared evenly between the two triangles."""
    return eigenpairs(_eigh, a, uplo, vectors, None)


def pinv(a: Array, *, rcond: Scalar | None = None) -> tuple[Array, Array, Array, Array]:
    """What `gelss` gives for the identity."""
    results: tuple[Array, Array, Array, Array] = _pinv.run((a, rcond, None, None, None, None))
    return results


def residuals(a: Array, x: Array, b: Array) -> Array:
    """The squared norm of each column of B - A X, or nothing unless A is tall."""
    return _residuals.run((a, x, b, None))


def zero_on_diagonal(a: Array) -> Array:
    """The `info` that `trtri` would give."""
    return _zero_on_diagonal.run((a, None))


def laswp(x: Array, piv: Array, *, inverts: bool = False) -> Array:
    """x with its rows swapped as `getrf` has swapped those of its matrix, or swapped back."""
    return _laswp.run((x, piv, None), inverts)


@routine("det", {"a": 2})
def _det(call: Call) -> Determinant:
    a = matrices(call, "a", square=True)
    return Determinant(call.result(()), a)


@routine("slogdet", {"a": 2}, results=2)
def _slogdet(call: Call) -> Determinant:
    a = matrices(call, "a", square=True)
    return Determinant(call.result(()), a, call.result((), real_of(a.dtype), index=1))


_cholesky: Routine = routine("cholesky", {"a": 2}, results=2)(describe_cholesky)


@routine("qr", {"a": 2}, results=2)
def _qr(call: Call, complete: bool) -> QRFactors:
    a = matrices(call, "a", square=False)
    rows, columns = a.shape[-2:]
    inner = rows if complete else min(rows, columns)
    q = call.result((rows, inner), like=a)
    return QRFactors(call.result((inner, columns), like=a, index=1), a, q)


@routine("qr_r", {"a": 2})
def _qr_r(call: Call) -> QRFactors:
    a = matrices(call, "a", square=False)
    return QRFactors(call.result((min(a.shape[-2:]), a.shape[-1]), like=a), a, None)


_eigh: Routine = routine("eigh", {"a": 2}, results=3)(describe_eigen)


@routine("pinv", {"a": 2}, ("rcond",), results=4)
def _pinv(call: Call) -> LeastNorm:
    a = matrices(call, "a", square=False)
    return least_norm(call, a, None, call.result(a.shape[:-3:-1], like=a))


@routine("residuals", {"a": 2, "x": 2, "b": 2})
def _residuals(call: Call) -> Residuals:
    a, x, b = matrices(call, "a", square=False), call.operand("x"), call.operand("b")
    count = b.shape[-1] if a.shape[-2] > a.shape[-1] else 0
    return Residuals(call.result((count,), real_of(a.dtype)), a, x, b)


@routine("zero_on_diagonal", {"a": 2})
def _zero_on_diagonal(call: Call) -> ZeroOnDiagonal:
    return ZeroOnDiagonal(call.result((), INT32), matrices(call, "a", square=True))


@routine("laswp", {"x": 2, "piv": 1})
def _laswp(call: Call, inverts: bool) -> Permute:
    x = matrices(call, "x", square=False)
    return Permute(call.result(x.shape[-2:], like=x), x, call.operand("piv", None, INT32), inverts)
