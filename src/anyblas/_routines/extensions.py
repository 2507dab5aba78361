"""Routines beyond the classic BLAS, which rearrange or scale a matrix."""

from typing import Any

from anyblas._core.structure import Kind, Storage
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import routine
from anyblas._families.geam.operations import Multiply
from anyblas._families.im2col.operations import Sliding, Unfold
from anyblas._families.level1.operations import Combine
from anyblas._families.rank_update.operations import Repack
from anyblas._routines import Array, First, Result, Scalar, Side, Trans, Uplo
from anyblas._routines.structures import order_of_packed, stored_shape, triangle, whole_number
from anyblas._routines.vectors import repeated

#: One number for both axes of an image, or one for each: down, then across.
Pair = int | tuple[int, int] | list[int]


def geam(
    a: First[Result],
    b: Array | None = None,
    *,
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    trans_a: Trans = "N",
    trans_b: Trans = "N",
    out: Array | None = None,
) -> Result:
    """alpha op(A) + beta op(B), where op is as in `gemm`. With b, beta defaults to 1.

    A new result has the order of `a`, so that a transpose really moves the elements.

    >>> geam([[1, 2], [3, 4]], alpha=10, trans_a="T")
    array([[10., 30.],
           [20., 40.]])
    """
    return _geam.run((a, b, alpha, beta, out), trans_a, trans_b)


def dgmm(a: First[Result], x: Array, *, side: Side = "L", out: Array | None = None) -> Result:
    """diag(x) A, or A diag(x) if `side` is "R".

    >>> dgmm([[1, 2], [3, 4]], [1, 10], side="R")
    array([[ 1., 20.],
           [ 3., 40.]])
    """
    return _dgmm.run((a, x, out), side)


def tpttr(ap: First[Result], *, uplo: Uplo, out: Array | None = None) -> Result:
    """A triangle that is packed by columns, in full storage.

    The other triangle is zero in a new result, and is left alone in `out`.

    >>> tpttr([1, 2, 3], uplo="U")
    array([[1., 2.],
           [0., 3.]])
    """
    return _tpttr.run((ap, out), uplo)


def trttp(a: First[Result], *, uplo: Uplo, out: Array | None = None) -> Result:
    """The triangle `uplo` of a square matrix, packed by columns.

    >>> trttp([[1, 2], [3, 4]], uplo="L")
    array([1., 3., 4.])
    """
    return _trttp.run((a, out), uplo)


def im2col(
    image: First[Result],
    *,
    kernel_size: Pair,
    padding: Pair = 0,
    stride: Pair = 1,
    dilation: Pair = 1,
    out: Array | None = None,
) -> Result:
    """Each window of an image as a column, as torch.nn.functional.unfold gives it.

    A shape of (..., channels, height, width) becomes (..., channels * window size, windows).

    >>> im2col([[[1, 2, 3]]], kernel_size=(1, 2))
    array([[1., 2.],
           [2., 3.]])
    """
    pairs = kernel_size, padding, stride, dilation
    return _im2col.run((image, out), *(tuple(x) if isinstance(x, list) else x for x in pairs))


@routine("geam", {"a": 2, "b": 2}, ("alpha", "beta"))
def _geam(call: Call, trans_a: object, trans_b: object) -> Combine:
    call.require_type()
    a, flag = call.matrix("a", "trans_a", trans_a), call.flag("trans_b", trans_b, "NTC")
    shape = a.shape[-2:]
    beta, b = call.added("b", shape if flag == "N" else shape[::-1], default=1)
    b = b and call.matrix("b", "trans_b", flag)
    out = call.result(shape, like=call.operand("a"))
    return Combine(out, a, repeated(call.scalar("alpha"), a), repeated(beta, a), b)


@routine("dgmm", {"a": 2, "x": 1})
def _dgmm(call: Call, side: object) -> Multiply:
    call.require_type()
    a, scales_rows = call.operand("a"), call.flag("side", side, "LR") == "L"
    rows, columns = a.shape[-2:]
    x = call.operand("x", (rows if scales_rows else columns,))
    x = x.inserted(x.rank, columns) if scales_rows else x.inserted(x.rank - 1, rows)
    return Multiply(call.result((rows, columns), like=a), a, x)


@routine("tpttr", {"ap": 1})
def _tpttr(call: Call, uplo: object) -> Repack:
    call.require_type()
    order = order_of_packed(call, "ap")
    a, structure = triangle(call, "ap", Storage.PACKED, Kind.PLAIN, uplo, order)
    out = call.result((order, order))
    return Repack(out, a, structure, Storage.FULL, fills_rest=not call.has("out"))


@routine("trttp", {"a": 2})
def _trttp(call: Call, uplo: object) -> Repack:
    call.require_type()
    order = call.operand("a").shape[-1]
    a, structure = triangle(call, "a", Storage.FULL, Kind.PLAIN, uplo, order)
    return Repack(call.result(stored_shape(Storage.PACKED, order)), a, structure, Storage.PACKED)


def _pair(call: Call, name: str, given: Any, least: int) -> list[int]:
    pair = given if isinstance(given, tuple) else (given, given)
    if len(pair) != 2:
        raise call.refuse(ValueError, f"{name} is {given!r}, but must be one integer or two")
    return [whole_number(call, name, each, least) for each in pair]


@routine("im2col", {"image": 3})
def _im2col(
    call: Call, kernel_size: object, padding: object, stride: object, dilation: object
) -> Unfold:
    call.require_type()
    image, axes = call.operand("image"), []
    channels, *sizes = image.shape[-3:]
    for size, taps, margin, step, spacing in zip(
        sizes,
        _pair(call, "kernel_size", kernel_size, 1),
        _pair(call, "padding", padding, 0),
        _pair(call, "stride", stride, 1),
        _pair(call, "dilation", dilation, 1),
        strict=True,
    ):
        window = spacing * (taps - 1) + 1
        if size + 2 * margin < window:
            raise call.mismatch("image", f"span the window's {window} pixels, with its padding")
        places = (size + 2 * margin - window) // step + 1
        axes.append(Sliding(size, taps, places, margin, step, spacing))

    down, across = axes
    taps = down.taps * across.taps
    out = call.result((channels * taps, down.places * across.places))
    *batch, (_, tap_stride), places_axis = out.axes
    out = out.with_axes([*batch, (channels, taps * tap_stride), (taps, tap_stride), places_axis])
    return Unfold(out, image, down, across)
