"""Long sums in single precision: each block is summed alone, and the blocks in double precision.

A running float32 sum of n like terms is off by up to 1.5e-8 n. So a block gives each running sum
about 256 terms, and its length depends on how many of those NumPy or the BLAS keeps at a time.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg.blas import sasum

from anyblas._core.operand import Operand
from anyblas._core.types import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, DType
from anyblas._host.slots import Values

#: The type in which blocks are added up, for each type whose sums drift.
WIDER = {FLOAT32: FLOAT64, COMPLEX64: COMPLEX128}

#: The terms in a block, where they are added one after another.
SERIAL_BLOCK = 256
#: A sum of up to this many blocks stays within 1e-5, and is faster left whole.
WHOLE_BLOCKS = 2
#: Along a matrix's contiguous lines, gemv keeps at least four sums.
GEMV_BLOCK = 4 * SERIAL_BLOCK
#: Along contiguous vectors, dot and asum keep four 32-byte registers of sums.
_LEVEL_1_BLOCK_BYTES = 128 * SERIAL_BLOCK
#: gemm sums in blocks of its own, unless its result has fewer elements than this.
_LEAST_BLOCKED_RESULT = 1 << 11
_GEMM_BLOCK = 64 * SERIAL_BLOCK
#: A shorter dot product costs less than the call to the BLAS.
_BLAS_TERMS = {FLOAT32: 48, FLOAT64: 24, COMPLEX64: 8, COMPLEX128: 16}
#: Strided lines are folded from this length.
_FOLDED_TERMS = 16 * SERIAL_BLOCK
#: Blocks are taken in groups of about this many elements, which keeps the temporaries small.
_GROUP = 1 << 21


def drifts(dtype: DType, terms: int, block: int = SERIAL_BLOCK) -> bool:
    """Whether a sum must be cut into blocks."""
    return terms > WHOLE_BLOCKS * block and dtype in WIDER


def is_short(dtype: DType, terms: int) -> bool:
    """Whether einsum is faster than the BLAS for each dot product of a batch."""
    return terms < _BLAS_TERMS[dtype]


def _level_1_block(*vectors: Values) -> int:
    """The block for dot or asum, along the last axis."""
    itemsize = vectors[0].itemsize
    is_contiguous = all(each.strides[-1] == itemsize for each in vectors)
    return _LEVEL_1_BLOCK_BYTES // itemsize if is_contiguous else SERIAL_BLOCK


def product_drifts(a: Operand, b: Operand) -> bool:
    """Whether the sums in a b are too long for one call of the BLAS."""
    return drifts(a.dtype, a.shape[-1], _product_block(a, b))


def _product_block(a: Operand | Values, b: Operand | Values) -> int:
    """The block for the sums in a b."""
    (rows, depth), columns, itemsize = a.shape[-2:], b.shape[-1], a.dtype.itemsize
    if rows > 1 and columns > 1:
        return _GEMM_BLOCK if rows * columns >= _LEAST_BLOCKED_RESULT else SERIAL_BLOCK
    if not a.strides[-1] == b.strides[-2] == itemsize:
        return SERIAL_BLOCK
    if rows == columns:
        return _LEVEL_1_BLOCK_BYTES // itemsize
    line_step = a.strides[-2] if rows > 1 else b.strides[-1]
    return GEMV_BLOCK if line_step >= depth * itemsize else SERIAL_BLOCK


def has_lines(matrices: Operand | Values) -> bool:
    """Whether NumPy can give them to the BLAS as they lie."""
    (rows, columns), (down, across) = matrices.shape[-2:], matrices.strides[-2:]
    itemsize = matrices.dtype.itemsize
    is_row_major = across == itemsize and down >= columns * itemsize
    return is_row_major or (down == itemsize and across >= rows * itemsize)


def _in_blocks(add_up: Callable[..., Any], block: int, *operands: Values) -> Any:
    """add_up(*operands), which sums along the last axis and allows one more batch axis."""
    dtype, terms = operands[0].dtype, operands[0].shape[-1]
    if not drifts(dtype, terms, block):
        return add_up(*operands)
    lines = max(1, *(each.size // terms for each in operands))
    step, end = block * max(1, _GROUP // (lines * block)), terms - terms % block
    sums = add_up(*(each[..., end:] for each in operands))
    wide = sums.astype(WIDER[sums.dtype])
    for start in range(0, end, step):
        group = (_split(each[..., start : min(start + step, end)], block) for each in operands)
        wide += add_up(*group).sum(axis=0, dtype=wide.dtype)
    return wide.astype(sums.dtype)


def _split(x: Values, block: int) -> Values:
    """A view whose new first axis runs over the blocks of the last."""
    *batch, terms = x.shape
    return x.reshape(*batch, terms // block, block).transpose(-2, *range(len(batch)), -1)


def is_interleaved(x: Values) -> bool:
    """Whether the lines along the last axis lie among each other, as a C matrix's columns do."""
    step, batch = abs(x.strides[-1]), zip(x.shape[:-1], x.strides, strict=False)
    return any(size > 1 and 0 < abs(stride) < step for size, stride in batch)


def _folded(add_up: Callable[..., Any], *operands: Values) -> Any:
    """As `_in_blocks`, for strided lines.

    A block takes every nth term. So NumPy's loops run along memory, however few the lines are.
    """
    *batch, terms = operands[0].shape
    if terms < _FOLDED_TERMS:
        return _in_blocks(add_up, SERIAL_BLOCK, *operands)
    count, end = terms // SERIAL_BLOCK, terms - terms % SERIAL_BLOCK
    sums = add_up(*(each[..., :end].reshape(*batch, SERIAL_BLOCK, count).mT for each in operands))
    rest = add_up(*(each[..., end:] for each in operands))
    return (sums.sum(axis=-1, dtype=WIDER.get(sums.dtype)) + rest).astype(sums.dtype)


def total(x: Values) -> Any:
    """The sum along the last axis."""
    if x.ndim == 1 or x.strides[-1] == x.itemsize:
        return x.sum(axis=-1)  # NumPy sums these pairwise.
    return _folded(lambda terms: terms.sum(axis=-1), x)


def dot(x: Values, y: Values, *, conjugates_x: bool = False) -> Any:
    """The dot product along the last axis."""
    if not conjugates_x and (is_short(x.dtype, x.shape[-1]) or is_interleaved(x)):
        return _folded(partial(np.einsum, "...i,...i->..."), x, y)
    return _in_blocks(np.vecdot if conjugates_x else _dotu, _level_1_block(x, y), x, y)


def _dotu(x: Values, y: Values) -> Any:
    return np.matmul(x[..., None, :], y[..., :, None])[..., 0, 0]


def asum(x: Values) -> float:
    """The sum of the magnitudes of a contiguous float32 vector."""
    block = _level_1_block(x)
    return sum(float(sasum(x[start : start + block])) for start in range(0, x.size, block))


def matmul(a: Values, b: Values, *, conjugates_b: bool = False) -> Any:
    """a @ b, for operands with the same number of axes."""
    block = _product_block(a, b)
    if block == _GEMM_BLOCK and drifts(a.dtype, a.shape[-1]):
        # What the BLAS cannot read, NumPy may sum in a plain loop.
        a, b = (x if has_lines(x) else x.copy() for x in (a, b))

    def multiply(rows: Values, columns: Values) -> Any:
        return np.matmul(rows, columns.mT.conj() if conjugates_b else columns.mT)

    return _in_blocks(multiply, block, a, b.mT)
