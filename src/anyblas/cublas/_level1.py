"""Level 1. It refuses no size or increment: with n <= 0 there is nothing to do."""

from collections.abc import Iterator
from typing import Any

import anyblas
from anyblas._classic import routines
from anyblas._classic.views import Argument, View
from anyblas.cublas._handles import Handle
from anyblas.cublas._parameters import (
    Cell,
    Data,
    IndexResult,
    Int,
    RealCell,
    RealResult,
    RealScalar,
    Result,
    Scalar,
)


def _pairs(
    n: int, x: Argument, incx: int, y: Argument, incy: int, *, writes_x: bool = False
) -> Iterator[tuple[View, View]]:
    """The two vectors, or their elements in turn where a written one has an increment of 0."""
    if n <= 0:
        return
    xs, ys = x.vector(n, incx), y.vector(n, incy)
    if incy and (incx or not writes_x):
        yield xs, ys
        return
    xs, ys = xs.checked(), ys.checked()
    for i in range(n):
        yield xs.start.shifted(i * incx).vector(1), ys.start.shifted(i * incy).vector(1)


def _forward(n: int, x: Argument, incx: int) -> View:
    """The vector of a routine that takes any other increment to mean an empty one."""
    return x.vector(max(n, 0) if incx > 0 else 0, incx)


def axpy(handle: Handle, n: Int, alpha: Scalar, x: Data, incx: Int, y: Data, incy: Int) -> None:
    """y = alpha x + y."""
    for xs, ys in _pairs(n, x, incx, y, incy):
        anyblas.axpy(xs, ys, alpha=alpha, out=ys)


def scal(handle: Handle, n: Int, alpha: Scalar, x: Data, incx: Int) -> None:
    """x = alpha x."""
    xs = _forward(n, x, incx)
    anyblas.scal(xs, alpha, out=xs)


def real_scal(handle: Handle, n: Int, alpha: RealScalar, x: Data, incx: Int) -> None:
    """x = alpha x, where alpha is real."""
    scal(handle, n, alpha, x, incx)


def copy(handle: Handle, n: Int, x: Data, incx: Int, y: Data, incy: Int) -> None:
    """y = x."""
    for xs, ys in _pairs(n, x, incx, y, incy):
        anyblas.copy(xs, out=ys)


def swap(handle: Handle, n: Int, x: Data, incx: Int, y: Data, incy: Int) -> None:
    """Exchange x and y."""
    for xs, ys in _pairs(n, x, incx, y, incy, writes_x=True):
        anyblas.swap(xs, ys)


def rot(
    handle: Handle, n: Int, x: Data, incx: Int, y: Data, incy: Int, c: RealScalar, s: Scalar
) -> None:
    """(x, y) = (c x + s y, c y - conj(s) x)."""
    for xs, ys in _pairs(n, x, incx, y, incy, writes_x=True):
        anyblas.rot(xs, ys, c, s, out=(xs, ys))


def real_rot(
    handle: Handle, n: Int, x: Data, incx: Int, y: Data, incy: Int, c: RealScalar, s: RealScalar
) -> None:
    """(x, y) = (c x + s y, c y - s x), where s is real."""
    rot(handle, n, x, incx, y, incy, c, s)


def rotm(handle: Handle, n: Int, x: Data, incx: Int, y: Data, incy: Int, param: Cell) -> None:
    """(x, y) = H (x, y), where `param` is [flag, h11, h21, h12, h22]."""
    for xs, ys in _pairs(n, x, incx, y, incy, writes_x=True):
        anyblas.rotm(xs, ys, param.vector(5), out=(xs, ys))


def rotg(handle: Handle, a: Cell, b: Cell, c: RealCell, s: Cell) -> None:
    """The rotation (c, s) that zeroes b. a becomes r, and a real b what c and s are found from."""
    routines.rotg(a.scalar(), b.scalar(), c.scalar(), s.scalar())


def rotmg(handle: Handle, d1: Cell, d2: Cell, x1: Cell, y1: Scalar, param: Cell) -> None:
    """The modified rotation that zeroes y1, in `param`. d1, d2 and x1 are updated."""
    updated = d1.scalar(), d2.scalar(), x1.scalar()
    anyblas.rotmg(*updated, y1, out=(*updated, param.vector(5)))


def dot(
    handle: Handle, n: Int, x: Data, incx: Int, y: Data, incy: Int, result: Result = None
) -> Any:
    """The sum of x[i] y[i]."""
    vectors = x.vector(max(n, 0), incx), y.vector(max(n, 0), incy)
    routines.reduce_into(result.scalar(), anyblas.dotu, *vectors)


def dotu(
    handle: Handle, n: Int, x: Data, incx: Int, y: Data, incy: Int, result: Result = None
) -> Any:
    """The sum of x[i] y[i], with no conjugation."""
    dot(handle, n, x, incx, y, incy, result)


def dotc(
    handle: Handle, n: Int, x: Data, incx: Int, y: Data, incy: Int, result: Result = None
) -> Any:
    """The sum of conj(x[i]) y[i]."""
    vectors = x.vector(max(n, 0), incx), y.vector(max(n, 0), incy)
    routines.reduce_into(result.scalar(), anyblas.dotc, *vectors)


def nrm2(handle: Handle, n: Int, x: Data, incx: Int, result: RealResult = None) -> Any:
    """The Euclidean norm of x."""
    routines.reduce_into(result.scalar(), anyblas.nrm2, _forward(n, x, incx))


def asum(handle: Handle, n: Int, x: Data, incx: Int, result: RealResult = None) -> Any:
    """The sum of |re x[i]| + |im x[i]|."""
    routines.reduce_into(result.scalar(), anyblas.asum, _forward(n, x, incx))


def iamax(handle: Handle, n: Int, x: Data, incx: Int, result: IndexResult = None) -> Any:
    """The first index, from 1, of the largest |re x[i]| + |im x[i]|. 0 if x is empty."""
    routines.index_into(result.scalar(), _forward(n, x, incx), largest=True, first=1)


def iamin(handle: Handle, n: Int, x: Data, incx: Int, result: IndexResult = None) -> Any:
    """The first index, from 1, of the smallest |re x[i]| + |im x[i]|. 0 if x is empty."""
    routines.index_into(result.scalar(), _forward(n, x, incx), largest=False, first=1)
