"""Products and triangular solves of batches."""

from typing import Any

import anyblas
from anyblas._routines import Precision
from anyblas.cublas import _level3
from anyblas.cublas._batches import Matrices, batches
from anyblas.cublas._handles import Handle, precision_of
from anyblas.cublas._parameters import Batch, Data, Diag, Int, Long, Scalar, Side, Size, Trans, Uplo


def promise_alignment(k: int, *factors: Any) -> None:
    """cuBLAS has its callers align 16-bit factors in a table to as much as divides a line of k."""
    for each in factors:
        if each.dtype.itemsize == 2:
            each.alignment = 16 if k % 8 == 0 else 4 if k % 2 == 0 else 2


def _listed_products(
    alpha: Any, a: Matrices, b: Matrices, beta: Any, c: Matrices, count: int, precision: Precision
) -> None:
    for _, (left, right, out) in batches(count, [a, b], [c]):
        _level3.multiply(alpha, left, right, beta, out, precision)


def gemmBatched(
    handle: Handle,
    transa: Trans,
    transb: Trans,
    m: Size,
    n: Size,
    k: Size,
    alpha: Scalar,
    Aarray: Batch,
    lda: Int,
    Barray: Batch,
    ldb: Int,
    beta: Scalar,
    Carray: Batch,
    ldc: Int,
    batchCount: Size,
) -> None:
    """gemm, for each item of three arrays of pointers."""
    promise_alignment(k, Aarray, Barray)
    a, b = Aarray.matrices(m, k, lda, transa), Barray.matrices(k, n, ldb, transb)
    c = Carray.matrices(m, n, ldc)
    _listed_products(alpha, a, b, beta, c, batchCount, precision_of(handle, Carray.dtype))


def gemm3mBatched(
    handle: Handle,
    transa: Trans,
    transb: Trans,
    m: Size,
    n: Size,
    k: Size,
    alpha: Scalar,
    Aarray: Batch,
    lda: Int,
    Barray: Batch,
    ldb: Int,
    beta: Scalar,
    Carray: Batch,
    ldc: Int,
    batchCount: Size,
) -> None:
    """As gemmBatched, where three real products may stand for four."""
    a, b = Aarray.matrices(m, k, lda, transa), Barray.matrices(k, n, ldb, transb)
    c = Carray.matrices(m, n, ldc)
    _listed_products(alpha, a, b, beta, c, batchCount, "3m")


def gemmStridedBatched(
    handle: Handle,
    transa: Trans,
    transb: Trans,
    m: Size,
    n: Size,
    k: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    strideA: Long,
    B: Data,
    ldb: Int,
    strideB: Long,
    beta: Scalar,
    C: Data,
    ldc: Int,
    strideC: Long,
    batchCount: Size,
) -> None:
    """gemm, for matrices that are a fixed number of elements apart."""
    a = A.matrix(m, k, lda, transa).strided(batchCount, strideA)
    b = B.matrix(k, n, ldb, transb).strided(batchCount, strideB)
    c = C.matrix(m, n, ldc).strided(batchCount, strideC)
    _level3.multiply(alpha, a, b, beta, c, precision_of(handle, C.dtype))


def gemm3mStridedBatched(
    handle: Handle,
    transa: Trans,
    transb: Trans,
    m: Size,
    n: Size,
    k: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    strideA: Long,
    B: Data,
    ldb: Int,
    strideB: Long,
    beta: Scalar,
    C: Data,
    ldc: Int,
    strideC: Long,
    batchCount: Size,
) -> None:
    """As gemmStridedBatched, where three real products may stand for four."""
    a = A.matrix(m, k, lda, transa).strided(batchCount, strideA)
    b = B.matrix(k, n, ldb, transb).strided(batchCount, strideB)
    c = C.matrix(m, n, ldc).strided(batchCount, strideC)
    _level3.multiply(alpha, a, b, beta, c, "3m")


def trsmBatched(
    handle: Handle,
    side: Side,
    uplo: Uplo,
    trans: Trans,
    diag: Diag,
    m: Size,
    n: Size,
    alpha: Scalar,
    A: Batch,
    lda: Int,
    B: Batch,
    ldb: Int,
    batchCount: Size,
) -> None:
    """trsm, for each item of two arrays of pointers."""
    a, b = A.matrices(*_level3.triangle_for(side, m, n), lda), B.matrices(m, n, ldb)
    flags = {"side": side, "uplo": uplo, "trans": trans, "unit_diagonal": diag == "U"}
    for _, (triangles, sides) in batches(batchCount, [a], [b]):
        anyblas.trsm(triangles, sides, **flags, alpha=alpha, out=sides)
