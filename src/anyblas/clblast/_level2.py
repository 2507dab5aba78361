"""Level 2.

Row-major band and packed storage are the column-major storage of the transpose. So for those the
other triangle is named, and the transposition is undone by a flag or by conjugation.
"""

from collections.abc import Callable
from typing import Any

import anyblas
from anyblas._classic.views import View
from anyblas.clblast._binding import (
    A,
    Count,
    Diag,
    Layout,
    Queue,
    RealScalar,
    Scalar,
    Size,
    Trans,
    Uplo,
    X,
    Y,
)

_OTHER = {"L": "U", "U": "L"}


def _mirrored(
    routine: Callable[..., Any],
    layout: str,
    uplo: str,
    alpha: Any,
    a: View,
    x: View,
    beta: Any,
    y: View,
) -> None:
    """A product with a band or packed matrix that is symmetric or Hermitian."""
    if layout == "R":
        a, uplo = a.conj(), _OTHER[uplo]
    routine(a, x, y, uplo=uplo, alpha=alpha, beta=beta, out=y)


def _transposed_for(layout: str, a: View, trans: Trans) -> tuple[View, Trans]:
    if layout == "C":
        return a, trans
    return a.conj() if trans == "C" else a, "T" if trans == "N" else "N"


def _triangular(
    routine: Callable[..., Any], layout: str, uplo: str, trans: str, diagonal: str, a: View, x: View
) -> None:
    """A product or a solve with a band or packed triangle."""
    (a, trans), uplo = _transposed_for(layout, a, trans), uplo if layout == "C" else _OTHER[uplo]
    routine(a, x, uplo=uplo, trans=trans, unit_diagonal=diagonal == "U", out=x)


def _packed_update(
    routine: Callable[..., Any], layout: str, uplo: str, alpha: Any, a: View, *vectors: View
) -> None:
    if layout == "R":
        uplo, alpha, vectors = _OTHER[uplo], alpha.conjugate(), tuple(x.conj() for x in vectors)
    routine(*vectors, a, uplo=uplo, alpha=alpha, out=a)


def gemv(
    layout: Layout,
    a_transpose: Trans,
    m: Size,
    n: Size,
    alpha: Scalar,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    beta: Scalar,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    queue: Queue,
) -> None:
    """y = alpha op(A) x + beta y, where A is m by n."""
    rows, columns = (m, n) if a_transpose == "N" else (n, m)
    a = a_buffer.matrix(layout, rows, columns, a_offset, a_ld, a_transpose)
    x, y = x_buffer.vector(columns, x_offset, x_inc), y_buffer.vector(rows, y_offset, y_inc)
    anyblas.gemv(a, x, y, alpha=alpha, beta=beta, out=y)


def gbmv(
    layout: Layout,
    a_transpose: Trans,
    m: Size,
    n: Size,
    kl: Count,
    ku: Count,
    alpha: Scalar,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    beta: Scalar,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    queue: Queue,
) -> None:
    """y = alpha op(A) x + beta y, where A is m by n, with kl bands below and ku above."""
    rows, columns = (m, n) if a_transpose == "N" else (n, m)
    if layout == "R":
        m, n, kl, ku = n, m, ku, kl
    bands = a_buffer.matrix("C", kl + ku + 1, n, a_offset, a_ld)
    a, trans = _transposed_for(layout, bands, a_transpose)
    x, y = x_buffer.vector(columns, x_offset, x_inc), y_buffer.vector(rows, y_offset, y_inc)
    anyblas.gbmv(a, x, y, kl=kl, ku=ku, m=m, alpha=alpha, beta=beta, trans=trans, out=y)


def symv(
    layout: Layout,
    triangle: Uplo,
    n: Size,
    alpha: Scalar,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    beta: Scalar,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    queue: Queue,
) -> None:
    """y = alpha A x + beta y, where A is symmetric."""
    a = a_buffer.matrix(layout, n, n, a_offset, a_ld)
    x, y = x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    anyblas.symv(a, x, y, uplo=triangle, alpha=alpha, beta=beta, out=y)


def hemv(
    layout: Layout,
    triangle: Uplo,
    n: Size,
    alpha: Scalar,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    beta: Scalar,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    queue: Queue,
) -> None:
    """y = alpha A x + beta y, where A is Hermitian."""
    a = a_buffer.matrix(layout, n, n, a_offset, a_ld)
    x, y = x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    anyblas.hemv(a, x, y, uplo=triangle, alpha=alpha, beta=beta, out=y)


def sbmv(
    layout: Layout,
    triangle: Uplo,
    n: Size,
    k: Count,
    alpha: Scalar,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    beta: Scalar,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    queue: Queue,
) -> None:
    """y = alpha A x + beta y, where A is symmetric, with k bands beside its diagonal."""
    a = a_buffer.matrix("C", k + 1, n, a_offset, a_ld)
    x, y = x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    _mirrored(anyblas.sbmv, layout, triangle, alpha, a, x, beta, y)


def hbmv(
    layout: Layout,
    triangle: Uplo,
    n: Size,
    k: Count,
    alpha: Scalar,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    beta: Scalar,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    queue: Queue,
) -> None:
    """y = alpha A x + beta y, where A is Hermitian, with k bands beside its diagonal."""
    a = a_buffer.matrix("C", k + 1, n, a_offset, a_ld)
    x, y = x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    _mirrored(anyblas.hbmv, layout, triangle, alpha, a, x, beta, y)


def spmv(
    layout: Layout,
    triangle: Uplo,
    n: Size,
    alpha: Scalar,
    ap_buffer: A,
    ap_offset: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    beta: Scalar,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    queue: Queue,
) -> None:
    """y = alpha A x + beta y, where A is symmetric, and packed."""
    a = ap_buffer.dense(ap_offset, n * (n + 1) // 2)
    x, y = x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    _mirrored(anyblas.spmv, layout, triangle, alpha, a, x, beta, y)


def hpmv(
    layout: Layout,
    triangle: Uplo,
    n: Size,
    alpha: Scalar,
    ap_buffer: A,
    ap_offset: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    beta: Scalar,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    queue: Queue,
) -> None:
    """y = alpha A x + beta y, where A is Hermitian, and packed."""
    a = ap_buffer.dense(ap_offset, n * (n + 1) // 2)
    x, y = x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    _mirrored(anyblas.hpmv, layout, triangle, alpha, a, x, beta, y)


def trmv(
    layout: Layout,
    triangle: Uplo,
    a_transpose: Trans,
    diagonal: Diag,
    n: Size,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    queue: Queue,
) -> None:
    """x = op(A) x, where A is triangular."""
    a = a_buffer.matrix(layout, n, n, a_offset, a_ld)
    x = x_buffer.vector(n, x_offset, x_inc)
    anyblas.trmv(a, x, uplo=triangle, trans=a_transpose, unit_diagonal=diagonal == "U", out=x)


def trsv(
    layout: Layout,
    triangle: Uplo,
    a_transpose: Trans,
    diagonal: Diag,
    n: Size,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    queue: Queue,
) -> None:
    """x = inverse(op(A)) x, where A is triangular."""
    a = a_buffer.matrix(layout, n, n, a_offset, a_ld)
    x = x_buffer.vector(n, x_offset, x_inc)
    anyblas.trsv(a, x, uplo=triangle, trans=a_transpose, unit_diagonal=diagonal == "U", out=x)


def tbmv(
    layout: Layout,
    triangle: Uplo,
    a_transpose: Trans,
    diagonal: Diag,
    n: Size,
    k: Count,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    queue: Queue,
) -> None:
    """x = op(A) x, where A is triangular, with k bands beside its diagonal."""
    a = a_buffer.matrix("C", k + 1, n, a_offset, a_ld)
    x = x_buffer.vector(n, x_offset, x_inc)
    _triangular(anyblas.tbmv, layout, triangle, a_transpose, diagonal, a, x)


def tbsv(
    layout: Layout,
    triangle: Uplo,
    a_transpose: Trans,
    diagonal: Diag,
    n: Size,
    k: Count,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    queue: Queue,
) -> None:
    """x = inverse(op(A)) x, where A is triangular, with k bands beside its diagonal."""
    a = a_buffer.matrix("C", k + 1, n, a_offset, a_ld)
    x = x_buffer.vector(n, x_offset, x_inc)
    _triangular(anyblas.tbsv, layout, triangle, a_transpose, diagonal, a, x)


def tpmv(
    layout: Layout,
    triangle: Uplo,
    a_transpose: Trans,
    diagonal: Diag,
    n: Size,
    ap_buffer: A,
    ap_offset: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    queue: Queue,
) -> None:
    """x = op(A) x, where A is triangular, and packed."""
    a = ap_buffer.dense(ap_offset, n * (n + 1) // 2)
    x = x_buffer.vector(n, x_offset, x_inc)
    _triangular(anyblas.tpmv, layout, triangle, a_transpose, diagonal, a, x)


def tpsv(
    layout: Layout,
    triangle: Uplo,
    a_transpose: Trans,
    diagonal: Diag,
    n: Size,
    ap_buffer: A,
    ap_offset: Count,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    queue: Queue,
) -> None:
    """x = inverse(op(A)) x, where A is triangular, and packed."""
    a = ap_buffer.dense(ap_offset, n * (n + 1) // 2)
    x = x_buffer.vector(n, x_offset, x_inc)
    _triangular(anyblas.tpsv, layout, triangle, a_transpose, diagonal, a, x)


def ger(
    layout: Layout,
    m: Size,
    n: Size,
    alpha: Scalar,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    queue: Queue,
) -> None:
    """A = A + alpha x y^T."""
    a = a_buffer.matrix(layout, m, n, a_offset, a_ld)
    x, y = x_buffer.vector(m, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    anyblas.ger(x, y, a, alpha=alpha, out=a)


def geru(
    layout: Layout,
    m: Size,
    n: Size,
    alpha: Scalar,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    queue: Queue,
) -> None:
    """A = A + alpha x y^T, with no conjugation."""
    a = a_buffer.matrix(layout, m, n, a_offset, a_ld)
    x, y = x_buffer.vector(m, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    anyblas.geru(x, y, a, alpha=alpha, out=a)


def gerc(
    layout: Layout,
    m: Size,
    n: Size,
    alpha: Scalar,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    queue: Queue,
) -> None:
    """A = A + alpha x y^H."""
    a = a_buffer.matrix(layout, m, n, a_offset, a_ld)
    x, y = x_buffer.vector(m, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    anyblas.gerc(x, y, a, alpha=alpha, out=a)


def syr(
    layout: Layout,
    triangle: Uplo,
    n: Size,
    alpha: Scalar,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    queue: Queue,
) -> None:
    """A = A + alpha x x^T, in one triangle."""
    a = a_buffer.matrix(layout, n, n, a_offset, a_ld)
    x = x_buffer.vector(n, x_offset, x_inc)
    anyblas.syr(x, a, uplo=triangle, alpha=alpha, out=a)


def syr2(
    layout: Layout,
    triangle: Uplo,
    n: Size,
    alpha: Scalar,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    queue: Queue,
) -> None:
    """A = A + alpha (x y^T + y x^T), in one triangle."""
    a = a_buffer.matrix(layout, n, n, a_offset, a_ld)
    x, y = x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    anyblas.syr2(x, y, a, uplo=triangle, alpha=alpha, out=a)


def her(
    layout: Layout,
    triangle: Uplo,
    n: Size,
    alpha: RealScalar,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    queue: Queue,
) -> None:
    """A = A + alpha x x^H, in one triangle."""
    a = a_buffer.matrix(layout, n, n, a_offset, a_ld)
    x = x_buffer.vector(n, x_offset, x_inc)
    anyblas.her(x, a, uplo=triangle, alpha=alpha, out=a)


def her2(
    layout: Layout,
    triangle: Uplo,
    n: Size,
    alpha: Scalar,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    a_buffer: A,
    a_offset: Count,
    a_ld: Count,
    queue: Queue,
) -> None:
    """A = A + alpha x y^H + conj(alpha) y x^H, in one triangle."""
    a = a_buffer.matrix(layout, n, n, a_offset, a_ld)
    x, y = x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    anyblas.her2(x, y, a, uplo=triangle, alpha=alpha, out=a)


def spr(
    layout: Layout,
    triangle: Uplo,
    n: Size,
    alpha: Scalar,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    ap_buffer: A,
    ap_offset: Count,
    queue: Queue,
) -> None:
    """A = A + alpha x x^T, where A is packed."""
    a = ap_buffer.dense(ap_offset, n * (n + 1) // 2)
    x = x_buffer.vector(n, x_offset, x_inc)
    _packed_update(anyblas.spr, layout, triangle, alpha, a, x)


def spr2(
    layout: Layout,
    triangle: Uplo,
    n: Size,
    alpha: Scalar,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    ap_buffer: A,
    ap_offset: Count,
    queue: Queue,
) -> None:
    """A = A + alpha (x y^T + y x^T), where A is packed."""
    a = ap_buffer.dense(ap_offset, n * (n + 1) // 2)
    x, y = x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    _packed_update(anyblas.spr2, layout, triangle, alpha, a, x, y)


def hpr(
    layout: Layout,
    triangle: Uplo,
    n: Size,
    alpha: RealScalar,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    ap_buffer: A,
    ap_offset: Count,
    queue: Queue,
) -> None:
    """A = A + alpha x x^H, where A is packed."""
    a = ap_buffer.dense(ap_offset, n * (n + 1) // 2)
    x = x_buffer.vector(n, x_offset, x_inc)
    _packed_update(anyblas.hpr, layout, triangle, alpha, a, x)


def hpr2(
    layout: Layout,
    triangle: Uplo,
    n: Size,
    alpha: Scalar,
    x_buffer: X,
    x_offset: Count,
    x_inc: Count,
    y_buffer: Y,
    y_offset: Count,
    y_inc: Count,
    ap_buffer: A,
    ap_offset: Count,
    queue: Queue,
) -> None:
    """A = A + alpha x y^H + conj(alpha) y x^H, where A is packed."""
    a = ap_buffer.dense(ap_offset, n * (n + 1) // 2)
    x, y = x_buffer.vector(n, x_offset, x_inc), y_buffer.vector(n, y_offset, y_inc)
    _packed_update(anyblas.hpr2, layout, triangle, alpha, a, x, y)
