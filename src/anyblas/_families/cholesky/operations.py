"""Cholesky factorisation, and what follows from its factor.

`info` is 0, or the number from 1 of the first step that failed. The result is then NaN.
"""

from anyblas._core.operand import Operand
from anyblas._core.operation import Operation


class Cholesky(Operation):
    """a = out out^H, in the lower triangles of both.

    Without `info`, a failed step leaves an element on the diagonal that is not positive.
    """

    OUTPUTS = ("out", "info")
    IN_PLACE = ("a",)

    a: Operand
    info: Operand | None
    #: Whether the upper triangle of `out` is written, with zeros.
    fills_rest: bool = False


class CholeskySolve(Operation):
    """out = inverse(L L^H) b, where L is the lower triangle of `factor`."""

    IN_PLACE = ("b",)

    factor: Operand
    b: Operand


class PositiveSolve(Operation):
    """out = inverse(A) b, where A is Hermitian, and `a` has its lower triangle."""

    OUTPUTS = ("out", "info")
    IN_PLACE = ("b",)

    a: Operand
    b: Operand
    info: Operand


class CholeskyInverse(Operation):
    """out = inverse(L L^H), in both triangles. It fails at a zero on L's diagonal."""

    OUTPUTS = ("out", "info")

    factor: Operand
    info: Operand
