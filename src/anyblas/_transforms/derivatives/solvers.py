"""The derivatives of the factorisations, and of what follows from them."""

from typing import Any

import anyblas
from anyblas._core.structure import Kind
from anyblas._routines import Side, composites
from anyblas._transforms.derivatives.matrices import (
    Factor,
    Product,
    adjoint,
    adjoint_call,
    conjugate_transpose,
    diagonal_mask,
    folded,
    stored_gradient,
    triangle,
    with_real_diagonal,
)
from anyblas._transforms.derivatives.rules import Array, Gradients, Point, rule

#: The side of the matrix on which a Cholesky factor stands, and then the side of its adjoint.
_SIDES: dict[str, tuple[Side, Side]] = {"L": ("L", "R"), "U": ("R", "L")}


def _of_system(at: Point, gb: Array) -> Product:
    """The gradient of A in A x = b, from that of b."""
    return Product(Factor(gb), adjoint(at.results[0]), -1)


def _of_inverse(at: Point, g: Array) -> Product:
    x = at.results[0]
    return Product(Factor(anyblas.gemm(x, g, trans_a="C")), adjoint(x), -1)


def _mirrored(at: Point, a: Array, uplo: str) -> Array:
    """That triangle of `a`, and its adjoint in the other. The diagonal is the lower one's."""
    rows = at.xp.indices(a.shape[-1], a)
    is_inside = rows[:, None] >= rows if uplo == "L" else rows[:, None] < rows
    return at.xp.where(is_inside, a, conjugate_transpose(at, a))


@rule("gesv", reads_results=True)
def gesv(at: Point, g: Array) -> Gradients:
    gb = anyblas.gesv(conjugate_transpose(at, at.a), g)[0]
    return {"a": lambda: _of_system(at, gb).formed(at, at.a), "b": lambda: gb}


@rule("matinv", reads_results=True)
def matinv(at: Point, g: Array) -> Gradients:
    return {"a": lambda: _of_inverse(at, g).formed(at, at.a)}


@rule("laswp")
def laswp(at: Point, g: Array) -> Gradients:
    return {"x": lambda: composites.laswp(g, at.piv, inverts=not at.inverts)}


@rule("getrf", reads_results=True)
def getrf(at: Point, g: Array) -> Gradients:
    xp, (lu, pivots, _) = at.xp, at.results
    (rows, columns), steps = lu.shape[-2:], min(lu.shape[-2:])
    square, g_lower, g_upper = (
        lu[..., :steps, :steps],
        g[..., :steps, :steps],
        g[..., :steps, :steps],
    )
    lower: dict[str, Any] = {"uplo": "L", "unit_diagonal": True, "trans": "C"}
    upper: dict[str, Any] = {"uplo": "U", "side": "R", "trans": "C"}
    # What lies beside or below the square is a solve with one of its triangles.
    if columns > rows:
        rest = anyblas.trsm(square, g[..., steps:], **lower)
        g_lower = anyblas.gemm(rest, lu[..., steps:], g_lower, alpha=-1, beta=1, trans_b="C")
    if rows > columns:
        rest = anyblas.trsm(square, g[..., steps:, :], **upper)
        g_upper = anyblas.gemm(lu[..., steps:, :], rest, g_upper, alpha=-1, beta=1, trans_a="C")
    middle = xp.tril(anyblas.trmm(square, xp.tril(g_lower, -1), **lower), -1)
    middle = middle + xp.triu(anyblas.trmm(square, xp.triu(g_upper), **upper))
    swapped = anyblas.trsm(square, anyblas.trsm(square, middle, **lower), **upper)
    if rows != columns:
        swapped = xp.concatenate([swapped, rest], -1 if columns > rows else -2)
    return {"a": lambda: composites.laswp(swapped, pivots, inverts=True)}


def _of_lu(at: Point, whole: Product) -> Array:
    """The gradient of the factors, from that of the matrix that they stand for."""
    each = at.xp.broadcast_arrays(at.lu[..., :0, 0], at.piv[..., :0])[0]
    swapped = composites.laswp(whole.formed(at, each), at.piv)
    lower = anyblas.trmm(at.lu, swapped, uplo="U", side="R", trans="C")
    upper = anyblas.trmm(at.lu, swapped, uplo="L", unit_diagonal=True, trans="C")
    return at.xp.tril(lower, -1) + at.xp.triu(upper)


@rule("getrs", reads_results=True)
def getrs(at: Point, g: Array) -> Gradients:
    lu, trans = adjoint_call(at, at.lu)
    gb = anyblas.getrs(lu, at.piv, g, trans=trans)
    return {"lu": lambda: _of_lu(at, _of_system(at, gb).before(at.trans, at)), "b": lambda: gb}


@rule("getri", reads_results=True)
def getri(at: Point, g: Array) -> Gradients:
    return {"lu": lambda: _of_lu(at, _of_inverse(at, g))}


@rule("det", reads_results=True)
def det(at: Point, g: Array) -> Gradients:
    """The cofactors. A singular matrix has them too, so a zero pivot is moved by a rounding."""
    xp, (lu, pivots, _) = at.xp, anyblas.getrf(at.a)
    if not lu.shape[-1]:
        return {"a": lambda: None}
    sizes = abs(xp.diagonal(lu, 0, -2, -1))
    nudge = xp.finfo(sizes.dtype).eps * xp.amax(sizes, -1)
    nudge = xp.where(nudge == 0, xp.finfo(sizes.dtype).eps, nudge)[..., None, None]
    lu = lu + xp.where(diagonal_mask(at, lu) & (lu == 0), nudge, 0)
    steps, diagonal = xp.indices(lu.shape[-1], lu), xp.diagonal(lu, 0, -2, -1)
    # A determinant may be out of range where its cofactors are not. Its least pivot then moves
    # from it to the inverse.
    limits, size = xp.finfo(sizes.dtype), abs(at.results[0])
    is_moved = (size < limits.tiny) | (size > limits.max)
    is_least = is_moved[..., None] & (steps == abs(diagonal).argmin(-1)[..., None])
    others = composites.det(xp.where(diagonal_mask(at, lu) & is_least[..., None], 1, xp.triu(lu)))
    factor = g * at.conj(xp.where((pivots != steps).sum(-1) % 2 == 1, -others, others))
    pivot = xp.where(is_moved, xp.where(is_least, diagonal, 0).sum(-1), 1)
    inverse = at.times(pivot, anyblas.getri(lu, pivots)[0])
    return {"a": lambda: at.times(factor, conjugate_transpose(at, inverse))}


@rule("slogdet", reads_results=True)
def slogdet(at: Point, g_sign: Array, g_logarithm: Array) -> Gradients:
    factor = g_logarithm
    if at.xp.is_complex(at.a):
        factor = factor + 1j * at.xp.imag(g_sign * at.conj(at.results[0]))
    return {"a": lambda: at.times(factor, conjugate_transpose(at, anyblas.matinv(at.a)[0]))}


@rule("potrf", reads_results=True, is_folded=True)
@rule("cholesky", reads_results=True, is_folded=False)
def potrf(at: Point, g: Array, *, is_folded: bool) -> Gradients:
    factor, uplo = at.results[0], at.uplo
    # For L this is inverse(L)^H M inverse(L), where 2 M has the lower triangle of L^H g.
    near, far = _SIDES[uplo]
    middle = anyblas.trmm(factor, triangle(at, g, uplo), uplo=uplo, side=near, trans="C")
    middle = _mirrored(at, middle, uplo)
    if at.xp.symmetrises:
        middle = with_real_diagonal(at, middle)
    half = anyblas.trsm(factor, middle, uplo=uplo, side=near, trans="C")
    whole = anyblas.trsm(factor, half, uplo=uplo, side=far, alpha=0.5)
    return {"a": lambda: folded(at, whole, Kind.HERMITIAN, uplo) if is_folded else whole}


def _of_cholesky(at: Point, whole: Product) -> Array:
    """The gradient of the factor, from that of the matrix that it stands for."""
    g, (_, side) = whole.formed(at, at.factor), _SIDES[at.uplo]
    both = g + conjugate_transpose(at, g)
    return triangle(at, anyblas.trmm(at.factor, both, uplo=at.uplo, side=side), at.uplo)


@rule("potrs", reads_results=True)
def potrs(at: Point, g: Array) -> Gradients:
    gb = anyblas.potrs(at.factor, g, uplo=at.uplo)
    return {"factor": lambda: _of_cholesky(at, _of_system(at, gb)), "b": lambda: gb}


@rule("potri", reads_results=True)
def potri(at: Point, g: Array) -> Gradients:
    return {"factor": lambda: _of_cholesky(at, _of_inverse(at, g))}


@rule("posv", reads_results=True)
def posv(at: Point, g: Array) -> Gradients:
    gb = anyblas.posv(at.a, g, uplo=at.uplo)[0]
    return {
        "a": lambda: stored_gradient(at, at.a, _of_system(at, gb), Kind.HERMITIAN),
        "b": lambda: gb,
    }


@rule("ormqr unmqr")
def ormqr(at: Point, g: Array) -> Gradients:
    (qr, trans), (tau, _) = adjoint_call(at, at.qr), adjoint_call(at, at.tau)
    return {"c": lambda: anyblas.unmqr(qr, tau, g, side=at.side, trans=trans)}


def _of_qr(at: Point, q: Array, r: Array, gq: Array, gr: Array) -> Array:
    steps, gr = r.shape[-2], at.xp.triu(gr)
    square, rest = r[..., :steps], gr[..., steps:]
    if is_wide := r.shape[-1] > steps:  # Those columns of R are Q^H times those of A.
        gq = anyblas.gemm(at.a[..., steps:], rest, gq, beta=1, trans_b="C")
    middle = anyblas.trmm(square, gr[..., :steps], uplo="U", side="R", trans="C")
    middle = anyblas.gemm(q, gq, middle, alpha=-1, beta=1, trans_a="C")
    summed = anyblas.gemm(q, with_real_diagonal(at, _mirrored(at, middle, "U")), gq, beta=1)
    ga = anyblas.trsm(square, summed, uplo="U", side="R", trans="C")
    return at.xp.concatenate([ga, anyblas.gemm(q, rest)], -1) if is_wide else ga


@rule("qr", reads_results=True)
def qr(at: Point, gq: Array, gr: Array) -> Gradients:
    if at.complete and at.a.shape[-2] > at.a.shape[-1]:
        raise NotImplementedError("qr: the complete Q of a tall matrix has no derivative")
    q, r = at.results
    return {"a": lambda: _of_qr(at, q, r, gq, gr)}


@rule("qr_r")
def qr_r(at: Point, g: Array) -> Gradients:
    q, r = composites.qr(at.a)
    return {"a": lambda: _of_qr(at, q, r, at.xp.zeros_like(q), g)}


@rule("gels", reads_results=True)
def gels(at: Point, g: Array) -> Gradients:
    q, r = composites.qr(at.a)
    half = anyblas.trsm(r, g, uplo="U", trans="C")
    gb = anyblas.gemm(q, half)

    def a() -> Array:
        residual = anyblas.gemm(at.a, at.results[0], at.b, alpha=-1, beta=1)
        turning = Product(Factor(residual), adjoint(anyblas.trsm(r, half, uplo="U")))
        return turning.formed(at, at.a) + _of_system(at, gb).formed(at, at.a)

    return {"a": a, "b": lambda: gb}
