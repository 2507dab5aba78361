"""Systems with tridiagonal and band matrices, in time and memory that are linear in their order.

`info` is int32, for each matrix: 0, or the number from 1 of a step that failed. `b` is a matrix or
one vector. The corners of band storage are not read.
"""

from anyblas._core.operand import Operand
from anyblas._core.structure import Kind, Storage, Structure
from anyblas._core.types import INT32, SOLVER_TYPES
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import routine
from anyblas._families.band.operations import (
    BandFactors,
    BandFactorsSolve,
    BandSolve,
    TridiagonalSolve,
)
from anyblas._routines import Array, First, Result, Trans, Uplo
from anyblas._routines.solvers import Outs, info, matrices, pivots_of
from anyblas._routines.structures import Multiplied, triangle, whole_number


def gtsv(
    dl: First[Result], d: Array, du: Array, b: Array, *, out: Outs = None
) -> tuple[Result, Result]:
    """(inverse(A) B, info), where A has the diagonal d, with dl below it and du above.

    dl and du have one element fewer. Rows are swapped, so A need not be diagonally dominant. A
    pivot that is exactly zero gives an `info` that is not 0, and a solution of NaN.

    >>> gtsv([1, 1], [0, 0, 1], [1, 1], [2, 4, 5])[0]
    array([1., 2., 3.])
    """
    results: tuple[Array, Array] = _gtsv.run((dl, d, du, b, *_gtsv.outs(out)))
    return results


def gbsv(
    ab: First[Result], b: Array, *, kl: int, ku: int, out: Outs = None
) -> tuple[Result, Result]:
    """(inverse(A) B, info), where A has kl bands below its diagonal and ku above. See `gtsv`.

    `ab` is as for `gbmv` and `scipy.linalg.solve_banded`, with A[i, j] at [ku + i - j, j].

    >>> gbsv([[2, 4], [1, np.nan]], [2, 9], kl=1, ku=0)[0]
    array([1., 2.])
    """
    results: tuple[Array, Array] = _gbsv.run((ab, b, *_gbsv.outs(out)), kl, ku)
    return results


def gbtrf(
    ab: First[Result], *, kl: int, ku: int, out: Outs = None
) -> tuple[Result, Result, Result]:
    """(lu, piv, info): the LU factorisation of a band matrix, as LAPACK's.

    `lu` has kl more bands on top, for what the swaps bring into U, and zeros in its corners. `piv`
    and `info` are as in `getrf`.

    >>> gbtrf([[1, 4], [2, np.nan]], kl=1, ku=0)[:2]
    (array([[ 0. ,  4. ],
           [ 2. , -2. ],
           [ 0.5,  0. ]]), array([1, 1], dtype=int32))
    """
    results: tuple[Array, Array, Array] = _gbtrf.run((ab, *_gbtrf.outs(out)), kl, ku)
    return results


def gbtrs(
    lu: First[Result],
    piv: Array,
    b: Array,
    *,
    kl: int,
    ku: int,
    trans: Trans = "N",
    out: Array | None = None,
) -> Result:
    """inverse(op(A)) B, from what `gbtrf` gives for A. A pivot outside its band gives NaN.

    >>> lu, piv, info = gbtrf([[1, 4], [2, np.nan]], kl=1, ku=0)
    >>> gbtrs(lu, piv, [1, 10], kl=1, ku=0)
    array([1., 2.])
    """
    return _gbtrs.run((lu, piv, b, out), kl, ku, trans)


def pbsv(ab: First[Result], b: Array, *, uplo: Uplo, out: Outs = None) -> tuple[Result, Result]:
    """(inverse(A) B, info), for a positive definite band matrix, stored as for `sbmv`.

    `info` is as in `potrf`, and a failure gives NaN.

    >>> pbsv([[4, 17], [2, np.nan]], [24, 172], uplo="L")[0]
    array([ 1., 10.])
    """
    results: tuple[Array, Array] = _pbsv.run((ab, b, *_pbsv.outs(out)), uplo)
    return results


def pbtrf(ab: First[Result], *, uplo: Uplo, out: Outs = None) -> tuple[Result, Result]:
    """(factor, info): the Cholesky factor of such a matrix, stored alike. Its corner is zero.

    >>> pbtrf([[4, 17], [2, np.nan]], uplo="L")[0]
    array([[2., 4.],
           [1., 0.]])
    """
    results: tuple[Array, Array] = _pbtrf.run((ab, *_pbtrf.outs(out)), uplo)
    return results


def pbtrs(factor: First[Result], b: Array, *, uplo: Uplo, out: Array | None = None) -> Result:
    """inverse(A) B, from the factor that `pbtrf` gives for A.

    >>> pbtrs([[2, 4], [1, np.nan]], [24, 172], uplo="L")
    array([ 1., 10.])
    """
    return _pbtrs.run((factor, b, out), uplo)


def _sides(call: Call, order: int) -> tuple[Operand, Operand]:
    """b, and the solution."""
    if order >= 2**31:
        raise call.refuse(ValueError, f"the order is {order}, but pivots and info must fit int32")
    b = Multiplied.of(call, "b", order, is_right=False)
    return b.turned(b.given), b.result(call)


def _general(
    call: Call, name: str, kl: object, ku: object, *, is_factored: bool = False
) -> tuple[Operand, Structure]:
    ab = matrices(call, name, square=False)
    below, above, order = whole_number(call, "kl", kl), whole_number(call, "ku", ku), ab.shape[-1]
    fill_in, formula = (below, "2 kl + ku + 1") if is_factored else (0, "kl + ku + 1")
    bands = fill_in + below + above + 1
    if ab.shape[-2] != bands:
        raise call.mismatch(name, f"end in ({bands}, {order}): {formula} bands")
    return ab, Structure(Storage.BAND, Kind.PLAIN, order, order, below, above)


def _positive(call: Call, name: str, uplo: object) -> tuple[Operand, Structure]:
    order = matrices(call, name, square=False).shape[-1]
    return triangle(call, name, Storage.BAND, Kind.HERMITIAN, uplo, order)


@routine("gtsv", {"dl": 1, "d": 1, "du": 1, "b": 2}, results=2, rhs="b")
def _gtsv(call: Call) -> TridiagonalSolve:
    call.require_type(SOLVER_TYPES)
    diagonal = call.operand("d")
    below, above = (call.operand(name, (max(diagonal.shape[-1] - 1, 0),)) for name in ("dl", "du"))
    b, out = _sides(call, diagonal.shape[-1])
    return TridiagonalSolve(out, below, diagonal, above, b, info(call))


@routine("gbsv", {"ab": 2, "b": 2}, results=2, rhs="b")
def _gbsv(call: Call, kl: object, ku: object) -> BandSolve:
    ab, structure = _general(call, "ab", kl, ku)
    b, out = _sides(call, structure.rows)
    return BandSolve(out, ab, structure, b, info(call))


@routine("gbtrf", {"ab": 2}, results=3)
def _gbtrf(call: Call, kl: object, ku: object) -> BandFactors:
    ab, structure = _general(call, "ab", kl, ku)
    out = call.result((ab.shape[-2] + structure.below, structure.rows), like=ab)
    return BandFactors(
        out, ab, structure, call.result((structure.rows,), INT32, index=1), info(call)
    )


@routine("gbtrs", {"lu": 2, "piv": 1, "b": 2}, rhs="b")
def _gbtrs(call: Call, kl: object, ku: object, trans: object) -> BandFactorsSolve:
    lu, structure = _general(call, "lu", kl, ku, is_factored=True)
    pivots, flag = pivots_of(call, structure.rows), call.flag("trans", trans, "NTC")
    b, out = _sides(call, structure.rows)
    return BandFactorsSolve(
        out, lu.conjugate() if flag == "C" else lu, structure, pivots, b, flag != "N"
    )


@routine("pbsv", {"ab": 2, "b": 2}, results=2, rhs="b")
def _pbsv(call: Call, uplo: object) -> BandSolve:
    ab, structure = _positive(call, "ab", uplo)
    b, out = _sides(call, structure.rows)
    return BandSolve(out, ab, structure, b, info(call))


@routine("pbtrf", {"ab": 2}, results=2)
def _pbtrf(call: Call, uplo: object) -> BandFactors:
    ab, structure = _positive(call, "ab", uplo)
    return BandFactors(call.result(ab.shape[-2:], like=ab), ab, structure, None, info(call))


@routine("pbtrs", {"factor": 2, "b": 2}, rhs="b")
def _pbtrs(call: Call, uplo: object) -> BandFactorsSolve:
    factor, structure = _positive(call, "factor", uplo)
    b, out = _sides(call, structure.rows)
    return BandFactorsSolve(out, factor, structure, None, b)
