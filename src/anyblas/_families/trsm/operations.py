"""The operations of trsm and trtri."""

from anyblas._core.operand import Operand, Scalar
from anyblas._core.operation import Operation
from anyblas._core.structure import Kind, Structure


class MatrixSolve(Operation):
    """out = alpha inverse(A) b, where A is the full triangle that `a` stands for."""

    IN_PLACE = ("b",)

    alpha: Scalar
    a: Operand
    structure: Structure
    b: Operand


class TriangleInverse(Operation):
    """out = inverse(a), in the lower triangles of both.

    `info` is 0, or the number from 1 of the first zero on the diagonal. The triangle is then NaN.
    """

    OUTPUTS = ("out", "info")

    a: Operand
    kind: Kind
    info: Operand
    #: Whether the upper triangle of `out` is written, with zeros.
    fills_rest: bool


class ZeroOnDiagonal(Operation):
    """out = the number from 1 of the first zero on the diagonal of a, or else 0."""

    ITEM_RANK = 0

    a: Operand
