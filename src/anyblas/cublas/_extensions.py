"""The extensions that move the elements of one matrix."""

from typing import Any

import anyblas
from anyblas._classic.views import Argument, BadArgumentError, View
from anyblas.cublas._handles import Handle
from anyblas.cublas._parameters import Data, Int, Scalar, Side, Size, Trans, Uplo


def _addend(x: Argument, factor: Any, leading: int, trans: str, c: View) -> View:
    matrix = x.matrix(c.shape[0], c.shape[1], leading, trans)
    if x.address == c.start.address != 0 and matrix.operand.strides != c.operand.strides:
        raise BadArgumentError(
            f"{x.name} is C, so it must be as C is: not transposed, and with ldc"
        )
    # A null matrix is allowed where its factor is zero, and c then stands in unread.
    return c if x.is_null and (isinstance(factor, View) or factor == 0) else matrix


def geam(
    handle: Handle,
    transa: Trans,
    transb: Trans,
    m: Size,
    n: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    beta: Scalar,
    B: Data,
    ldb: Int,
    C: Data,
    ldc: Int,
) -> None:
    """C = alpha op(A) + beta op(B), where C is m by n. It may be A or B."""
    c = C.matrix(m, n, ldc)
    a, b = _addend(A, alpha, lda, transa, c), _addend(B, beta, ldb, transb, c)
    anyblas.geam(a, b, alpha=alpha, beta=beta, out=c)


def dgmm(
    handle: Handle,
    mode: Side,
    m: Size,
    n: Size,
    A: Data,
    lda: Int,
    x: Data,
    incx: Int,
    C: Data,
    ldc: Int,
) -> None:
    """C = diag(x) A, or with diag(x) on the right. C is m by n, and may be A."""
    c = C.matrix(m, n, ldc)
    a, diagonal = _addend(A, 1, lda, "N", c), x.vector(m if mode == "L" else n, incx)
    if m and n:
        anyblas.dgmm(a, diagonal, side=mode, out=c)


def tpttr(handle: Handle, uplo: Uplo, n: Size, AP: Data, A: Data, lda: Int) -> None:
    """Copy a packed triangle to that triangle of A."""
    anyblas.tpttr(AP.packed(n), uplo=uplo, out=A.matrix(n, n, lda))


def trttp(handle: Handle, uplo: Uplo, n: Size, A: Data, lda: Int, AP: Data) -> None:
    """Copy a triangle of A to packed storage."""
    anyblas.trttp(A.matrix(n, n, lda), uplo=uplo, out=AP.packed(n))
