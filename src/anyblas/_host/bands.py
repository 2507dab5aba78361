"""Band systems, by LAPACK. The systems of a batch are joined into one, so that one call serves."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from scipy.linalg import get_lapack_funcs

from anyblas._core.operand import Operand
from anyblas._core.structure import Kind, Storage, Structure
from anyblas._families.band.operations import (
    BandFactors,
    BandFactorsSolve,
    BandSolve,
    TridiagonalSolve,
)
from anyblas._host.executors import executor
from anyblas._host.factorisations import in_parts, report
from anyblas._host.slots import Slots, Values
from anyblas._host.stacks import not_a_number

#: Takes stacks, and gives stacks.
_Work: TypeAlias = Callable[..., tuple[Values, ...]]


def _apart_if_need_be(work: _Work, *stacks: Values) -> tuple[Values, ...]:
    """A value that is not finite would spread to the next system, so then the batch is halved."""
    results, half = work(*stacks), len(stacks[0]) // 2
    if not half or np.isfinite(results[0]).all():
        return results
    parts = (
        _apart_if_need_be(work, *(x[part] for x in stacks))
        for part in (slice(half), slice(half, None))
    )
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _joined(stack: Values, above: int, extra: int = 0) -> Values:
    """One band matrix, with zeros in each system's corners and `extra` bands on top."""
    count, bands, order = stack.shape
    joined = np.zeros((count, order, extra + bands), stack.dtype)
    for band in range(bands):
        columns = slice(max(above - band, 0), max(order + min(above - band, 0), 0))
        joined[:, columns, extra + band] = stack[:, band, columns]
    return joined.reshape(count * order, extra + bands).T


def _split(joined: Values, count: int) -> Values:
    return joined.T.reshape(count, -1, len(joined)).mT


def _sides(b: Values) -> Values:
    return np.array(b.transpose(2, 0, 1), order="C").reshape(b.shape[2], -1).T


def _first_rows(stack: Values) -> Values:
    return np.arange(len(stack), dtype=np.int32)[:, None] * np.int32(stack.shape[2])


def _factored(ab: Values, structure: Structure) -> tuple[Values, ...]:
    """The factors, and for LU the pivots."""
    below, above = structure.below, structure.above

    def lu(ab: Values) -> tuple[Values, Values]:
        (gbtrf,) = get_lapack_funcs(("gbtrf",), (ab,))
        factors, pivots, _ = gbtrf(_joined(ab, above, below), below, above, overwrite_ab=True)
        steps = np.arange(ab.shape[2], dtype=np.int32)
        last = np.minimum(steps + below, len(steps) - 1)  # Some builds go astray on NaN.
        pivots = pivots.reshape(len(ab), -1) - _first_rows(ab)
        return _split(factors, len(ab)), pivots.clip(steps, last)

    def cholesky(ab: Values) -> tuple[Values]:
        (pbtrf,) = get_lapack_funcs(("pbtrf",), (ab,))
        joined = _joined(ab, above)
        joined[above] = joined[above].real
        factor, failure = pbtrf(joined, lower=structure.is_lower, overwrite_ab=True)
        if failure:
            factor[above, failure - 1] = np.nan
        return (_split(factor, len(ab)),)

    return _apart_if_need_be(lu if structure.kind is Kind.PLAIN else cholesky, ab)


def _failures(factors: Values, structure: Structure) -> Values:
    if structure.kind is Kind.PLAIN:
        return np.asarray(factors[:, structure.below + structure.above] == 0)
    return ~(factors[:, structure.above].real > 0)


def _solved(
    b: Values, structure: Structure, factors: Values, *pivots: Values, transposed: bool = False
) -> Values:
    below, above = structure.below, structure.above

    def by_lu(b: Values, factors: Values, pivots: Values) -> tuple[Values]:
        (gbtrs,) = get_lapack_funcs(("gbtrs",), (b,))
        joined, swaps = _joined(factors, below + above), (pivots + _first_rows(factors)).ravel()
        x, _ = gbtrs(joined, below, above, _sides(b), swaps, trans=transposed, overwrite_b=True)
        return (x.reshape(b.shape),)

    def by_cholesky(b: Values, factor: Values) -> tuple[Values]:
        (pbtrs,) = get_lapack_funcs(("pbtrs",), (b,))
        x, _ = pbtrs(_joined(factor, above), _sides(b), lower=structure.is_lower, overwrite_b=True)
        return (x.reshape(b.shape),)

    if not b.size:
        return b
    return _apart_if_need_be(by_lu if pivots else by_cholesky, b, factors, *pivots)[0]


def _solve(
    out: Operand, ab: Values, structure: Structure, b: Values, info: Operand, slots: Slots
) -> None:
    if not structure.rows:
        slots.view(info)[...] = 0
        return
    # Bands that lie outside the matrix are left out.
    below, above = (min(each, structure.rows - 1) for each in (structure.below, structure.above))
    ab = ab[:, structure.above - above : structure.above + below + 1]
    structure = replace(structure, below=below, above=above)
    if below == above == 1 and b.size:  # This is faster, but does not go on past a zero pivot.
        (gtsv,) = get_lapack_funcs(("gtsv",), (b,))
        upper, diagonal, lower = _joined(ab, 1)
        *_, x, failure = gtsv(lower[:-1], diagonal, upper[1:], _sides(b), overwrite_b=True)
        if not failure and np.isfinite(x).all():
            slots.view(out)[...], slots.view(info)[...] = x.reshape(b.shape), 0
            return
    factors, *pivots = _factored(ab, structure)
    slots.view(out)[...] = _solved(b, structure, factors, *pivots)
    slots.view(out)[report(info, _failures(factors, structure), slots)] = not_a_number(b)


@executor
@in_parts
def band_solve(solve: BandSolve, slots: Slots) -> None:
    _solve(solve.out, slots.read(solve.ab), solve.structure, slots.read(solve.b), solve.info, slots)


@executor
@in_parts
def tridiagonal_solve(solve: TridiagonalSolve, slots: Slots) -> None:
    count, order = solve.diagonal.shape
    ab = np.empty((count, 3, order), solve.out.dtype)
    ab[:, 0, 1:], ab[:, 1], ab[:, 2, :-1] = map(
        slots.read, (solve.above, solve.diagonal, solve.below)
    )
    structure = Structure(Storage.BAND, Kind.PLAIN, order, order, 1, 1)
    _solve(solve.out, ab, structure, slots.read(solve.b), solve.info, slots)


@executor
@in_parts
def band_factors(operation: BandFactors, slots: Slots) -> None:
    out, structure = slots.view(operation.out), operation.structure
    if not structure.rows:
        slots.view(operation.info)[...] = 0
        return
    out[...], *pivots = _factored(slots.read(operation.ab), structure)
    has_failed = report(operation.info, _failures(out, structure), slots)
    if operation.pivots:
        slots.view(operation.pivots)[...] = pivots[0]
    else:
        out[has_failed] = not_a_number(out)


@executor
@in_parts
def band_factors_solve(solve: BandFactorsSolve, slots: Slots) -> None:
    out, b, structure = slots.view(solve.out), slots.read(solve.b), solve.structure
    if not solve.pivots:
        out[...] = _solved(b, structure, slots.read(solve.factors))
        return
    steps, pivots = np.arange(structure.rows, dtype=np.int32), slots.view(solve.pivots)
    valid = pivots.clip(steps, np.minimum(steps + structure.below, len(steps) - 1))
    out[...] = _solved(b, structure, slots.read(solve.factors), valid, transposed=solve.transposed)
    out[(valid != pivots).any(axis=1)] = not_a_number(out)
