"""Level 2. Matrices are column-major, and band and packed storage are those of the classic BLAS."""

from collections.abc import Callable
from typing import Any

import anyblas
from anyblas._classic.views import Argument, View
from anyblas.cublas._handles import Handle
from anyblas.cublas._parameters import Data, Diag, Int, RealScalar, Scalar, Size, Step, Trans, Uplo


def _product(
    routine: Callable[..., Any], alpha: Any, a: View, x: View, beta: Any, y: View, **options: Any
) -> None:
    if x.operand.size and y.operand.size:  # Otherwise y is not even scaled.
        routine(a, x, y, alpha=alpha, beta=beta, **options, out=y)


def _triangular(
    routine: Callable[..., Any], uplo: str, trans: str, diag: str, a: View, x: View
) -> None:
    routine(a, x, uplo=uplo, trans=trans, unit_diagonal=diag == "U", out=x)


def _update(routine: Callable[..., Any], alpha: Any, a: View, *vectors: View, **uplo: str) -> None:
    if a.operand.size:
        routine(*vectors, a, alpha=alpha, **uplo, out=a)


def _lenient(a: Argument, rows: int, columns: int, leading: int) -> View:
    """A matrix that may have a leading dimension of 0 if it has no rows."""
    return a.matrix(rows, columns, leading or int(rows == 0))


def gemv(
    handle: Handle,
    trans: Trans,
    m: Int,
    n: Int,
    alpha: Scalar,
    A: Data,
    lda: Int,
    x: Data,
    incx: Int,
    beta: Scalar,
    y: Data,
    incy: Step,
) -> None:
    """y = alpha op(A) x + beta y, where A is m by n. A negative size counts as 0."""
    m, n = max(m, 0), max(n, 0)
    rows, columns = (m, n) if trans == "N" else (n, m)
    xs, ys = x.vector(columns, incx), y.vector(rows, incy)
    _product(anyblas.gemv, alpha, _lenient(A, m, n, lda), xs, beta, ys, trans=trans)


def gbmv(
    handle: Handle,
    trans: Trans,
    m: Size,
    n: Size,
    kl: Size,
    ku: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    x: Data,
    incx: Step,
    beta: Scalar,
    y: Data,
    incy: Step,
) -> None:
    """y = alpha op(A) x + beta y, where A is m by n, with kl bands below and ku above."""
    rows, columns = (m, n) if trans == "N" else (n, m)
    xs, ys = x.vector(columns, incx), y.vector(rows, incy)
    bands = A.matrix(kl + ku + 1, n, lda)
    _product(anyblas.gbmv, alpha, bands, xs, beta, ys, kl=kl, ku=ku, m=m, trans=trans)


def symv(
    handle: Handle,
    uplo: Uplo,
    n: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    x: Data,
    incx: Step,
    beta: Scalar,
    y: Data,
    incy: Step,
) -> None:
    """y = alpha A x + beta y, where A is symmetric."""
    xs, ys = x.vector(n, incx), y.vector(n, incy)
    _product(anyblas.symv, alpha, _lenient(A, n, n, lda), xs, beta, ys, uplo=uplo)


def hemv(
    handle: Handle,
    uplo: Uplo,
    n: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    x: Data,
    incx: Step,
    beta: Scalar,
    y: Data,
    incy: Step,
) -> None:
    """y = alpha A x + beta y, where A is Hermitian."""
    xs, ys = x.vector(n, incx), y.vector(n, incy)
    _product(anyblas.hemv, alpha, _lenient(A, n, n, lda), xs, beta, ys, uplo=uplo)


def sbmv(
    handle: Handle,
    uplo: Uplo,
    n: Size,
    k: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    x: Data,
    incx: Step,
    beta: Scalar,
    y: Data,
    incy: Step,
) -> None:
    """y = alpha A x + beta y, where A is symmetric, with k bands beside its diagonal."""
    xs, ys = x.vector(n, incx), y.vector(n, incy)
    _product(anyblas.sbmv, alpha, A.matrix(k + 1, n, lda), xs, beta, ys, uplo=uplo)


def hbmv(
    handle: Handle,
    uplo: Uplo,
    n: Size,
    k: Size,
    alpha: Scalar,
    A: Data,
    lda: Int,
    x: Data,
    incx: Step,
    beta: Scalar,
    y: Data,
    incy: Step,
) -> None:
    """y = alpha A x + beta y, where A is Hermitian, with k bands beside its diagonal."""
    xs, ys = x.vector(n, incx), y.vector(n, incy)
    _product(anyblas.hbmv, alpha, A.matrix(k + 1, n, lda), xs, beta, ys, uplo=uplo)


def spmv(
    handle: Handle,
    uplo: Uplo,
    n: Size,
    alpha: Scalar,
    AP: Data,
    x: Data,
    incx: Step,
    beta: Scalar,
    y: Data,
    incy: Step,
) -> None:
    """y = alpha A x + beta y, where A is symmetric, and packed."""
    xs, ys = x.vector(n, incx), y.vector(n, incy)
    _product(anyblas.spmv, alpha, AP.packed(n), xs, beta, ys, uplo=uplo)


def hpmv(
    handle: Handle,
    uplo: Uplo,
    n: Size,
    alpha: Scalar,
    AP: Data,
    x: Data,
    incx: Step,
    beta: Scalar,
    y: Data,
    incy: Step,
) -> None:
    """y = alpha A x + beta y, where A is Hermitian, and packed."""
    xs, ys = x.vector(n, incx), y.vector(n, incy)
    _product(anyblas.hpmv, alpha, AP.packed(n), xs, beta, ys, uplo=uplo)


def trmv(
    handle: Handle,
    uplo: Uplo,
    trans: Trans,
    diag: Diag,
    n: Size,
    A: Data,
    lda: Int,
    x: Data,
    incx: Step,
) -> None:
    """x = op(A) x, where A is triangular."""
    _triangular(anyblas.trmv, uplo, trans, diag, A.matrix(n, n, lda), x.vector(n, incx))


def trsv(
    handle: Handle,
    uplo: Uplo,
    trans: Trans,
    diag: Diag,
    n: Size,
    A: Data,
    lda: Int,
    x: Data,
    incx: Step,
) -> None:
    """x = inverse(op(A)) x, where A is triangular."""
    _triangular(anyblas.trsv, uplo, trans, diag, A.matrix(n, n, lda), x.vector(n, incx))


def tbmv(
    handle: Handle,
    uplo: Uplo,
    trans: Trans,
    diag: Diag,
    n: Size,
    k: Size,
    A: Data,
    lda: Int,
    x: Data,
    incx: Step,
) -> None:
    """x = op(A) x, where A is triangular, with k bands beside its diagonal."""
    _triangular(anyblas.tbmv, uplo, trans, diag, A.matrix(k + 1, n, lda), x.vector(n, incx))


def tbsv(
    handle: Handle,
    uplo: Uplo,
    trans: Trans,
    diag: Diag,
    n: Size,
    k: Size,
    A: Data,
    lda: Int,
    x: Data,
    incx: Step,
) -> None:
    """x = inverse(op(A)) x, where A is triangular, with k bands beside its diagonal."""
    _triangular(anyblas.tbsv, uplo, trans, diag, A.matrix(k + 1, n, lda), x.vector(n, incx))


def tpmv(
    handle: Handle, uplo: Uplo, trans: Trans, diag: Diag, n: Size, AP: Data, x: Data, incx: Step
) -> None:
    """x = op(A) x, where A is triangular, and packed."""
    _triangular(anyblas.tpmv, uplo, trans, diag, AP.packed(n), x.vector(n, incx))


def tpsv(
    handle: Handle, uplo: Uplo, trans: Trans, diag: Diag, n: Size, AP: Data, x: Data, incx: Step
) -> None:
    """x = inverse(op(A)) x, where A is triangular, and packed."""
    _triangular(anyblas.tpsv, uplo, trans, diag, AP.packed(n), x.vector(n, incx))


def ger(
    handle: Handle,
    m: Size,
    n: Size,
    alpha: Scalar,
    x: Data,
    incx: Step,
    y: Data,
    incy: Step,
    A: Data,
    lda: Int,
) -> None:
    """A = A + alpha x y^T."""
    _update(anyblas.geru, alpha, A.matrix(m, n, lda), x.vector(m, incx), y.vector(n, incy))


def geru(
    handle: Handle,
    m: Size,
    n: Size,
    alpha: Scalar,
    x: Data,
    incx: Step,
    y: Data,
    incy: Step,
    A: Data,
    lda: Int,
) -> None:
    """A = A + alpha x y^T, with no conjugation."""
    ger(handle, m, n, alpha, x, incx, y, incy, A, lda)


def gerc(
    handle: Handle,
    m: Size,
    n: Size,
    alpha: Scalar,
    x: Data,
    incx: Step,
    y: Data,
    incy: Step,
    A: Data,
    lda: Int,
) -> None:
    """A = A + alpha x y^H."""
    _update(anyblas.gerc, alpha, A.matrix(m, n, lda), x.vector(m, incx), y.vector(n, incy))


def syr(
    handle: Handle, uplo: Uplo, n: Size, alpha: Scalar, x: Data, incx: Step, A: Data, lda: Int
) -> None:
    """A = A + alpha x x^T, in one triangle."""
    _update(anyblas.syr, alpha, A.matrix(n, n, lda), x.vector(n, incx), uplo=uplo)


def syr2(
    handle: Handle,
    uplo: Uplo,
    n: Size,
    alpha: Scalar,
    x: Data,
    incx: Step,
    y: Data,
    incy: Step,
    A: Data,
    lda: Int,
) -> None:
    """A = A + alpha (x y^T + y x^T), in one triangle."""
    xs, ys = x.vector(n, incx), y.vector(n, incy)
    _update(anyblas.syr2, alpha, A.matrix(n, n, lda), xs, ys, uplo=uplo)


def her(
    handle: Handle, uplo: Uplo, n: Size, alpha: RealScalar, x: Data, incx: Step, A: Data, lda: Int
) -> None:
    """A = A + alpha x x^H, in one triangle."""
    _update(anyblas.her, alpha, A.matrix(n, n, lda), x.vector(n, incx), uplo=uplo)


def her2(
    handle: Handle,
    uplo: Uplo,
    n: Size,
    alpha: Scalar,
    x: Data,
    incx: Step,
    y: Data,
    incy: Step,
    A: Data,
    lda: Int,
) -> None:
    """A = A + alpha x y^H + conj(alpha) y x^H, in one triangle."""
    xs, ys = x.vector(n, incx), y.vector(n, incy)
    _update(anyblas.her2, alpha, A.matrix(n, n, lda), xs, ys, uplo=uplo)


def spr(handle: Handle, uplo: Uplo, n: Size, alpha: Scalar, x: Data, incx: Step, AP: Data) -> None:
    """A = A + alpha x x^T, where A is packed."""
    _update(anyblas.spr, alpha, AP.packed(n), x.vector(n, incx), uplo=uplo)


def spr2(
    handle: Handle,
    uplo: Uplo,
    n: Size,
    alpha: Scalar,
    x: Data,
    incx: Step,
    y: Data,
    incy: Step,
    AP: Data,
) -> None:
    """A = A + alpha (x y^T + y x^T), where A is packed."""
    xs, ys = x.vector(n, incx), y.vector(n, incy)
    _update(anyblas.spr2, alpha, AP.packed(n), xs, ys, uplo=uplo)


def hpr(
    handle: Handle, uplo: Uplo, n: Size, alpha: RealScalar, x: Data, incx: Step, AP: Data
) -> None:
    """A = A + alpha x x^H, where A is packed."""
    _update(anyblas.hpr, alpha, AP.packed(n), x.vector(n, incx), uplo=uplo)


def hpr2(
    handle: Handle,
    uplo: Uplo,
    n: Size,
    alpha: Scalar,
    x: Data,
    incx: Step,
    y: Data,
    incy: Step,
    AP: Data,
) -> None:
    """A = A + alpha x y^H + conj(alpha) y x^H, where A is packed."""
    xs, ys = x.vector(n, incx), y.vector(n, incy)
    _update(anyblas.hpr2, alpha, AP.packed(n), xs, ys, uplo=uplo)
