"""Level 1."""

import anyblas
from anyblas._classic import routines
from anyblas._classic.views import View
from anyblas._core.types import INT32, real_of
from anyblas.clblast._binding import Cell, Count, Queue, Scalar, Size, X, Y


def _real_slot(result: View) -> View:
    """A complex routine's real result has the room of a complex one."""
    return result.with_axes([], real_of(result.operand.dtype))


def rotg(
    sa_buffer: Cell,
    sa_offset: Count,
    sb_buffer: Cell,
    sb_offset: Count,
    sc_buffer: Cell,
    sc_offset: Count,
    ss_buffer: Cell,
    ss_offset: Count,
    queue: Queue,
) -> None:
    """The rotation (c, s) that zeroes b. a becomes r, and b what c and s are found from."""
    a, b = sa_buffer.scalar(sa_offset), sb_buffer.scalar(sb_offset)
    routines.rotg(a, b, sc_buffer.scalar(sc_offset), ss_buffer.scalar(ss_offset))


def rotmg(
    sd1_buffer: Cell,
    sd1_offset: Count,
    sd2_buffer: Cell,
    sd2_offset: Count,
    sx1_buffer: Cell,
    sx1_offset: Count,
    sy1_buffer: Cell,
    sy1_offset: Count,
    sparam_buffer: Cell,
    sparam_offset: Count,
    queue: Queue,
) -> None:
    """The modified rotation that zeroes y1, in `sparam`. d1, d2 and x1 are updated."""
    d1, d2 = sd1_buffer.scalar(sd1_offset), sd2_buffer.scalar(sd2_offset)
    x1, y1 = sx1_buffer.scalar(sx1_offset), sy1_buffer.scalar(sy1_offset)
    anyblas.rotmg(d1, d2, x1, y1, out=(d1, d2, x1, sparam_buffer.dense(sparam_offset, 5)))


def rot(
    n: Size,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    cos: Scalar,
    sin: Scalar,
    queue: Queue,
) -> None:
    """(x, y) = (cos x + sin y, cos y - sin x)."""
    x, y = x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    anyblas.rot(x, y, cos, sin, out=(x, y))


def rotm(
    n: Size,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    sparam_buffer: Cell,
    sparam_offset: Count,
    queue: Queue,
) -> None:
    """(x, y) = H (x, y), where `sparam` is [flag, h11, h21, h12, h22]."""
    x, y = x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    anyblas.rotm(x, y, sparam_buffer.dense(sparam_offset, 5), out=(x, y))


def swap(
    n: Size,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    queue: Queue,
) -> None:
    """Exchange x and y."""
    anyblas.swap(x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc))


def scal(n: Size, alpha: Scalar, x_buffer: X, x_offset: Count, x_inc: Count, queue: Queue) -> None:
    """x = alpha x."""
    x = x_buffer.vector(n, x_offset, x_inc)
    anyblas.scal(x, alpha, out=x)


def copy(
    n: Size,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    queue: Queue,
) -> None:
    """y = x."""
    anyblas.copy(x_buffer.vector(n, x_offset, x_inc), out=y_buffer.vector(n, y_offset, y_inc))


def axpy(
    n: Size,
    alpha: Scalar,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    queue: Queue,
) -> None:
    """y = alpha x + y."""
    x, y = x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    anyblas.axpy(x, y, alpha=alpha, out=y)


def dot(
    n: Size,
    dot_buffer: Cell,
    dot_offset: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    queue: Queue,
) -> None:
    """The sum of x[i] y[i]."""
    x, y = x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    routines.reduce_into(dot_buffer.scalar(dot_offset), anyblas.dot, x, y)


def dotu(
    n: Size,
    dot_buffer: Cell,
    dot_offset: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    queue: Queue,
) -> None:
    """The sum of x[i] y[i], with no conjugation."""
    x, y = x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    routines.reduce_into(dot_buffer.scalar(dot_offset), anyblas.dotu, x, y)


def dotc(
    n: Size,
    dot_buffer: Cell,
    dot_offset: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    queue: Queue,
) -> None:
    """The sum of conj(x[i]) y[i]."""
    x, y = x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    routines.reduce_into(dot_buffer.scalar(dot_offset), anyblas.dotc, x, y)


def nrm2(
    n: Size,
    nrm2_buffer: Cell,
    nrm2_offset: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    queue: Queue,
) -> None:
    """The Euclidean norm of x."""
    x = x_buffer.vector(n, x_offset, x_inc)
    routines.reduce_into(_real_slot(nrm2_buffer.scalar(nrm2_offset)), anyblas.nrm2, x)


def asum(
    n: Size,
    asum_buffer: Cell,
    asum_offset: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    queue: Queue,
) -> None:
    """The sum of |re x[i]| + |im x[i]|."""
    x = x_buffer.vector(n, x_offset, x_inc)
    routines.reduce_into(_real_slot(asum_buffer.scalar(asum_offset)), anyblas.asum, x)


def total(
    n: Size,
    sum_buffer: Cell,
    sum_offset: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    queue: Queue,
) -> None:
    """The sum of x[i]."""
    x = x_buffer.vector(n, x_offset, x_inc)
    routines.reduce_into(sum_buffer.scalar(sum_offset), anyblas.sum, x)


def iamax(
    n: Size,
    imax_buffer: Cell,
    imax_offset: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    queue: Queue,
) -> None:
    """The first index, from 0, of the largest |re x[i]| + |im x[i]|."""
    x = x_buffer.vector(n, x_offset, x_inc)
    routines.index_into(imax_buffer.scalar(imax_offset, INT32), x, largest=True, first=0)


def iamin(
    n: Size,
    imin_buffer: Cell,
    imin_offset: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    queue: Queue,
) -> None:
    """The first index, from 0, of the smallest |re x[i]| + |im x[i]|."""
    x = x_buffer.vector(n, x_offset, x_inc)
    routines.index_into(imin_buffer.scalar(imin_offset, INT32), x, largest=False, first=0)


def imax(
    n: Size,
    imax_buffer: Cell,
    imax_offset: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    queue: Queue,
) -> None:
    """The first index, from 0, of the largest x[i]. For complex x, as amax."""
    x = x_buffer.vector(n, x_offset, x_inc)
    routines.index_into(
        imax_buffer.scalar(imax_offset, INT32), x, largest=True, signed=True, first=0
    )


def imin(
    n: Size,
    imin_buffer: Cell,
    imin_offset: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    queue: Queue,
) -> None:
    """The first index, from 0, of the smallest x[i]. For complex x, as amin."""
    x = x_buffer.vector(n, x_offset, x_inc)
    routines.index_into(
        imin_buffer.scalar(imin_offset, INT32), x, largest=False, signed=True, first=0
    )
