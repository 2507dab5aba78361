"""Level 3: products, solves and inverses with a symmetric, Hermitian or triangular matrix.

Only the triangle `uplo` ("L" or "U") of `a` counts. It stands on the `side` ("L" or "R") of b.
`precision` and `out_dtype` are as in `gemm`.
"""

from functools import partial
from typing import Any

from anyblas._core.operand import Operand
from anyblas._core.structure import Kind, Storage, Structure
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import Routine, routine
from anyblas._families.gemm.operations import StructuredMatrixProduct
from anyblas._families.trsm.operations import MatrixSolve, TriangleInverse
from anyblas._routines import Array, First, Precision, Result, Scalar, Side, Trans, Uplo
from anyblas._routines.products import method_of, result_type
from anyblas._routines.solvers import Outs, info, matrices
from anyblas._routines.structures import Multiplied, order_of_square, triangle, triangle_kind


def symm(
    a: First[Result],
    b: Array,
    c: Array | None = None,
    *,
    uplo: Uplo,
    side: Side = "L",
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    precision: Precision = "ieee",
    out_dtype: Any = None,
    out: Array | None = None,
) -> Result:
    """alpha A B + beta C, or with `side="R"` alpha B A + beta C, where A is symmetric.

    >>> symm([[1, np.nan], [2, 3]], [[1], [10]], uplo="L")
    array([[21.],
           [32.]])
    """
    return _symm.run((a, b, c, alpha, beta, out), uplo, side, precision, out_dtype)


def hemm(
    a: First[Result],
    b: Array,
    c: Array | None = None,
    *,
    uplo: Uplo,
    side: Side = "L",
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    precision: Precision = "ieee",
    out_dtype: Any = None,
    out: Array | None = None,
) -> Result:
    """As `symm`, where A is Hermitian. The imaginary parts of its diagonal are not read.

    >>> hemm([[1, np.nan], [2j, 3]], [[1 + 0j], [10]], uplo="L")
    array([[ 1.-20.j],
           [30. +2.j]])
    """
    return _hemm.run((a, b, c, alpha, beta, out), uplo, side, precision, out_dtype)


def trmm(
    a: First[Result],
    b: Array,
    *,
    uplo: Uplo,
    trans: Trans = "N",
    unit_diagonal: bool = False,
    side: Side = "L",
    alpha: Scalar = 1,
    precision: Precision = "ieee",
    out_dtype: Any = None,
    out: Array | None = None,
) -> Result:
    """alpha op(A) B, or with `side="R"` alpha B op(A), where A is the triangle `uplo` of `a`.

    op(A) is A, A^T or A^H as `trans` is "N", "T" or "C". b may also be one vector.

    >>> trmm([[1, np.nan], [2, 4]], [[1, 0], [10, 1]], uplo="L")
    array([[ 1.,  0.],
           [42.,  4.]])
    """
    return _trmm.run((a, b, alpha, out), uplo, trans, unit_diagonal, side, precision, out_dtype)


def trsm(
    a: First[Result],
    b: Array,
    *,
    uplo: Uplo,
    trans: Trans = "N",
    unit_diagonal: bool = False,
    side: Side = "L",
    alpha: Scalar = 1,
    out: Array | None = None,
) -> Result:
    """alpha inverse(op(A)) B, or with `side="R"` alpha B inverse(op(A)). See `trmm`.

    It substitutes, and does not test for singularity.

    >>> trsm([[1, np.nan], [2, 4]], [[1, 0], [42, 4]], uplo="L")
    array([[ 1.,  0.],
           [10.,  1.]])
    """
    return _trsm.run((a, b, alpha, out), uplo, trans, unit_diagonal, side)


def trtri(
    a: First[Result], *, uplo: Uplo, unit_diagonal: bool = False, out: Outs = None
) -> tuple[Result, Result]:
    """(inverse(A), info), where A is the triangle `uplo` of `a`.

    Only that triangle is read and written. A new inverse has zeros in the other. `info` is 0, or
    the number from 1 of the first zero on the diagonal, and then the triangle is NaN.

    >>> trtri([[1, np.nan], [2, 4]], uplo="L")[0]
    array([[ 1.  ,  0.  ],
           [-0.5 ,  0.25]])
    """
    results: tuple[Array, Array] = _trtri.run((a, *_trtri.outs(out)), uplo, unit_diagonal)
    return results


def _factors(
    call: Call, kind: Kind, uplo: object, trans: object, side: object
) -> tuple[Operand, Structure, Multiplied]:
    """The structured one is as it is once it stands on the left."""
    call.require_type()
    is_right, flag = call.flag("side", side, "LR") == "R", call.flag("trans", trans, "NTC")
    a, structure = triangle(call, "a", Storage.FULL, kind, uplo, order_of_square(call, "a"))
    b = Multiplied.of(call, "b", structure.rows, is_right=is_right)
    if is_right != (flag != "N"):
        a, structure = a.transposed(), structure.transposed()
    return a.conjugate() if flag == "C" else a, structure, b


def _describe_mirrored(
    kind: Kind, call: Call, uplo: object, side: object, precision: object, out_dtype: object
) -> StructuredMatrixProduct:
    (a, structure, b), dtype = _factors(call, kind, uplo, "N", side), result_type(call, out_dtype)
    beta, c = call.added("c", b.core, dtype)
    out = b.result(call, dtype, like=c)
    factors = call.scalar("alpha"), a, structure, b.turned(b.given)
    return StructuredMatrixProduct(
        out, *factors, beta, c and b.turned(c), method_of(call, precision)
    )


def _mirrored(name: str, kind: Kind) -> Routine:
    describe = partial(_describe_mirrored, kind)
    return routine(name, {"a": 2, "b": 2, "c": 2}, ("alpha", "beta"))(describe)


_symm = _mirrored("symm", Kind.SYMMETRIC)
_hemm = _mirrored("hemm", Kind.HERMITIAN)


@routine("trmm", {"a": 2, "b": 2}, ("alpha",), rhs="b")
def _trmm(
    call: Call,
    uplo: object,
    trans: object,
    unit_diagonal: object,
    side: object,
    precision: object,
    out_dtype: object,
) -> StructuredMatrixProduct:
    a, structure, b = _factors(call, triangle_kind(call, unit_diagonal), uplo, trans, side)
    out = b.result(call, result_type(call, out_dtype))
    factors = call.scalar("alpha"), a, structure, b.turned(b.given)
    return StructuredMatrixProduct(out, *factors, 0, None, method_of(call, precision))


@routine("trsm", {"a": 2, "b": 2}, ("alpha",), rhs="b")
def _trsm(
    call: Call, uplo: object, trans: object, unit_diagonal: object, side: object
) -> MatrixSolve:
    a, structure, b = _factors(call, triangle_kind(call, unit_diagonal), uplo, trans, side)
    return MatrixSolve(b.result(call), call.scalar("alpha"), a, structure, b.turned(b.given))


@routine("trtri", {"a": 2}, results=2)
def _trtri(call: Call, uplo: object, unit_diagonal: object) -> TriangleInverse:
    a, kind = matrices(call, "a", square=True), triangle_kind(call, unit_diagonal)
    out = call.result(a.shape[-2:], like=a)
    if call.flag("uplo", uplo, "LU") == "U":
        out, a = out.transposed(), a.transposed()
    return TriangleInverse(out, a, kind, info(call), fills_rest=not call.has("out[0]"))
