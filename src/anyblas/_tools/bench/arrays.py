"""The benchmark's arrays, which are made and compared on the device that is measured."""

from math import prod
from typing import Any

import numpy as np

import anyblas
from anyblas._arrays.transfer import native_library
from anyblas._core.types import DType, is_complex
from anyblas._tools.bench.cases import Case
from anyblas._tools.bench.timers import Timer

#: Long arrays repeat this many random values. A prime, so that no rows or columns come out equal.
_PERIOD = 100_003
#: A batch repeats this many matrices.
_DISTINCT = 101


class Arrays:
    def __init__(self, timer: Timer, *, trmm_has_output: bool = False) -> None:
        self._timer = timer
        self._random = np.random.default_rng(0)
        #: cuBLAS's trmm writes a third matrix. Those of other peers work in place.
        self.trmm_has_output = trmm_has_output

    def empty(self, dtype: DType, *shape: int) -> Any:
        """A column-major array."""
        place = self._timer.place
        allocate = native_library(place).allocator(shape, dtype, "F", place)
        return allocate(self._timer.stream(), None)

    def uploaded(self, values: Any) -> Any:
        return anyblas.to_device(values, self._timer.place.name)

    def random(self, dtype: DType, *shape: int) -> Any:
        """A column-major array of standard normal values."""
        size = prod(shape)
        period = min(size, _PERIOD)
        return self._repeated(self._normal(dtype, period), size).reshape(shape[::-1]).T

    def _normal(self, dtype: DType, *shape: int) -> Any:
        parts = self._random.standard_normal((2, *shape), np.float32)
        return (parts[0] + 1j * parts[1] if is_complex(dtype) else parts[0]).astype(dtype)

    def _repeated(self, values: Any, size: int) -> Any:
        flat = self.empty(values.dtype, -(-size // values.size) * values.size)
        rows = flat.reshape(-1, values.size)
        anyblas.axpy(self.uploaded(values), rows, beta=0, out=rows)
        return flat[:size]

    def normal_matrices(self, case: Case, columns: int) -> Any:
        """A few matrices on the host, for `batch` to repeat."""
        return self._normal(case.dtype, _DISTINCT, case.sizes[0], columns)

    def dominant_matrices(self, case: Case) -> Any:
        """The same, so well conditioned that any two libraries' results agree."""
        (n,) = case.sizes
        return (self.normal_matrices(case, n) / (4 * n) + np.eye(n)).astype(case.dtype)

    def shuffled_matrices(self, case: Case) -> Any:
        """The same with their rows in random order, so that pivoting has work to do."""
        rows = self._random.random((_DISTINCT, case.sizes[0], 1)).argsort(axis=1)
        return np.take_along_axis(self.dominant_matrices(case), rows, axis=1)

    def batch(self, matrices: Any, count: int) -> Any:
        """That many column-major matrices, which repeat the given ones."""
        _, rows, columns = matrices.shape
        flat = self._repeated(matrices.mT.reshape(-1), count * rows * columns)
        by_rows = flat.reshape(count, columns, rows)
        return by_rows.mT if hasattr(by_rows, "mT") else by_rows.transpose((0, 2, 1))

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

    def column_major(self, array: Any) -> Any:
        return anyblas.copy(array, out=self.empty(array.dtype, *array.shape))

    def row_major(self, array: Any) -> Any:
        if array.dtype.kind == "i" or array.ndim < 2:
            return array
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
