"""Cholesky factorisation, and solves with its factor.

`info` is 0, or the number from 1 of the first step that failed. The factor is then NaN.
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
