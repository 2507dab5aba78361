"""What the C-style interfaces need beyond the routines of the array interface."""

import ctypes
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from anyblas._classic.views import VIEWS, View
from anyblas._core.structure import Kind
from anyblas._core.tracing import untraced
from anyblas._core.types import INT32, accumulator_of, is_complex, real_of
from anyblas._devices.device import HOST
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import routine
from anyblas._dispatch.selection import use_device
from anyblas._families.gemm.operations import MatrixProduct
from anyblas._families.im2col.operations import Fold, Sliding, Unfold
from anyblas._families.level1.operations import Convert, Copy, Givens, Quantise, Reduce, Reduction
from anyblas._families.qr.operations import LeastSquares
from anyblas._routines import matrix_product
from anyblas._routines.solvers import matrices, sides_and_solution
from anyblas._routines.transfers import to_host

_routine = partial(routine, is_recordable=False)


def _whole(call: Call) -> dict[str, Any]:
    return {"out": call.overwritten("out", call.batch), "x": call.operand("x")}


_copy = _routine("copy", {"x": 0})(lambda call: Copy(**_whole(call)))
_convert = _routine("convert", {"x": 0})(lambda call, added: Convert(**_whole(call), added=added))
_quantise = _routine("quantise", {"x": 0})(
    lambda call, bias, factor, shift: Quantise(
        **_whole(call), bias=bias, factor=factor, shift=shift
    )
)


def convert(x: View, out: View, added: int = 0) -> View:
    _convert.run((x, out), added)
    return out


def quantise(x: View, out: View, bias: int, factor: int, shift: int) -> None:
    _quantise.run((x, out), bias, factor, shift)


@_routine("gemm", {"a": 2, "b": 2})
def _integer_product(call: Call) -> MatrixProduct:
    a, b = call.operand("a"), call.operand("b")
    return MatrixProduct(call.result((a.shape[0], b.shape[1])), 1, a, b, 0, None)


def integer_product(a: View, b: View, out: View) -> View:
    """out = a b, all of int32."""
    _integer_product.run((a, b, out))
    return out


@untraced
def transfer(x: View, out: View) -> None:
    """Copy the bytes of each element, between any two devices."""
    x, out = (replace(view, operand=view.operand.as_bytes()) for view in (x, out))
    if x.start.place is not out.start.place:
        x = out.start.beside(to_host(x))
    with use_device(HOST):
        _copy.run((x, out))


def store(number: int, out: View) -> None:
    """Put a number in one int32. On the host that takes no routine, and far less time."""
    start, memory = out.checked().start, out.start.memory
    if start.place is HOST and not (memory and memory.unwritable):
        ctypes.c_int32.from_address(start.address).value = number
        VIEWS.note_write((None, start))
    else:
        transfer(start.beside(np.int32(number)), out)


def reduce_into(result: View, reduce: Callable[..., Any], *vectors: View) -> None:
    """Put a reduction's value in a result of any type, on any device."""
    start, wanted = vectors[0].start, result.operand.dtype
    made = wanted  # An index has the result's own type.
    if wanted.kind != "i":
        summed = accumulator_of(vectors[0].operand.dtype)
        made = summed if wanted.kind == "c" else real_of(summed)
    if vectors[0].operand.size == 0:
        transfer(result.start.beside(np.zeros((), wanted)), result)
    elif result.start.place is not start.place:
        value = to_host(reduce(*vectors, out=start.temporary(made)))
        transfer(result.start.beside(value.astype(wanted)), result)
    elif made == wanted:
        reduce(*vectors, out=result)
    else:
        convert(reduce(*vectors, out=start.temporary(made)), result)


@_routine("index", {"x": 1})
def _index(call: Call, kind: Reduction, of_magnitudes: bool, first: int) -> Reduce:
    of_magnitudes |= is_complex(call.dtype)
    out = call.result((), call.arrays["out"].operand.dtype)
    return Reduce(out, kind, call.operand("x"), None, of_magnitudes, first)


def index_into(result: View, x: View, *, largest: bool, signed: bool = False, first: int) -> None:
    """Put the index of an extreme element, counted from `first`, in an int32 or int64."""
    kind = Reduction.INDEX_OF_LARGEST if largest else Reduction.INDEX_OF_SMALLEST
    reduce_into(result, lambda x, out: _index.run((x, out), kind, not signed, first), x)


@_routine("rotg", {"a": 0, "b": 0}, results=4)
def _rotg(call: Call) -> Givens:
    c, s = call.result((), real_of(call.dtype), index=2), call.result((), index=3)
    z = call.result((), index=1) if call.has("out[1]") else None
    return Givens(
        call.result(()), c, s, call.value("a"), call.value("b"), z, is_complex(call.dtype)
    )


def rotg(a: View, b: View, c: View, s: View) -> None:
    """In place: a becomes r, and a real b the number from which c and s can be recovered."""
    _rotg.run((a, b, a, None if a.operand.dtype.kind == "c" else b, c, s))


@_routine("im2col", {"image": 3})
def _unfold(call: Call, down: Sliding, across: Sliding) -> Unfold:
    image = call.operand("image")
    shape = *image.shape[:-2], down.taps * across.taps, down.places * across.places
    return Unfold(call.overwritten("out", shape), image, down, across)


def unfold(image: View, out: View, down: Sliding, across: Sliding) -> None:
    _unfold.run((image, out), down, across)


@_routine("col2im", {"columns": 3})
def _fold(call: Call, down: Sliding, across: Sliding) -> Fold:
    columns = call.operand("columns")
    image = call.overwritten("out", (*columns.shape[:-2], down.size, across.size))
    return Fold(image, columns, down, across)


def fold(columns: View, image: View, down: Sliding, across: Sliding) -> None:
    _fold.run((columns, image), down, across)


@_routine("gels", {"a": 2, "b": 2}, results=3)
def gels(call: Call) -> LeastSquares:
    """gels, whose solution may be the first rows of b, and whose third result is the QR of a."""
    a = matrices(call, "a", square=False)
    b, out = sides_and_solution(call, a)
    info, qr = call.result((), INT32, index=1), call.result(a.shape[-2:], index=2)
    return LeastSquares(out, a, b, info, qr)


#: gemmt, with a real diagonal.
hermitian_gemmt = matrix_product._gemmt.amended(
    lambda update: replace(update, structure=replace(update.structure, kind=Kind.HERMITIAN))
)
