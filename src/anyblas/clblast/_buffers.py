"""A call's buffers, and the checked views that it takes of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd
from typing import Any

import numpy as np

from anyblas._classic.views import Argument, View
from anyblas._core.operand import PACK_BYTES, Table, dense_strides
from anyblas._core.types import INT64, DType
from anyblas.clblast._errors import RefusalError


@dataclass(frozen=True)
class Buffer:
    """One argument. `role` is what statuses call it: A, B, C, X, Y, Z or Scalar."""

    role: str
    #: Its start, or else why it is no buffer. That is said only in its turn, as CLBlast does.
    start: Argument | str

    def _at(self, offset: int, dtype: DType | None = None) -> Argument:
        if isinstance(self.start, str):
            kind = "Matrix" if self.role in "ABC" else "Vector"
            raise RefusalError(f"Invalid{kind}{self.role}", self.start)
        return self.start.cast(dtype or self.start.dtype).shifted(offset)

    def checked(self, view: View) -> View:
        if complaint := view.complaint():
            raise RefusalError(f"InsufficientMemory{self.role}", complaint)
        return view

    def scalar(self, offset: int, dtype: DType | None = None) -> View:
        return self.checked(self._at(offset, dtype).scalar())

    def dense(self, offset: int, *shape: int) -> View:
        return self.checked(self._at(offset).view(shape, dense_strides(shape, 1)))

    def vector(self, length: int, offset: int, increment: int) -> View:
        if increment == 0:
            raise RefusalError(f"InvalidIncrement{self.role}", f"{self.role.lower()}_inc is 0")
        return self.checked(self._at(offset).vector(length, increment))

    def matrix(
        self, layout: str, rows: int, columns: int, offset: int, leading: int, trans: str = "N"
    ) -> View:
        """op(A), of that shape."""
        along_rows = (layout == "R") == (trans == "N")
        if leading < (least := columns if along_rows else rows):
            complaint = f"{self.role.lower()}_ld is {leading}, but must be at least {least}"
            raise RefusalError(f"InvalidLeadDim{self.role}", complaint)
        view = self._at(offset).matrix(rows, columns, leading, "T" if along_rows else "N")
        return self.checked(view.conj() if trans == "C" else view)


def batched(count: int, *operands: tuple[Buffer, View, Sequence[int]]) -> list[View]:
    """Batches of views that were taken at offset 0, at the given offsets."""
    views, tables = [], list[Any]()
    for buffer, view, given in operands:
        offsets, size = np.array(given[:count], INT64), view.operand.dtype.itemsize
        buffer.checked(View(view.start.shifted(int(offsets.max())), view.operand))
        if np.diff(offsets, 2).any():
            alignment = gcd(PACK_BYTES, size * int(np.gcd.reduce(offsets)))
            views.append(view.listed(count, Table(8 * count * len(tables), alignment), None))
            tables.append(offsets * size)
        else:
            first = View(view.start.shifted(int(offsets[0])), view.operand)
            views.append(first.strided(count, int(offsets[-1] - offsets[0]) // max(count - 1, 1)))
    if tables:
        memory = views[0].start.beside(np.concatenate(tables)).start.memory
        for view in views:
            view.tables = memory and memory.owner[0]
    return views
