"""Reductions: the BLAS for each long vector, and NumPy for a batch of short ones."""

from typing import Any

import numpy as np

from anyblas._core.operations import Reduce, Reduction
from anyblas._core.types import real_of
from anyblas._host import blas
from anyblas._host.slots import Slots, Values

#: A vector is worth a call of its own from this length.
_LONG = 1 << 14
#: A search reads its vector in blocks of this many bytes, which stay cached for a second look.
_BLOCK_BYTES = 1 << 19


def reduce(operation: Reduce, slots: Slots) -> None:
    out, x, y = slots.view(operation.out), operation.x, operation.y
    if x.shape[-1] < _LONG or x.dtype not in blas.LETTERS:
        # NumPy sums pairwise along a contiguous axis, and elsewhere in sequence, which loses more.
        lay_out = np.asarray if x.shape[-1] < _LONG else np.ascontiguousarray
        out[...] = _by_numpy(operation, lay_out(slots.read(x)), y and lay_out(slots.read(y)))
    else:
        for item in np.ndindex(out.shape):
            out[item] = _of_long(operation, slots.view(x)[item], y and slots.view(y)[item])
    if operation.first_index:
        out += operation.first_index


def _magnitudes(x: Values) -> Values:
    return np.asarray(abs(x.real) + abs(x.imag) if np.iscomplexobj(x) else abs(x))


def _by_numpy(operation: Reduce, x: Values, y: Values | None) -> Any:
    if y is not None:
        return np.matmul(x[..., None, :], y[..., :, None])[..., 0, 0]
    if operation.kind is Reduction.NORM:
        return _norm(x)
    x = _magnitudes(x) if operation.of_magnitudes else x
    if operation.kind is Reduction.SUM:
        return x.sum(axis=-1)
    # Both give the first NaN if there is one, and else the first of equals.
    return x.argmax(axis=-1) if operation.kind is Reduction.INDEX_OF_LARGEST else x.argmin(axis=-1)


def _norm(x: Values) -> Any:
    parts = np.concatenate([x.real, x.imag], axis=-1) if np.iscomplexobj(x) else x
    _, exponent = np.frexp(abs(parts).max(axis=-1, initial=0))
    scaled = np.ldexp(parts, -exponent[..., None])
    return np.ldexp(np.sqrt(np.square(scaled).sum(axis=-1)), exponent)


def _of_long(operation: Reduce, x: Values, y: Values | None) -> Any:
    """The reduction of one vector, given as it is stored."""
    kind, conjugated = operation.kind, operation.x.conjugated
    if operation.y and y is not None:
        total = _dot(x, y, conjugates_x=conjugated != operation.y.conjugated)
        return np.conj(total) if operation.y.conjugated else total
    if kind in (Reduction.INDEX_OF_LARGEST, Reduction.INDEX_OF_SMALLEST):
        return _search(operation, x)
    if not operation.of_magnitudes:
        return np.conj(x.sum()) if conjugated else x.sum()

    dtype, reals = real_of(x.dtype), blas.as_reals(x)
    if np.iscomplexobj(reals) or not (vector := blas.vectors(reals)):
        return _by_numpy(operation, x, None)
    name = blas.LETTERS[dtype] + ("nrm2" if kind is Reduction.NORM else "asum")
    result = blas.call(name, *vector, returns=dtype)
    # Not every build scales its sum of squares, which only matters towards the ends of the range.
    is_safe = float(np.finfo(dtype).smallest_normal) ** 0.25 < result < np.inf
    return result if is_safe else _by_numpy(operation, x, None)


def _dot(x: Values, y: Values, *, conjugates_x: bool) -> Any:
    if not (vectors := blas.vectors(x, y)):
        return np.vdot(x, y) if conjugates_x else np.dot(x, y)
    suffix = ("dotc" if conjugates_x else "dotu") if np.iscomplexobj(x) else "dot"
    return blas.call(blas.LETTERS[x.dtype] + suffix, *vectors, returns=x.dtype)


def _search(operation: Reduce, x: Values) -> int:
    """The best of each block's best, which keeps the temporaries small."""
    length = _BLOCK_BYTES // x.itemsize
    starts = range(0, x.size, length)
    if operation.of_magnitudes and operation.kind is Reduction.INDEX_OF_LARGEST:
        peaks = [_largest_magnitude(x[start : start + length]) for start in starts]
        winner = starts[np.argmax(peaks)]
        starts = range(winner, winner + 1)
    best = np.array([start + _by_numpy(operation, x[start:][:length], None) for start in starts])
    return int(best[_by_numpy(operation, x[best], None)])


def _largest_magnitude(x: Values) -> Any:
    """The largest magnitude, or NaN if there is one, without an array of the magnitudes."""
    if not np.iscomplexobj(x):
        return np.maximum(x.max(), -x.min())
    # The BLAS's search passes over NaN.
    if (vector := blas.vectors(x)) and not np.isnan(blas.as_reals(x).max()):
        return _magnitudes(x[blas.call(f"i{blas.LETTERS[x.dtype]}amax", *vector, returns=int) - 1])
    return _magnitudes(x).max()
