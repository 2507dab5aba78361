"""Factorisations and solves of batches. Pivots count from 1. Failed items get NaN."""

from dataclasses import replace
from typing import Any

import numpy as np

import anyblas
from anyblas._classic import routines
from anyblas._classic.views import Argument, BadArgumentError, View
from anyblas._core.types import INT32
from anyblas._routines.lu import GETRF_FROM_ONE, GETRI_FROM_ONE, GETRS_FROM_ONE
from anyblas.cublas._batches import Matrices, PointerArray, batches
from anyblas.cublas._enums import CUBLAS_OP_N
from anyblas.cublas._errors import UnsupportedError
from anyblas.cublas._handles import Handle
from anyblas.cublas._parameters import Batch, HostInfo, Int, Ints, Size, UncheckedTrans

#: The largest order that cuBLAS's matinvBatched takes.
_LARGEST_INVERSE = 32


def _statuses(info: Argument, items: range, count: int, near: View) -> View:
    """A device array of `info` for some items. Where that is null, one that is thrown away."""
    if info.is_null:
        return near.start.temporary(INT32, (len(items),))
    info.vector(count).checked()
    return info.shifted(items.start).vector(len(items))


def _pivots(pivots: Argument, n: int, items: range, count: int, near: View) -> View:
    """Those of some items. Null stands for no swaps."""
    if pivots.is_null:
        return near.start.beside(np.arange(1, n + 2, dtype=INT32)).start.vector(n)
    pivots.vector(n * count).checked()
    return pivots.shifted(items.start * n).vector(n).strided(len(items), n)


def _squares(pointers: PointerArray, n: int, leading: int) -> Matrices:
    """Empty ones may have a leading dimension of 0."""
    return pointers.matrices(n, n, leading or int(n == 0))


def _check(info: Argument, *ranges: tuple[int, str, int, range]) -> None:
    """Set the host's `info` to 0, or to minus the number of the first argument out of its range."""
    bad = [each for each in ranges if each[2] not in each[3]]
    routines.store(-bad[0][0] if bad else 0, info.scalar())
    for _, name, given, valid in bad:
        raise BadArgumentError(f"{name} is {given}, but must be from {valid[0]} to {valid[-1]}")


def _from(least: int) -> range:
    return range(least, 1 << 31)


def getrfBatched(
    handle: Handle, n: Size, A: Batch, lda: Int, P: Ints, info: Ints, batchSize: Size
) -> None:
    """P A = L U in place, for each item. If P is null, no rows are swapped."""
    for items, (a,) in batches(batchSize, [], [_squares(A, n, lda)]):
        if P.is_null:
            pivots = a.start.temporary(INT32, (len(items), n))
        else:
            pivots = _pivots(P, n, items, batchSize, a)
        GETRF_FROM_ONE.run((a, a, pivots, _statuses(info, items, batchSize, a)), not P.is_null)


def getriBatched(
    handle: Handle,
    n: Size,
    A: Batch,
    lda: Int,
    P: Ints,
    C: Batch,
    ldc: Int,
    info: Ints,
    batchSize: Size,
) -> None:
    """C = the inverse of each matrix whose LU factors are in A."""
    factors, inverses = _squares(A, n, lda), _squares(C, n, ldc)
    for items, (lu, out) in batches(batchSize, [factors], [inverses]):
        pivots = _pivots(P, n, items, batchSize, lu)
        GETRI_FROM_ONE.run((lu, pivots, out, _statuses(info, items, batchSize, lu)))


def getrsBatched(
    handle: Handle,
    trans: UncheckedTrans,
    n: Int,
    nrhs: Int,
    Aarray: Batch,
    lda: Int,
    devIpiv: Ints,
    Barray: Batch,
    ldb: Int,
    info: HostInfo,
    batchSize: Int,
) -> Any:
    """B = inverse(op(A)) B, from the LU factors of each A. `info` is one int on the host."""
    _check(
        info,
        (1, "trans", trans, range(3)),
        (2, "n", n, _from(0)),
        (3, "nrhs", nrhs, _from(0)),
        (5, "lda", lda, _from(max(1, n))),
        (8, "ldb", ldb, _from(max(1, n))),
        (10, "batchSize", batchSize, _from(0)),
    )
    factors, sides = Aarray.matrices(n, n, lda), Barray.matrices(n, nrhs, ldb)
    for items, (lu, b) in batches(batchSize, [factors], [sides]):
        GETRS_FROM_ONE.run((lu, _pivots(devIpiv, n, items, batchSize, lu), b, b), "NTC"[trans])


def matinvBatched(
    handle: Handle,
    n: Size,
    A: Batch,
    lda: Int,
    Ainv: Batch,
    lda_inv: Int,
    info: Ints,
    batchSize: Size,
) -> None:
    """Ainv = the inverse of each A, for n up to 32."""
    if n > _LARGEST_INVERSE and batchSize:
        raise BadArgumentError(
            f"n is {n}, but must be at most {_LARGEST_INVERSE}. anyblas.matinv takes any"
        )
    matrices, inverses = _squares(A, n, lda), _squares(Ainv, n, lda_inv)
    for items, (a, out) in batches(batchSize, [matrices], [inverses]):
        anyblas.matinv(a, out=(out, _statuses(info, items, batchSize, a)))


def geqrfBatched(
    handle: Handle,
    m: Int,
    n: Int,
    Aarray: Batch,
    lda: Int,
    TauArray: Batch,
    info: HostInfo,
    batchSize: Int,
) -> Any:
    """A = Q R in place, as in LAPACK, for each item. `info` is one int on the host."""
    _check(
        info,
        (1, "m", m, _from(0)),
        (2, "n", n, _from(0)),
        (4, "lda", lda, _from(max(1, m))),
        (7, "batchSize", batchSize, _from(0)),
    )
    written = [Aarray.matrices(m, n, lda), TauArray.matrices(1, min(m, n), 1)]
    for _, (a, taus) in batches(batchSize, [], written):
        anyblas.geqrf(a, out=(a, taus.with_axes(taus.operand.axes[::2])))


def gelsBatched(
    handle: Handle,
    trans: UncheckedTrans,
    m: Int,
    n: Int,
    nrhs: Int,
    Aarray: Batch,
    lda: Int,
    Carray: Batch,
    ldc: Int,
    info: HostInfo,
    devInfoArray: Ints,
    batchSize: Int,
) -> Any:
    """The least-squares solution of each A x = C, in the first n rows of C. A becomes its QR."""
    _check(
        info,
        (1, "m", m, _from(0)),
        (2, "nrhs", nrhs, _from(0)),
        (3, "n", n, _from(0)),
        (5, "lda", lda, _from(max(1, m))),
        (7, "ldc", ldc, _from(max(1, m))),
        (8, "batchSize", batchSize, _from(0)),
    )
    if trans != CUBLAS_OP_N or 0 < m < n:
        raise UnsupportedError("it takes only CUBLAS_OP_N, and m of at least n")
    if m == 0:
        return
    written = [Aarray.matrices(m, n, lda), Carray.matrices(m, nrhs, ldc)]
    for items, (a, c) in batches(batchSize, [], written):
        x = replace(c, operand=c.operand.part(-2, range(n)))
        routines.gels.run((a, c, x, _statuses(devInfoArray, items, batchSize, a), a))
