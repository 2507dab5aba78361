"""Level 3: products of two matrices."""

from typing import Any

from anyblas._core.structure import Kind
from anyblas._core.types import FACTOR_TYPES
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import routine
from anyblas._families.gemm.operations import MatrixProduct, RankKUpdate
from anyblas._routines import Array, First, Precision, Result, Scalar, Trans, Uplo
from anyblas._routines.products import method_of, result_type, triangle_of


def gemm(
    a: First[Result],
    b: Array,
    c: Array | None = None,
    *,
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    trans_a: Trans = "N",
    trans_b: Trans = "N",
    precision: Precision = "ieee",
    out_dtype: Any = None,
    out: Array | None = None,
) -> Result:
    """alpha op(A) op(B) + beta C, where op(A) is A, A^T or A^H as `trans_a` is "N", "T" or "C".

    beta is required with c. The result's type is `out_dtype`, else that of `out`, else of `c`, else
    of the operands. It may differ from theirs only as float32 for the 16-bit types, and int8
    operands give int32. A `precision` of "tf32", "tf32x3" or "3m" permits that faster method; where
    it is lacking, the product is computed as for "ieee".

    >>> gemm([[1, 2]], [[3, 4]], trans_a="T")
    array([[3., 4.],
           [6., 8.]])
    """
    return _gemm.run((a, b, c, alpha, beta, out), trans_a, trans_b, precision, out_dtype)


def gemmt(
    a: First[Result],
    b: Array,
    c: Array | None = None,
    *,
    uplo: Uplo,
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    trans_a: Trans = "N",
    trans_b: Trans = "N",
    precision: Precision = "ieee",
    out_dtype: Any = None,
    out: Array | None = None,
) -> Result:
    """The triangle `uplo` of what `gemm` gives, which must be square, for half the work.

    The other triangle of `out` is not written. A new result has that of c there, or zeros.

    >>> gemmt([[1], [2]], [[3, 4]], uplo="L")
    array([[3., 0.],
           [6., 8.]])
    """
    return _gemmt.run((a, b, c, alpha, beta, out), uplo, trans_a, trans_b, precision, out_dtype)


def _describe(
    call: Call, trans_a: object, trans_b: object, precision: object, out_dtype: object
) -> MatrixProduct:
    call.require_type(FACTOR_TYPES)
    method = method_of(call, precision)
    a, b = call.matrix("a", "trans_a", trans_a), call.matrix("b", "trans_b", trans_b)
    rows, depth = a.shape[-2:]
    if b.shape[-2] != depth:
        raise call.mismatch("b", f"give op(b) {depth} rows")
    shape, dtype = (rows, b.shape[-1]), result_type(call, out_dtype)
    beta, c = call.added("c", shape, dtype)
    out = call.result(shape, dtype, like=c)
    return MatrixProduct(out, call.scalar("alpha"), a, b, beta, c, method)


_SIGNATURE = {"a": 2, "b": 2, "c": 2}, ("alpha", "beta")
_gemm = routine("gemm", *_SIGNATURE)(_describe)


@routine("gemmt", *_SIGNATURE)
def _gemmt(
    call: Call, uplo: object, trans_a: object, trans_b: object, precision: object, out_dtype: object
) -> RankKUpdate:
    product = _describe(call, trans_a, trans_b, precision, out_dtype)
    rows, columns = product.out.shape[-2:]
    if rows != columns:
        raise call.mismatch("b", f"give op(b) {rows} columns, for a square result,")
    return triangle_of(call, product, Kind.PLAIN, call.flag("uplo", uplo, "LU"))
