"""LU and Cholesky factorisations, and solves in place, on a stack of matrices with one batch axis.

For many small matrices each step is one NumPy call over the whole stack, which `working_copy` then
lays out with the batch innermost. Otherwise LAPACK takes one matrix at a time. Its builds
may overflow near the ends of the range, so a matrix that comes near them is done again in NumPy.
"""

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from anyblas._core.structure import Kind, Structure
from anyblas._core.types import DType
from anyblas._host.arithmetic import divide, divide_by_real, has_extremes, magnitudes
from anyblas._host.slots import Values
from anyblas._host.substitution import has_extreme_diagonal, substitute

#: Up to this many elements in a matrix, a call for each would cost more than the arithmetic.
_SMALL = 256
#: Up to this many matrices, Python traces each one's row swaps faster than NumPy makes them.
_FEW = 32


def is_many_small(stack: Values) -> bool:
    count, rows, columns = stack.shape
    return rows * columns <= min(_SMALL, 4 * count) or stack.size == 0


def not_a_number(like: Values) -> complex:
    return complex(np.nan, np.nan) if np.iscomplexobj(like) else np.nan


def working_copy(stack: Values, dtype: DType | None = None) -> Values:
    if is_many_small(stack):
        return np.array(stack, dtype, order="F")
    return np.array(stack.mT, dtype, order="C").mT


def identity(like: Values) -> Values:
    return working_copy(np.broadcast_to(np.eye(*like.shape[1:], dtype=like.dtype), like.shape))


def factor_lu(given: Values, *, exchanges: bool = True) -> tuple[Values, Values]:
    """Returns the factors and the pivots."""
    a, (count, rows, columns) = working_copy(given), given.shape
    unswapped = np.arange(min(rows, columns), dtype=np.int32)
    pivots = np.tile(unswapped[:, None], count).T
    if not exchanges:
        _eliminate(a)
    elif is_many_small(a):
        _lu_by_numpy(a, pivots)
    else:
        _lu_by_lapack(a, pivots)
        for i in np.flatnonzero(has_extremes(a.diagonal(0, 1, 2))):
            a[i], pivots[i] = given[i], unswapped
            _lu_by_numpy(a[i : i + 1], pivots[i : i + 1])
    return a, pivots


def _lu_by_lapack(a: Values, pivots: Values) -> None:
    (getrf,) = get_lapack_funcs(("getrf",), (a,))
    for matrix, swaps in zip(a, pivots, strict=True):
        matrix[...], swaps[...], _ = getrf(matrix, overwrite_a=True)
    pivots.clip(np.arange(pivots.shape[1]), a.shape[1] - 1, pivots)  # Some builds go astray on NaN.


def _lu_by_numpy(a: Values, pivots: Values) -> None:
    _, rows, columns = a.shape
    for k in range(min(rows - 1, columns)):
        pivots[:, k] += magnitudes(a[:, k:, k]).argmax(axis=1)
        _swap(a, k, pivots[:, k])
        _eliminate_column(a[:, k:, k:])


def _eliminate(a: Values) -> None:
    """LU without pivoting, by halves."""
    half = min(a.shape[1:]) // 2
    if half:
        _eliminate(a[:, :, :half])
        solve_triangle(a[:, :half, :half], a[:, :half, half:], Kind.UNIT, "L")
        a[:, half:, half:] -= a[:, half:, :half] @ a[:, :half, half:]
        _eliminate(a[:, half:, half:])
    elif a.size:
        _eliminate_column(a)


def _eliminate_column(a: Values) -> None:
    pivot = a[:, :1, :1]
    a[:, 1:, :1] = divide(a[:, 1:, :1], np.where(pivot == 0, 1, pivot))
    a[:, 1:, 1:] -= a[:, 1:, :1] * a[:, :1, 1:]


def _swap(x: Values, k: int, others: Values) -> None:
    """Swap row k of each matrix in a working copy with its row among `others`."""
    flat, (item, down, across) = x.ravel("K"), (step // x.itemsize for step in x.strides)
    firsts = np.arange(len(x)) * item + others.astype(np.intp) * down
    places = np.add.outer(np.arange(x.shape[2]) * across, firsts)
    theirs = flat.take(places)
    flat[places] = x[:, k].T
    x[:, k] = theirs.T


def permute(x: Values, pivots: Values, *, inverts: bool = False) -> None:
    is_valid = ((pivots >= 0) & (pivots < x.shape[1])).all(axis=1)
    x[~is_valid] = not_a_number(x)
    steps = range(pivots.shape[1])[:: -1 if inverts else 1]
    if len(x) > _FEW:
        for k in steps:
            _swap(x, k, pivots[:, k] * is_valid)
        return
    for i in np.flatnonzero(is_valid):
        order, others = [*range(x.shape[1])], pivots[i].tolist()
        for k in steps:
            order[k], order[others[k]] = order[others[k]], order[k]
        x[i] = x[i].T.take(order, axis=1).T


def solve_triangle(a: Values, x: Values, kind: Kind, uplo: str) -> None:
    structure = Structure.full_triangle(kind, a.shape[-1], uplo)
    if is_many_small(a) or x.size == 0:
        substitute(structure, False, a[:, None], x.mT)
        return
    (trsm,) = get_blas_funcs(("trsm",), (a,))
    for matrix, sides, is_risky in zip(a, x, has_extreme_diagonal(a, structure), strict=True):
        if is_risky:
            substitute(structure, False, matrix, sides.T)
        else:
            sides[...] = trsm(1, matrix, sides, lower=uplo == "L", diag=kind is Kind.UNIT)


def inverted_lower(a: Values, kind: Kind) -> Values:
    """The inverse of each lower triangle. What lies above it means nothing."""
    x, structure = identity(a), Structure.full_triangle(kind, a.shape[-1], "L")
    if is_many_small(a) or has_extreme_diagonal(a, structure).any():
        solve_triangle(a, x, kind, "L")
        return x
    (trtri,) = get_lapack_funcs(("trtri",), (a,))
    for matrix, inverse in zip(a, x, strict=True):
        inverse[...], _ = trtri(matrix, lower=True, unitdiag=kind is Kind.UNIT)
        if kind is Kind.UNIT:
            np.fill_diagonal(inverse, 1)
    return x


def factor_cholesky(a: Values) -> None:
    """Of the lower triangle. A step that fails leaves a diagonal element that is not positive."""
    if is_many_small(a):
        for k in range(a.shape[1]):
            a[:, k:, k] -= np.einsum("bij,bj->bi", a[:, k:, :k], a[:, k, :k].conj())
            root = np.sqrt(a[:, k, k].real)
            column = divide_by_real(a[:, k + 1 :, k], root[:, None])
            a[:, k, k], a[:, k + 1 :, k] = root, column
        return
    (potrf,) = get_lapack_funcs(("potrf",), (a,))
    for matrix in a:
        matrix[...], failure = potrf(matrix, lower=True, clean=False, overwrite_a=True)
        if failure:
            matrix[failure - 1, failure - 1] = np.nan
