"""Operations on each element alone. Updates of plain vectors go to the BLAS."""

import numpy as np

from anyblas._families.geam.operations import Multiply
from anyblas._families.level1.operations import (
    Combine,
    Convert,
    Copy,
    Pairwise,
    Quantise,
    Rotate,
    RotateModified,
    Swap,
)
from anyblas._host import blas, short_rows
from anyblas._host.arithmetic import blend, scale
from anyblas._host.executors import executor
from anyblas._host.slots import Slots, Values


@executor
def copy(operation: Copy, slots: Slots) -> None:
    _copy_values(operation, slots)


def _copy_values(operation: Copy | Convert, slots: Slots) -> None:
    out, x = slots.view(operation.out), slots.view(operation.x)
    if operation.x.conjugated:
        np.conjugate(x, out=out)
    elif out.dtype == x.dtype and (vectors := blas.vectors(x, out)):
        blas.call(blas.LETTERS[x.dtype] + "copy", *vectors)
    else:
        np.copyto(out, x, casting="unsafe")


@executor
def convert(operation: Convert, slots: Slots) -> None:
    _copy_values(operation, slots)
    if operation.added:
        slots.view(operation.out)[...] += operation.added


@executor
def quantise(operation: Quantise, slots: Slots) -> None:
    scaled = (slots.view(operation.x).astype(np.int64) + operation.bias) * operation.factor
    rounded = (scaled + (1 << operation.shift >> 1)) >> operation.shift
    slots.view(operation.out)[...] = rounded.clip(0, 255)


@executor
def swap(operation: Swap, slots: Slots) -> None:
    x, y = slots.view(operation.out), slots.view(operation.y_out)
    if _is_in_place(operation) and (vectors := blas.vectors(x, y)):
        blas.call(blas.LETTERS[x.dtype] + "swap", *vectors)
        return
    old_x, old_y = (
        np.array(slots.read(each) if each.conjugated else slots.view(each))
        for each in (operation.x, operation.y)
    )
    x[...], y[...] = old_y, old_x


@executor
def combine(operation: Combine, slots: Slots) -> None:
    out, dtype = slots.view(operation.out), operation.out.dtype
    alpha, beta = slots.scalar(operation.alpha, dtype), slots.scalar(operation.beta, dtype)
    if _combined_by_blas(operation, alpha, beta, slots):
        return
    x, y = slots.read(operation.x.unbroadcast()), operation.y
    if operation.always_reads_x and not alpha.all():
        out[...] = scale(alpha, x)
    else:
        blend(alpha, x, beta, y and slots.read(y.unbroadcast()), out)


def _combined_by_blas(operation: Combine, alpha: Values, beta: Values, slots: Slots) -> bool:
    # The BLAS's builds differ on scalars that are zero or not finite.
    plain = [operand for operand in (operation.out, operation.x, operation.y) if operand]
    if alpha.ndim or beta.ndim or alpha == 0 or not np.isfinite(alpha):
        return False
    if any(operand.conjugated for operand in plain):
        return False
    arrays = [slots.view(operand) for operand in plain]
    if np.iscomplexobj(alpha) and alpha.imag == 0:
        if not all(array.flags.c_contiguous for array in arrays):
            return False
        alpha, arrays = alpha.real, [blas.as_reals(array) for array in arrays]
    out, x, *y = arrays
    if not (vectors := blas.vectors(x, out)):
        return False

    letter, scales_in_place = blas.LETTERS[out.dtype], operation.x.is_view_of(operation.out)
    if beta == 0 and scales_in_place:
        blas.call(letter + "scal", vectors[0], alpha, *vectors[3:])
    elif beta == 0:
        np.multiply(x, alpha, out=out)
    elif beta == 1 and operation.y and not scales_in_place:
        if not operation.y.is_view_of(operation.out):
            if alpha == 1:
                return False  # NumPy adds them in one pass.
            out[...] = y[0]
        blas.call(letter + "axpy", vectors[0], alpha, *vectors[1:])
    else:
        return False
    return True


@executor
def multiply(operation: Multiply, slots: Slots) -> None:
    x, y, out = slots.read(operation.x), slots.read(operation.y), slots.view(operation.out)
    if short_rows.suits_scaling(operation.out, operation.x, operation.y):
        short_rows.scale_columns(out, x, y)
    else:
        np.multiply(x, y, out=out, casting="unsafe")


@executor
def rotate(operation: Rotate, slots: Slots) -> None:
    dtype = operation.out.dtype
    c, s = slots.scalar(operation.c, dtype), slots.scalar(operation.s, dtype)
    if not (c.ndim or s.ndim) and s.imag == 0 and (vectors := _real_vectors(operation, slots)):
        blas.call(blas.LETTERS[vectors[1].dtype] + "rot", *vectors, c.real, s.real)
    else:
        _transform(operation, slots, c, -s.conj(), s, c)


@executor
def rotate_modified(operation: RotateModified, slots: Slots) -> None:
    param = slots.read(operation.param.unbroadcast()).real
    param = np.broadcast_to(param, (*param.shape[:-1], 5)).copy()
    if param.size == 5 and (vectors := _real_vectors(operation, slots)):
        blas.call(blas.LETTERS[param.dtype] + "rotm", *vectors, param)
        return
    flag, h11, h21, h12, h22 = np.moveaxis(param, -1, 0)
    h11, h22 = np.where(flag == 0, 1, h11), np.where(flag == 0, 1, h22)
    h21, h12 = np.where(flag > 0, -1, h21), np.where(flag > 0, 1, h12)
    _transform(operation, slots, h11, h21, h12, h22, unchanged=flag == -2)


def _transform(
    operation: Pairwise, slots: Slots, *h: Values, unchanged: Values | None = None
) -> None:
    h11, h21, h12, h22 = map(np.asarray, h)
    x, y = slots.read(operation.x), slots.read(operation.y)
    new_x, new_y = scale(h11, x) + scale(h12, y), scale(h21, x) + scale(h22, y)
    if unchanged is not None:
        new_x, new_y = np.where(unchanged, x, new_x), np.where(unchanged, y, new_y)
    slots.view(operation.out)[...], slots.view(operation.y_out)[...] = new_x, new_y


def _is_in_place(operation: Pairwise) -> bool:
    pairs = (operation.out, operation.x), (operation.y_out, operation.y)
    return all(given.is_view_of(out) and not given.conjugated for out, given in pairs)


def _real_vectors(operation: Pairwise, slots: Slots) -> list[Values] | None:
    """The BLAS's arguments for an update in place by a real matrix, if it can do that."""
    x, y = (blas.as_reals(slots.view(each)) for each in (operation.out, operation.y_out))
    if np.iscomplexobj(x) or np.iscomplexobj(y) or not _is_in_place(operation):
        return None
    return blas.vectors(x, y)
