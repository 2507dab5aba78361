"""Level 2: products of a general matrix and a vector."""

from anyblas._core.structure import Kind, Storage, Structure
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import routine
from anyblas._families.gemv.operations import MatrixVector
from anyblas._families.structured_mv.operations import StructuredProduct
from anyblas._routines import Array, First, Result, Scalar, Trans
from anyblas._routines.structures import whole_number


def gemv(
    a: First[Result],
    x: Array,
    y: Array | None = None,
    *,
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    trans: Trans = "N",
    out: Array | None = None,
) -> Result:
    """alpha op(A) x + beta y, where op(A) is A, A^T or A^H as `trans` is "N", "T" or "C".

    beta is required with y.

    >>> gemv([[1, 2], [3, 4]], [1, 10], trans="T")
    array([31., 42.])
    """
    return _gemv.run((a, x, y, alpha, beta, out), trans)


def gbmv(
    ab: First[Result],
    x: Array,
    y: Array | None = None,
    *,
    kl: int,
    ku: int,
    m: int | None = None,
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    trans: Trans = "N",
    out: Array | None = None,
) -> Result:
    """alpha op(A) x + beta y, as `gemv`, where A has kl bands below its diagonal and ku above.

    A is m by n, and m defaults to n. The shape of `ab` is (kl + ku + 1, n), with A[i, j] at
    [ku + i - j, j], as for scipy.linalg.solve_banded. Its corners are not read.

    >>> gbmv([[1, 3], [2, 4]], [1, 10], kl=1, ku=0, m=3)
    array([ 1., 32., 40.])
    """
    return _gbmv.run((ab, x, y, alpha, beta, out), kl, ku, m, trans)


@routine("gemv", {"a": 2, "x": 1, "y": 1}, ("alpha", "beta"))
def _gemv(call: Call, trans: object) -> MatrixVector:
    call.require_type()
    a = call.matrix("a", "trans", trans)
    rows, columns = a.shape[-2:]
    x = call.operand("x", (columns,))
    beta, y = call.added("y", (rows,))
    return MatrixVector(call.result((rows,)), call.scalar("alpha"), a, x, beta, y)


@routine("gbmv", {"ab": 2, "x": 1, "y": 1}, ("alpha", "beta"))
def _gbmv(call: Call, kl: object, ku: object, m: object, trans: object) -> StructuredProduct:
    call.require_type()
    below, above = whole_number(call, "kl", kl), whole_number(call, "ku", ku)
    a, flag = call.operand("ab"), call.flag("trans", trans, "NTC")
    bands, columns = a.shape[-2:]
    if bands != below + above + 1:
        raise call.mismatch("ab", f"end in ({below + above + 1}, {columns}): kl + ku + 1 bands")
    rows = columns if m is None else whole_number(call, "m", m)
    structure = Structure(Storage.BAND, Kind.PLAIN, rows, columns, below, above)
    length, depth = (rows, columns) if flag == "N" else (columns, rows)
    x = call.operand("x", (depth,))
    beta, y = call.added("y", (length,))
    a, out = a.conjugate() if flag == "C" else a, call.result((length,))
    return StructuredProduct(out, call.scalar("alpha"), a, structure, flag != "N", x, beta, y)
