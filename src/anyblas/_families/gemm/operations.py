"""The operations that multiply two matrices."""

from dataclasses import replace
from enum import Enum, auto
from typing import Self

from anyblas._core.operand import Operand, Scalar
from anyblas._core.operation import Operation
from anyblas._core.structure import Structure


class MatrixProduct(Operation):
    """out = alpha a b + beta c. If `out` is int8, its bytes are a b modulo alpha."""

    IN_PLACE = ("c",)

    alpha: Scalar
    a: Operand
    b: Operand
    beta: Scalar
    c: Operand | None
    #: The faster method that is permitted, as `gemm` names them.
    precision: str = "ieee"

    def transposed(self) -> Self:
        """The same product, as seen with rows and columns exchanged."""
        return replace(
            self,
            out=self.out.transposed(),
            a=self.b.transposed(),
            b=self.a.transposed(),
            c=self.c and self.c.transposed(),
        )


class Rest(Enum):
    """What becomes of the triangle of `out` that a product leaves out."""

    KEPT = auto()
    #: It is copied from c, or is zero without c.
    FILLED = auto()
    #: It gets the product's mirror image, plus beta c.
    MIRRORED = auto()


class RankKUpdate(MatrixProduct, kw_only=True):
    """The same, in one triangle. A Hermitian product's diagonal is real.

    A lower triangle may have whole rows below it, and an upper one whole columns beside it.
    The diagonal of c counts as real too, unless the rest is mirrored, or alpha is 0 and beta is 1.
    """

    structure: Structure
    rest: Rest
    #: Whether the mirror image of alpha a b is added too.
    adds_mirror: bool = False

    def transposed(self) -> Self:
        return replace(super().transposed(), structure=self.structure.transposed())


class StructuredMatrixProduct(Operation):
    """out = alpha A b + beta c, where A is what the full triangle `a` stands for."""

    IN_PLACE = ("b", "c")

    alpha: Scalar
    a: Operand
    structure: Structure
    b: Operand
    beta: Scalar
    c: Operand | None
    precision: str


class ScaledProduct(MatrixProduct, kw_only=True):
    """out = alpha (scale_a a) (b scale_b) + beta c, in float32, for factors of 8 bits.

    The scales are a column and a row, and None stands for 1. Two float8 factors may differ in type.
    """

    scale_a: Operand | None
    scale_b: Operand | None

    def transposed(self) -> Self:
        column, row = (each and each.transposed() for each in (self.scale_b, self.scale_a))
        return replace(super().transposed(), scale_a=column, scale_b=row)


class GroupedProduct(Operation):
    """The rows of out from ends[g - 1] to ends[g] = alpha (those of a) b[g]. Later rows are zero.

    An end counts as no less than those before it, and no more than the rows.
    """

    alpha: Scalar
    a: Operand
    b: Operand
    ends: Operand


class GroupedSums(Operation):
    """out[g] = alpha (those rows of a)^T (those of b)."""

    ITEM_RANK = 3

    alpha: Scalar
    a: Operand
    b: Operand
    ends: Operand
