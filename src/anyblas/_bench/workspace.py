"""The benchmark's arrays, which are made and compared on the device that is measured."""

from math import prod
from typing import Any

import numpy as np

import anyblas
from anyblas._arrays.transfer import native_library
from anyblas._bench.timers import Timer
from anyblas._core.types import DType, is_complex

#: Long arrays repeat this many random values. A prime, so that no rows or columns come out equal.
_PERIOD = 100_003


class Workspace:
    def __init__(self, timer: Timer) -> None:
        self._timer = timer
        self._random = np.random.default_rng(0)
        #: cuBLAS's trmm writes a third matrix. Those of other peers work in place.
        self.trmm_has_output = timer.place.name.startswith("cuda")

    def empty(self, dtype: DType, *shape: int) -> Any:
        """A column-major array."""
        place = self._timer.place
        allocate = native_library(place).allocator(shape, dtype, "F", place)
        return allocate(self._timer.stream())

    def uploaded(self, values: Any) -> Any:
        return anyblas.to_device(values, self._timer.place.name)

    def random(self, dtype: DType, *shape: int) -> Any:
        """A column-major array of standard normal values."""
        size = prod(shape)
        period = min(size, _PERIOD)
        parts = self._random.standard_normal((2, period), np.float32)
        values = (parts[0] + 1j * parts[1] if is_complex(dtype) else parts[0]).astype(dtype)
        flat = self.empty(dtype, -(-size // period) * period)
        rows = flat.reshape(-1, period)
        anyblas.axpy(self.uploaded(values), rows, beta=0, out=rows)
        return flat[:size].reshape(shape[::-1]).T

    def peaked(self, dtype: DType, size: int) -> Any:
        """A random vector with one largest element, since libraries break ties differently."""
        vector, place = self.random(dtype, size), 2 * size // 3
        anyblas.copy(self.uploaded(np.full(1, 100, dtype)), out=vector[place : place + 1])
        return vector

    def dominant(self, dtype: DType, rows: int, columns: int, *, diagonal: slice) -> Any:
        """A random matrix in which the elements at `diagonal` in memory outweigh the rest."""
        array = self.random(dtype, rows, columns)
        flat = flattened(array)
        anyblas.scal(flat, 1 / (4 * rows), out=flat)
        leading = flat[diagonal]
        anyblas.axpy(self.uploaded(np.ones(leading.shape, dtype)), leading, out=leading)
        return array

    def row_major(self, array: Any) -> Any:
        return anyblas.copy(array, out=self.empty(array.dtype, *array.shape[::-1]).T)


def flattened(array: Any) -> Any:
    return array.T.reshape(-1)


def relative_difference(ours: Any, theirs: Any) -> float:
    """The largest difference over the largest of `theirs`. NaN if either holds one."""
    ours, theirs = flattened(ours), flattened(theirs)

    def largest(vector: Any) -> float:
        index = int(anyblas.to_host(anyblas.iamax(vector)))
        return float(abs(anyblas.to_host(vector[index : index + 1])[0]))

    # A sample is also compared by NumPy, so that anyblas is not the only judge of itself.
    mine, peers = (anyblas.to_host(each[:_PERIOD]).astype(complex) for each in (ours, theirs))
    differences = [largest(anyblas.axpy(ours, theirs, alpha=-1)), abs(mine - peers).max()]
    return float(np.max(differences) / largest(theirs))
