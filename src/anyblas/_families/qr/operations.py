"""QR factorisation and least squares, with LAPACK's conventions.

`info` is 0, or the number from 1 of the first step that failed. The solution is then NaN.
"""

from anyblas._core.operand import Operand
from anyblas._core.operation import Operation


class QR(Operation):
    """a = Q R, where Q is the product of a reflector I - tau v v^H for each of `taus`.

    `out` holds R, and each v below its leading 1.
    """

    OUTPUTS = ("out", "taus")
    IN_PLACE = ("a",)

    a: Operand
    taus: Operand


class LeastSquares(Operation):
    """The `out` for which a out is nearest to b. It fails at a zero on the diagonal of a's R."""

    OUTPUTS = ("out", "info", "qr")
    IN_PLACE = ("a", "b")

    a: Operand
    b: Operand
    info: Operand
    #: Where the factorisation is kept, as `QR` leaves it.
    qr: Operand | None = None


class QProduct(Operation):
    """out = Q c, or Q^H c, where Q is what the first columns of `qr` and `taus` stand for.

    Without c, out is the first columns of Q, and there are at least as many as there are taus.
    """

    IN_PLACE = ("c",)

    qr: Operand
    taus: Operand
    c: Operand | None
    adjoint: bool = False


class QRFactors(Operation):
    """a = q out, where `out` is R with its zeros, and q has a column for each of its rows."""

    OUTPUTS = ("out", "q")

    a: Operand
    q: Operand | None
