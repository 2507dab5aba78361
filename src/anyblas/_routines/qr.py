"""QR factorisations by Householder reflectors, and least squares."""

from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import routine
from anyblas._families.qr.operations import QR, LeastSquares
from anyblas._routines import Array, First, Result
from anyblas._routines.solvers import Outs, info, matrices, sides_and_solution


def geqrf(a: First[Result], *, out: Outs = None) -> tuple[Result, Result]:
    """(qr, tau), where A = Q R, as in LAPACK. A may be rectangular.

    `qr` holds R. Q is the product of I - tau[k] v v^H over k, where v is 1 in row k, and below that
    is column k of `qr`.

    >>> geqrf([[3], [4]])
    (array([[-5. ],
           [ 0.5]]), array([1.6]))
    """
    results: tuple[Array, Array] = _geqrf.run((a, *_geqrf.outs(out)))
    return results


def gels(a: First[Result], b: Array, *, out: Outs = None) -> tuple[Result, Result]:
    """(x, info), where x makes A x - B least. A has no more columns than rows. b may be a vector.

    A must have full rank, since the method is QR without pivoting. If R has an exact zero on its
    diagonal, `info` is the number from 1 of the first, and x is NaN. Otherwise `info` is 0, even
    where only rounding keeps A from being rank-deficient, and x is then huge and meaningless.

    >>> gels([[1, 0], [1, 1], [1, 2]], [1, 2, 6])[0].round(3)
    array([0.5, 2.5])
    """
    results: tuple[Array, Array] = _gels.run((a, b, *_gels.outs(out)))
    return results


@routine("geqrf", {"a": 2}, results=2)
def _geqrf(call: Call) -> QR:
    a = matrices(call, "a", square=False)
    return QR(call.result(a.shape[-2:], like=a), a, call.result((min(a.shape[-2:]),), index=1))


@routine("gels", {"a": 2, "b": 2}, results=2, rhs="b")
def _gels(call: Call) -> LeastSquares:
    a = matrices(call, "a", square=False)
    if a.shape[-2] < a.shape[-1]:
        raise call.mismatch("a", "have at least as many rows as columns, for a unique solution")
    b, out = sides_and_solution(call, a)
    return LeastSquares(out, a, b, info(call))
