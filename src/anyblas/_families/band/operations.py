"""Systems with band matrices, and their factorisations, with LAPACK's conventions.

`info` is 0, or the number from 1 of a step that failed. A solution is then NaN, and so is a
Cholesky factor. A Hermitian structure stands for a positive definite matrix.
"""

from anyblas._core.operand import Operand
from anyblas._core.operation import Operation
from anyblas._core.structure import Structure


class BandSolve(Operation):
    """out = inverse(A) b."""

    OUTPUTS = ("out", "info")
    IN_PLACE = ("b",)

    ab: Operand
    structure: Structure
    b: Operand
    info: Operand


class TridiagonalSolve(Operation):
    """The same, from A's three diagonals."""

    OUTPUTS = ("out", "info")
    IN_PLACE = ("b",)

    below: Operand
    diagonal: Operand
    above: Operand
    b: Operand
    info: Operand


class BandFactors(Operation):
    """LU, whose U has as many more bands as L has, or Cholesky. The corners of `out` get zeros."""

    OUTPUTS = ("out", "pivots", "info")

    ab: Operand
    structure: Structure
    pivots: Operand | None
    info: Operand


class BandFactorsSolve(Operation):
    """out = inverse(A) b, or the same with A's transpose, from the factors of such an A."""

    IN_PLACE = ("b",)

    factors: Operand
    structure: Structure
    pivots: Operand | None
    b: Operand
    transposed: bool = False
