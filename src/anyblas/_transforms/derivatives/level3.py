"""The derivatives of level 3."""

import anyblas
from anyblas._core.structure import Kind
from anyblas._routines.matrix_product import grouped_sums
from anyblas._transforms.derivatives.matrices import (
    Factor,
    Product,
    adjoint,
    adjoint_call,
    diagonal_mask,
    mirror_of,
    stored_gradient,
    triangle,
    with_real_diagonal,
)
from anyblas._transforms.derivatives.rules import Array, Gradients, Point, rule
from anyblas._transforms.derivatives.scalars import added, scaled


def _kind(at: Point) -> Kind:
    return Kind.HERMITIAN if at.name.startswith("he") else Kind.SYMMETRIC


def _added_to_triangle(at: Point, g: Array, *, is_hermitian: bool = False) -> Gradients:
    """Outside the triangle, the result is c itself."""
    if at.uplo is None:
        return added(at, "c", g)
    inside = triangle(at, with_real_diagonal(at, g) if is_hermitian else g, at.uplo)
    outside = triangle(at, g, "U" if at.uplo == "L" else "L", strictly=True)
    return {
        "c": lambda: at.times(at.conj(at.beta), inside) + outside,
        "beta": lambda: at.inner(inside, triangle(at, at.c, at.uplo)),
    }


def _of_factors(at: Point, g: Array) -> Gradients:
    a, b, alpha = Factor.of(at.a, at.trans_a), Factor.of(at.b, at.trans_b), at.conj(at.alpha)
    narrow = Factor(at.xp.astype(g, at.a.dtype))
    return {
        "a": lambda: Product(narrow, b.adjoint(), alpha).before(at.trans_a, at).formed(at, at.a),
        "b": lambda: Product(a.adjoint(), narrow, alpha).before(at.trans_b, at).formed(at, at.b),
    }


@rule("gemm_scaled")
def gemm_scaled(at: Point, g: Array) -> Gradients:
    """All is worked out in float32, and then rounded to each argument's own type."""
    a, b, wide = (at.xp.astype(x, at.xp.float32) for x in (at.a, at.b, g))
    scales = (getattr(at, name, None) for name in ("scale_a", "scale_b"))
    rows, columns = (1 if x is None else x for x in scales)
    plain = Point(**vars(at) | {"a": a, "b": b})

    def product() -> Array:
        return anyblas.gemm(a, b, **at.flags("trans_a", "trans_b"))

    factors = _of_factors(plain, wide * rows * columns) | {
        "scale_a": lambda: at.times(at.alpha, wide * product() * columns),
        "scale_b": lambda: at.times(at.alpha, wide * product() * rows),
    }
    if not hasattr(at.alpha, "shape") and at.alpha == 0:
        factors = dict.fromkeys(factors, lambda: None)
    alpha: Gradients = {"alpha": lambda: at.inner(wide, product() * rows * columns)}
    return factors | alpha | added(at, "c", g)


@rule("gemm_grouped")
def gemm_grouped(at: Point, g: Array) -> Gradients:
    narrow, alpha, ends = at.xp.astype(g, at.a.dtype), at.conj(at.alpha), at.ends
    return {
        "a": lambda: anyblas.gemm_grouped(narrow, at.conj(at.b).mT, ends, alpha=alpha),
        "b": lambda: grouped_sums(at.conj(at.a), narrow, ends, alpha=alpha),
        "alpha": lambda: at.inner(g, anyblas.gemm_grouped(at.a, at.b, ends)),
    }


@rule("grouped_sums")
def _grouped_sums(at: Point, g: Array) -> Gradients:
    alpha, ends = at.conj(at.alpha), at.ends
    return {
        "a": lambda: anyblas.gemm_grouped(at.conj(at.b), g.mT, ends, alpha=alpha),
        "b": lambda: anyblas.gemm_grouped(at.conj(at.a), g, ends, alpha=alpha),
        "alpha": lambda: at.inner(g, grouped_sums(at.a, at.b, ends)),
    }


@rule("gemm")
def gemm(at: Point, g: Array) -> Gradients:
    if at.a.dtype.itemsize == 1:
        return gemm_scaled(at, g)
    return scaled(at, g, _of_factors(at, g)) | added(at, "c", g)


@rule("gemmt")
def gemmt(at: Point, g: Array) -> Gradients:
    return scaled(at, g, _of_factors(at, triangle(at, g, at.uplo))) | _added_to_triangle(at, g)


@rule("syrk herk syr2k her2k")
def syrk(at: Point, g: Array) -> Gradients:
    kind, alpha, narrow = _kind(at), at.conj(at.alpha), at.xp.astype(g, at.a.dtype)
    is_hermitian, is_transposed = kind is Kind.HERMITIAN, at.trans != "N"
    # The gradient plus its mirror image, in one triangle.
    if at.uplo is None:
        both = narrow + mirror_of(at, narrow, kind)
    else:
        both = at.xp.where(diagonal_mask(at, g), 2 * narrow, narrow)

    def times(x: Array, alpha: Array) -> Array:
        multiply = anyblas.hemm if is_hermitian else anyblas.symm
        options = {"alpha": alpha, "side": "R" if is_transposed else "L", **at.flags("precision")}
        return multiply(both, x if is_hermitian else at.conj(x), uplo=at.uplo or "L", **options)

    factors: Gradients = {"a": lambda: times(at.a, alpha)}
    if at.name.endswith("2k"):
        first, second = alpha, at.alpha if is_hermitian else alpha
        if is_transposed:
            first, second = second, first
        factors = {"a": lambda: times(at.b, first), "b": lambda: times(at.a, second)}
    c = _added_to_triangle(at, g, is_hermitian=is_hermitian) if at.c is not None else {}
    return scaled(at, g, factors) | c


def _beside(at: Point, g: Array, x: Array, alpha: Array) -> Product:
    """The gradient of the matrix that multiplies x on its side."""
    if at.side == "L":
        return Product(Factor(g), adjoint(x), alpha)
    return Product(adjoint(x), Factor(g), alpha)


@rule("symm hemm")
def symm(at: Point, g: Array) -> Gradients:
    kind, alpha, narrow = _kind(at), at.conj(at.alpha), at.xp.astype(g, at.a.dtype)

    def b() -> Array:
        a, flags = at.a if kind is Kind.HERMITIAN else at.conj(at.a), ("uplo", "side", "precision")
        return getattr(anyblas, at.name)(a, narrow, alpha=alpha, **at.flags(*flags))

    def a() -> Array:
        return stored_gradient(at, at.a, _beside(at, narrow, at.b, alpha), kind)

    return scaled(at, g, {"a": a, "b": b}) | added(at, "c", g)


def _by_adjoint(at: Point, g: Array, alpha: Array) -> Array:
    (a, trans), flags = adjoint_call(at, at.a), ("uplo", "unit_diagonal", "side", "precision")
    return getattr(anyblas, at.name)(a, g, trans=trans, alpha=alpha, **at.flags(*flags))


@rule("trmm")
def trmm(at: Point, g: Array) -> Gradients:
    alpha, narrow = at.conj(at.alpha), at.xp.astype(g, at.a.dtype)
    factors: Gradients = {
        "a": lambda: stored_gradient(at, at.a, _beside(at, narrow, at.b, alpha), Kind.PLAIN),
        "b": lambda: _by_adjoint(at, narrow, alpha),
    }
    return scaled(at, g, factors)


@rule("trsm", reads_results=True)
def trsm(at: Point, g: Array) -> Gradients:
    solved = _by_adjoint(at, g, 1)
    factors: Gradients = {
        "a": lambda: stored_gradient(at, at.a, _beside(at, solved, at.results[0], -1), Kind.PLAIN),
        "b": lambda: at.times(at.conj(at.alpha), solved),
    }
    return scaled(at, g, factors) | {"alpha": lambda: at.inner(solved, at.b)}


@rule("trtri", reads_results=True)
def trtri(at: Point, g: Array) -> Gradients:
    x = at.results[0]
    left = anyblas.trmm(x, triangle(at, g, at.uplo), uplo=at.uplo, trans="C")
    whole = Product(Factor(left), adjoint(x), -1)
    return {"a": lambda: stored_gradient(at, at.a, whole, Kind.PLAIN)}
