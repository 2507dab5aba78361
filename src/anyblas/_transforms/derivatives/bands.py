"""The derivatives of band systems. Those of their factors are only by the right-hand sides."""

import anyblas
from anyblas._core.structure import Kind, Storage
from anyblas._transforms.derivatives.matrices import (
    Factor,
    Product,
    adjoint,
    adjoint_call,
    band_gradient,
    stored_gradient,
)
from anyblas._transforms.derivatives.rules import Array, Gradients, Point, rule


@rule("gtsv", reads_results=True)
def gtsv(at: Point, g: Array) -> Gradients:
    gb = anyblas.gtsv(at.conj(at.du), at.conj(at.d), at.conj(at.dl), g)[0]
    x = at.conj(at.results[0])
    return {
        "dl": lambda: -(gb[..., 1:, :] * x[..., :-1, :]).sum(-1),
        "d": lambda: -(gb * x).sum(-1),
        "du": lambda: -(gb[..., :-1, :] * x[..., 1:, :]).sum(-1),
        "b": lambda: gb,
    }


@rule("gbsv", reads_results=True)
def gbsv(at: Point, g: Array) -> Gradients:
    xp, (bands, order), below, above = at.xp, at.ab.shape[-2:], int(at.kl), int(at.ku)
    # The adjoint has the bands in reverse, each moved along to its new columns.
    band = xp.indices(bands, g)[:, None]
    columns = xp.clip(xp.indices(order, g) + band - below, 0, order - 1)
    gb = anyblas.gbsv(at.conj(at.ab[..., bands - 1 - band, columns]), g, kl=above, ku=below)[0]
    whole = Product(Factor(gb), adjoint(at.results[0]), -1)
    return {"ab": lambda: band_gradient(at, at.ab, whole, Kind.PLAIN, above), "b": lambda: gb}


@rule("pbsv", reads_results=True)
def pbsv(at: Point, g: Array) -> Gradients:
    gb = anyblas.pbsv(at.ab, g, uplo=at.uplo)[0]
    whole = Product(Factor(gb), adjoint(at.results[0]), -1)
    return {
        "ab": lambda: stored_gradient(at, at.ab, whole, Kind.HERMITIAN, Storage.BAND),
        "b": lambda: gb,
    }


@rule("gbtrs")
def gbtrs(at: Point, g: Array) -> Gradients:
    lu, trans = adjoint_call(at, at.lu)
    return {"b": lambda: anyblas.gbtrs(lu, at.piv, g, trans=trans, **at.flags("kl", "ku"))}


@rule("pbtrs")
def pbtrs(at: Point, g: Array) -> Gradients:
    return {"b": lambda: anyblas.pbtrs(at.factor, g, uplo=at.uplo)}
