"""Products of which one triangle is summed: by the BLAS where it can, else in strips of rows."""

from functools import partial

import numpy as np

from anyblas._core.structure import Kind
from anyblas._core.types import is_complex
from anyblas._families.gemm.operations import MatrixProduct, RankKUpdate, Rest
from anyblas._host import blas
from anyblas._host.arithmetic import blend, scale
from anyblas._host.executors import Run, loader
from anyblas._host.factors import Factor
from anyblas._host.products import matmul, matrix_product, suits_blas
from anyblas._host.slots import Slots, Values
from anyblas._host.summation import has_lines, product_drifts

#: A strip has this many rows, or this share of the matrix if that is more.
_LEAST_HEIGHT, _STRIPS = 64, 16
#: A product is deep from this many times its order, or past its order if it is summed in blocks.
_DEEP = 256


@loader
def rank_k_update(update: RankKUpdate) -> Run:
    a, b, out = update.a, update.b, update.out
    is_product_alone = update.rest is Rest.MIRRORED and not (update.c or update.adds_mirror)
    # For a matrix times its own transpose, NumPy calls syrk and mirrors the triangle.
    suits_numpy = a.dtype in blas.LETTERS and not a.conjugated and has_lines(a) and has_lines(out)
    if not (is_product_alone and suits_numpy and a == b.transposed()):
        return partial(_update_triangle, update)
    multiply = matrix_product(MatrixProduct(out, 1, a, b, 0, None))

    def run(slots: Slots) -> None:
        if slots.equals(update.alpha, a.dtype, 1):
            multiply(slots)
        else:
            _update_triangle(update, slots)

    return run


def _update_triangle(update: RankKUpdate, slots: Slots) -> None:
    out, c = slots.view(update.out), update.c
    if update.rest is Rest.FILLED:
        out[...] = slots.read(c) if c else 0
    is_deep, order = _is_deep_syrk(update), update.structure.rows
    if is_deep or not _by_blas(update, slots):
        # NumPy itself calls syrk for a matrix times its whole transpose, which beats strips.
        strips = [range(order)] if is_deep else _strips(order)
        _by_strips(update if update.structure.is_lower else update.transposed(), strips, slots)


def _is_hermitian(update: RankKUpdate) -> bool:
    return update.structure.kind is Kind.HERMITIAN and is_complex(update.a.dtype)


def _is_deep_syrk(update: RankKUpdate) -> bool:
    """Whether it is a matrix times its transpose, beside which the result costs nothing."""
    a, b, (order, depth) = update.a, update.b, update.a.shape[-2:]
    is_deep = depth >= _DEEP * order or (depth > order and product_drifts(a, b))
    return is_deep and a == b.transposed()


def _strips(order: int) -> list[range]:
    height = max(_LEAST_HEIGHT, order // _STRIPS)
    return [range(order)[first : first + height] for first in range(0, order, height)]


def _by_strips(update: RankKUpdate, strips: list[range], slots: Slots) -> None:
    """Update a lower triangle."""
    a, b, is_hermitian = update.a, update.b, _is_hermitian(update)
    alpha, beta = (slots.scalar(x, a.dtype, core_rank=2) for x in (update.alpha, update.beta))
    alpha = alpha if a.shape[-1] else np.zeros_like(alpha)
    one = (alpha != 0).astype(alpha.dtype)

    def scaled(rows: range, columns: range) -> Values:
        return scale(alpha, matmul(a.part(-2, rows), b.part(-1, columns), slots))

    def mirror_of(sums: Values) -> Values:
        return sums.mT.conj() if is_hermitian else sums.mT

    def write(rows: range, columns: range, sums: Values, where: Values) -> None:
        added = update.c and slots.read(update.c.block(rows, columns))
        values = np.empty_like(sums)
        blend(one, sums, beta, added, values)
        np.copyto(slots.view(update.out.block(rows, columns)), values, "unsafe", where)

    for rows in strips:
        columns = range(rows.stop)
        sums = scaled(rows, columns)
        if update.adds_mirror:
            sums += mirror_of(scaled(columns, rows))
        if is_hermitian:
            sums.imag[..., range(len(rows)), rows] = 0
        write(rows, columns, sums, np.tri(len(rows), rows.stop, rows.start, bool))
        if update.rest is Rest.MIRRORED:
            below = np.tri(len(rows), rows.stop, rows.start - 1, bool)
            write(columns, rows, mirror_of(sums), below.T)
    if is_hermitian and update.rest is not Rest.MIRRORED:
        diagonal = np.einsum("...ii->...i", slots.view(update.out))[..., None]
        np.copyto(diagonal.imag, 0, where=(alpha != 0) | (beta != 1))


def _by_blas(update: RankKUpdate, slots: Slots) -> bool:
    """Whether the BLAS has done the update. It does if it can read all operands as they lie."""
    a, c, batch, is_hermitian = update.a, update.c, update.out.shape[:-2], _is_hermitian(update)
    b = update.b.transposed().conjugate() if is_hermitian else update.b.transposed()
    alpha, beta = (slots.scalar(each, a.dtype) for each in (update.alpha, update.beta))
    has_routine = update.structure.is_mirrored and (update.adds_mirror or a == b)
    holds_c = not c or (update.rest is Rest.KEPT and c.is_view_of(update.out) and not c.conjugated)
    if not (suits_blas(a, update.b) and has_routine and holds_c and alpha.all()):
        return False
    if product_drifts(a, update.b):
        return False

    out, uplo, first = slots.view(update.out), "UL"[update.structure.is_lower], (0,) * len(batch)
    if not blas.leading_dimension(out[first]):
        out, uplo = out.mT, "LU"[update.structure.is_lower]
        if is_hermitian:  # The transpose of a Hermitian matrix is its conjugate.
            a, b, alpha = a.conjugate(), b.conjugate(), np.asarray(alpha.conj())
    factors = (a, b) if update.adds_mirror else (a,)
    found = [Factor(slots.view(each)[first], each.conjugated).for_blas() for each in factors]
    flags, leading = {each and each[0] for each in found}, blas.leading_dimension(out[first])
    if not leading or flags not in ({"N"}, {"C" if is_hermitian else "T"}):
        return False

    name = blas.LETTERS[a.dtype] + ("her" if is_hermitian else "syr") + "2" * update.adds_mirror
    alphas, betas = np.broadcast_to(alpha, batch), np.broadcast_to(beta, batch)
    for item in np.ndindex(batch):
        memory = [
            part
            for factor, each in zip(factors, filter(None, found), strict=True)
            for part in (slots.view(factor)[item], each[2])
        ]
        # Where it wants a real scalar it reads the first half of a complex one.
        alpha, result = alphas[(*item, ...)], (betas[(*item, ...)], out[item], leading)
        blas.call(name + "k", uplo, *flags, *a.shape[-2:], alpha, *memory, *result)
    if update.rest is Rest.MIRRORED:
        _mirror(out if uplo == "L" else out.mT, is_hermitian)
    return True


def _mirror(matrices: Values, conjugates: bool) -> None:
    """Write the mirror image of the lower triangle over the upper."""
    for rows in _strips(matrices.shape[-1]):
        lower = matrices[..., rows.start : rows.stop, : rows.stop]
        below = np.tri(len(rows), rows.stop, rows.start - 1, bool)
        upper = matrices.mT[..., rows.start : rows.stop, : rows.stop]
        np.copyto(upper, lower.conj() if conjugates else lower.copy(), where=below)
