"""Structured matrices as kernels see them. See matrix.h."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from anyblas._core.arguments import Batch, Memory
from anyblas._core.operand import Operand
from anyblas._core.records import record
from anyblas._core.structure import Storage, Structure

#: No kernel takes more steps than this from one pointer, unless it says so.
_LONGEST_TILE = 1024
#: What a 32-bit integer may hold, with room for a few additions.
_LARGEST_SMALL = 1 << 29


class Region(NamedTuple):
    """The elements with -above <= i - j <= below."""

    rows: int
    columns: int
    below: int
    above: int

    @staticmethod
    def of(structure: Structure) -> Region:
        rows, columns = structure.rows, structure.columns
        return Region(
            rows, columns, min(structure.below, rows - 1), min(structure.above, columns - 1)
        )

    @property
    def width(self) -> int:
        """How many diagonals it has."""
        return max(0, self.below + self.above + 1)

    def transposed(self) -> Region:
        return Region(self.columns, self.rows, self.above, self.below)

    def without_diagonal(self) -> Region:
        """A triangle's region, less the main diagonal."""
        return self._replace(above=-1) if self.above == 0 else self._replace(below=-1)


@record
class Matrix:
    """Element (i, j) lies at offset + the sum over both of stride i + curve i (i + 1) / 2."""

    operand: Operand
    region: Region
    offset: int
    strides: tuple[int, int]
    curves: tuple[int, int] = (0, 0)

    @staticmethod
    def of(operand: Operand, structure: Structure | None = None) -> Matrix:
        structure = structure or Structure.general(*operand.shape[-2:])
        region, steps = Region.of(structure), operand.steps
        if structure.storage is Storage.FULL:
            return Matrix(operand, region, 0, (steps[-2], steps[-1]))
        if structure.storage is Storage.BAND:
            down, across = steps[-2:]
            return Matrix(operand, region, structure.above * down, (down, across - down))
        step = steps[-1]
        if structure.is_lower:
            return Matrix(operand, region, 0, (step, structure.rows * step), (0, -step))
        return Matrix(operand, region, 0, (step, 0), (0, step))

    @property
    def is_along_rows(self) -> bool:
        """Whether its rows lie closer together in memory than its columns do."""
        if any(self.curves):
            return self.curves[0] != 0
        down, across = map(abs, self.strides)
        return self.region.rows == 1 or 0 < across < down

    @property
    def is_along_diagonals(self) -> bool:
        along = abs(sum(self.strides))
        return not any(self.curves) and 0 < along <= min(map(abs, self.strides))

    def transposed(self) -> Matrix:
        region = self.region.transposed()
        return Matrix(self.operand, region, self.offset, self.strides[::-1], self.curves[::-1])

    def reversed(self) -> Matrix:
        """A square matrix with both its axes running backwards."""
        n = self.region.rows
        down, across = (
            -stride - n * curve for stride, curve in zip(self.strides, self.curves, strict=True)
        )
        last = (n - 1) * sum(self.strides) + (n - 1) * n // 2 * sum(self.curves)
        return replace(
            self, region=self.region.transposed(), offset=self.offset + last, strides=(down, across)
        )

    def memory(self, batch: Batch) -> Memory:
        plain = batch.memory(self.operand)
        offset = plain.offset + self.offset
        return replace(plain, offset=offset, strides=self.strides, curves=self.curves)


def matrix_memory(matrix: Matrix | None, batch: Batch) -> Memory:
    return matrix.memory(batch) if matrix else replace(batch.memory(None), curves=(0, 0))


def is_huge(
    matrices: Sequence[Matrix | None],
    vectors: Sequence[Operand | None] = (),
    steps: int = _LONGEST_TILE,
) -> bool:
    """Whether 32 bits are too few for an index, or for a walk of so many steps."""
    sizes, slopes = [0], [abs(x.strides[-1]) // x.dtype.itemsize for x in vectors if x]
    for matrix in filter(None, matrices):
        sizes += matrix.region[:2]
        slopes.append(sum(map(abs, matrix.strides)) + max(sizes) * sum(map(abs, matrix.curves)))
    return max(*sizes, max(slopes) * steps) >= _LARGEST_SMALL
