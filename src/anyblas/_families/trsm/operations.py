"""The operation of trsm."""

from anyblas._core.operand import Operand, Scalar
from anyblas._core.operation import Operation
from anyblas._core.structure import Structure


class MatrixSolve(Operation):
    """out = alpha inverse(A) b, where A is the full triangle that `a` stands for."""

    IN_PLACE = ("b",)

    alpha: Scalar
    a: Operand
    structure: Structure
    b: Operand
