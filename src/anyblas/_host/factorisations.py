"""Dense linear algebra, on a part of the batch at a time. See stacks.py."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from math import prod

import numpy as np

from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.operation import AnyOperation
from anyblas._core.structure import Kind
from anyblas._families.cholesky.operations import (
    Cholesky,
    CholeskyInverse,
    CholeskySolve,
    PositiveSolve,
)
from anyblas._families.lu.operations import (
    LU,
    Determinant,
    Inverse,
    LinearSolve,
    LUInverse,
    LUSolve,
    Permute,
)
from anyblas._families.qr.operations import QR, LeastSquares, QProduct, QRFactors
from anyblas._families.trsm.operations import TriangleInverse, ZeroOnDiagonal
from anyblas._host import householder, numpy_lapack, stacks
from anyblas._host.arithmetic import divide_by_real, scaled_product, times_power_of_two
from anyblas._host.executors import executor
from anyblas._host.slots import Slots, Values

#: A part of the batch has about this many elements, so that it stays in the cache.
_PART = 1 << 17


def in_parts(
    execute: Callable[[AnyOperation, Slots], None],
) -> Callable[[AnyOperation, Slots], None]:
    """Give an executor operations with one batch axis, of a modest length."""

    @wraps(execute)
    def run(operation: AnyOperation, slots: Slots) -> None:
        operation = collapse_batch(operation, len(operation.batch))
        *outer, count = operation.batch
        largest = max(prod(each.shape[len(outer) + 1 :]) for each in operation.operands.values())
        step = max(1, _PART // max(largest, 1))
        if not outer and 0 < count <= step:
            execute(operation, slots)
            return
        for *index, part in np.ndindex(*outer, -(-count // step)):
            items = range(count)[part * step : (part + 1) * step]
            execute(operation.with_operands(lambda x: _part(x, index, items)), slots)  # noqa: B023

    return run


def _part(operand: Operand, index: list[int], items: range) -> Operand:
    offset = operand.offset + sum(i * step for i, step in zip(index, operand.strides, strict=False))
    return replace(operand, offset=offset).with_axes(operand.axes[len(index) :]).part(0, items)


def _copy(operand: Operand, slots: Slots) -> Values:
    return stacks.working_copy(slots.read(operand))


def report(info: Operand, failed: Values, slots: Slots) -> Values:
    """Write `info` from which steps have failed. Returns which matrices have such a step."""
    any_failed = np.asarray(failed.any(axis=1))
    slots.view(info)[...] = 0
    if any_failed.any():
        slots.view(info)[any_failed] = failed[any_failed].argmax(axis=1) + 1
    return any_failed


def _finish(out: Operand, x: Values, info: Operand, factor: Values, slots: Slots) -> None:
    x[report(info, factor.diagonal(0, 1, 2) == 0, slots)] = stacks.not_a_number(x)
    slots.view(out)[...] = x


def _solve_lu(lu: Values, pivots: Values, x: Values) -> None:
    stacks.permute(x, pivots)
    stacks.solve_triangle(lu, x, Kind.UNIT, "L")
    stacks.solve_triangle(lu, x, Kind.PLAIN, "U")


@executor
@in_parts
def lu(operation: LU, slots: Slots) -> None:
    a, pivots = stacks.factor_lu(slots.read(operation.a), exchanges=operation.exchanges)
    slots.view(operation.out)[...] = a
    if operation.pivots:
        slots.view(operation.pivots)[...] = pivots + operation.first_row
    if operation.info:
        report(operation.info, a.diagonal(0, 1, 2) == 0, slots)


@executor
@in_parts
def lu_solve(solve: LUSolve, slots: Slots) -> None:
    factors, x = _copy(solve.lu, slots), _copy(solve.b, slots)
    pivots = slots.view(solve.pivots) - solve.first_row
    if solve.transposed:
        stacks.solve_triangle(factors.mT, x, Kind.PLAIN, "L")
        stacks.solve_triangle(factors.mT, x, Kind.UNIT, "U")
        stacks.permute(x, pivots, inverts=True)
    else:
        _solve_lu(factors, pivots, x)
    slots.view(solve.out)[...] = x


@executor
@in_parts
def lu_inverse(operation: LUInverse, slots: Slots) -> None:
    factors = _copy(operation.lu, slots)
    x = stacks.identity(factors)
    _solve_lu(factors, slots.view(operation.pivots) - operation.first_row, x)
    _finish(operation.out, x, operation.info, factors, slots)


@executor
@in_parts
def inverse(operation: Inverse, slots: Slots) -> None:
    _solve(operation, None, slots)


@executor
@in_parts
def linear_solve(solve: LinearSolve, slots: Slots) -> None:
    _solve(solve, slots.read(solve.b), slots)


def _solve(solve: Inverse | LinearSolve, b: Values | None, slots: Slots) -> None:
    a = slots.read(solve.a)
    if (x := numpy_lapack.solve(a, b)) is not None:
        slots.view(solve.out)[...], slots.view(solve.info)[...] = x, 0
        return
    factors, pivots = stacks.factor_lu(a)
    x = stacks.identity(factors) if b is None else stacks.working_copy(b)
    _solve_lu(factors, pivots, x)
    _finish(solve.out, x, solve.info, factors, slots)


@executor
@in_parts
def permute(operation: Permute, slots: Slots) -> None:
    x = _copy(operation.x, slots)
    stacks.permute(x, slots.view(operation.pivots), inverts=operation.inverts)
    slots.view(operation.out)[...] = x


@executor
@in_parts
def determinant(operation: Determinant, slots: Slots) -> None:
    lu, pivots = stacks.factor_lu(slots.read(operation.a))
    diagonal = lu.diagonal(0, 1, 2)
    fraction, exponent = scaled_product(
        np.where(pivots == np.arange(lu.shape[1]), diagonal, -diagonal)
    )
    if operation.logarithm:
        modulus = abs(fraction)
        slots.view(operation.logarithm)[...] = np.log(modulus) + exponent * np.log(2)
        sign = divide_by_real(fraction, modulus) if np.iscomplexobj(lu) else np.sign(fraction)
    result = sign if operation.logarithm else times_power_of_two(fraction, exponent)
    slots.view(operation.out)[...] = np.where(fraction == 0, 0, result)


@executor
@in_parts
def zero_on_diagonal(search: ZeroOnDiagonal, slots: Slots) -> None:
    report(search.out, slots.view(search.a).diagonal(0, 1, 2) == 0, slots)


@executor
@in_parts
def cholesky(operation: Cholesky, slots: Slots) -> None:
    given, out = slots.read(operation.a), slots.view(operation.out)
    if operation.fills_rest and (factor := numpy_lapack.cholesky(given)) is not None:
        out[...] = factor
        if operation.info:
            slots.view(operation.info)[...] = 0
        return
    stacks.factor_cholesky(a := stacks.working_copy(given))
    if operation.info:
        a[report(operation.info, _is_not_positive(a), slots)] = stacks.not_a_number(a)
    _write_lower(out, a, fills_rest=operation.fills_rest)


def _is_not_positive(factor: Values) -> Values:
    return ~(factor.diagonal(0, 1, 2).real > 0)


def _write_lower(out: Values, a: Values, *, fills_rest: bool) -> None:
    if fills_rest:
        out[...] = 0
    np.copyto(out, a, where=np.tri(a.shape[1], dtype=bool))


def _solve_cholesky(factor: Values, x: Values) -> None:
    stacks.solve_triangle(factor, x, Kind.PLAIN, "L")
    stacks.solve_triangle(factor.mT.conj(), x, Kind.PLAIN, "U")


@executor
@in_parts
def cholesky_solve(solve: CholeskySolve, slots: Slots) -> None:
    factor, x = _copy(solve.factor, slots), _copy(solve.b, slots)
    _solve_cholesky(factor, x)
    slots.view(solve.out)[...] = x


@executor
@in_parts
def positive_solve(solve: PositiveSolve, slots: Slots) -> None:
    factor, x = _copy(solve.a, slots), _copy(solve.b, slots)
    stacks.factor_cholesky(factor)
    _solve_cholesky(factor, x)
    x[report(solve.info, _is_not_positive(factor), slots)] = stacks.not_a_number(x)
    slots.view(solve.out)[...] = x


@executor
@in_parts
def triangle_inverse(operation: TriangleInverse, slots: Slots) -> None:
    a = _copy(operation.a, slots)
    is_zero = (a.diagonal(0, 1, 2) == 0) & (operation.kind is not Kind.UNIT)
    x = stacks.inverted_lower(a, operation.kind)
    x[report(operation.info, is_zero, slots)] = stacks.not_a_number(x)
    _write_lower(slots.view(operation.out), x, fills_rest=operation.fills_rest)


@executor
@in_parts
def cholesky_inverse(operation: CholeskyInverse, slots: Slots) -> None:
    factor = _copy(operation.factor, slots)
    root = np.tril(stacks.inverted_lower(factor, Kind.PLAIN))
    x = root.mT.conj() @ root
    x = np.where(np.tri(x.shape[1], dtype=bool), x, x.mT.conj())
    if np.iscomplexobj(x):
        np.einsum("...ii->...i", x).imag = 0
    _finish(operation.out, x, operation.info, factor, slots)


@executor
@in_parts
def qr(operation: QR, slots: Slots) -> None:
    a, taus = householder.factor_qr(slots.read(operation.a), operation.taus.shape[-1])
    slots.view(operation.out)[...], slots.view(operation.taus)[...] = a, taus


@executor
@in_parts
def qr_factors(factors: QRFactors, slots: Slots) -> None:
    steps, r = min(factors.a.shape[-2:]), slots.view(factors.out)
    a, taus = householder.factor_qr(slots.read(factors.a), steps)
    r[...] = np.triu(a[:, : r.shape[1]])
    if factors.q:
        q = householder.times_q(a[:, :, :steps], taus, None, r.shape[1], adjoint=False)
        slots.view(factors.q)[...] = q


@executor
@in_parts
def q_product(product: QProduct, slots: Slots) -> None:
    out, taus = slots.view(product.out), slots.read(product.taus)
    reflectors = slots.read(product.qr)[:, :, : taus.shape[1]]
    c = product.c and slots.read(product.c)
    out[...] = householder.times_q(reflectors, taus, c, out.shape[2], adjoint=product.adjoint)


@executor
@in_parts
def least_squares(fit: LeastSquares, slots: Slots) -> None:
    columns = fit.a.shape[-1]
    given = np.concatenate([slots.read(fit.a), slots.read(fit.b)], axis=-1)
    both, _ = householder.factor_qr(given, columns)
    if fit.qr:
        slots.view(fit.qr)[...] = both[:, :, :columns]
    r, x = both[:, :columns, :columns], both[:, :columns, columns:]
    stacks.solve_triangle(r, x, Kind.PLAIN, "U")
    _finish(fit.out, x, fit.info, r, slots)
