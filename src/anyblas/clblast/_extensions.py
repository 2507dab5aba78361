"""The routines beyond the BLAS."""

from typing import Annotated

import anyblas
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
    Unused,
    X,
    Y,
    Z,
)
from anyblas.clblast._buffers import batched
from anyblas.clblast._level3 import gemm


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


def had(
    n: Size,
    alpha: Scalar,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    beta: Scalar,
    z_buffer: Z,
    z_offset: Count,
    z_inc: Count,
    queue: Queue,
) -> None:
    """z[i] = alpha x[i] y[i] + beta z[i]."""
    x, y = x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    z = z_buffer.vector(n, z_offset, z_inc)
    anyblas.gbmv(x.strided(1, 0), y, z, kl=0, ku=0, alpha=alpha, beta=beta, out=z)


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


def gemmStridedBatched(
    layout: Layout,
    a_transpose: Trans,
    b_transpose: Trans,
    m: Size,
    n: Size,
    k: Size,
    alpha: Scalar,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    a_stride: Count,
    b_buffer: B,
    b_offset: Count,
    b_ld: Count,
    b_stride: Count,
    beta: Scalar,
    c_buffer: C,
    c_offset: Count,
    c_ld: Count,
    c_stride: Count,
    batch_count: Size,
    queue: Queue,
) -> None:
    """gemm, for matrices that are a fixed number of elements apart."""
    a = a_buffer.matrix(layout, m, k, a_offset, a_ld, a_transpose).strided(batch_count, a_stride)
    b = b_buffer.matrix(layout, k, n, b_offset, b_ld, b_transpose).strided(batch_count, b_stride)
    c = c_buffer.matrix(layout, m, n, c_offset, c_ld).strided(batch_count, c_stride)
    a, b, c = a_buffer.checked(a), b_buffer.checked(b), c_buffer.checked(c)
    anyblas.gemm(a, b, c, alpha=alpha, beta=beta, out=c)


def gemmWithTempBuffer(
    layout: Layout,
    a_transpose: Trans,
    b_transpose: Trans,
    m: Size,
    n: Size,
    k: Size,
    alpha: Scalar,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    b_buffer: B,
    b_offset: Count,
    b_ld: Count,
    beta: Scalar,
    c_buffer: C,
    c_offset: Count,
    c_ld: Count,
    queue: Queue,
    temp_buffer: Unused,
) -> None:
    """gemm. anyblas takes any workspace from its own pool, so `temp_buffer` may be None."""
    a, b, c = (a_buffer, a_offset, a_ld), (b_buffer, b_offset, b_ld), (c_buffer, c_offset, c_ld)
    gemm(layout, a_transpose, b_transpose, m, n, k, alpha, *a, *b, beta, *c, queue)


def GemmTempBufferSize(
    layout: Layout,
    a_transpose: Trans,
    b_transpose: Trans,
    m: Size,
    n: Size,
    k: Size,
    a_offset: Count,
    a_ld: Count,
    b_offset: Count,
    b_ld: Count,
    c_offset: Count,
    c_ld: Count,
    queue: Queue,
) -> Annotated[int, "size_t *temp_buffer_size"]:
    """The bytes that gemmWithTempBuffer needs of its caller, which are none."""
    return 0
