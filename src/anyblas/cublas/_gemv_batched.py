"""gemv on batches. With 16-bit matrices the scalars are float32, and y may be."""

from typing import Annotated, Any

from anyblas._classic.views import View
from anyblas._core.types import FLOAT32, accumulator_of
from anyblas.cublas._batches import batches
from anyblas.cublas._handles import Handle
from anyblas.cublas._level3 import multiply
from anyblas.cublas._parameters import (
    Array,
    Arrays,
    Batch,
    Data,
    Int,
    Long,
    Number,
    Size,
    Step,
    Trans,
)

WideScalar = Annotated[Any, Number(lambda call: accumulator_of(call.dtype))]
WideBatch = Annotated[Any, Arrays(lambda call: FLOAT32)]
WideData = Annotated[Any, Array(lambda call: FLOAT32)]


def _shape(trans: str, m: int, n: int) -> tuple[int, int]:
    return (m, n) if trans == "N" else (n, m)


def _column(vector: View) -> View:
    return vector.with_axes([*vector.operand.axes, (1, 0)])


def gemvBatched(
    handle: Handle,
    trans: Trans,
    m: Size,
    n: Size,
    alpha: WideScalar,
    Aarray: Batch,
    lda: Int,
    xarray: Batch,
    incx: Step,
    beta: WideScalar,
    yarray: Batch,
    incy: Step,
    batchCount: Size,
) -> None:
    """gemv, for each item of three arrays of pointers."""
    rows, columns = _shape(trans, m, n)
    a, x = Aarray.matrices(rows, columns, lda, trans), xarray.columns(columns, incx)
    y = yarray.columns(rows, incy)
    for _, (left, right, out) in batches(batchCount if m and n else 0, [a, x], [y]):
        multiply(alpha, left, right, beta, out, "ieee")


def wide_gemvBatched(
    handle: Handle,
    trans: Trans,
    m: Size,
    n: Size,
    alpha: WideScalar,
    Aarray: Batch,
    lda: Int,
    xarray: Batch,
    incx: Step,
    beta: WideScalar,
    yarray: WideBatch,
    incy: Step,
    batchCount: Size,
) -> None:
    """gemv into float32, for each item of three arrays of pointers."""
    gemvBatched(
        handle, trans, m, n, alpha, Aarray, lda, xarray, incx, beta, yarray, incy, batchCount
    )


def gemvStridedBatched(
    handle: Handle,
    trans: Trans,
    m: Size,
    n: Size,
    alpha: WideScalar,
    A: Data,
    lda: Int,
    strideA: Long,
    x: Data,
    incx: Step,
    stridex: Long,
    beta: WideScalar,
    y: Data,
    incy: Step,
    stridey: Long,
    batchCount: Size,
) -> None:
    """gemv, for items that are a fixed number of elements apart."""
    (rows, columns), count = _shape(trans, m, n), batchCount if m and n else 0
    a = A.matrix(rows, columns, lda, trans).strided(count, strideA)
    xs = _column(x.vector(columns, incx)).strided(count, stridex)
    multiply(alpha, a, xs, beta, _column(y.vector(rows, incy)).strided(count, stridey), "ieee")


def wide_gemvStridedBatched(
    handle: Handle,
    trans: Trans,
    m: Size,
    n: Size,
    alpha: WideScalar,
    A: Data,
    lda: Int,
    strideA: Long,
    x: Data,
    incx: Step,
    stridex: Long,
    beta: WideScalar,
    y: WideData,
    incy: Step,
    stridey: Long,
    batchCount: Size,
) -> None:
    """gemv into float32, for items that are a fixed number of elements apart."""
    matrices, vectors = (A, lda, strideA), (x, incx, stridex)
    gemvStridedBatched(
        handle, trans, m, n, alpha, *matrices, *vectors, beta, y, incy, stridey, batchCount
    )
