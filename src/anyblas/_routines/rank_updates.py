"""Level 2: updates of rank one and two. Without `a`, A is zero.

The symmetric and Hermitian routines read and write only the triangle `uplo` ("L" or "U"). In a new
result the other triangle is that of `a`. A Hermitian diagonal comes out real, unless alpha is zero.
"""

from functools import partial

from anyblas._core.structure import Kind, Storage, Structure
from anyblas._core.types import is_complex
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import Routine, routine
from anyblas._families.rank_update.operations import RankUpdate
from anyblas._routines import Array, First, Result, Scalar, Uplo
from anyblas._routines.structures import stored_shape


def ger(
    x: First[Result],
    y: Array,
    a: Array | None = None,
    *,
    alpha: Scalar = 1,
    out: Array | None = None,
) -> Result:
    """A + alpha x y^T, for real vectors. Complex ones need `geru` or `gerc`.

    >>> ger([1, 2], [1, 10])
    array([[ 1., 10.],
           [ 2., 20.]])
    """
    return _ger.run((x, y, a, alpha, out))


def geru(
    x: First[Result],
    y: Array,
    a: Array | None = None,
    *,
    alpha: Scalar = 1,
    out: Array | None = None,
) -> Result:
    """A + alpha x y^T.

    >>> geru([1j], [1j])
    array([[-1.+0.j]])
    """
    return _geru.run((x, y, a, alpha, out))


def gerc(
    x: First[Result],
    y: Array,
    a: Array | None = None,
    *,
    alpha: Scalar = 1,
    out: Array | None = None,
) -> Result:
    """A + alpha x y^H.

    >>> gerc([1j], [1j])
    array([[1.+0.j]])
    """
    return _gerc.run((x, y, a, alpha, out))


def syr(
    x: First[Result],
    a: Array | None = None,
    *,
    uplo: Uplo,
    alpha: Scalar = 1,
    out: Array | None = None,
) -> Result:
    """A + alpha x x^T, in the triangle `uplo`.

    >>> syr([1, 2], uplo="L")
    array([[1., 0.],
           [2., 4.]])
    """
    return _syr.run((x, a, alpha, out), uplo)


def her(
    x: First[Result],
    a: Array | None = None,
    *,
    uplo: Uplo,
    alpha: Scalar = 1,
    out: Array | None = None,
) -> Result:
    """A + alpha x x^H, in the triangle `uplo`. alpha is real.

    >>> her([1, 2j], uplo="L")
    array([[1.+0.j, 0.+0.j],
           [0.+2.j, 4.+0.j]])
    """
    return _her.run((x, a, alpha, out), uplo)


def spr(
    x: First[Result],
    a: Array | None = None,
    *,
    uplo: Uplo,
    alpha: Scalar = 1,
    out: Array | None = None,
) -> Result:
    """A + alpha x x^T, where A is packed as for `spmv`.

    >>> spr([1, 2], uplo="L")
    array([1., 2., 4.])
    """
    return _spr.run((x, a, alpha, out), uplo)


def hpr(
    x: First[Result],
    a: Array | None = None,
    *,
    uplo: Uplo,
    alpha: Scalar = 1,
    out: Array | None = None,
) -> Result:
    """A + alpha x x^H, where A is packed as for `spmv`. alpha is real.

    >>> hpr([1, 2j], uplo="L")
    array([1.+0.j, 0.+2.j, 4.+0.j])
    """
    return _hpr.run((x, a, alpha, out), uplo)


def syr2(
    x: First[Result],
    y: Array,
    a: Array | None = None,
    *,
    uplo: Uplo,
    alpha: Scalar = 1,
    out: Array | None = None,
) -> Result:
    """A + alpha x y^T + alpha y x^T, in the triangle `uplo`.

    >>> syr2([1, 2], [1, 0], uplo="U")
    array([[2., 2.],
           [0., 0.]])
    """
    return _syr2.run((x, y, a, alpha, out), uplo)


def her2(
    x: First[Result],
    y: Array,
    a: Array | None = None,
    *,
    uplo: Uplo,
    alpha: Scalar = 1,
    out: Array | None = None,
) -> Result:
    """A + alpha x y^H + conj(alpha) y x^H, in the triangle `uplo`.

    >>> her2([1 + 1j], [2j], uplo="U")
    array([[4.+0.j]])
    """
    return _her2.run((x, y, a, alpha, out), uplo)


def spr2(
    x: First[Result],
    y: Array,
    a: Array | None = None,
    *,
    uplo: Uplo,
    alpha: Scalar = 1,
    out: Array | None = None,
) -> Result:
    """A + alpha x y^T + alpha y x^T, where A is packed as for `spmv`.

    >>> spr2([1, 2], [1, 0], uplo="U")
    array([2., 2., 0.])
    """
    return _spr2.run((x, y, a, alpha, out), uplo)


def hpr2(
    x: First[Result],
    y: Array,
    a: Array | None = None,
    *,
    uplo: Uplo,
    alpha: Scalar = 1,
    out: Array | None = None,
) -> Result:
    """A + alpha x y^H + conj(alpha) y x^H, where A is packed as for `spmv`.

    >>> hpr2([1 + 1j], [2j], uplo="U")
    array([4.+0.j])
    """
    return _hpr2.run((x, y, a, alpha, out), uplo)


def _describe_general(conjugates: bool | None, call: Call) -> RankUpdate:
    call.require_type()
    if conjugates is None and is_complex(call.dtype):
        complaint = (
            f"x has type {call.dtype}. Use gerc, which conjugates y, or geru, which does not"
        )
        raise call.refuse(TypeError, complaint)
    x, y = call.operand("x"), call.operand("y")
    shape = x.shape[-1], y.shape[-1]
    a = call.operand("a", shape) if call.has("a") else None
    out, y = call.result(shape, like=a), y.conjugate() if conjugates else y
    return RankUpdate(out, a, Structure.general(*shape), call.scalar("alpha"), x, y)


def _describe_mirrored(
    storage: Storage, kind: Kind, rank: int, call: Call, uplo: object
) -> RankUpdate:
    call.require_type()
    x = call.operand("x")
    y = call.operand("y", x.shape[-1:]) if rank == 2 else x
    order, is_hermitian = x.shape[-1], kind is Kind.HERMITIAN
    shape = stored_shape(storage, order)
    a = call.operand("a", shape) if call.has("a") else None
    return RankUpdate(
        structure=Structure.triangle(
            storage, kind, order, call.flag("uplo", uplo, "LU"), order - 1
        ),
        a=a,
        alpha=call.scalar("alpha", real=is_hermitian and rank == 1),
        x=x,
        y=y.conjugate() if is_hermitian else y,
        out=call.result(shape, like=a),
        adds_mirror=rank == 2,
        fills_rest=storage is Storage.FULL and not call.has("out"),
    )


def _general(name: str, *, conjugates: bool | None) -> Routine:
    return routine(name, {"x": 1, "y": 1, "a": 2}, ("alpha",))(
        partial(_describe_general, conjugates)
    )


def _mirrored(name: str, storage: Storage, kind: Kind, *, rank: int) -> Routine:
    operands = dict.fromkeys("xy"[:rank], 1) | {"a": storage.rank}
    return routine(name, operands, ("alpha",))(partial(_describe_mirrored, storage, kind, rank))


_ger = _general("ger", conjugates=None)
_geru = _general("geru", conjugates=False)
_gerc = _general("gerc", conjugates=True)
_syr = _mirrored("syr", Storage.FULL, Kind.SYMMETRIC, rank=1)
_her = _mirrored("her", Storage.FULL, Kind.HERMITIAN, rank=1)
_spr = _mirrored("spr", Storage.PACKED, Kind.SYMMETRIC, rank=1)
_hpr = _mirrored("hpr", Storage.PACKED, Kind.HERMITIAN, rank=1)
_syr2 = _mirrored("syr2", Storage.FULL, Kind.SYMMETRIC, rank=2)
_her2 = _mirrored("her2", Storage.FULL, Kind.HERMITIAN, rank=2)
_spr2 = _mirrored("spr2", Storage.PACKED, Kind.SYMMETRIC, rank=2)
_hpr2 = _mirrored("hpr2", Storage.PACKED, Kind.HERMITIAN, rank=2)
