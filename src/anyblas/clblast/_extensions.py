"""The routines beyond the BLAS."""

import anyblas
from anyblas._classic import routines
from anyblas._families.im2col.operations import Sliding
from anyblas.clblast._binding import (
    A,
    B,
    C,
    Count,
    Layout,
    Offsets,
    Queue,
    Scalar,
    Scalars,
    Size,
    Trans,
    X,
    Y,
)
from anyblas.clblast._buffers import batched


def _sliding(size: int, taps: int, padding: int, stride: int, dilation: int) -> Sliding:
    """A window that does not fit still has one place."""
    room = size + 2 * padding - dilation * (taps - 1) - 1
    return Sliding(size, taps, max(room, 0) // stride + 1, padding, stride, dilation)


def omatcopy(
    layout: Layout,
    a_transpose: Trans,
    m: Size,
    n: Size,
    alpha: Scalar,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    b_buffer: B,
    b_offset: Count,
    b_ld: Count,
    queue: Queue,
) -> None:
    """B = alpha op(A), where A is m by n."""
    rows, columns = (m, n) if a_transpose == "N" else (n, m)
    a = a_buffer.matrix(layout, rows, columns, a_offset, a_ld, a_transpose)
    b = b_buffer.matrix(layout, rows, columns, b_offset, b_ld)
    anyblas.geam(a, alpha=alpha, out=b)


def im2col(
    channels: Size,
    height: Size,
    width: Size,
    kernel_h: Size,
    kernel_w: Size,
    pad_h: Count,
    pad_w: Count,
    stride_h: Size,
    stride_w: Size,
    dilation_h: Count,
    dilation_w: Count,
    im_buffer: A,
    im_offset: Count,
    col_buffer: B,
    col_offset: Count,
    queue: Queue,
) -> None:
    """Each window of an image of [channels][height][width], as a column of a row-major matrix."""
    down = _sliding(height, kernel_h, pad_h, stride_h, dilation_h)
    across = _sliding(width, kernel_w, pad_w, stride_w, dilation_w)
    image = im_buffer.dense(im_offset, channels, height, width)
    out = col_buffer.dense(col_offset, channels, kernel_h * kernel_w, down.places * across.places)
    routines.unfold(image, out, down, across)


def axpyBatched(
    n: Size,
    alphas: Scalars,
    x_buffer: X,
    x_offsets: Offsets,
    x_inc: Count,
    y_buffer: Y,
    y_offsets: Offsets,
    y_inc: Count,
    batch_count: Size,
    queue: Queue,
) -> None:
    """axpy for each item, with its own alpha and offsets, which are sequences on the host."""
    x, y = x_buffer.vector(n, 0, x_inc), y_buffer.vector(n, 0, y_inc)
    x, y = batched(batch_count, (x_buffer, x, x_offsets), (y_buffer, y, y_offsets))
    anyblas.axpy(x, y, alpha=alphas, out=y)


def gemmBatched(
    layout: Layout,
    a_transpose: Trans,
    b_transpose: Trans,
    m: Size,
    n: Size,
    k: Size,
    alphas: Scalars,
    a_buffer: A,
    a_offsets: Offsets,
    a_ld: Count,
    b_buffer: B,
    b_offsets: Offsets,
    b_ld: Count,
    betas: Scalars,
    c_buffer: C,
    c_offsets: Offsets,
    c_ld: Count,
    batch_count: Size,
    queue: Queue,
) -> None:
    """gemm for each item, with its own scalars and offsets, which are sequences on the host."""
    a = a_buffer.matrix(layout, m, k, 0, a_ld, a_transpose)
    b = b_buffer.matrix(layout, k, n, 0, b_ld, b_transpose)
    c = c_buffer.matrix(layout, m, n, 0, c_ld)
    operands = (a_buffer, a, a_offsets), (b_buffer, b, b_offsets), (c_buffer, c, c_offsets)
    a, b, c = batched(batch_count, *operands)
    anyblas.gemm(a, b, c, alpha=alphas, beta=betas, out=c)
