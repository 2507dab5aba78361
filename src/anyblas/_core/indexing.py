"""NumPy's basic indexing and reshaping, for views whose memory NumPy cannot be shown."""

from dataclasses import replace
from types import EllipsisType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from anyblas._core.operand import Operand, dense_strides

BasicIndex: TypeAlias = int | np.integer | slice | EllipsisType | None


def _stand_in(view: Operand) -> NDArray[Any]:
    """An array of the same shape over one byte, on which NumPy checks a request."""
    return np.broadcast_to(np.False_, view.shape)


def indexed(view: Operand, key: tuple[BasicIndex, ...]) -> Operand:
    _stand_in(view)[key]
    axis = 0
    for index in key:
        if index is None:
            view = view.inserted(axis)
            axis += 1
        elif index is Ellipsis:
            axis = view.rank - sum(each is not None for each in key[key.index(...) + 1 :])
        elif isinstance(index, slice):
            view = view.part(axis, range(view.shape[axis])[index] or range(0))
            axis += 1
        else:
            axes = view.axes
            size, stride = axes.pop(axis)
            view = replace(view, offset=view.offset + int(index) % size * stride).with_axes(axes)
    return view


def reshaped(view: Operand, *wanted: Any) -> Operand:
    """It is a ValueError if no strides give the same elements in that shape."""
    shape = _stand_in(view).reshape(*wanted).shape
    if view.size <= 1:
        return replace(view, shape=shape, strides=dense_strides(shape, view.dtype.itemsize))
    old_axes = [(size, stride) for size, stride in view.axes if size > 1]
    # The new axes are cut from a run of evenly spaced elements, from the fastest on.
    length, step = old_axes.pop()
    strides: list[int] = []
    for size in reversed(shape):
        while length % size:
            more, stride = old_axes.pop()
            if length == 1:
                step = stride
            elif stride != length * step:
                raise ValueError(f"the shape {shape} would need a copy of a view of {view.shape}")
            length *= more
        strides.insert(0, step)
        length, step = length // size, step * size
    return replace(view, shape=shape, strides=tuple(strides))
