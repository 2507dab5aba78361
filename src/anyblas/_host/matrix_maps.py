"""Operations that write each element of a matrix once."""

import numpy as np

from anyblas._core.structure import Kind, Storage
from anyblas._families.im2col.operations import Unfold
from anyblas._families.rank_update.operations import RankUpdate, Repack
from anyblas._host import blas, structures
from anyblas._host.arithmetic import scale
from anyblas._host.executors import executor
from anyblas._host.slots import Slots, Values

_SYMMETRIC = {Storage.FULL: "syr", Storage.PACKED: "spr"}
_HERMITIAN = {Storage.FULL: "her", Storage.PACKED: "hpr"}


@executor
def repack(operation: Repack, slots: Slots) -> None:
    out, a, structure = slots.view(operation.out), slots.view(operation.a), operation.structure
    if operation.fills_rest:
        out[...] = 0
    for j in range(structure.columns):
        _, values = structures.column(a, structure, j)
        _, target = structures.column(out, structure.stored_as(operation.out_storage), j)
        target[...] = values.conj() if operation.a.conjugated else values


@executor
def unfold(operation: Unfold, slots: Slots) -> None:
    out, image = slots.view(operation.out), slots.view(operation.image)
    down, across = operation.down, operation.across
    margins = [(0, 0)] * (image.ndim - 2) + [(each.padding,) * 2 for each in (down, across)]
    padded = np.pad(image.conj() if operation.image.conjugated else image, margins)
    for tap, (u, v) in enumerate(np.ndindex(down.taps, across.taps)):
        pixels = padded[..., u * down.dilation :: down.stride, v * across.dilation :: across.stride]
        out[..., tap, :] = pixels[..., : down.places, : across.places].reshape(*out.shape[:-2], -1)


@executor
def rank_update(update: RankUpdate, slots: Slots) -> None:
    out, alpha = slots.view(update.out), slots.scalar(update.alpha, update.x.dtype, core_rank=1)
    x, y = slots.read(update.x), slots.read(update.y)
    batch, structure = x.shape[:-1], update.structure
    has_routine = not (structure.kind is Kind.SYMMETRIC and np.iscomplexobj(x))
    if (
        has_routine
        and structures.is_large(structure)
        and structures.blas_view(out[(0,) * len(batch)], structure)
    ):
        _start_from_a(update, slots)
        alphas = np.broadcast_to(alpha, (*batch, 1))[..., 0]
        for item in np.ndindex(batch):
            if alphas[item] != 0:
                _update_by_blas(update, alphas[(*item, ...)], x[item], y[item], out[item])
    elif not (structure.is_mirrored or structures.is_large(structure)) and alpha.all():
        _update_at_once(update, scale(alpha, x), y, slots)
    else:
        _start_from_a(update, slots)
        if alpha.any():
            _update_by_columns(update, alpha, x, y, out)


def _update_at_once(update: RankUpdate, x: Values, y: Values, slots: Slots) -> None:
    a, out = update.a, slots.view(update.out)
    is_spare = out.dtype == x.dtype and not (a and a.is_view_of(update.out))
    terms = out if is_spare else np.empty_like(out, x.dtype)
    if np.iscomplexobj(x):
        np.multiply(x[..., :, None], y[..., None, :], out=terms)
    else:
        np.einsum("...i,...j->...ij", x, y, out=terms)  # Its loops start faster.
    if a:
        np.add(terms, slots.read(a), out=out, casting="unsafe")
    elif not is_spare:
        out[...] = terms


def _start_from_a(update: RankUpdate, slots: Slots) -> None:
    a, out, structure = update.a, slots.view(update.out), update.structure
    if a and a.is_view_of(update.out) and not a.conjugated:
        return
    values = np.broadcast_to(np.zeros((), out.dtype), out.shape) if a is None else slots.view(a)
    values = values.conj() if a and a.conjugated else values
    if update.fills_rest or not structure.is_mirrored or structure.storage is Storage.PACKED:
        out[...] = values
    else:
        below = np.tri(structure.rows, dtype=bool)
        np.copyto(out, values, where=below if structure.is_lower else below.T)


def _update_by_blas(update: RankUpdate, alpha: Values, x: Values, y: Values, out: Values) -> None:
    structure, is_complex = update.structure, np.iscomplexobj(x)
    matrix, letter = structures.blas_matrix(out, structure), blas.LETTERS[x.dtype]
    x, y = map(np.ascontiguousarray, (y, x) if matrix.is_transposed else (x, y))
    if not structure.is_mirrored:
        name = letter + ("geru" if is_complex else "ger")
        blas.call(name, x.size, y.size, alpha, x, 1, y, 1, *matrix.memory)
        return
    name = letter + (_HERMITIAN if is_complex else _SYMMETRIC)[structure.storage]
    if update.adds_mirror:
        blas.call(name + "2", matrix.uplo, x.size, alpha, x, 1, y.conj(), 1, *matrix.memory)
    else:
        blas.call(name, matrix.uplo, x.size, alpha.real, x, 1, *matrix.memory)


def _update_by_columns(
    update: RankUpdate, alpha: Values, x: Values, y: Values, out: Values
) -> None:
    is_hermitian = update.structure.kind is Kind.HERMITIAN and np.iscomplexobj(x)
    scaled_x, scaled_y = scale(alpha, x), scale(alpha, y)
    for j in range(update.structure.columns):
        rows, target = structures.column(out, update.structure, j)
        sums = target + scaled_x[..., rows] * y[..., j, None]
        if update.adds_mirror:
            mirror = scaled_y[..., rows] * x[..., j, None]
            sums += mirror.conj() if is_hermitian else mirror
        if is_hermitian:
            sums.imag[..., j - rows.start] = 0
        np.copyto(target, sums, where=alpha != 0, casting="unsafe")
