"""General matrices as the BLAS's arguments."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from anyblas._core.types import accumulator_of
from anyblas._host import blas
from anyblas._host.slots import Values


@dataclass(frozen=True)
class Factor:
    """A matrix as it is stored, and whether it stands for its conjugate."""

    stored: Values
    conjugated: bool

    def transposed(self) -> "Factor":
        return Factor(self.stored.T, self.conjugated)

    def for_blas(self) -> tuple[str, Values, int] | None:
        """Its flag, memory and leading dimension, if the BLAS can read it as it lies."""
        if leading := blas.leading_dimension(self.stored.T):
            return "C" if self.conjugated else "T", self.stored, leading
        if not self.conjugated and (leading := blas.leading_dimension(self.stored)):
            return "N", self.stored, leading
        return None

    def part(self, index: Any) -> tuple[str, Values, int]:
        """The same for a part of it, which is copied if need be."""
        part = Factor(self.stored[index], self.conjugated)
        if found := part.for_blas():
            return found
        values = part.stored.conj() if self.conjugated else part.stored.copy(order="K")
        copied = Factor(values, conjugated=False).for_blas()
        assert copied
        return copied


@contextmanager
def by_columns(matrix: Values) -> Iterator[tuple[Values, bool]]:
    """The matrix as the BLAS can write it, and whether that is its transpose.

    Where it has to be a copy, that is written back.
    """
    if matrix.dtype in blas.LETTERS:
        for view in (matrix, matrix.T):
            if blas.leading_dimension(view):
                yield view, view is not matrix
                return
    copy = np.array(matrix, accumulator_of(matrix.dtype), order="F")
    yield copy, False
    matrix[...] = copy
