"""The factors of a matrix product, and where it has a triangle. See gemm_triangles.h."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum

from anyblas._core.operand import Operand
from anyblas._planners.diagonal import Diagonal
from anyblas._planners.panels import is_along_depth


class Triangular(IntEnum):
    """Which matrix is a triangle."""

    NOWHERE = 0
    A = 1
    B = 2
    RESULT = 3


@dataclass(frozen=True)
class Factors:
    """a times the transpose of b. Each is a panel, with an outer axis and then a depth axis."""

    a: Operand
    b: Operand
    place: Triangular = Triangular.NOWHERE
    #: 1 if a triangular factor, as a panel, is a lower triangle, and else -1.
    side: int = 0
    diagonal: Diagonal = Diagonal.STORED
    #: Whether the factor has that triangle's mirror image too.
    mirrored: bool = False

    @property
    def along_depth(self) -> tuple[bool, bool]:
        return is_along_depth(self.a), is_along_depth(self.b)

    def transposed(self) -> Factors:
        place = {Triangular.A: Triangular.B, Triangular.B: Triangular.A}.get(self.place, self.place)
        return replace(self, a=self.b, b=self.a, place=place)
