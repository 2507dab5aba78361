"""Level 3."""

import anyblas
from anyblas.clblast._binding import (
    A,
    B,
    C,
    Count,
    Diag,
    Layout,
    Queue,
    RealScalar,
    Scalar,
    Side,
    Size,
    Trans,
    Uplo,
)


def _flip(trans: str, own: str) -> str:
    """Either kind of transposition means that of the routine."""
    return "N" if trans == "N" else own


def gemm(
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
) -> None:
    """C = alpha op(A) op(B) + beta C, where op(A) is m by k and op(B) is k by n."""
    a = a_buffer.matrix(layout, m, k, a_offset, a_ld, a_transpose)
    b = b_buffer.matrix(layout, k, n, b_offset, b_ld, b_transpose)
    c = c_buffer.matrix(layout, m, n, c_offset, c_ld)
    anyblas.gemm(a, b, c, alpha=alpha, beta=beta, out=c)


def symm(
    layout: Layout,
    side: Side,
    triangle: Uplo,
    m: Size,
    n: Size,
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
) -> None:
    """C = alpha A B + beta C, or with A on the right of B. A is symmetric, and C is m by n."""
    order = m if side == "L" else n
    a = a_buffer.matrix(layout, order, order, a_offset, a_ld)
    b = b_buffer.matrix(layout, m, n, b_offset, b_ld)
    c = c_buffer.matrix(layout, m, n, c_offset, c_ld)
    anyblas.symm(a, b, c, uplo=triangle, side=side, alpha=alpha, beta=beta, out=c)


def hemm(
    layout: Layout,
    side: Side,
    triangle: Uplo,
    m: Size,
    n: Size,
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
) -> None:
    """C = alpha A B + beta C, or with A on the right of B. A is Hermitian, and C is m by n."""
    order = m if side == "L" else n
    a = a_buffer.matrix(layout, order, order, a_offset, a_ld)
    b = b_buffer.matrix(layout, m, n, b_offset, b_ld)
    c = c_buffer.matrix(layout, m, n, c_offset, c_ld)
    anyblas.hemm(a, b, c, uplo=triangle, side=side, alpha=alpha, beta=beta, out=c)


def syrk(
    layout: Layout,
    triangle: Uplo,
    a_transpose: Trans,
    n: Size,
    k: Size,
    alpha: Scalar,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    beta: Scalar,
    c_buffer: C,
    c_offset: Count,
    c_ld: Count,
    queue: Queue,
) -> None:
    """C = alpha op(A) op(A)^T + beta C, in one triangle. op(A) is n by k."""
    a = a_buffer.matrix(layout, n, k, a_offset, a_ld, _flip(a_transpose, "T"))
    c = c_buffer.matrix(layout, n, n, c_offset, c_ld)
    anyblas.syrk(a, c, uplo=triangle, alpha=alpha, beta=beta, out=c)


def herk(
    layout: Layout,
    triangle: Uplo,
    a_transpose: Trans,
    n: Size,
    k: Size,
    alpha: RealScalar,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    beta: RealScalar,
    c_buffer: C,
    c_offset: Count,
    c_ld: Count,
    queue: Queue,
) -> None:
    """C = alpha op(A) op(A)^H + beta C, in one triangle. op(A) is n by k."""
    a = a_buffer.matrix(layout, n, k, a_offset, a_ld, _flip(a_transpose, "C"))
    c = c_buffer.matrix(layout, n, n, c_offset, c_ld)
    anyblas.herk(a, c, uplo=triangle, alpha=alpha, beta=beta, out=c)


def syr2k(
    layout: Layout,
    triangle: Uplo,
    ab_transpose: Trans,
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
) -> None:
    """C = alpha (op(A) op(B)^T + op(B) op(A)^T) + beta C, in one triangle."""
    a = a_buffer.matrix(layout, n, k, a_offset, a_ld, _flip(ab_transpose, "T"))
    b = b_buffer.matrix(layout, n, k, b_offset, b_ld, _flip(ab_transpose, "T"))
    c = c_buffer.matrix(layout, n, n, c_offset, c_ld)
    anyblas.syr2k(a, b, c, uplo=triangle, alpha=alpha, beta=beta, out=c)


def her2k(
    layout: Layout,
    triangle: Uplo,
    ab_transpose: Trans,
    n: Size,
    k: Size,
    alpha: Scalar,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    b_buffer: B,
    b_offset: Count,
    b_ld: Count,
    beta: RealScalar,
    c_buffer: C,
    c_offset: Count,
    c_ld: Count,
    queue: Queue,
) -> None:
    """C = alpha op(A) op(B)^H + conj(alpha) op(B) op(A)^H + beta C, in one triangle."""
    a = a_buffer.matrix(layout, n, k, a_offset, a_ld, _flip(ab_transpose, "C"))
    b = b_buffer.matrix(layout, n, k, b_offset, b_ld, _flip(ab_transpose, "C"))
    c = c_buffer.matrix(layout, n, n, c_offset, c_ld)
    anyblas.her2k(a, b, c, uplo=triangle, alpha=alpha, beta=beta, out=c)


def trmm(
    layout: Layout,
    side: Side,
    triangle: Uplo,
    a_transpose: Trans,
    diagonal: Diag,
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
    """B = alpha op(A) B, or with that on the right. A is triangular."""
    order = m if side == "L" else n
    a = a_buffer.matrix(layout, order, order, a_offset, a_ld)
    b = b_buffer.matrix(layout, m, n, b_offset, b_ld)
    flags = {"uplo": triangle, "trans": a_transpose, "unit_diagonal": diagonal == "U", "side": side}
    anyblas.trmm(a, b, **flags, alpha=alpha, out=b)


def trsm(
    layout: Layout,
    side: Side,
    triangle: Uplo,
    a_transpose: Trans,
    diagonal: Diag,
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
    """B = alpha inverse(op(A)) B, or with that on the right. A is triangular."""
    order = m if side == "L" else n
    a = a_buffer.matrix(layout, order, order, a_offset, a_ld)
    b = b_buffer.matrix(layout, m, n, b_offset, b_ld)
    flags = {"uplo": triangle, "trans": a_transpose, "unit_diagonal": diagonal == "U", "side": side}
    anyblas.trsm(a, b, **flags, alpha=alpha, out=b)
