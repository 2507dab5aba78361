"""QR factorisations by Householder reflectors, products with their Q, and least squares."""

from anyblas._core.operand import Operand
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import routine
from anyblas._families.qr.operations import QR, LeastSquares, QProduct
from anyblas._routines import Array, First, Result, Side, Trans
from anyblas._routines.solvers import Outs, info, matrices, sides_and_solution
from anyblas._routines.structures import Multiplied, whole_number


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


def ungqr(
    qr: First[Result], tau: Array, *, columns: int | None = None, out: Array | None = None
) -> Result:
    """The first `columns` of Q, from what `geqrf` gives. They are orthonormal.

    By default there is one for each reflector, so that A is the result times the top of R. With as
    many as `qr` has rows, the result is all of Q.

    >>> ungqr(*geqrf([[3], [4]]), columns=2).round(3)
    array([[-0.6, -0.8],
           [-0.8,  0.6]])
    """
    return _ungqr.run((qr, tau, out), columns)


def orgqr(
    qr: First[Result], tau: Array, *, columns: int | None = None, out: Array | None = None
) -> Result:
    """The first `columns` of Q, from what `geqrf` gives. See `ungqr`.

    >>> orgqr(*geqrf([[3], [4]])).round(3)
    array([[-0.6],
           [-0.8]])
    """
    return _orgqr.run((qr, tau, out), columns)


def unmqr(
    qr: First[Result],
    tau: Array,
    c: Array,
    *,
    side: Side = "L",
    trans: Trans = "N",
    out: Array | None = None,
) -> Result:
    """op(Q) C, or C op(Q) for `side="R"`, from what `geqrf` gives. c may also be one vector.

    Q is square, and is never formed. op(Q) is Q, Q^T or Q^H as `trans` is "N", "T" or "C".

    >>> unmqr(*geqrf([[3j], [4]]), [3j, 4], trans="C").round(3).real + 0
    array([-5.,  0.])
    """
    return _unmqr.run((qr, tau, c, out), side, trans)


def ormqr(
    qr: First[Result],
    tau: Array,
    c: Array,
    *,
    side: Side = "L",
    trans: Trans = "N",
    out: Array | None = None,
) -> Result:
    """op(Q) C, or C op(Q) for `side="R"`, from what `geqrf` gives. See `unmqr`.

    >>> ormqr(*geqrf([[3], [4]]), [3, 4], trans="T").round(3) + 0
    array([-5.,  0.])
    """
    return _ormqr.run((qr, tau, c, out), side, trans)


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


def _reflectors(call: Call) -> tuple[Operand, Operand]:
    qr, taus = matrices(call, "qr", square=False), call.operand("tau")
    if taus.shape[-1] > min(qr.shape[-2:]):
        raise call.mismatch("tau", f"have at most {min(qr.shape[-2:])} elements")
    return qr, taus


def _form_q(call: Call, columns: object) -> QProduct:
    qr, taus = _reflectors(call)
    rows, steps = qr.shape[-2], taus.shape[-1]
    width = steps if columns is None else whole_number(call, "columns", columns)
    if width > rows:
        raise call.refuse(ValueError, f"columns is {width}, but Q has only {rows}")
    # Later reflectors do not reach these columns.
    return QProduct(
        call.result((rows, width), like=qr), qr, taus.part(-1, range(min(steps, width))), None
    )


def _apply_q(call: Call, side: object, trans: object) -> QProduct:
    qr, taus = _reflectors(call)
    is_right, flag = call.flag("side", side, "LR") == "R", call.flag("trans", trans, "NTC")
    c = Multiplied.of(call, "c", qr.shape[-2], is_right=is_right)
    # C op(Q) is the transpose of op(Q)^T C^T, and Q^T is the adjoint of Q's conjugate.
    is_transposed = (flag != "N") != is_right
    if is_transposed != (flag == "C"):
        qr, taus = qr.conjugate(), taus.conjugate()
    return QProduct(c.result(call), qr, taus, c.turned(c.given), adjoint=is_transposed)


_orgqr, _ungqr = (routine(name, {"qr": 2, "tau": 1})(_form_q) for name in ("orgqr", "ungqr"))
_ormqr, _unmqr = (
    routine(name, {"qr": 2, "tau": 1, "c": 2}, rhs="c")(_apply_q) for name in ("ormqr", "unmqr")
)


@routine("gels", {"a": 2, "b": 2}, results=2, rhs="b")
def _gels(call: Call) -> LeastSquares:
    a = matrices(call, "a", square=False)
    if a.shape[-2] < a.shape[-1]:
        raise call.mismatch("a", "have at least as many rows as columns, for a unique solution")
    b, out = sides_and_solution(call, a)
    return LeastSquares(out, a, b, info(call))
