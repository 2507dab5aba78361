"""Level 3. Matrices are column-major."""

from collections.abc import Callable
from typing import Any

import anyblas
from anyblas._classic import routines
from anyblas._classic.views import Argument, View
from anyblas._routines import Precision
from anyblas.cublas._handles import Handle, precision_of
from anyblas.cublas._parameters import Data, Diag, Int, RealScalar, Scalar, Side, Size, Trans, Uplo


def multiply(alpha: Any, a: View, b: View, beta: Any, c: View, precision: Precision) -> None:
    """c = alpha a b + beta c, for matrices or batches of them."""
    if not isinstance(alpha, View) and alpha == 0:  # Then a and b may be null.
        a, b = a.without(-1), b.without(-2)
    if c.operand.size:
        anyblas.gemm(a, b, c, alpha=alpha, beta=beta, precision=precision, out=c)


def update(
    routine: Callable[..., Any],
    uplo: str,
    alpha: Any,
    beta: Any,
    c: View,
    *factors: View,
    precision: Precision,
) -> None:
    routine(*factors, c, uplo=uplo, alpha=alpha, beta=beta, precision=precision, out=c)


def factor(x: Argument, n: int, k: int, leading: int, trans: str, flip: str) -> View:
    """The n by k factor of an update. Either kind of transposition means that of the routine."""
    return x.matrix(n, k, leading, "N" if trans == "N" else flip)


def triangle_for(side: str, m: int, n: int) -> tuple[int, int]:
    return (m, m) if side == "L" else (n, n)


def _mirrored(
    routine: Callable[..., Any],
    handle: Handle,
    alpha: Any,
    a: View,
    b: View,
    beta: Any,
    c: View,
    **flags: str,
) -> None:
    if c.operand.size:
        routine(
            a,
            b,
            c,
            **flags,
            alpha=alpha,
            beta=beta,
            precision=precision_of(handle, c.operand.dtype),
            out=c,
        )


def gemm(
    handle: Handle,
    transa: Trans,
    transb: Trans,
    m: Size,
    n: Size,
    k: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    B: Data,
    ldb: Int,
    beta: Scalar,
    C: Data,
    ldc: Int,
) -> None:
    """C = alpha op(A) op(B) + beta C, where op(A) is m by k and op(B) is k by n."""
    a, b = A.matrix(m, k, lda, transa), B.matrix(k, n, ldb, transb)
    multiply(alpha, a, b, beta, C.matrix(m, n, ldc), precision_of(handle, C.dtype))


def gemm3m(
    handle: Handle,
    transa: Trans,
    transb: Trans,
    m: Size,
    n: Size,
    k: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    B: Data,
    ldb: Int,
    beta: Scalar,
    C: Data,
    ldc: Int,
) -> None:
    """As gemm, where three real products may stand for four."""
    a, b = A.matrix(m, k, lda, transa), B.matrix(k, n, ldb, transb)
    multiply(alpha, a, b, beta, C.matrix(m, n, ldc), "3m")


def symm(
    handle: Handle,
    side: Side,
    uplo: Uplo,
    m: Size,
    n: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    B: Data,
    ldb: Int,
    beta: Scalar,
    C: Data,
    ldc: Int,
) -> None:
    """C = alpha A B + beta C, or with A on the right of B. A is symmetric, and C is m by n."""
    a, b, c = A.matrix(*triangle_for(side, m, n), lda), B.matrix(m, n, ldb), C.matrix(m, n, ldc)
    _mirrored(anyblas.symm, handle, alpha, a, b, beta, c, side=side, uplo=uplo)


def hemm(
    handle: Handle,
    side: Side,
    uplo: Uplo,
    m: Size,
    n: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    B: Data,
    ldb: Int,
    beta: Scalar,
    C: Data,
    ldc: Int,
) -> None:
    """C = alpha A B + beta C, or with A on the right of B. A is Hermitian, and C is m by n."""
    a, b, c = A.matrix(*triangle_for(side, m, n), lda), B.matrix(m, n, ldb), C.matrix(m, n, ldc)
    _mirrored(anyblas.hemm, handle, alpha, a, b, beta, c, side=side, uplo=uplo)


def syrk(
    handle: Handle,
    uplo: Uplo,
    trans: Trans,
    n: Size,
    k: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    beta: Scalar,
    C: Data,
    ldc: Int,
) -> None:
    """C = alpha op(A) op(A)^T + beta C, in one triangle. op(A) is n by k."""
    a, c = factor(A, n, k, lda, trans, "T"), C.matrix(n, n, ldc)
    update(anyblas.syrk, uplo, alpha, beta, c, a, precision=precision_of(handle, C.dtype))


def herk(
    handle: Handle,
    uplo: Uplo,
    trans: Trans,
    n: Size,
    k: Size,
    alpha: RealScalar,
    A: Data,
    lda: Int,
    beta: RealScalar,
    C: Data,
    ldc: Int,
) -> None:
    """C = alpha op(A) op(A)^H + beta C, in one triangle. op(A) is n by k."""
    a, c = factor(A, n, k, lda, trans, "C"), C.matrix(n, n, ldc)
    update(anyblas.herk, uplo, alpha, beta, c, a, precision=precision_of(handle, C.dtype))


def syr2k(
    handle: Handle,
    uplo: Uplo,
    trans: Trans,
    n: Size,
    k: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    B: Data,
    ldb: Int,
    beta: Scalar,
    C: Data,
    ldc: Int,
) -> None:
    """C = alpha (op(A) op(B)^T + op(B) op(A)^T) + beta C, in one triangle."""
    a, b = factor(A, n, k, lda, trans, "T"), factor(B, n, k, ldb, trans, "T")
    c = C.matrix(n, n, ldc)
    update(anyblas.syr2k, uplo, alpha, beta, c, a, b, precision=precision_of(handle, C.dtype))


def her2k(
    handle: Handle,
    uplo: Uplo,
    trans: Trans,
    n: Size,
    k: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    B: Data,
    ldb: Int,
    beta: RealScalar,
    C: Data,
    ldc: Int,
) -> None:
    """C = alpha op(A) op(B)^H + conj(alpha) op(B) op(A)^H + beta C, in one triangle."""
    a, b = factor(A, n, k, lda, trans, "C"), factor(B, n, k, ldb, trans, "C")
    c = C.matrix(n, n, ldc)
    update(anyblas.her2k, uplo, alpha, beta, c, a, b, precision=precision_of(handle, C.dtype))


def syrkx(
    handle: Handle,
    uplo: Uplo,
    trans: Trans,
    n: Size,
    k: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    B: Data,
    ldb: Int,
    beta: Scalar,
    C: Data,
    ldc: Int,
) -> None:
    """C = alpha op(A) op(B)^T + beta C, in one triangle."""
    a, b = factor(A, n, k, lda, trans, "T"), factor(B, n, k, ldb, trans, "T")
    c = C.matrix(n, n, ldc)
    update(anyblas.gemmt, uplo, alpha, beta, c, a, b.mT, precision=precision_of(handle, C.dtype))


def herkx(
    handle: Handle,
    uplo: Uplo,
    trans: Trans,
    n: Size,
    k: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    B: Data,
    ldb: Int,
    beta: RealScalar,
    C: Data,
    ldc: Int,
) -> None:
    """C = alpha op(A) op(B)^H + beta C, in one triangle, whose diagonal comes out real."""
    a, b = factor(A, n, k, lda, trans, "C"), factor(B, n, k, ldb, trans, "C")
    c = C.matrix(n, n, ldc)
    routines.hermitian_gemmt.run((a, b.mT.conj(), c, alpha, beta, c), uplo, "N", "N", "ieee", None)


def trmm(
    handle: Handle,
    side: Side,
    uplo: Uplo,
    trans: Trans,
    diag: Diag,
    m: Size,
    n: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    B: Data,
    ldb: Int,
    C: Data,
    ldc: Int,
) -> None:
    """C = alpha op(A) B, or with op(A) on the right. A is triangular, and C may be B."""
    a, b, c = A.matrix(*triangle_for(side, m, n), lda), B.matrix(m, n, ldb), C.matrix(m, n, ldc)
    flags = {"side": side, "uplo": uplo, "trans": trans, "unit_diagonal": diag == "U"}
    if m and n:
        anyblas.trmm(a, b, **flags, alpha=alpha, precision=precision_of(handle, C.dtype), out=c)


def trsm(
    handle: Handle,
    side: Side,
    uplo: Uplo,
    trans: Trans,
    diag: Diag,
    m: Size,
    n: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    B: Data,
    ldb: Int,
) -> None:
    """B = alpha inverse(op(A)) B, or with that on the right. A is triangular."""
    a, b = A.matrix(*triangle_for(side, m, n), lda), B.matrix(m, n, ldb)
    flags = {"side": side, "uplo": uplo, "trans": trans, "unit_diagonal": diag == "U"}
    if m and n:
        anyblas.trsm(a, b, **flags, alpha=alpha, out=b)
