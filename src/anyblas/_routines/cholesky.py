"""Cholesky factorisations of positive definite matrices, and solves with their factors."""

from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import routine
from anyblas._families.cholesky.operations import Cholesky, CholeskySolve
from anyblas._routines import Array, First, Result, Uplo
from anyblas._routines.solvers import Outs, info, matrices, sides_and_solution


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


@routine("potrf", {"a": 2}, results=2)
def _potrf(call: Call, uplo: object) -> Cholesky:
    a, is_upper = matrices(call, "a", square=True), call.flag("uplo", uplo, "LU") == "U"
    out = call.result(a.shape[-2:], like=a)
    if is_upper:  # A^T = U^T conj(U), which is a lower factorisation.
        out, a = out.transposed(), a.transposed()
    return Cholesky(out, a, info(call), fills_rest=not call.has("out[0]"))


@routine("potrs", {"factor": 2, "b": 2}, rhs="b")
def _potrs(call: Call, uplo: object) -> CholeskySolve:
    factor, is_upper = matrices(call, "factor", square=True), call.flag("uplo", uplo, "LU") == "U"
    b, out = sides_and_solution(call, factor)
    return CholeskySolve(out, factor.transposed().conjugate() if is_upper else factor, b)
