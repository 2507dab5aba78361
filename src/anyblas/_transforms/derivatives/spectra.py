"""The derivatives of eigenvalues and singular values, and of their vectors.

Those of the vectors are infinite where values are equal. A loss must not depend on a complex
vector's phase, which is arbitrary.
"""

import anyblas
from anyblas._core.structure import Kind
from anyblas._routines import composites
from anyblas._transforms.derivatives.matrices import (
    Factor,
    Product,
    adjoint,
    conjugate_transpose,
    diagonal_mask,
    folded,
)
from anyblas._transforms.derivatives.rules import Array, Gradients, Point, rule


def _skew(at: Point, basis: Array, g: Array) -> Array:
    turning = anyblas.gemm(basis, g, trans_a="C")
    return turning - conjugate_transpose(at, turning)


def _over_gaps(at: Point, x: Array, values: Array) -> Array:
    """Each element over its column's value less its row's. The diagonal is zero."""
    is_diagonal, gaps = diagonal_mask(at, x), values[..., None, :] - values[..., None]
    return at.xp.where(is_diagonal, 0, x / at.xp.where(is_diagonal, 1, gaps))


def _between(
    at: Point, u: Array, middle: Array | None, diagonal: Array | None, vh: Factor
) -> Array:
    """U (middle + diag(diagonal)) V^H."""
    left = 0 if middle is None else anyblas.gemm(u, middle)
    if diagonal is not None:
        left = left + u * diagonal[..., None, :]
    right, trans = vh.for_gemm(at)
    return anyblas.gemm(left, right, trans_b=trans)


@rule("syev heev", reads_results=True, takes_none=True, is_folded=True)
@rule("eigh", reads_results=True, takes_none=True, is_folded=False)
def heev(at: Point, gw: Array | None, gv: Array | None, *, is_folded: bool) -> Gradients:
    w, v, _ = at.results
    if not at.vectors:
        # With the gradient shared evenly, its own derivative is by the Hermitian part too.
        gv, v = None, (anyblas.heev if is_folded else composites.eigh)(at.a, uplo=at.uplo)[1]
    if gw is None and gv is None:
        return {"a": lambda: None}
    middle = None if gv is None else _over_gaps(at, _skew(at, v, gv) / 2, w)
    whole = _between(at, v, middle, gw, adjoint(v))
    return {"a": lambda: folded(at, whole, Kind.HERMITIAN, at.uplo) if is_folded else whole}


def _beyond(at: Point, u: Array, gu: Array, s: Array) -> Array:
    """What U's gradient gives outside the span of its first columns, before it meets V^H."""
    count = s.shape[-1]
    own, g = u[..., :count], gu[..., :count]
    outside = anyblas.gemm(own, anyblas.gemm(own, g, trans_a="C"), g, alpha=-1, beta=1)
    if u.shape[-1] > count:
        turning = anyblas.gemm(gu[..., count:], own, trans_a="C")
        outside = anyblas.gemm(u[..., count:], turning, outside, alpha=-1, beta=1)
    return outside / s[..., None, :]


@rule("gesvd", reads_results=True, takes_none=True)
def gesvd(at: Point, gu: Array | None, gs: Array | None, gvh: Array | None) -> Gradients:
    all_u, s, all_vh, _ = at.results
    if not at.vectors:
        gu, gvh, (all_u, _, all_vh, _) = None, None, anyblas.gesvd(at.a)
    count, all_v = s.shape[-1], conjugate_transpose(at, all_vh)
    u, vh = all_u[..., :count], all_vh[..., :count, :]
    gv, middle = None if gvh is None else conjugate_transpose(at, gvh), None
    if gu is not None or gv is not None:
        left = 0 if gu is None else _skew(at, u, gu[..., :count])
        right = 0 if gv is None else _skew(at, all_v[..., :count], gv[..., :count])
        middle = _over_gaps(at, left * s[..., None, :] + s[..., None] * right, s * s)
        if at.xp.is_complex(u):
            phases = at.xp.diagonal(left - right, 0, -2, -1) / (4 * s)
            gs = phases if gs is None else gs + phases
    elif gs is None:
        return {"a": lambda: None}

    whole = _between(at, u, middle, gs, Factor(vh))
    if gu is not None and u.shape[-2] > count:
        whole = anyblas.gemm(_beyond(at, all_u, gu, s), vh, whole, beta=1)
    if gv is not None and vh.shape[-1] > count:
        whole = anyblas.gemm(u, _beyond(at, all_v, gv, s), whole, beta=1, trans_b="C")
    return {"a": lambda: whole}


def _of_least_norm(at: Point, inverse: Array, g: Array, gb: Array, b: Array, x: Array) -> Array:
    """The gradient of A in x = pinv(A) b, while its rank stays the same."""
    residual = anyblas.gemm(at.a, x, b, alpha=-1, beta=1)
    unreached = anyblas.gemm(inverse, anyblas.gemm(at.a, g), g, alpha=-1, beta=1)
    terms = (
        Product(Factor(gb), adjoint(x), -1),
        Product(Factor(residual), adjoint(anyblas.gemm(inverse, gb))),
        Product(Factor(anyblas.gemm(inverse, x, trans_a="C")), adjoint(unreached)),
    )
    return sum(each.formed(at, at.a) for each in terms)


@rule("gelss", reads_results=True, takes_none=True)
def gelss(at: Point, g: Array | None, gs: Array | None) -> Gradients:
    x, gb = at.results[0], None
    if g is not None:
        each = (
            at.a
            if not hasattr(at.rcond, "shape")
            else at.xp.broadcast_to(at.a, (*x.shape[:-2], *at.a.shape[-2:]))
        )
        inverse = composites.pinv(each, rcond=at.rcond)[0]
        gb = anyblas.gemm(inverse, g, trans_a="C")

    def a() -> Array:
        total = 0 if g is None else _of_least_norm(at, inverse, g, gb, at.b, x)
        if gs is None:
            return total
        u, _, vh, _ = anyblas.gesvd(at.a)
        return total + Product(Factor(u * gs[..., None, :]), Factor(vh)).formed(at, at.a)

    return {"a": a, "b": lambda: gb, "rcond": lambda: None}


@rule("pinv", reads_results=True, takes_none=True)
def pinv(at: Point, g: Array | None, _: Array | None) -> Gradients:
    """Its singular values are not public, and so have no gradient."""

    def a() -> Array:
        inverse, adjoint_of_g = at.results[0], conjugate_transpose(at, g)
        # As in gelss with b the identity, in an order that makes no square of a tall A's height.
        first = anyblas.gemm(adjoint_of_g, anyblas.gemm(inverse, inverse, trans_b="C"))
        first = anyblas.gemm(at.a, anyblas.gemm(inverse, first), first, alpha=-1, beta=1)
        second = anyblas.gemm(inverse, anyblas.gemm(inverse, adjoint_of_g), trans_a="C")
        second = anyblas.gemm(second, anyblas.gemm(inverse, at.a), second, alpha=-1, beta=1)
        inner = anyblas.gemm(g, inverse, trans_b="C")
        return anyblas.gemm(inverse, inner, first + second, alpha=-1, beta=1, trans_a="C")

    return {"a": lambda: None if g is None else a(), "rcond": lambda: None}


@rule("residuals")
def residuals(at: Point, g: Array) -> Gradients:
    if at.a.shape[-2] <= at.a.shape[-1]:
        return dict.fromkeys("axb", lambda: None)
    gb = 2 * g[..., None, :] * anyblas.gemm(at.a, at.x, at.b, alpha=-1, beta=1)
    return {
        "a": lambda: Product(Factor(gb), adjoint(at.x), -1).formed(at, at.a),
        "x": lambda: anyblas.gemm(at.a, gb, alpha=-1, trans_a="C"),
        "b": lambda: gb,
    }
