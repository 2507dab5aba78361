"""The operation of symv, trmv, gbmv and their relatives."""

from anyblas._core.operand import Operand, Scalar
from anyblas._core.operation import Operation
from anyblas._core.structure import Structure


class StructuredProduct(Operation):
    """out = alpha A x + beta y, where A is what `a` stands for, or the transpose of that."""

    IN_PLACE = ("x", "y")
    ITEM_RANK = 1

    alpha: Scalar
    a: Operand
    structure: Structure
    transposed: bool
    x: Operand
    beta: Scalar = 0
    y: Operand | None = None
