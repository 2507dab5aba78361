"""Eigenvalues, singular values, and least squares of least norm.

A matrix that is not finite, or does not converge, gets an `info` of 1, and NaN in all its results.
"""

from anyblas._core.operand import Operand, Scalar
from anyblas._core.operation import Operation


class Eigen(Operation):
    """A = V diag(out) V^H, ascending, where A is Hermitian and `a` has its lower triangle."""

    OUTPUTS = ("out", "vectors", "info")
    ITEM_RANK = 1

    a: Operand
    vectors: Operand | None
    info: Operand | None


class SVD(Operation):
    """a = u diag(out) vh, descending. Either of u and vh may be larger, and is then square."""

    OUTPUTS = ("out", "u", "vh", "info")
    ITEM_RANK = 1

    a: Operand
    u: Operand | None
    vh: Operand | None
    info: Operand

    def transposed(self) -> "SVD":
        u, vh = (each and each.transposed() for each in (self.vh, self.u))
        return SVD(self.out, self.a.transposed(), u, vh, self.info)


class LeastNorm(Operation):
    """out = pinv(a) b, or without b pinv(a).

    A singular value up to `rcond` times the first is zero. Without rcond that is `size` roundings,
    and for a negative one it is one rounding.
    """

    OUTPUTS = ("out", "rank", "values", "info")

    a: Operand
    b: Operand | None
    rcond: Scalar | None
    size: int
    rank: Operand
    values: Operand
    info: Operand


class Residuals(Operation):
    """out = the sum of the squares of each column of b - a x."""

    ITEM_RANK = 1

    a: Operand
    x: Operand
    b: Operand
