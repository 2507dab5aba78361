"""Products: the BLAS for each large one, and NumPy for a batch of small ones or other types."""

from collections.abc import Callable, Iterator
from functools import partial
from math import prod
from typing import Any, TypeAlias

import numpy as np

from anyblas._core.operand import Operand
from anyblas._core.types import FLOAT32, FLOAT64, INT8, accumulator_of
from anyblas._families.gemm.operations import MatrixProduct, StructuredMatrixProduct
from anyblas._families.gemv.operations import MatrixVector
from anyblas._host import blas, short_rows, summation
from anyblas._host.arithmetic import blend
from anyblas._host.executors import Run, loader
from anyblas._host.factors import Factor, by_columns
from anyblas._host.slots import Slots, Values

#: A product is worth a call of its own from this many multiply-adds.
LARGE = 1 << 16
#: In a batch it takes this many, since NumPy loops over the items far faster than Python does.
_LARGE_IN_A_BATCH = 1 << 24
#: The fewest items, and the largest sizes, at which einsum is the faster.
_LONG_BATCH, _TINY, _SMALL = 1 << 10, 6, 24
#: What the BLAS cannot read as it lies is copied in panels, of about this share of its depth.
_PANELS, _LEAST_PANEL_DEPTH = 8, 128

#: `_gemm` or `_gemv`.
_ByBlas: TypeAlias = Callable[[Values, Factor, Factor, Values, Values], None]


@loader
def matrix_vector(product: MatrixVector) -> Run:
    return _load(product.as_matrix_product(), _gemv)


@loader
def matrix_product(product: MatrixProduct) -> Run:
    return _load(product, _gemm)


def _load(product: MatrixProduct, by_blas: _ByBlas) -> Run:
    a, b, out, dtype = product.a, product.b, product.out, product.a.dtype
    is_for_blas = suits_blas(a, b)
    methods = short_rows.suits_product, summation.product_drifts, _suits_dot
    is_in_parts = any(suits(a, b) for suits in methods)
    is_plain = dtype in blas.LETTERS and not (a.conjugated or b.conjugated)
    suits_numpy = all(map(summation.has_lines, (a, b, out))) or not is_for_blas
    is_one_matmul = is_plain and suits_numpy and not (is_in_parts or _suits_einsum(a, b))

    is_brief = prod(product.batch) > 1 and prod(a.shape[-2:]) * b.shape[-1] < _LARGE_IN_A_BATCH
    scaled: Run = partial(_item_by_item, product, by_blas)
    if is_brief or is_in_parts or not is_for_blas:
        holds_c = product.c is not None and product.c.is_view_of(out)
        scaled = partial(_blend_sums, product, is_one_matmul and not holds_c)

    def run(slots: Slots) -> None:
        # The caller's own products run on NumPy's BLAS, whose threads would compete with SciPy's.
        if slots.equals(product.alpha, dtype, 1) and slots.equals(product.beta, dtype, 0):
            np.matmul(slots.view(a), slots.view(b), slots.view(out))
        else:
            scaled(slots)

    return run if is_one_matmul else scaled


def _blend_sums(product: MatrixProduct, sums_in_out: bool, slots: Slots) -> None:
    a, b, c, out = product.a, product.b, product.c, slots.view(product.out)
    alpha, beta = (slots.scalar(x, a.dtype, core_rank=2) for x in (product.alpha, product.beta))
    sums = None
    if a.shape[-1] and alpha.any():
        sums = np.matmul(slots.view(a), slots.view(b), out) if sums_in_out else matmul(a, b, slots)
    blend(alpha, sums, beta, c and slots.read(c), out)


def _item_by_item(product: MatrixProduct, by_blas: _ByBlas, slots: Slots) -> None:
    for item, alpha, beta, target in prepared_items(product, slots):
        a, b = (Factor(slots.view(x)[item], x.conjugated) for x in (product.a, product.b))
        by_blas(alpha, a, b, beta, target)


def prepared_items(
    product: MatrixProduct | StructuredMatrixProduct, slots: Slots
) -> Iterator[tuple[tuple[int, ...], Values, Values, Values]]:
    """The index, alpha, beta and result of each item whose factors count. Others are finished.

    The result holds c by then, as the BLAS expects.
    """
    c, out, batch = product.c, slots.view(product.out), product.out.shape[:-2]
    alphas, betas = (
        np.broadcast_to(slots.scalar(each, product.a.dtype), batch)
        for each in (product.alpha, product.beta)
    )
    for item in np.ndindex(batch):
        alpha, beta, target = alphas[(*item, ...)], betas[(*item, ...)], out[item]
        if c and beta != 0 and (c.conjugated or not c.is_view_of(product.out)):
            added = slots.view(c)[item]
            target[...] = added.conj() if c.conjugated else added
        if alpha == 0:
            blend(alpha, None, beta, target, target)
        else:
            yield item, alpha, beta, target


def suits_blas(a: Operand, b: Operand) -> bool:
    """Whether each product of a and b is worth a call of its own."""
    sizes = *a.shape[-2:], b.shape[-1]
    return a.dtype in blas.LETTERS and prod(sizes) >= LARGE and max(sizes) <= blas.LARGEST_INTEGER


def _suits_einsum(a: Operand, b: Operand) -> bool:
    """Whether einsum's loops beat np.matmul, which calls the BLAS for each item."""
    if a.dtype not in (FLOAT32, FLOAT64) or prod(a.shape[:-2]) < _LONG_BATCH:
        return False
    (rows, depth), columns = a.shape[-2:], b.shape[-1]
    has_vector = min(rows, columns) == 1
    is_batch_last = a.strides[-3] == b.strides[-3] == a.dtype.itemsize
    if rows == columns == 1:
        is_short = summation.is_short(a.dtype, depth)
        return is_short or (is_batch_last and not summation.drifts(a.dtype, depth))
    if has_vector and is_batch_last:
        return max(rows, columns, depth) <= _SMALL
    return (has_vector or is_batch_last) and max(rows, columns, depth) <= _TINY


def _suits_dot(a: Operand, b: Operand) -> bool:
    """Whether a vector meets a large matrix that gemv could read only from a copy."""
    narrower, wider = sorted((a.shape[-2], b.shape[-1]))
    is_strided = narrower == 1 < wider and not summation.has_lines(a if b.shape[-1] == 1 else b)
    return is_strided and suits_blas(a, b) and not (a.conjugated or b.conjugated)


def matmul(a: Operand, b: Operand, slots: Slots) -> Any:
    if a.dtype == INT8:
        # NumPy has no fast integer product, and float64 holds these sums exactly.
        sums = np.matmul(slots.view(a), slots.view(b), dtype=np.float64)
        return sums.astype(np.int64).astype(np.int32)
    if short_rows.suits_product(a, b):
        return short_rows.product(slots.view(a), slots.view(b))
    if _suits_einsum(a, b):
        return np.einsum("...ik,...kj->...ij", slots.view(a), slots.view(b))
    if _suits_dot(a, b):
        sums = summation.dot(*np.broadcast_arrays(slots.view(a), slots.view(b).mT))
        return sums.reshape(*a.shape[:-1], b.shape[-1])
    if not summation.drifts(accumulator_of(a.dtype), a.shape[-1]):
        return np.matmul(slots.read(a), slots.read(b))
    # A conjugate is a copy, so it is moved to the smaller factor, and that factor to the right.
    if a.distinct_bytes < b.distinct_bytes and (a.conjugated or b.conjugated):
        return matmul(b.transposed(), a.transposed(), slots).mT
    if a.conjugated:
        return matmul(a.conjugate(), b.conjugate(), slots).conj()
    return summation.matmul(slots.read(a), slots.read(b.stored()), conjugates_b=b.conjugated)


def _gemm(alpha: Values, a: Factor, b: Factor, beta: Values, out: Values) -> None:
    """out = alpha a b + beta out."""
    with by_columns(out) as (target, is_transposed):
        if is_transposed:
            a, b = b.transposed(), a.transposed()
        depth = step = a.stored.shape[1]
        if not (a.for_blas() and b.for_blas()):
            step = max(_LEAST_PANEL_DEPTH, depth // _PANELS)
        name, result = blas.LETTERS[out.dtype] + "gemm", (target, blas.leading_dimension(target))
        for start in range(0, depth, step):
            panel = slice(start, start + step)
            (a_flag, *a_memory), (b_flag, *b_memory) = a.part((..., panel)), b.part(panel)
            sizes = *target.shape, min(step, depth - start)
            blas.call(name, a_flag, b_flag, *sizes, alpha, *a_memory, *b_memory, beta, *result)
            beta = np.ones_like(beta)


def _gemv(alpha: Values, a: Factor, x: Factor, beta: Values, out: Values) -> None:
    """The same, where x and out have one column."""
    if a.conjugated and not a.for_blas():
        np.conjugate(out, out=out)
        plain, flipped = Factor(a.stored, False), Factor(x.stored, not x.conjugated)
        _gemv(np.asarray(alpha.conj()), plain, flipped, np.asarray(beta.conj()), out)
        np.conjugate(out, out=out)
        return
    matrix, step = a.for_blas(), blas.increment(out[:, 0])
    if not (matrix and step):
        _gemm(alpha, a, x, beta, out)
        return

    if beta == 0:
        out[...], beta = 0, np.ones_like(beta)  # Some builds would multiply the old values by zero.
    flag, *memory = matrix
    sizes = a.stored.shape if flag == "N" else a.stored.shape[::-1]
    vector = np.ascontiguousarray(x.stored.conj() if x.conjugated else x.stored)
    name = blas.LETTERS[out.dtype] + "gemv"
    blas.call(name, flag, *sizes, alpha, *memory, vector, 1, beta, out, step)
