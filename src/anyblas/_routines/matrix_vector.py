"""Level 2: products of a matrix and a vector."""

from anyblas._core.operations import MatrixVector
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import routine
from anyblas._routines import Array, Scalar


def gemv(
    a: Array,
    x: Array,
    y: Array | None = None,
    *,
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    trans: str = "N",
    out: Array | None = None,
) -> Array:
    """alpha op(A) x + beta y, where op(A) is A, A^T or A^H as `trans` is "N", "T" or "C".

    beta is required with y.

    >>> gemv([[1, 2], [3, 4]], [1, 10], trans="T")
    array([31., 42.])
    """
    return _gemv.run((a, x, y, alpha, beta, out), trans)


@routine("gemv", {"a": 2, "x": 1, "y": 1}, ("alpha", "beta"))
def _gemv(call: Call, trans: object) -> MatrixVector:
    call.require_type()
    a = call.matrix("a", "trans", trans)
    rows, columns = a.shape[-2:]
    x = call.operand("x", (columns,))
    beta, y = call.added("y", (rows,))
    return MatrixVector(call.result((rows,)), call.scalar("alpha"), a, x, beta, y)
