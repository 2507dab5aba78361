"""LU factorisation and what follows from it, with LAPACK's conventions.

`pivots` has the row that each row in turn was swapped with, and calls the first row `first_row`.
`info` is 0, or the number from 1 of the first step that failed. A solution or an inverse is then
NaN. So is a solution for which a pivot names no row.
"""

from anyblas._core.operand import Operand
from anyblas._core.operation import Operation


class LU(Operation):
    """P a = L U. `out` holds U, and L below its unit diagonal. A zero pivot does not stop it."""

    OUTPUTS = ("out", "pivots", "info")
    IN_PLACE = ("a",)

    a: Operand
    pivots: Operand | None
    info: Operand | None
    #: Whether rows are swapped to bring up the largest pivot.
    exchanges: bool = True
    first_row: int = 0


class LUSolve(Operation):
    """out = inverse(A) b, where A is what `lu` and `pivots` stand for, or its transpose."""

    IN_PLACE = ("b",)

    lu: Operand
    pivots: Operand
    b: Operand
    transposed: bool = False
    first_row: int = 0


class LUInverse(Operation):
    """out = inverse(A), where A is what `lu` and `pivots` stand for."""

    OUTPUTS = ("out", "info")
    IN_PLACE = ("lu",)

    lu: Operand
    pivots: Operand
    info: Operand
    first_row: int = 0


class Inverse(Operation):
    """out = inverse(a)."""

    OUTPUTS = ("out", "info")
    IN_PLACE = ("a",)

    a: Operand
    info: Operand


class LinearSolve(Operation):
    """out = inverse(a) b."""

    OUTPUTS = ("out", "info")
    IN_PLACE = ("b",)

    a: Operand
    b: Operand
    info: Operand


class Determinant(Operation):
    """out = det(a). With `logarithm`, which gets that of its modulus, out is only its sign."""

    OUTPUTS = ("out", "logarithm")
    ITEM_RANK = 0

    a: Operand
    logarithm: Operand | None = None


class Permute(Operation):
    """out = x with its rows swapped as the pivots say, or with `inverts` swapped back."""

    x: Operand
    pivots: Operand
    inverts: bool
