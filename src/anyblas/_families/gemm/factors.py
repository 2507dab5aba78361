"""The factors of a matrix product, and where it has a triangle. See gemm_triangles.h."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from anyblas._core.arguments import Arguments, Batch
from anyblas._core.operand import Operand
from anyblas._core.records import record
from anyblas._families.common.triangles import Diagonal, Uplo


class Triangular(IntEnum):
    """Which matrix is a triangle."""

    NOWHERE = 0
    A = 1
    B = 2
    RESULT = 3


class Triangle(NamedTuple):
    place: Triangular
    uplo: Uplo
    diagonal: Diagonal
    mirrored: bool
    round: int


class Scales(NamedTuple):
    """A vector for each factor, along its outer axis. See scales.h."""

    rows: Operand | None
    columns: Operand | None

    def arguments(self, batch: Batch) -> Arguments:
        return {"row_scales": batch.memory(self.rows), "column_scales": batch.memory(self.columns)}


class Cut(IntEnum):
    """What the bins of a grouped product are parts of. See gemm_bins.h."""

    ROWS = 1
    DEPTH = 2


class Bins(NamedTuple):
    number: int
    length: int
    b_stride: int


class Binning(NamedTuple):
    cut: Cut
    ends: Operand


@record
class Factors:
    """a times the transpose of b. So each has an outer axis, and then a depth axis."""

    a: Operand
    b: Operand
    place: Triangular = Triangular.NOWHERE
    #: Which triangle a triangular factor is, in those axes.
    uplo: Uplo = Uplo.FULL
    diagonal: Diagonal = Diagonal.STORED
    #: Whether the factor has that triangle's mirror image too.
    mirrored: bool = False
    #: Factors that have either of these are never transposed. Bins of rows give b a further axis.
    scales: Scales | None = None
    binning: Binning | None = None

    @property
    def is_trapezoid(self) -> bool:
        """Whether the result is a triangle with a rectangle beside it."""
        return self.place is Triangular.RESULT and self.a.shape[-2] != self.b.shape[-2]

    def triangle(self, at_once: int = 1) -> Triangle:
        return Triangle(self.place, self.uplo, self.diagonal, self.mirrored, round=at_once)

    def transposed(self) -> Factors:
        place = {Triangular.A: Triangular.B, Triangular.B: Triangular.A}.get(self.place, self.place)
        return Factors(self.b, self.a, place, self.uplo, self.diagonal, self.mirrored)


class Lines(NamedTuple):
    """How a factor lies in memory."""

    along_depth: bool
    is_contiguous: bool
    is_packed: bool
    #: The bytes from one line to the next.
    pitch: int


def lines_of(factor: Operand) -> Lines:
    along_depth = is_along_depth(factor)
    axis = -1 if along_depth else -2
    pitch = factor.strides[-3 - axis]
    return Lines(along_depth, factor.is_contiguous(axis), factor.is_packed(axis), pitch)


def is_along_depth(factor: Operand) -> bool:
    """Whether its lines lie along its depth. One column can be read either way, if it is packed."""
    return factor.is_along_rows or (factor.shape[-1] == 1 and factor.is_packed(-1))
