"""Eigenvalues and singular values: by LAPACK, or by Jacobi's rotations for many tiny matrices."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

from anyblas._families.eigen.operations import SVD, Eigen, LeastNorm, Residuals
from anyblas._host import stacks, summation
from anyblas._host.arithmetic import divide_by_real, largest_part, times_power_of_two
from anyblas._host.executors import executor
from anyblas._host.factorisations import in_parts
from anyblas._host.slots import Slots, Values

#: Up to this order, from this many matrices, rotating them all at once beats a call for each.
_TINY, _MANY = 3, 512
_MOST_SWEEPS = 40


def _decomposed(a: Values, decompose: Callable[[Values], Any]) -> tuple[list[Values], Values]:
    """The results for each matrix, with the values first, and which matrices have failed."""
    parts = abs(a) if not np.iscomplexobj(a) else np.maximum(abs(a.real), abs(a.imag))
    sizes = parts.max(axis=(1, 2), initial=0)
    has_failed, exponents = ~np.isfinite(sizes), np.frexp(sizes)[1]
    a = times_power_of_two(a, -exponents[:, None, None])
    a[has_failed] = 0
    try:
        values, *vectors = decompose(a)
    except np.linalg.LinAlgError:  # That does not say which matrix it was.
        if len(a) == 1:
            has_failed[0], (values, *vectors) = True, decompose(np.zeros_like(a))
        else:
            found, failures = zip(*(_decomposed(x[None], decompose) for x in a), strict=True)
            has_failed |= np.concatenate(failures)
            values, *vectors = map(np.concatenate, zip(*found, strict=True))
    results = [np.ldexp(values, exponents[:, None]), *vectors]
    for each in results if has_failed.any() else ():
        each[has_failed] = stacks.not_a_number(each)
    return results, has_failed


def _is_many_tiny(a: Values) -> bool:
    return len(a) >= _MANY and 0 < a.shape[1] == a.shape[2] <= _TINY


def _rotate(pair: Values, p: int, q: int, c: Values, s: Values) -> None:
    """The rows p and q become (x y) [c s; -conj(s) c]. See rotations.h."""
    x, y = pair[p].copy(), pair[q]
    pair[p] *= c
    pair[p] -= s.conj() * y
    y *= c
    y += s * x


def _squares(x: Values) -> Values:
    return x.real**2 + x.imag**2 if np.iscomplexobj(x) else x * x


def _jacobi_rotation(gap: Values, corner: Values, turns: Values) -> tuple[Values, Values]:
    half, square = gap / 2, _squares(corner)
    ratio = np.where(turns, 1 / (half + np.copysign(np.sqrt(half * half + square), half)), 0)
    c = 1 / np.sqrt(1 + square * ratio * ratio)
    return c, c * ratio * corner


def _phase(x: Values) -> Values:
    if not np.iscomplexobj(x):
        return np.copysign(1, x)
    x = np.where(x == 0, 1, times_power_of_two(x, -np.frexp(largest_part(x))[1]))
    return divide_by_real(x, abs(x))


def _by_rotations(given: Values, *, is_svd: bool) -> list[Values]:
    """As jacobi.cl. The batch is the last axis here, and `v` and `u` hold their columns as rows."""
    a, order = np.ascontiguousarray(given.transpose(1, 2, 0)), given.shape[1]
    v = np.eye(order, dtype=a.dtype)[:, :, None].repeat(len(given), axis=2)
    u, negligible, pairs = v.copy(), np.finfo(a.dtype).eps / 4, [*combinations(range(order), 2)]
    for _ in range(_MOST_SWEEPS):
        has_turned = False
        for p, q in pairs:
            turns = largest_part(a[p, q]) > negligible
            if is_svd:
                turns |= largest_part(a[q, p]) > negligible
            if not turns.any():
                continue
            has_turned = True
            if is_svd:
                first, second = (_squares(a[p, j]) + _squares(a[q, j]) for j in (p, q))
                overlap = a[p, p].conj() * a[p, q] + a[q, p].conj() * a[q, q]
                size = np.where(turns, first + second, 1)
                is_skew = largest_part(overlap) > 2 * negligible * size
                c, s = _jacobi_rotation((second - first) / size, overlap / size, turns & is_skew)
            else:
                c, s = _jacobi_rotation((a[q, q] - a[p, p]).real, a[p, q], turns)
            _rotate(a.transpose(1, 0, 2), p, q, c, s)
            _rotate(v, p, q, c, s)
            if is_svd:
                by_first = first > second
                kept = np.where(turns, np.where(by_first, a[p, p], a[q, q]), 1)
                other = np.where(by_first, a[q, p], a[p, q]) * turns
                back = _phase(kept).conj() / np.sqrt(_squares(kept) + _squares(other))
                c, s = (kept * back).real, other * back
                s = np.where(by_first, -s.conj(), s)
                _rotate(u, p, q, c, s)
            _rotate(a, p, q, c, s.conj())
            a[p, q] = a[q, p] = 0
        if not has_turned:
            break
    else:
        raise np.linalg.LinAlgError
    diagonal = a[range(order), range(order)]
    values = abs(diagonal) if is_svd else diagonal.real
    bases = [u * _phase(diagonal)[:, None], v.conj()] if is_svd else [v]
    for p, q in pairs:
        swaps = values[p] < values[q] if is_svd else values[p] > values[q]
        for x in (values, *bases):
            x[p], x[q] = np.where(swaps, x[q], x[p]), np.where(swaps, x[p], x[q])
    return [values.T, bases[0].T, *(each.transpose(2, 0, 1) for each in bases[1:])]


def _svd(a: Values, *, has_vectors: bool, is_full: bool = False) -> tuple[list[Values], Values]:
    """s, u and vh."""

    def decompose(a: Values) -> list[Values]:
        if _is_many_tiny(a):
            return _by_rotations(a, is_svd=True)
        if not has_vectors:
            return [np.linalg.svdvals(a)]
        u, s, vh = np.linalg.svd(a, is_full)
        return [s, u, vh]

    return _decomposed(a, decompose)


@executor
@in_parts
def eigen(operation: Eigen, slots: Slots) -> None:
    def decompose(a: Values) -> Any:
        if _is_many_tiny(a):
            return _by_rotations(a, is_svd=False)
        return np.linalg.eigh(a) if operation.vectors else [np.linalg.eigvalsh(a)]

    a = stacks.working_copy(slots.read(operation.a))
    np.copyto(a, a.mT.conj(), where=~np.tri(a.shape[1], dtype=bool))
    if np.iscomplexobj(a):
        np.einsum("...ii->...i", a).imag = 0
    results, has_failed = _decomposed(a, decompose)
    for out, x in zip(
        (operation.info, operation.out, operation.vectors), (has_failed, *results), strict=False
    ):
        if out:
            slots.view(out)[...] = x


@executor
@in_parts
def svd(operation: SVD, slots: Slots) -> None:
    u, vh, a = operation.u, operation.vh, stacks.working_copy(slots.read(operation.a))
    is_full = bool(u and vh and u.shape[-1] != vh.shape[-2])
    results, has_failed = _svd(a, has_vectors=bool(u), is_full=is_full)
    for out, x in zip((operation.info, operation.out, u, vh), (has_failed, *results), strict=False):
        if out:
            slots.view(out)[...] = x


@executor
@in_parts
def least_norm(fit: LeastNorm, slots: Slots) -> None:
    (s, u, vh), has_failed = _svd(stacks.working_copy(slots.read(fit.a)), has_vectors=True)
    eps = np.finfo(s.dtype).eps
    rcond = eps * fit.size if fit.rcond is None else slots.scalar(fit.rcond, fit.a.dtype, 1).real
    is_zero = s <= s[:, :1] * np.where(rcond < 0, eps, rcond)
    shares = summation.matmul(u.mT.conj(), slots.read(fit.b)) if fit.b else u.mT.conj()
    shares = np.where(is_zero[:, :, None], 0, divide_by_real(shares, s[:, :, None]))
    slots.view(fit.out)[...], slots.view(fit.values)[...] = vh.mT.conj() @ shares, s
    slots.view(fit.rank)[...] = (~is_zero).sum(axis=1) * ~has_failed
    slots.view(fit.info)[...] = has_failed


@executor
def residuals(sums: Residuals, slots: Slots) -> None:
    a, x, b = map(slots.read, (sums.a, sums.x, sums.b))
    slots.view(sums.out)[...] = summation.total(_squares(b - a @ x).mT)
