"""Cholesky factorisations of positive definite matrices, and their solutions and inverses."""

from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import routine
from anyblas._families.cholesky.operations import (
    Cholesky,
    CholeskyInverse,
    CholeskySolve,
    PositiveSolve,
)
from anyblas._routines import Array, First, Result, Uplo
from anyblas._routines.solvers import Outs, info, lower_triangle, matrices, sides_and_solution


def potrf(a: First[Result], *, uplo: Uplo, out: Outs = None) -> tuple[Result, Result]:
    """(factor, info), where A = L L^H for `uplo="L"`, and A = U^H U for `uplo="U"`.

    Only that triangle is read and written. A new factor has zeros in the other. `info` is 0, or the
    order of the first leading block that is not positive definite, and then the triangle is NaN.

    >>> potrf([[4, np.nan], [2, 10]], uplo="L")[0]
    array([[2., 0.],
           [1., 3.]])
    """
    results: tuple[Array, Array] = _potrf.run((a, *_potrf.outs(out)), uplo)
    return results


def potrs(factor: First[Result], b: Array, *, uplo: Uplo, out: Array | None = None) -> Result:
    """inverse(A) B, from the factor that `potrf` gives for A. b may also be one vector.

    >>> potrs([[2, np.nan], [1, 4]], [24, 172], uplo="L")
    array([ 1., 10.])
    """
    return _potrs.run((factor, b, out), uplo)


def posv(a: First[Result], b: Array, *, uplo: Uplo, out: Outs = None) -> tuple[Result, Result]:
    """(inverse(A) B, info), for a positive definite A. b may also be one vector.

    Only the `uplo` triangle is read. `info` is as in `potrf`, and a failure gives NaN.

    >>> posv([[4, np.nan], [2, 17]], [24, 172], uplo="L")[0]
    array([ 1., 10.])
    """
    results: tuple[Array, Array] = _posv.run((a, b, *_posv.outs(out)), uplo)
    return results


def potri(factor: First[Result], *, uplo: Uplo, out: Outs = None) -> tuple[Result, Result]:
    """(inverse(A), info), from the factor that `potrf` gives for A. Both triangles are written.

    `info` is 0, or the number from 1 of the first zero on the diagonal, and then all is NaN.

    >>> potri([[2, np.nan], [2, 1]], uplo="L")[0]
    array([[ 1.25, -1.  ],
           [-1.  ,  1.  ]])
    """
    results: tuple[Array, Array] = _potri.run((factor, *_potri.outs(out)), uplo)
    return results


def describe_cholesky(call: Call, uplo: object) -> Cholesky:
    a, is_upper = matrices(call, "a", square=True), call.flag("uplo", uplo, "LU") == "U"
    out = call.result(a.shape[-2:], like=a)
    if is_upper:  # A^T = U^T conj(U), which is a lower factorisation.
        out, a = out.transposed(), a.transposed()
    return Cholesky(out, a, info(call), fills_rest=not call.has("out[0]"))


_potrf = routine("potrf", {"a": 2}, results=2)(describe_cholesky)


@routine("potrs", {"factor": 2, "b": 2}, rhs="b")
def _potrs(call: Call, uplo: object) -> CholeskySolve:
    factor = lower_triangle(call, "factor", uplo)
    b, out = sides_and_solution(call, factor)
    return CholeskySolve(out, factor, b)


@routine("posv", {"a": 2, "b": 2}, results=2, rhs="b")
def _posv(call: Call, uplo: object) -> PositiveSolve:
    a = lower_triangle(call, "a", uplo)
    b, out = sides_and_solution(call, a)
    return PositiveSolve(out, a, b, info(call))


@routine("potri", {"factor": 2}, results=2)
def _potri(call: Call, uplo: object) -> CholeskyInverse:
    factor = lower_triangle(call, "factor", uplo)
    out = call.result(factor.shape[-2:], like=call.operand("factor"))
    return CholeskyInverse(out, factor, info(call))
