"""The derivatives of level 1, and of the extensions."""

import anyblas
from anyblas._transforms.derivatives.matrices import conjugate_transpose
from anyblas._transforms.derivatives.rules import Array, Gradients, Point, rule
from anyblas._transforms.derivatives.scalars import added


@rule("copy")
def copy(at: Point, g: Array) -> Gradients:
    return {"x": lambda: g}


@rule("scal")
def scal(at: Point, g: Array) -> Gradients:
    return {"x": lambda: at.times(at.conj(at.alpha), g), "alpha": lambda: at.inner(g, at.x)}


@rule("axpy")
def axpy(at: Point, g: Array) -> Gradients:
    return scal(at, g) | added(at, "y", g)


@rule("rot")
def rot(at: Point, gx: Array, gy: Array) -> Gradients:
    return {
        "x": lambda: at.times(at.c, gx) - at.times(at.s, gy),
        "y": lambda: at.times(at.conj(at.s), gx) + at.times(at.c, gy),
        "c": lambda: at.inner(gx, at.x) + at.inner(gy, at.y),
        "s": lambda: at.inner(gx, at.y) - at.conj(at.inner(gy, at.x)),
    }


@rule("rotm")
def rotm(at: Point, gx: Array, gy: Array) -> Gradients:
    xp = at.xp

    def entries(on: Array, off: Array, implied: tuple[Array | int, ...]) -> list[Array]:
        """h11, h21, h12 and h22, from `on` and `off` the diagonal where the flag says to read."""
        flag = at.param[..., 0]
        reads_on, reads_off = (flag != -2) & (flag != 0), (flag != -2) & (flag <= 0)
        reads = reads_on, reads_off, reads_off, reads_on
        given = on[0], off[0], off[1], on[1]
        return [xp.where(*each) for each in zip(reads, given, implied, strict=True)]

    def transposed_row(row: int) -> Array:
        flag, h11, h21, h12, h22 = (at.param[..., i] for i in range(5))
        turn = xp.astype(flag > 0, flag.dtype)
        h = entries((h11, h22), (h21, h12), (1, -turn, turn, 1))
        return at.times(h[2 * row], gx) + at.times(h[2 * row + 1], gy)

    def param() -> Array:
        h11, h21, h12, h22 = (at.real(at.inner(g, v)) for v in (at.x, at.y) for g in (gx, gy))
        return xp.stack([xp.zeros_like(h11), *entries((h11, h22), (h21, h12), (0,) * 4)], -1)

    return {"x": lambda: transposed_row(0), "y": lambda: transposed_row(1), "param": param}


@rule("dot dotu")
def dotu(at: Point, g: Array) -> Gradients:
    return {"x": lambda: g[..., None] * at.conj(at.y), "y": lambda: g[..., None] * at.conj(at.x)}


@rule("dotc")
def dotc(at: Point, g: Array) -> Gradients:
    return {"x": lambda: at.conj(g)[..., None] * at.y, "y": lambda: g[..., None] * at.x}


@rule("nrm2", reads_results=True)
def nrm2(at: Point, g: Array) -> Gradients:
    norm = at.results[0][..., None]
    return {"x": lambda: g[..., None] * (at.x / at.xp.where(norm == 0, 1, norm))}


@rule("asum")
def asum(at: Point, g: Array) -> Gradients:
    signs = at.xp.sign(at.real(at.x))
    if at.xp.is_complex(at.x):
        signs = signs + 1j * at.xp.sign(at.xp.imag(at.x))
    return {"x": lambda: g[..., None] * signs}


@rule("sum")
def total(at: Point, g: Array) -> Gradients:
    return {"x": lambda: at.xp.broadcast_to(g[..., None], at.x.shape)}


@rule("geam")
def geam(at: Point, g: Array) -> Gradients:
    def op(a: Array, trans: str) -> Array:
        """It is its own transpose."""
        return a if trans == "N" else a.mT if trans == "T" else conjugate_transpose(at, a)

    return {
        "a": lambda: op(at.times(at.conj(at.alpha), g), at.trans_a),
        "b": lambda: op(added(at, "b", g)["b"](), at.trans_b),
        "alpha": lambda: at.inner(g, op(at.a, at.trans_a)),
        "beta": lambda: at.inner(g, op(at.b, at.trans_b)),
    }


@rule("dgmm")
def dgmm(at: Point, g: Array) -> Gradients:
    def x() -> Array:
        return anyblas.dotc(at.a, g) if at.side == "L" else (at.conj(at.a) * g).sum(-2)

    return {"a": lambda: anyblas.dgmm(g, at.conj(at.x), side=at.side), "x": x}


@rule("tpttr")
def tpttr(at: Point, g: Array) -> Gradients:
    return {"ap": lambda: anyblas.trttp(g, uplo=at.uplo)}


@rule("trttp")
def trttp(at: Point, g: Array) -> Gradients:
    return {"a": lambda: anyblas.tpttr(g, uplo=at.uplo)}


@rule("im2col")
def im2col(at: Point, g: Array) -> Gradients:
    """Each pixel gathers from the windows that hold it, since a scatter's sums have no order."""
    xp, (*batch, channels, height, width) = at.xp, at.image.shape

    def along(axis: int, size: int) -> tuple[Array, Array, Array, int]:
        """For each tap and pixel: the tap, the window, and whether it exists. Then their count."""
        flags = at.kernel_size, at.padding, at.stride, at.dilation
        taps, margin, step, spacing = (int(x[axis] if isinstance(x, tuple) else x) for x in flags)
        count = (size + 2 * margin - spacing * (taps - 1) - 1) // step + 1
        tap = xp.indices(taps, g)[:, None]
        start = xp.indices(size, g) + margin - spacing * tap
        is_held = (start % step == 0) & (start >= 0) & (start < count * step)
        return tap, xp.clip(start // step, 0, count - 1), is_held, count

    *down, rows = along(0, height)
    *across, columns = along(1, width)
    (i, row, has_row), (j, column, has_column) = (
        (x[:, None, :, None] for x in down),
        (x[:, None] for x in across),
    )
    windows = g.reshape((*batch, channels, i.shape[0], j.shape[0], rows, columns))
    terms = xp.where(has_row & has_column, windows[..., i, j, row, column], 0)
    return {"image": lambda: terms.sum((-4, -3))}
