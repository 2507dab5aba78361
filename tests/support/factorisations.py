"""Checks of factorisations and solutions, by their residuals in higher precision."""

import numpy as np
from scipy.linalg import get_lapack_funcs

from tests.support.reference import C, D, S, Z, assert_equal, exact, over_types

over_solver_types = over_types(S, D, C, Z)
#: Enough matrices for kernels of their exact size, and not a multiple of any group's share.
LARGE_BATCH = 301


def largest(matrices):
    return abs(matrices).max(axis=(-2, -1), initial=0)


def assert_small(residual, scale, dtype, order):
    """Each matrix's residual is within a modest multiple of the rounding of `scale`."""
    assert np.all(largest(residual) <= 2 * (order + 4) * np.finfo(dtype).eps * scale)


def unpacked(lu):
    steps, lu = min(lu.shape[-2:]), exact(lu)
    return np.tril(lu, -1)[..., :steps] + np.eye(lu.shape[-2], steps), np.triu(lu)[..., :steps, :]


def swapped(a, pivots):
    a = a.copy()
    for item in np.ndindex(a.shape[:-2]):
        for k, other in enumerate(pivots[item]):
            a[item][[k, other]] = a[item][[other, k]]
    return a


def assert_is_lu(a, lu, pivots, *, exchanges=True):
    rows, steps = a.shape[-2], min(a.shape[-2:])
    assert (lu.dtype, lu.shape) == (a.dtype, a.shape)
    assert (pivots.dtype, pivots.shape) == (np.int32, (*a.shape[:-2], steps))
    assert np.all((np.arange(steps) <= pivots) & (pivots < rows))
    lower, upper = unpacked(lu)
    assert_small(
        lower @ upper - swapped(a, pivots), largest(abs(lower) @ abs(upper)), a.dtype, steps
    )
    if exchanges:  # A complex pivot is the largest by |re| + |im|.
        assert np.all(abs(lower) <= (1.4143 if a.dtype.kind == "c" else 1.000001))
    else:
        assert_equal(pivots, np.broadcast_to(np.arange(steps), pivots.shape))


def assert_solves(a, x, b, growth=4):
    assert x.dtype == a.dtype
    terms = largest(abs(exact(a)) @ abs(exact(x)))
    assert_small(exact(a) @ exact(x) - b, growth * terms, a.dtype, a.shape[-1])


def assert_inverts(a, inverse):
    assert inverse.dtype == a.dtype
    if a.size:
        true = np.linalg.inv(exact(a))
        assert_small(inverse - true, np.linalg.cond(exact(a)) * largest(true), a.dtype, a.shape[-1])


def assert_is_cholesky(a, lower):
    assert lower.dtype == a.dtype
    diagonal = lower.diagonal(0, -2, -1)
    assert np.all((diagonal.real > 0) & (diagonal.imag == 0))
    assert_small(exact(lower) @ exact(lower).mT.conj() - a, largest(a), a.dtype, a.shape[-1])


def assert_is_qr(a, qr, taus):
    rows, steps = a.shape[-2], min(a.shape[-2:])
    assert (qr.dtype, taus.dtype, taus.shape) == (a.dtype, a.dtype, (*a.shape[:-2], steps))
    (reflectors, _), product = unpacked(qr), np.triu(exact(qr))
    for k in reversed(range(steps)):
        v, tau = reflectors[..., k, None], exact(taus)[..., k, None, None]
        product -= tau * v * (v.mT.conj() @ product)
        # A reflector keeps lengths.
        drift = abs(tau) ** 2 * (v.mT.conj() @ v) - 2 * tau.real
        assert_small(drift, 2, a.dtype, rows)
    assert np.all(qr.diagonal(0, -2, -1).imag == 0)
    assert_small(product - a, largest(exact(a)) * rows**0.5, a.dtype, steps + rows**0.5)


def q_of(qr, taus):
    """All of Q, as the product of its reflectors."""
    (reflectors, _), rows = unpacked(qr), qr.shape[-2]
    q = np.zeros((*qr.shape[:-2], rows, rows), reflectors.dtype) + np.eye(rows)
    for k in reversed(range(taus.shape[-1])):
        v = reflectors[..., k, None]
        q -= exact(taus)[..., k, None, None] * v * (v.mT.conj() @ q)
    return q


def assert_fits(a, x, b):
    """The residual is orthogonal to the columns of a."""
    assert x.dtype == a.dtype
    a, x, (rows, columns) = exact(a), exact(x), a.shape[-2:]
    terms = largest(abs(a).mT @ (abs(a) @ abs(x) + abs(b)))
    assert_small(a.mT.conj() @ (a @ x - b), terms, b.dtype, columns + rows**0.5)


def positive_definite(stage, dtype, *shape):
    factor = exact(stage.normal(dtype, *shape, shape[-1] + 2))
    a = (factor @ factor.mT.conj()).astype(dtype)
    return (a + a.mT.conj()) / dtype.type(2)


def orthonormal(stage, dtype, m, n):
    return np.linalg.qr(exact(stage.normal(dtype, m, n)))[0]


def by_lapack(name, matrices, *results):
    """Those results of SciPy's routine for each matrix, stacked."""
    (routine,) = get_lapack_funcs((name,), (matrices,))
    found = [routine(matrix) for matrix in matrices]
    return [np.array([each[index] for each in found]) for index in results]
