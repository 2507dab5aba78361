"""Level 2: products of a symmetric or Hermitian matrix and a vector.

Only the triangle `uplo` ("L" or "U") is read, and of a Hermitian diagonal only the real parts. For
real types the two are the same. beta is required with y.
"""

from functools import partial

from anyblas._core.structure import Kind, Storage
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import Routine, routine
from anyblas._families.structured_mv.operations import StructuredProduct
from anyblas._routines import Array, First, Result, Scalar, Uplo
from anyblas._routines.structures import triangle


def symv(
    a: First[Result],
    x: Array,
    y: Array | None = None,
    *,
    uplo: Uplo,
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    out: Array | None = None,
) -> Result:
    """alpha A x + beta y, where A is symmetric, and `a` holds its triangle `uplo`.

    >>> symv([[1, np.nan], [2, 3]], [1, 10], uplo="L")
    array([21., 32.])
    """
    return _symv.run((a, x, y, alpha, beta, out), uplo)


def hemv(
    a: First[Result],
    x: Array,
    y: Array | None = None,
    *,
    uplo: Uplo,
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    out: Array | None = None,
) -> Result:
    """alpha A x + beta y, where A is Hermitian, and `a` holds its triangle `uplo`.

    >>> hemv([[1, np.nan], [2j, 3]], [1, 10 + 0j], uplo="L")
    array([ 1.-20.j, 30. +2.j])
    """
    return _hemv.run((a, x, y, alpha, beta, out), uplo)


def sbmv(
    a: First[Result],
    x: Array,
    y: Array | None = None,
    *,
    uplo: Uplo,
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    out: Array | None = None,
) -> Result:
    """alpha A x + beta y, where A is a symmetric band matrix.

    The shape of `a` is (k + 1, n), as for scipy.linalg.eig_banded. A[i, j] is at [i - j, j] for
    `uplo` "L", and at [k + i - j, j] for "U".

    >>> sbmv([[1, 3], [2, np.nan]], [1, 10], uplo="L")
    array([21., 32.])
    """
    return _sbmv.run((a, x, y, alpha, beta, out), uplo)


def hbmv(
    a: First[Result],
    x: Array,
    y: Array | None = None,
    *,
    uplo: Uplo,
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    out: Array | None = None,
) -> Result:
    """alpha A x + beta y, where A is a Hermitian band matrix, stored as for `sbmv`.

    >>> hbmv([[1, 3], [2j, np.nan]], [1, 10 + 0j], uplo="L")
    array([ 1.-20.j, 30. +2.j])
    """
    return _hbmv.run((a, x, y, alpha, beta, out), uplo)


def spmv(
    a: First[Result],
    x: Array,
    y: Array | None = None,
    *,
    uplo: Uplo,
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    out: Array | None = None,
) -> Result:
    """alpha A x + beta y, where A is symmetric and packed.

    `a` holds the triangle `uplo`, column by column, in n (n + 1) / 2 elements.

    >>> spmv([1, 2, 3], [1, 10], uplo="L")
    array([21., 32.])
    """
    return _spmv.run((a, x, y, alpha, beta, out), uplo)


def hpmv(
    a: First[Result],
    x: Array,
    y: Array | None = None,
    *,
    uplo: Uplo,
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    out: Array | None = None,
) -> Result:
    """alpha A x + beta y, where A is Hermitian, and packed as for `spmv`.

    >>> hpmv([1, 2j, 3], [1, 10 + 0j], uplo="L")
    array([ 1.-20.j, 30. +2.j])
    """
    return _hpmv.run((a, x, y, alpha, beta, out), uplo)


def _describe(storage: Storage, kind: Kind, call: Call, uplo: object) -> StructuredProduct:
    call.require_type()
    x = call.operand("x")
    a, structure = triangle(call, "a", storage, kind, uplo, x.shape[-1])
    beta, y = call.added("y", x.shape[-1:])
    out = call.result(x.shape[-1:])
    return StructuredProduct(out, call.scalar("alpha"), a, structure, False, x, beta, y)


def _product(name: str, storage: Storage, kind: Kind) -> Routine:
    operands = {"a": storage.rank, "x": 1, "y": 1}
    return routine(name, operands, ("alpha", "beta"))(partial(_describe, storage, kind))


_symv = _product("symv", Storage.FULL, Kind.SYMMETRIC)
_hemv = _product("hemv", Storage.FULL, Kind.HERMITIAN)
_sbmv = _product("sbmv", Storage.BAND, Kind.SYMMETRIC)
_hbmv = _product("hbmv", Storage.BAND, Kind.HERMITIAN)
_spmv = _product("spmv", Storage.PACKED, Kind.SYMMETRIC)
_hpmv = _product("hpmv", Storage.PACKED, Kind.HERMITIAN)
