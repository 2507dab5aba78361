"""The derivatives of level 2."""

import anyblas
from anyblas._core.structure import Kind, Storage
from anyblas._transforms.derivatives.matrices import (
    Product,
    adjoint_call,
    band_gradient,
    diagonal_mask,
    stored_gradient,
    with_real_diagonal,
)
from anyblas._transforms.derivatives.rules import Array, Gradients, Point, rule
from anyblas._transforms.derivatives.scalars import added, scaled


def _structure(name: str) -> tuple[Kind, Storage]:
    """As the first two letters of a routine's name say."""
    kind = {"s": Kind.SYMMETRIC, "h": Kind.HERMITIAN}.get(name[0], Kind.PLAIN)
    return kind, {"b": Storage.BAND, "p": Storage.PACKED}.get(name[1], Storage.FULL)


@rule("gemv")
def gemv(at: Point, g: Array) -> Gradients:
    alpha = at.conj(at.alpha)

    def x() -> Array:
        a, trans = adjoint_call(at, at.a)
        return anyblas.gemv(a, g, alpha=alpha, trans=trans)

    def a() -> Array:
        return Product.outer(g, at.x, alpha).before(at.trans, at).formed(at, at.a)

    return scaled(at, g, {"a": a, "x": x}) | added(at, "y", g)


@rule("gbmv")
def gbmv(at: Point, g: Array) -> Gradients:
    alpha = at.conj(at.alpha)

    def x() -> Array:
        ab, trans = adjoint_call(at, at.ab)
        return anyblas.gbmv(ab, g, alpha=alpha, trans=trans, **at.flags("kl", "ku", "m"))

    def ab() -> Array:
        whole = Product.outer(g, at.x, alpha).before(at.trans, at)
        return band_gradient(at, at.ab, whole, Kind.PLAIN, int(at.ku))

    return scaled(at, g, {"ab": ab, "x": x}) | added(at, "y", g)


@rule("symv hemv sbmv hbmv spmv hpmv")
def symv(at: Point, g: Array) -> Gradients:
    alpha, (kind, storage) = at.conj(at.alpha), _structure(at.name)

    def x() -> Array:
        a = at.a if kind is Kind.HERMITIAN else at.conj(at.a)
        return getattr(anyblas, at.name)(a, g, alpha=alpha, uplo=at.uplo)

    def a() -> Array:
        return stored_gradient(at, at.a, Product.outer(g, at.x, alpha), kind, storage)

    return scaled(at, g, {"a": a, "x": x}) | added(at, "y", g)


def _by_adjoint(at: Point, g: Array) -> Array:
    a, trans = adjoint_call(at, at.a)
    return getattr(anyblas, at.name)(a, g, trans=trans, **at.flags("uplo", "unit_diagonal"))


@rule("trmv tbmv tpmv")
def trmv(at: Point, g: Array) -> Gradients:
    return {
        "a": lambda: stored_gradient(at, at.a, Product.outer(g, at.x), *_structure(at.name)),
        "x": lambda: _by_adjoint(at, g),
    }


@rule("trsv tbsv tpsv", reads_results=True)
def trsv(at: Point, g: Array) -> Gradients:
    gx, structure = _by_adjoint(at, g), _structure(at.name)
    return {
        "a": lambda: stored_gradient(at, at.a, Product.outer(gx, at.results[0], -1), *structure),
        "x": lambda: gx,
    }


@rule("ger geru gerc")
def ger(at: Point, g: Array) -> Gradients:
    alpha, conjugates = at.conj(at.alpha), at.name == "gerc"

    def x() -> Array:
        return anyblas.gemv(g, at.y if conjugates else at.conj(at.y), alpha=alpha)

    def y() -> Array:
        if conjugates:
            return anyblas.gemv(g, at.x, alpha=at.alpha, trans="C")
        return anyblas.gemv(g, at.conj(at.x), alpha=alpha, trans="T")

    return scaled(at, g, {"x": x, "y": y}) | {"a": lambda: g}


@rule("syr her spr hpr syr2 her2 spr2 hpr2")
def syr(at: Point, g: Array) -> Gradients:
    kind, storage = _structure(at.name)
    is_hermitian, is_packed = kind is Kind.HERMITIAN, storage is Storage.PACKED
    multiply = anyblas.tpmv if is_packed else anyblas.trmv

    def both_triangles_times(v: Array, alpha: Array) -> Array:
        v = v if is_hermitian else at.conj(v)
        mirrored = multiply(g, v, uplo=at.uplo, trans="C" if is_hermitian else "T")
        return at.times(alpha, multiply(g, v, uplo=at.uplo) + mirrored)

    def a() -> Array:
        is_untouched = not hasattr(at.alpha, "shape") and at.alpha == 0
        if is_untouched or not (is_hermitian and at.xp.is_complex(g)):
            return g
        mask = diagonal_mask(at, at.xp.broadcast_to(g.sum() * 0, (at.x.shape[-1],) * 2))
        if is_packed:
            mask = anyblas.trttp(at.xp.astype(mask, at.xp.float32), uplo=at.uplo) != 0
        return with_real_diagonal(at, g, mask)

    alpha = at.conj(at.alpha)
    factors: Gradients = {"x": lambda: both_triangles_times(getattr(at, "y", at.x), alpha)}
    if at.name.endswith("2"):
        factors["y"] = lambda: both_triangles_times(at.x, at.alpha if is_hermitian else alpha)
    return scaled(at, g, factors) | {"a": a}
