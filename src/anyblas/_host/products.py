"""Products: the BLAS for each large one, and NumPy for a batch of small ones or other types."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from anyblas._core.operand import Operand
from anyblas._core.operations import MatrixProduct, MatrixVector
from anyblas._core.types import INT8
from anyblas._host import blas
from anyblas._host.arithmetic import blend
from anyblas._host.slots import Slots, Values

#: A product is worth a call of its own from this many multiply-adds.
_LARGE = 1 << 16
#: What the BLAS cannot read as it lies is copied in panels, of about this share of its depth.
_PANELS, _LEAST_PANEL_DEPTH = 8, 128


@dataclass(frozen=True)
class _Factor:
    """A matrix as it is stored, and whether it stands for its conjugate."""

    stored: Values
    conjugated: bool

    def transposed(self) -> "_Factor":
        return _Factor(self.stored.T, self.conjugated)

    def for_blas(self) -> tuple[str, Values, int] | None:
        """Its flag, memory and leading dimension, if the BLAS can read it as it lies."""
        if leading := blas.leading_dimension(self.stored.T):
            return "C" if self.conjugated else "T", self.stored, leading
        if not self.conjugated and (leading := blas.leading_dimension(self.stored)):
            return "N", self.stored, leading
        return None

    def part(self, index: Any) -> tuple[str, Values, int]:
        """The same for a part of it, which is copied if need be."""
        part = _Factor(self.stored[index], self.conjugated)
        if found := part.for_blas():
            return found
        values = part.stored.conj() if self.conjugated else part.stored.copy(order="K")
        copied = _Factor(values, conjugated=False).for_blas()
        assert copied
        return copied


def matrix_vector(product: MatrixVector, slots: Slots) -> None:
    def as_column(vector: Operand) -> Operand:
        return vector.inserted(vector.rank)

    out, x, y = as_column(product.out), as_column(product.x), product.y and as_column(product.y)
    _multiply(MatrixProduct(out, product.alpha, product.a, x, product.beta, y), slots, _gemv)


def matrix_product(product: MatrixProduct, slots: Slots) -> None:
    _multiply(product, slots, _gemm)


def _multiply(product: MatrixProduct, slots: Slots, by_blas: Callable[..., None]) -> None:
    a, b, c, out = product.a, product.b, product.c, slots.view(product.out)
    alpha, beta = (
        slots.scalar(each, a.dtype, core_rank=2) for each in (product.alpha, product.beta)
    )
    (rows, depth), columns = a.shape[-2:], b.shape[-1]
    if (
        a.dtype not in blas.LETTERS
        or rows * columns * depth < _LARGE
        or max(rows, columns, depth) > blas.LARGEST_INTEGER
    ):
        sums = _matmul(a, b, slots) if depth and alpha.any() else None
        out[...] = blend(alpha, sums, beta, c and slots.read(c))
        return

    batch = out.shape[:-2]
    alphas, betas = (np.broadcast_to(each, (*batch, 1, 1))[..., 0, 0] for each in (alpha, beta))
    for item in np.ndindex(batch):
        alpha, beta, target = alphas[(*item, ...)], betas[(*item, ...)], out[item]
        if c and beta != 0 and (c.conjugated or not c.is_view_of(product.out)):
            added = slots.view(c)[item]
            target[...] = added.conj() if c.conjugated else added
        if alpha == 0:
            target[...] = blend(alpha, None, beta, target)
        else:
            left, right = (_Factor(slots.view(each)[item], each.conjugated) for each in (a, b))
            by_blas(alpha, left, right, beta, target)


def _matmul(a: Operand, b: Operand, slots: Slots) -> Any:
    if a.dtype != INT8:
        return np.matmul(slots.read(a), slots.read(b))
    # NumPy has no fast integer product, and float64 holds these sums exactly.
    sums = np.matmul(slots.view(a), slots.view(b), dtype=np.float64)
    return sums.astype(np.int64).astype(np.int32)


def _gemm(alpha: Values, a: _Factor, b: _Factor, beta: Values, out: Values) -> None:
    """out = alpha a b + beta out."""
    leading = blas.leading_dimension(out)
    if not leading:
        if blas.leading_dimension(out.T):
            _gemm(alpha, b.transposed(), a.transposed(), beta, out.T)
        else:
            dense = out.copy(order="F")
            _gemm(alpha, a, b, beta, dense)
            out[...] = dense
        return

    depth = step = a.stored.shape[1]
    if not (a.for_blas() and b.for_blas()):
        step = max(_LEAST_PANEL_DEPTH, depth // _PANELS)
    for start in range(0, depth, step):
        panel = slice(start, start + step)
        (a_flag, *a_memory), (b_flag, *b_memory) = a.part((..., panel)), b.part(panel)
        sizes = *out.shape, min(step, depth - start)
        name = blas.LETTERS[out.dtype] + "gemm"
        blas.call(name, a_flag, b_flag, *sizes, alpha, *a_memory, *b_memory, beta, out, leading)
        beta = np.ones_like(beta)


def _gemv(alpha: Values, a: _Factor, x: _Factor, beta: Values, out: Values) -> None:
    """The same, where x and out have one column."""
    if a.conjugated and not a.for_blas():
        np.conjugate(out, out=out)
        plain, flipped = _Factor(a.stored, False), _Factor(x.stored, not x.conjugated)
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
