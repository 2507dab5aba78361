"""Level 2: products and solves with a triangular matrix and a vector.

Only the triangle `uplo` ("L" or "U") is read, and with `unit_diagonal` not its diagonal. op(A) is
A, A^T or A^H as `trans` is "N", "T" or "C". A solve substitutes, and does not test for singularity.
"""

from functools import partial

from anyblas._core.operation import Operation
from anyblas._core.structure import Storage
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import Routine, routine
from anyblas._families.structured_mv.operations import StructuredProduct
from anyblas._families.trsv.operations import Solve
from anyblas._routines import Array, First, Result, Trans, Uplo
from anyblas._routines.structures import triangle, triangle_kind


def trmv(
    a: First[Result],
    x: Array,
    *,
    uplo: Uplo,
    trans: Trans = "N",
    unit_diagonal: bool = False,
    out: Array | None = None,
) -> Result:
    """op(A) x, where A is the triangle `uplo` of `a`.

    >>> trmv([[1, np.nan], [2, 4]], [1, 10], uplo="L")
    array([ 1., 42.])
    """
    return _trmv.run((a, x, out), uplo, trans, unit_diagonal)


def tbmv(
    a: First[Result],
    x: Array,
    *,
    uplo: Uplo,
    trans: Trans = "N",
    unit_diagonal: bool = False,
    out: Array | None = None,
) -> Result:
    """op(A) x, where A is a triangular band matrix, stored as for `sbmv`.

    >>> tbmv([[1, 4], [2, np.nan]], [1, 10], uplo="L")
    array([ 1., 42.])
    """
    return _tbmv.run((a, x, out), uplo, trans, unit_diagonal)


def tpmv(
    a: First[Result],
    x: Array,
    *,
    uplo: Uplo,
    trans: Trans = "N",
    unit_diagonal: bool = False,
    out: Array | None = None,
) -> Result:
    """op(A) x, where A is triangular, and packed as for `spmv`.

    >>> tpmv([1, 2, 4], [1, 10], uplo="L")
    array([ 1., 42.])
    """
    return _tpmv.run((a, x, out), uplo, trans, unit_diagonal)


def trsv(
    a: First[Result],
    x: Array,
    *,
    uplo: Uplo,
    trans: Trans = "N",
    unit_diagonal: bool = False,
    out: Array | None = None,
) -> Result:
    """inverse(op(A)) x, where A is the triangle `uplo` of `a`.

    >>> trsv([[1, np.nan], [2, 4]], [1, 42], uplo="L")
    array([ 1., 10.])
    """
    return _trsv.run((a, x, out), uplo, trans, unit_diagonal)


def tbsv(
    a: First[Result],
    x: Array,
    *,
    uplo: Uplo,
    trans: Trans = "N",
    unit_diagonal: bool = False,
    out: Array | None = None,
) -> Result:
    """inverse(op(A)) x, where A is a triangular band matrix, stored as for `sbmv`.

    >>> tbsv([[1, 4], [2, np.nan]], [1, 42], uplo="L")
    array([ 1., 10.])
    """
    return _tbsv.run((a, x, out), uplo, trans, unit_diagonal)


def tpsv(
    a: First[Result],
    x: Array,
    *,
    uplo: Uplo,
    trans: Trans = "N",
    unit_diagonal: bool = False,
    out: Array | None = None,
) -> Result:
    """inverse(op(A)) x, where A is triangular, and packed as for `spmv`.

    >>> tpsv([1, 2, 4], [1, 42], uplo="L")
    array([ 1., 10.])
    """
    return _tpsv.run((a, x, out), uplo, trans, unit_diagonal)


def _describe(
    storage: Storage, solves: bool, call: Call, uplo: object, trans: object, unit_diagonal: object
) -> Operation:
    call.require_type()
    x, flag = call.operand("x"), call.flag("trans", trans, "NTC")
    kind = triangle_kind(call, unit_diagonal)
    a, structure = triangle(call, "a", storage, kind, uplo, x.shape[-1])
    a, out = a.conjugate() if flag == "C" else a, call.result(x.shape[-1:])
    if solves:
        return Solve(out, a, structure, flag != "N", x)
    return StructuredProduct(out, 1, a, structure, flag != "N", x)


def _triangular(name: str, storage: Storage, *, solves: bool) -> Routine:
    return routine(name, {"a": storage.rank, "x": 1})(partial(_describe, storage, solves))


_trmv = _triangular("trmv", Storage.FULL, solves=False)
_tbmv = _triangular("tbmv", Storage.BAND, solves=False)
_tpmv = _triangular("tpmv", Storage.PACKED, solves=False)
_trsv = _triangular("trsv", Storage.FULL, solves=True)
_tbsv = _triangular("tbsv", Storage.BAND, solves=True)
_tpsv = _triangular("tpsv", Storage.PACKED, solves=True)
