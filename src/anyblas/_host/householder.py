"""QR factorisations of a stack of matrices, and products with their Q. See stacks.py."""

import numpy as np
from scipy.linalg import get_lapack_funcs

from anyblas._core.types import DType
from anyblas._host import summation
from anyblas._host.arithmetic import divide_by_real, has_extremes, largest_part
from anyblas._host.slots import Values
from anyblas._host.stacks import identity, is_many_small, working_copy

#: From this many columns, a tall matrix's QR is faster in recursive panels of this width.
_PANEL = 32
#: The most reflectors that LAPACK applies at a time.
_LAPACK_BLOCK = 64


def _working_type(a: Values, steps: int) -> DType:
    """LAPACK's sums down the columns cannot be cut into blocks, so a tall matrix needs doubles."""
    rows = a.shape[1]
    drifts = rows >= 2 * steps and summation.drifts(a.dtype, rows, summation.GEMV_BLOCK)
    return summation.WIDER[a.dtype] if drifts else a.dtype


def _room_for(columns: int) -> int:
    """The workspace that lets LAPACK work in whole blocks."""
    return _LAPACK_BLOCK * (columns + _LAPACK_BLOCK + 1)


def factor_qr(given: Values, steps: int) -> tuple[Values, Values]:
    """Makes that many reflectors, applies them to any further columns, and adds the taus."""
    a = working_copy(given, _working_type(given, steps))
    is_widened = a.dtype != given.dtype
    taus = np.zeros((len(a), steps), a.dtype)
    if is_many_small(a) or not steps:
        _qr_by_numpy(a, taus)
        return a, taus
    _qr_by_lapack(a, taus, is_recursive=is_widened and steps >= _PANEL)
    has_overflowed = ~np.isfinite(a[:, :steps]).all(axis=(1, 2))
    for i in np.flatnonzero(has_overflowed | has_extremes(a.diagonal(0, 1, 2)[:, :steps])):
        if np.isfinite(given[i]).all():
            a[i] = given[i]
            _qr_by_numpy(a[i : i + 1], taus[i : i + 1])
    return a, taus


def _qr_by_lapack(a: Values, taus: Values, *, is_recursive: bool) -> None:
    geqrf, geqrt = get_lapack_funcs(("geqrf", "geqrt"), (a,))
    steps, room = taus.shape[1], _room_for(a.shape[-1])
    for matrix, tau in zip(a, taus, strict=True):
        own, rest = matrix[:, :steps], matrix[:, steps:]
        if is_recursive:
            own[...], triangles, _ = geqrt(_PANEL, own, overwrite_a=True)
            columns = np.arange(steps)
            tau[...] = triangles[columns % _PANEL, columns]  # Each panel's are on a diagonal.
        else:
            own[...], tau[...], *_ = geqrf(own, room, overwrite_a=True)
        if rest.size:
            _apply_by_lapack(own, tau, rest, adjoint=True)


def _qr_by_numpy(a: Values, taus: Values) -> None:
    for k in range(taus.shape[1]):
        taus[:, k] = _reflect(a[:, k:, k:])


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
    _apply_by_numpy(v, tau.conj(), a[:, :, 1:])
    column[:, :1], column[:, 1:] = np.where(is_needless, top, beta * scale), v[:, 1:]
    return tau[:, 0, 0]


def times_q(qr: Values, taus: Values, c: Values | None, columns: int, *, adjoint: bool) -> Values:
    """Q c or Q^H c. Without c it is that many of the columns of Q."""
    (count, rows, steps), dtype = qr.shape, _working_type(qr, taus.shape[1])
    shape = count, rows, columns
    x = identity(np.broadcast_to(dtype.type(0), shape)) if c is None else working_copy(c, dtype)
    if is_many_small(qr) and is_many_small(x):
        reflectors = working_copy(qr, dtype)
        for k in range(steps) if adjoint else reversed(range(steps)):
            v, tau = reflectors[:, k:, k : k + 1], taus[:, k, None, None]
            v[:, 0] = 1
            _apply_by_numpy(v, tau.conj() if adjoint else tau, x[:, k:, k if c is None else 0 :])
    elif steps:
        (orgqr,) = get_lapack_funcs(("orgqr",), (x,))
        for own, tau, matrix in zip(qr, taus.astype(dtype), x, strict=True):
            if c is None:
                matrix[:, :steps] = own
                matrix[...] = orgqr(matrix, tau, _room_for(columns), overwrite_a=True)[0]
            else:  # LAPACK writes to the reflectors, and then restores them.
                _apply_by_lapack(np.array(own, dtype, order="F"), tau, matrix, adjoint=adjoint)
    return x


def _apply_by_lapack(qr: Values, taus: Values, c: Values, *, adjoint: bool) -> None:
    (ormqr,) = get_lapack_funcs(("ormqr",), (c,))
    flag = "N" if not adjoint else "C" if np.iscomplexobj(c) else "T"
    c[...] = ormqr("L", flag, qr, taus, c, _room_for(c.shape[1]), overwrite_c=True)[0]


def _apply_by_numpy(v: Values, tau: Values, c: Values) -> None:
    c -= v * (tau * (v.conj() * c).sum(axis=1, keepdims=True))
