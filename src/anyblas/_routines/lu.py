"""LU factorisations, and the solutions and inverses that come from them.

Pivots are int32 from 0, as in `scipy.linalg.lu_factor`. `info` is int32, for each matrix: 0, or the
number from 1 of the first zero on the diagonal of U. `b` is a matrix or one vector.
"""

from dataclasses import replace

from anyblas._core.operand import Operand
from anyblas._core.types import INT32
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import routine
from anyblas._families.lu.operations import LU, Inverse, LinearSolve, LUInverse, LUSolve
from anyblas._routines import Array, First, Result, Trans
from anyblas._routines.solvers import Outs, info, matrices, pivots_of, sides_and_solution
from anyblas._routines.structures import switch


def getrf(
    a: First[Result], *, pivot: bool = True, out: Outs = None
) -> tuple[Result, Result, Result]:
    """(lu, piv, info), where P A = L U. A may be rectangular.

    `lu` holds U, and L below its unit diagonal. Row i was swapped with row piv[i], in turn. `info`
    is 0, or the number from 1 of the first zero pivot, and the factors are complete either way.
    With `pivot=False` no rows are swapped, which is not stable.

    >>> lu, piv, info = getrf([[1, 2], [4, 4]])
    >>> lu, piv, int(info)
    (array([[4.  , 4.  ],
           [0.25, 1.  ]]), array([1, 1], dtype=int32), 0)
    """
    results: tuple[Array, Array, Array] = _getrf.run((a, *_getrf.outs(out)), pivot)
    return results


def getrs(
    lu: First[Result], piv: Array, b: Array, *, trans: Trans = "N", out: Array | None = None
) -> Result:
    """inverse(op(A)) B, from what `getrf` gives for a square A. b may also be one vector.

    op(A) is A, A^T or A^H as `trans` is "N", "T" or "C". A pivot that names no row gives NaN.

    >>> lu, piv, info = getrf([[1, 2], [4, 4]])
    >>> getrs(lu, piv, [21, 44])
    array([ 1., 10.])
    """
    return _getrs.run((lu, piv, b, out), trans)


def getri(lu: First[Result], piv: Array, *, out: Outs = None) -> tuple[Result, Result]:
    """(inverse(A), info), from what `getrf` gives for a square A. A singular one gives NaN.

    >>> lu, piv, info = getrf([[1, 2], [4, 4]])
    >>> getri(lu, piv)[0]
    array([[-1.  ,  0.5 ],
           [ 1.  , -0.25]])
    """
    results: tuple[Array, Array] = _getri.run((lu, piv, *_getri.outs(out)))
    return results


def gesv(a: First[Result], b: Array, *, out: Outs = None) -> tuple[Result, Result]:
    """(inverse(A) B, info), by LU with partial pivoting. b may also be one vector.

    A pivot that is exactly zero gives an `info` as in `getrf`, and a solution of NaN. Where
    rounding hides that A is singular, `info` is 0 and the solution is huge.

    >>> gesv([[[1, 2], [4, 4]], [[1, 2], [2, 4]]], [21, 44])
    (array([[ 1., 10.],
           [nan, nan]]), array([0, 2], dtype=int32))
    """
    results: tuple[Array, Array] = _gesv.run((a, b, *_gesv.outs(out)))
    return results


def matinv(a: First[Result], *, out: Outs = None) -> tuple[Result, Result]:
    """(inverse(A), info). An exactly zero pivot gives an `info` as in `getrf`, and all NaN.

    >>> matinv([[1, 2], [4, 4]])[0]
    array([[-1.  ,  0.5 ],
           [ 1.  , -0.25]])
    """
    results: tuple[Array, Array] = _matinv.run((a, *_matinv.outs(out)))
    return results


@routine("getrf", {"a": 2}, results=3)
def _getrf(call: Call, pivot: object) -> LU:
    a, exchanges = matrices(call, "a", square=False), switch(call, "pivot", pivot)
    if (rows := a.shape[-2]) >= 2**31:
        raise call.refuse(ValueError, f"a has {rows} rows, but its pivots must fit int32")
    out = call.result(a.shape[-2:], like=a)
    pivots = call.result((min(a.shape[-2:]),), INT32, index=1)
    return LU(out, a, pivots, info(call), exchanges)


def _factors(call: Call) -> tuple[Operand, Operand]:
    lu = matrices(call, "lu", square=True)
    return lu, pivots_of(call, lu.shape[-1])


@routine("getrs", {"lu": 2, "piv": 1, "b": 2}, rhs="b")
def _getrs(call: Call, trans: object) -> LUSolve:
    (lu, pivots), flag = _factors(call), call.flag("trans", trans, "NTC")
    b, out = sides_and_solution(call, lu)
    return LUSolve(out, lu.conjugate() if flag == "C" else lu, pivots, b, flag != "N")


@routine("getri", {"lu": 2, "piv": 1}, results=2)
def _getri(call: Call) -> LUInverse:
    lu, pivots = _factors(call)
    return LUInverse(call.result(lu.shape[-2:], like=lu), lu, pivots, info(call))


@routine("gesv", {"a": 2, "b": 2}, results=2, rhs="b")
def _gesv(call: Call) -> LinearSolve:
    a = matrices(call, "a", square=True)
    b, out = sides_and_solution(call, a)
    return LinearSolve(out, a, b, info(call))


@routine("matinv", {"a": 2}, results=2)
def _matinv(call: Call) -> Inverse:
    a = matrices(call, "a", square=True)
    return Inverse(call.result(a.shape[-2:], like=a), a, info(call))


#: The same routines with pivots that count from 1, as cuBLAS's and PyTorch's do.
GETRF_FROM_ONE, GETRS_FROM_ONE, GETRI_FROM_ONE = (
    each.amended(lambda operation: replace(operation, first_row=1))
    for each in (_getrf, _getrs, _getri)
)
