"""Reductions: the BLAS for each long vector, and NumPy for a batch of short ones."""

from typing import Any

import numpy as np

from anyblas._core.types import DType
from anyblas._families.level1.operations import Reduce, Reduction
from anyblas._host import blas, summation
from anyblas._host.arithmetic import magnitudes
from anyblas._host.executors import executor
from anyblas._host.slots import Slots, Values

#: A vector is worth a call of its own from this length.
_LONG = 1 << 14
#: A vector that is looked at twice is read in blocks of this many bytes, which stay cached.
_BLOCK_BYTES = 1 << 19
_SEARCHES = Reduction.INDEX_OF_LARGEST, Reduction.INDEX_OF_SMALLEST


@executor
def reduce(operation: Reduce, slots: Slots) -> None:
    out, x, y = slots.view(operation.out), operation.x, operation.y
    if x.shape[-1] < _LONG or x.dtype not in blas.LETTERS or _is_one_pass(operation, slots):
        out[...] = _by_numpy(operation, slots.read(x), y and slots.read(y))
    else:
        for item in np.ndindex(out.shape):
            out[item] = _of_long(operation, slots.view(x)[item], y and slots.view(y)[item])
    if operation.first_index:
        out += operation.first_index


def _is_one_pass(operation: Reduce, slots: Slots) -> bool:
    """Whether NumPy reads once, with no copy, the memory that each vector would read again."""
    x, y = operation.x, operation.y
    is_search = operation.kind in _SEARCHES
    has_conjugate = x.conjugated or (y and y.conjugated)
    return not (is_search or has_conjugate) and summation.is_interleaved(slots.view(x))


def _by_numpy(operation: Reduce, x: Values, y: Values | None) -> Any:
    if y is not None:
        return summation.dot(x, y)
    if operation.kind is Reduction.NORM:
        return _norm(x)
    if operation.kind is Reduction.SUM:
        return _total_magnitude(x) if operation.of_magnitudes else summation.total(x)
    x = magnitudes(x) if operation.of_magnitudes else x
    # Both give the first NaN if there is one, and else the first of equals.
    return x.argmax(axis=-1) if operation.kind is Reduction.INDEX_OF_LARGEST else x.argmin(axis=-1)


def _total_magnitude(x: Values) -> Any:
    terms = x.shape[-1]
    if terms < _LONG:
        return summation.total(magnitudes(x))
    blocks = (magnitudes(x[..., start : start + _LONG]) for start in range(0, terms, _LONG))
    return np.sum([summation.total(block) for block in blocks], axis=0, dtype=np.float64)


def _norm(x: Values) -> Any:
    sides = (x.real, x.imag) if np.iscomplexobj(x) else (x,)
    norms = np.sqrt(sum(summation.dot(side, side) for side in sides))
    if _is_safe(norms, x.dtype):
        return norms
    parts = np.concatenate(sides, axis=-1)
    _, exponent = np.frexp(abs(parts).max(axis=-1, initial=0))
    scaled = np.ldexp(parts, -exponent[..., None])
    return np.ldexp(np.sqrt(summation.total(np.square(scaled))), exponent)


def _is_safe(norms: Any, dtype: DType) -> bool:
    """Whether they are so far from the ends of the range that their squares needed no scaling."""
    least = float(np.finfo(dtype).smallest_normal) ** 0.25
    return bool(np.all((norms > least) & (norms < np.inf)))


def _of_long(operation: Reduce, x: Values, y: Values | None) -> Any:
    """The reduction of one vector, given as it is stored."""
    kind, conjugated = operation.kind, operation.x.conjugated
    if operation.y and y is not None:
        total = _dot(x, y, conjugates_x=conjugated != operation.y.conjugated)
        return np.conj(total) if operation.y.conjugated else total
    if kind in _SEARCHES:
        return _search(operation, x)
    if not operation.of_magnitudes:
        return np.conj(x.sum()) if conjugated else x.sum()

    reals = blas.as_reals(x)
    if x.dtype in summation.WIDER:
        result = _single_norm(reals) if kind is Reduction.NORM else _single_asum(reals)
    elif np.isrealobj(reals) and (vector := blas.vectors(reals)):
        name = "dnrm2" if kind is Reduction.NORM else "dasum"
        result = blas.call(name, *vector, returns=reals.dtype)
    else:
        return _by_numpy(operation, x, None)
    return result if _is_safe(result, x.dtype) else _by_numpy(operation, x, None)


def _single_norm(x: Values) -> Any:
    return np.sqrt(summation.dot(x, x, conjugates_x=True).real)


def _single_asum(x: Values) -> Any:
    return summation.asum(x) if x.flags.c_contiguous else _total_magnitude(x)


def _dot(x: Values, y: Values, *, conjugates_x: bool) -> Any:
    if x.dtype in summation.WIDER or not (vectors := blas.vectors(x, y)):
        return summation.dot(x, y, conjugates_x=conjugates_x)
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
        return magnitudes(x[blas.call(f"i{blas.LETTERS[x.dtype]}amax", *vector, returns=int) - 1])
    return magnitudes(x).max()
