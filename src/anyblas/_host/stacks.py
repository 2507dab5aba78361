"""Factorisations and solves in place, on a stack of matrices with one batch axis.

For many small matrices each step is one NumPy call over the whole stack, which `working_copy` then
lays out with the batch innermost. Otherwise LAPACK takes one matrix at a time.
"""

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from anyblas._core.structure import Kind, Structure
from anyblas._host.arithmetic import divide, divide_by_real, largest_part
from anyblas._host.slots import Values
from anyblas._host.structured_vector import substitute

#: Up to this many elements in a matrix, a call for each would cost more than the arithmetic.
_SMALL = 400


def is_crowd(stack: Values) -> bool:
    count, rows, columns = stack.shape
    return rows * columns <= min(_SMALL, 4 * count) or stack.size == 0


def not_a_number(like: Values) -> complex:
    return complex(np.nan, np.nan) if np.iscomplexobj(like) else np.nan


def working_copy(stack: Values) -> Values:
    return np.array(stack, order="F") if is_crowd(stack) else np.array(stack.mT, order="C").mT


def factor_lu(a: Values, *, exchanges: bool = True) -> Values:
    """Returns the pivots."""
    count, rows, columns = a.shape
    pivots = np.tile(np.arange(min(rows, columns), dtype=np.int32)[:, None], count).T
    if not exchanges:
        _eliminate(a)
    elif is_crowd(a):
        for k in range(min(rows - 1, columns)):
            rest = a[:, k:, k]
            sizes = abs(rest.real) + abs(rest.imag) if np.iscomplexobj(a) else abs(rest)
            pivots[:, k] += sizes.argmax(axis=1)
            _swap(a, k, pivots[:, k])
            _eliminate_column(a[:, k:, k:])
    else:
        (getrf,) = get_lapack_funcs(("getrf",), (a,))
        for matrix, swaps in zip(a, pivots, strict=True):
            matrix[...], found, _ = getrf(matrix, overwrite_a=True)
            swaps[...] = found.clip(swaps, rows - 1)  # Some builds go astray on NaN.
    return pivots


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
    for k in range(pivots.shape[1])[:: -1 if inverts else 1]:
        _swap(x, k, pivots[:, k] * is_valid)


def solve_triangle(a: Values, x: Values, kind: Kind, uplo: str) -> None:
    if is_crowd(a) or x.size == 0:
        substitute(Structure.full_triangle(kind, a.shape[-1], uplo), False, a[:, None], x.mT)
        return
    (trsm,) = get_blas_funcs(("trsm",), (a,))
    for matrix, sides in zip(a, x, strict=True):
        sides[...] = trsm(1, matrix, sides, lower=uplo == "L", diag=kind is Kind.UNIT)


def factor_cholesky(a: Values) -> None:
    """Of the lower triangle. A step that fails leaves a diagonal element that is not positive."""
    if is_crowd(a):
        for k in range(a.shape[1]):
            root = np.sqrt(a[:, k, k].real)
            column = divide_by_real(a[:, k + 1 :, k], root[:, None])
            a[:, k, k], a[:, k + 1 :, k] = root, column
            a[:, k + 1 :, k + 1 :] -= column[:, :, None] * column[:, None, :].conj()
        return
    (potrf,) = get_lapack_funcs(("potrf",), (a,))
    for matrix in a:
        matrix[...], failure = potrf(matrix, lower=True, clean=False, overwrite_a=True)
        if failure:
            matrix[failure - 1, failure - 1] = np.nan


def factor_qr(a: Values, steps: int) -> Values:
    """Makes that many reflectors, applies them to any further columns, and returns their taus."""
    taus = np.zeros((len(a), steps), a.dtype)
    if is_crowd(a) or not steps:
        for k in range(steps):
            taus[:, k] = _reflect(a[:, k:, k:])
        return taus
    name, adjoint = ("unmqr", "C") if np.iscomplexobj(a) else ("ormqr", "T")
    (geqrf, apply), room = get_lapack_funcs(("geqrf", name), (a,)), 64 * a.shape[-1]
    for matrix, tau in zip(a, taus, strict=True):
        own, rest = matrix[:, :steps], matrix[:, steps:]
        own[...], tau[...], *_ = geqrf(own, room, overwrite_a=True)
        if rest.size:
            rest[...] = apply("L", adjoint, own, tau, rest, room)[0]
    return taus


def _reflect(a: Values) -> Values:
    """Turns the first column into a reflector, and applies that to the others. Returns tau."""
    column = a[:, :, :1]
    is_needless = ~column[:, 1:].any(axis=1, keepdims=True) & (column[:, :1].imag == 0)
    scale = np.where(is_needless, 1, largest_part(column).max(axis=1, keepdims=True))
    scaled = divide_by_real(column, scale)
    top, squares = scaled[:, :1], (scaled.real**2 + scaled.imag**2).sum(axis=1, keepdims=True)
    beta = -np.copysign(np.sqrt(squares), top.real)
    tau = np.where(is_needless, 0, (beta - top) / beta)
    v = np.where(is_needless, 0, scaled / (top - beta))
    v[:, 0] = 1
    a[:, :, 1:] -= v * (tau.conj() * (v.conj() * a[:, :, 1:]).sum(axis=1, keepdims=True))
    column[:, :1], column[:, 1:] = np.where(is_needless, top, beta * scale), v[:, 1:]
    return tau[:, 0, 0]
