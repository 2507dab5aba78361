"""The operation of gemv."""

from anyblas._core.operand import Operand, Scalar
from anyblas._core.operation import Operation
from anyblas._families.gemm.operations import MatrixProduct


class MatrixVector(Operation):
    """out = alpha a x + beta y."""

    IN_PLACE = ("y",)
    ITEM_RANK = 1

    alpha: Scalar
    a: Operand
    x: Operand
    beta: Scalar
    y: Operand | None

    def as_matrix_product(self) -> MatrixProduct:
        out, x, y = self.out.as_column(), self.x.as_column(), self.y and self.y.as_column()
        return MatrixProduct(out, self.alpha, self.a, x, self.beta, y)
