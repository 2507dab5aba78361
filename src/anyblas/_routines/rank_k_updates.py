"""Level 3: symmetric and Hermitian products of a matrix with itself, or with one other.

With `uplo` ("L" or "U") only that triangle of c is read and of `out` written, and a new result has
the other from c, or zeros. Without it the whole product is added to all of c, for the work of one
triangle. beta is required with c. `precision` and `out_dtype` are as in `gemm`.
"""

from functools import partial
from typing import Any

from anyblas._core.structure import Kind
from anyblas._core.types import is_complex
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import Routine, routine
from anyblas._families.gemm.operations import MatrixProduct, RankKUpdate
from anyblas._routines import Array, First, Precision, Result, Scalar, Trans, Uplo
from anyblas._routines.products import method_of, result_type, triangle_of


def syrk(
    a: First[Result],
    c: Array | None = None,
    *,
    uplo: Uplo | None = None,
    trans: Trans = "N",
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    precision: Precision = "ieee",
    out_dtype: Any = None,
    out: Array | None = None,
) -> Result:
    """alpha A A^T + beta C, or with `trans="T"` alpha A^T A + beta C.

    With `uplo` only that triangle is updated. Without it, all of the result is.

    >>> syrk([[1, 2], [3, 4]])
    array([[ 5., 11.],
           [11., 25.]])
    """
    return _syrk.run((a, c, alpha, beta, out), uplo, trans, precision, out_dtype)


def herk(
    a: First[Result],
    c: Array | None = None,
    *,
    uplo: Uplo | None = None,
    trans: Trans = "N",
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    precision: Precision = "ieee",
    out_dtype: Any = None,
    out: Array | None = None,
) -> Result:
    """alpha A A^H + beta C, or with `trans="C"` alpha A^H A + beta C. alpha and beta are real.

    With `uplo` only that triangle is updated, and its diagonal comes out real.

    >>> herk([[1], [2j]], uplo="L")
    array([[1.+0.j, 0.+0.j],
           [0.+2.j, 4.+0.j]])
    """
    return _herk.run((a, c, alpha, beta, out), uplo, trans, precision, out_dtype)


def syr2k(
    a: First[Result],
    b: Array,
    c: Array | None = None,
    *,
    uplo: Uplo | None = None,
    trans: Trans = "N",
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    precision: Precision = "ieee",
    out_dtype: Any = None,
    out: Array | None = None,
) -> Result:
    """alpha (A B^T + B A^T) + beta C, or with `trans="T"` alpha (A^T B + B^T A) + beta C.

    With `uplo` only that triangle is updated. Without it, all of the result is.

    >>> syr2k([[1], [2]], [[10], [100]])
    array([[ 20., 120.],
           [120., 400.]])
    """
    return _syr2k.run((a, b, c, alpha, beta, out), uplo, trans, precision, out_dtype)


def her2k(
    a: First[Result],
    b: Array,
    c: Array | None = None,
    *,
    uplo: Uplo | None = None,
    trans: Trans = "N",
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    precision: Precision = "ieee",
    out_dtype: Any = None,
    out: Array | None = None,
) -> Result:
    """alpha A B^H + conj(alpha) B A^H + beta C, with beta real.

    With `trans="C"` the terms are A^H B and B^H A. `uplo` is as in `herk`.

    >>> her2k([[1], [2j]], [[1 + 0j], [1]], uplo="L")
    array([[2.+0.j, 0.+0.j],
           [1.+2.j, 0.+0.j]])
    """
    return _her2k.run((a, b, c, alpha, beta, out), uplo, trans, precision, out_dtype)


def _describe(
    kind: Kind, call: Call, uplo: object, trans: object, precision: object, out_dtype: object
) -> RankKUpdate:
    call.require_type()
    is_hermitian, has_two = kind is Kind.HERMITIAN, "b" in call.signature.operands
    if is_complex(call.dtype):
        call.flag("trans", trans, "NC" if is_hermitian else "NT")
    a = b = call.matrix("a", "trans", trans)
    if has_two:
        call.operand("b", call.operand("a").shape[-2:])
        b = call.matrix("b", "trans", trans)
    b = b.transposed().conjugate() if is_hermitian else b.transposed()
    shape, dtype = (a.shape[-2],) * 2, result_type(call, out_dtype)
    beta, c = call.added("c", shape, dtype, real=is_hermitian)
    alpha = call.scalar("alpha", real=is_hermitian and not has_two)
    out = call.result(shape, dtype, like=c)
    product = MatrixProduct(out, alpha, a, b, beta, c, method_of(call, precision))
    side = None if uplo is None else call.flag("uplo", uplo, "LU")
    return triangle_of(call, product, kind, side, adds_mirror=has_two)


def _update(name: str, kind: Kind, operands: str) -> Routine:
    return routine(name, dict.fromkeys(operands, 2), ("alpha", "beta"))(partial(_describe, kind))


_syrk = _update("syrk", Kind.SYMMETRIC, "ac")
_herk = _update("herk", Kind.HERMITIAN, "ac")
_syr2k = _update("syr2k", Kind.SYMMETRIC, "abc")
_her2k = _update("her2k", Kind.HERMITIAN, "abc")
