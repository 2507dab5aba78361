"""The operation of gemv."""

from anyblas._core.operand import Operand, Scalar
from anyblas._core.operation import Operation


class MatrixVector(Operation):
    """out = alpha a x + beta y."""

    IN_PLACE = ("y",)
    ITEM_RANK = 1

    alpha: Scalar
    a: Operand
    x: Operand
    beta: Scalar
    y: Operand | None
