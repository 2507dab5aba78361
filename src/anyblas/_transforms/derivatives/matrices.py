"""The gradient of a stored matrix, from two factors whose product is that of the whole matrix."""

from __future__ import annotations

from math import prod
from typing import Any, NamedTuple

import anyblas
from anyblas._core.structure import Kind, Storage
from anyblas._routines import Uplo
from anyblas._transforms.derivatives.rules import Array, Point


class Factor(NamedTuple):
    """An array as it is multiplied. A flag transposes it for nothing, where XLA would copy."""

    array: Array
    transposed: bool = False
    conjugated: bool = False

    @staticmethod
    def of(array: Array, trans: str) -> Factor:
        return Factor(array, trans != "N", trans == "C")

    def transpose(self) -> Factor:
        return self._replace(transposed=not self.transposed)

    def adjoint(self) -> Factor:
        return Factor(self.array, not self.transposed, not self.conjugated)

    def for_gemm(self, at: Point) -> tuple[Array, Any]:
        if self.transposed:
            return self.array, "C" if self.conjugated else "T"
        return at.conj(self.array) if self.conjugated else self.array, "N"


def adjoint(array: Array) -> Factor:
    return Factor.of(array, "C")


def adjoint_call(at: Point, a: Array) -> tuple[Array, Any]:
    """The matrix and the flag that make the adjoint of op(a)."""
    if at.trans == "N":
        return a, "C"
    return at.conj(a) if at.trans == "T" else a, "N"


def conjugate_transpose(at: Point, a: Array) -> Array:
    return at.conj(a.mT)


class Product(NamedTuple):
    """alpha left right, which is not yet formed."""

    left: Factor
    right: Factor
    alpha: Any = 1

    @staticmethod
    def outer(left: Array, right: Array, alpha: Any = 1) -> Product:
        """alpha left right^H, for vectors."""
        return Product(Factor(left[..., None]), adjoint(right[..., None]), alpha)

    def before(self, trans: str, at: Point) -> Product:
        """The gradient of A, if this is that of op(A)."""
        if trans == "C":
            return Product(self.right.adjoint(), self.left.adjoint(), at.conj(self.alpha))
        if trans == "T":
            return Product(self.right.transpose(), self.left.transpose(), self.alpha)
        return self

    def formed(self, at: Point, like: Array, uplo: Uplo | None = None) -> Array:
        """The product, or a triangle of it, summed over the items that share `like`."""
        left, right, alpha = self
        sizes = [
            max(pair) if min(pair) else 0
            for pair in zip(left.array.shape, right.array.shape, strict=True)
        ]
        shared = [i for i in range(at.batch_rank) if like.shape[i] == 1 and sizes[i] != 1]
        if shared:
            if hasattr(alpha, "shape"):
                left, alpha = (
                    left._replace(
                        array=at.times(at.conj(alpha) if left.conjugated else alpha, left.array)
                    ),
                    1,
                )
            left = _deepened(at, left, shared, sizes, depth_is_last=not left.transposed)
            right = _deepened(at, right, shared, sizes, depth_is_last=right.transposed)
        (a, trans_a), (b, trans_b) = left.for_gemm(at), right.for_gemm(at)
        options = {"alpha": alpha, "trans_a": trans_a, "trans_b": trans_b, **at.flags("precision")}
        return anyblas.gemmt(a, b, uplo=uplo, **options) if uplo else anyblas.gemm(a, b, **options)


def _deepened(
    at: Point, factor: Factor, axes: list[int], sizes: list[int], *, depth_is_last: bool
) -> Factor:
    """Those batch axes join the depth, so that no item's own product is ever stored."""
    x, rank = factor.array, at.batch_rank
    batch = [sizes[i] if i in axes else x.shape[i] for i in range(rank)]
    x = at.xp.broadcast_to(x, (*batch, *x.shape[rank:]))
    depth_axis = x.ndim - (1 if depth_is_last else 2)
    x = at.xp.moveaxis(x, tuple(axes), tuple(range(depth_axis - len(axes), depth_axis)))
    core = [*factor.array.shape[rank:]]
    core[depth_is_last] *= prod(sizes[i] for i in axes)
    kept = [1 if i in axes else size for i, size in enumerate(batch)]
    return factor._replace(array=x.reshape((*kept, *core)))


def diagonal_mask(at: Point, like: Array) -> Array:
    rows, columns = (at.xp.indices(size, like) for size in like.shape[-2:])
    return rows[:, None] == columns


def triangle(at: Point, a: Array, uplo: str, *, strictly: bool = False) -> Array:
    return at.xp.tril(a, -int(strictly)) if uplo == "L" else at.xp.triu(a, int(strictly))


def with_real_diagonal(at: Point, a: Array, mask: Array | None = None) -> Array:
    if not at.xp.is_complex(a):
        return a
    real = at.xp.astype(at.xp.real(a), a.dtype)
    return at.xp.where(diagonal_mask(at, a) if mask is None else mask, real, a)


def mirror_of(at: Point, a: Array, kind: Kind) -> Array:
    return conjugate_transpose(at, a) if kind is Kind.HERMITIAN else a.mT


def folded(at: Point, whole: Array, kind: Kind, uplo: str) -> Array:
    """The gradient of the triangle that stands for a symmetric or Hermitian matrix."""
    both = triangle(at, whole + mirror_of(at, whole, kind), uplo)
    return at.xp.where(diagonal_mask(at, both), both / 2, both)


def stored_gradient(
    at: Point, a: Array, whole: Product, kind: Kind, storage: Storage = Storage.FULL
) -> Array:
    """The gradient of a triangle, in any storage, from that of op(A)."""
    whole = whole.before(getattr(at, "trans", "N"), at)
    if getattr(at, "unit_diagonal", False):
        kind = Kind.UNIT
    if storage is Storage.BAND:
        return band_gradient(at, a, whole, kind, a.shape[-2] - 1 if at.uplo == "U" else 0)
    if kind in (Kind.SYMMETRIC, Kind.HERMITIAN):
        full = folded(at, whole.formed(at, a), kind, at.uplo)
    else:
        full = whole.formed(at, a, at.uplo)
        full = triangle(at, full, at.uplo, strictly=True) if kind is Kind.UNIT else full
    return anyblas.trttp(full, uplo=at.uplo) if storage is Storage.PACKED else full


def band_gradient(at: Point, ab: Array, whole: Product, kind: Kind, above: int) -> Array:
    """The stored elements of a product with a short depth, which is never formed in full."""

    def by_depth(factor: Factor, *, is_left: bool) -> Array:
        x = factor.array.mT if is_left != factor.transposed else factor.array
        return at.conj(x) if factor.conjugated else x

    xp, left, right = (
        at.xp,
        by_depth(whole.left, is_left=True),
        by_depth(whole.right, is_left=False),
    )
    if not left.shape[-1]:
        return xp.zeros_like(ab)
    left = at.times(whole.alpha, left)
    offsets = xp.indices(ab.shape[-2], ab)[:, None] - above
    rows = offsets + xp.indices(ab.shape[-1], ab)
    is_stored, rows = (rows >= 0) & (rows < left.shape[-1]), xp.clip(rows, 0, left.shape[-1] - 1)
    terms = (left[..., rows] * right[..., None, :]).sum(-3)
    if kind in (Kind.SYMMETRIC, Kind.HERMITIAN):
        mirror = (left[..., None, :] * right[..., rows]).sum(-3)
        terms = terms + (at.conj(mirror) if kind is Kind.HERMITIAN else mirror)
        terms = xp.where(offsets == 0, terms / 2, terms)
    return xp.where(is_stored & (offsets != 0) if kind is Kind.UNIT else is_stored, terms, 0)
