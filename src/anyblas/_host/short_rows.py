"""Tall matrices with short rows, which NumPy and the BLAS work faster with several side by side."""

import numpy as np

from anyblas._core.operand import Operand
from anyblas._core.types import FLOAT32, FLOAT64
from anyblas._host import blas, summation
from anyblas._host.slots import Values

#: The BLAS's kernels fill registers of at least this many bytes.
_REGISTER_BYTES = 32
#: NumPy starts its inner loop afresh for each row, which costs little beside so many elements.
_LONG_ROW = 256
#: Joining repays its own cost from so many rows in each matrix, and so many in the batch.
_LEAST_HEIGHT, _LEAST_ROWS = 1 << 10, 1 << 15


def _is_tall_and_dense(x: Operand) -> bool:
    height, width = x.shape[-2:]
    is_dense = x.strides[-2:] == (width * x.dtype.itemsize, x.dtype.itemsize)
    return is_dense and height >= _LEAST_HEIGHT and x.size >= _LEAST_ROWS * width > 0


def _joined(x: Values, count: int) -> tuple[Values, Values]:
    """A view with `count` rows side by side in each of its own, and the rows that are left over."""
    *batch, height, width = x.shape
    end = height - height % count
    return x[..., :end, :].reshape(*batch, end // count, count * width), x[..., end:, :]


def suits_product(a: Operand, b: Operand) -> bool:
    """Whether a b sums over many rows that each fill the BLAS's registers poorly."""
    narrower, wider = sorted((a.shape[-2], b.shape[-1]))
    row_bytes = wider * a.dtype.itemsize
    if narrower < 2 or row_bytes == _REGISTER_BYTES or row_bytes >= 2 * _REGISTER_BYTES:
        return False
    # Complex types have too much arithmetic for their bytes to gain by doing more.
    is_real = a.dtype in (FLOAT32, FLOAT64)
    return is_real and _is_tall_and_dense(b) and _is_tall_and_dense(a.transposed())


def product(a: Values, b: Values) -> Values:
    """a @ b, as the sum of the diagonal blocks of a wider and shallower product."""
    rows, columns = a.shape[-2], b.shape[-1]
    count = 4 if max(rows, columns) * a.itemsize < _REGISTER_BYTES // 2 else 2
    (wide_a, rest_a), (wide_b, rest_b) = _joined(a.mT, count), _joined(b, count)
    wide = summation.matmul(wide_a.mT, wide_b)
    blocks = wide.reshape(*wide.shape[:-2], count, rows, count, columns)
    return np.asarray(blocks.trace(axis1=-4, axis2=-2) + rest_a.mT @ rest_b)


def suits_scaling(out: Operand, x: Operand, scales: Operand) -> bool:
    """Whether x's short rows are all multiplied by one vector."""
    if out.rank < 2 or scales.strides[-2] or 2 * out.shape[-1] > _LONG_ROW:
        return False
    is_plain = x.dtype in blas.LETTERS and not x.conjugated
    return is_plain and _is_tall_and_dense(x) and _is_tall_and_dense(out)


def scale_columns(out: Values, x: Values, scales: Values) -> None:
    count, row = _LONG_ROW // x.shape[-1], scales[..., :1, :]
    (wide_out, rest_out), (wide_x, rest_x) = _joined(out, count), _joined(x, count)
    np.multiply(wide_x, np.tile(row, count), out=wide_out)
    np.multiply(rest_x, row, out=rest_out)
