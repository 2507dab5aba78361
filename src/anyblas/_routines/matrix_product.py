"""Level 3: products of two matrices."""

from typing import Any

import numpy as np

from anyblas._core.operand import Operand, Shape
from anyblas._core.structure import Kind
from anyblas._core.types import FACTOR_TYPES, FLOAT8_TYPES, FLOAT32, INT32, INT64, Types
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import routine
from anyblas._families.gemm.operations import (
    GroupedProduct,
    GroupedSums,
    MatrixProduct,
    RankKUpdate,
    ScaledProduct,
)
from anyblas._routines import Array, First, Precision, Result, Scalar, Trans, Uplo
from anyblas._routines.products import method_of, result_type, triangle_of

#: A sum over these is never sliced, and kernels count its depth in 32 bits.
_LONGEST_GROUPED = 1 << 30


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
    scale_a: Array | float | None = None,
    scale_b: Array | float | None = None,
    out_dtype: Any = None,
    out: Array | None = None,
) -> Result:
    """alpha op(A) op(B) + beta C, where op(A) is A, A^T or A^H as `trans_a` is "N", "T" or "C".

    beta is required with c, which may broadcast over rows or columns, as a bias does. The result's
    type is `out_dtype`, else that of `out`, else of `c`, else of the operands. It may differ from
    theirs only as float32 for the 16-bit types, and int8 operands give int32. A `precision` of
    "tf32", "tf32x3", "3m" or "ozaki" permits that faster method; where it is lacking, the product
    is computed as for "ieee".

    Factors may be float8_e4m3fn or float8_e5m2, in any pairing. Those and int8 take `scale_a` and
    `scale_b`: float32, with one value, or one for each row of op(A) and column of op(B), in shapes
    (..., m, 1) and (..., 1, n). The result's type must then be given, of 16 or 32 bits.

    >>> gemm([[1, 2]], [[3, 4]], trans_a="T")
    array([[3., 4.],
           [6., 8.]])
    """
    flags = trans_a, trans_b, precision, out_dtype
    if scale_a is None and scale_b is None:
        return _gemm.run((a, b, c, alpha, beta, out), *flags)
    factor: Any = alpha
    scales = [scale_a, scale_b]
    for index, scale in enumerate(scales):
        if isinstance(scale, int | float | np.floating):
            factor, scales[index] = factor * float(scale), None
    return _gemm_scaled.run((a, b, c, *scales, factor, beta, out), *flags)


def gemm_grouped(
    a: First[Result],
    b: Array,
    ends: Array,
    *,
    alpha: Scalar = 1,
    out_dtype: Any = None,
    out: Array | None = None,
) -> Result:
    """Rows ends[g - 1] to ends[g] of alpha A, times the matrix b[g], for each g. Later rows are 0.

    `ends` is int32 or int64, and is read on the device, so no call waits for it. An end counts as
    no less than those before it, and no more than the rows of A. `out_dtype` is as in `gemm`.

    >>> gemm_grouped([[1], [2], [3]], [[[10]], [[100]]], np.array([1, 2]))
    array([[ 10.],
           [200.],
           [  0.]])
    """
    return _gemm_grouped.run((a, b, ends, alpha, out), out_dtype)


def grouped_sums(a: Array, b: Array, ends: Array, *, alpha: Scalar = 1) -> Array:
    """alpha A^T B over each of those ranges of rows: the gradient of `gemm_grouped` by its b."""
    return _grouped_sums.run((a, b, ends, alpha, None))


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
    call: Call,
    trans_a: object,
    trans_b: object,
    precision: object,
    out_dtype: object,
    *,
    is_scaled: bool = False,
) -> MatrixProduct:
    call.require_type(_SCALED_TYPES if is_scaled else FACTOR_TYPES)
    method, b_type = method_of(call, precision), None
    if is_scaled:
        call.scaled_type = FLOAT32
        given = call.arrays["b"].operand.dtype if "b" in call.arrays else call.dtype
        b_type = given if given in FLOAT8_TYPES and call.dtype in FLOAT8_TYPES else None
    a, b = call.matrix("a", "trans_a", trans_a), call.matrix("b", "trans_b", trans_b, b_type)
    rows, depth = a.shape[-2:]
    if b.shape[-2] != depth:
        raise call.mismatch("b", f"give op(b) {depth} rows")
    shape, dtype = (rows, b.shape[-1]), result_type(call, out_dtype, is_scaled=is_scaled)
    beta, c = call.added("c", shape, dtype)
    out = call.result(shape, dtype, like=c)
    return MatrixProduct(out, call.scalar("alpha"), a, b, beta, c, method)


_SIGNATURE = {"a": 2, "b": 2, "c": 2}, ("alpha", "beta")
_SCALED_TYPES = Types("int8", *FLOAT8_TYPES.names)
_SCALES = {"scale_a": 2, "scale_b": 2}


@routine("gemm", *_SIGNATURE, spread=("c",))
def _gemm(
    call: Call, trans_a: object, trans_b: object, precision: object, out_dtype: object
) -> MatrixProduct:
    is_scaled = call.dtype in FLOAT8_TYPES
    product = _describe(call, trans_a, trans_b, precision, out_dtype, is_scaled=is_scaled)
    return ScaledProduct(**vars(product), scale_a=None, scale_b=None) if is_scaled else product


@routine(
    "gemm_scaled", _SIGNATURE[0] | _SCALES, _SIGNATURE[1], spread=("c", *_SCALES), title="gemm"
)
def _gemm_scaled(
    call: Call, trans_a: object, trans_b: object, precision: object, out_dtype: object
) -> ScaledProduct:
    product = _describe(call, trans_a, trans_b, precision, out_dtype, is_scaled=True)
    rows, columns = product.out.shape[-2:]
    column, row = _scale(call, "scale_a", (rows, 1)), _scale(call, "scale_b", (1, columns))
    return ScaledProduct(**vars(product), scale_a=column, scale_b=row)


def _scale(call: Call, name: str, core: Shape) -> Operand | None:
    if not call.has(name):
        return None
    if (dtype := call.arrays[name].operand.dtype) != FLOAT32:
        raise call.refuse(TypeError, f"{name} has type {dtype}, but must have float32")
    return call.operand(name, core, FLOAT32)


def _grouped(call: Call) -> tuple[Operand, Operand]:
    """a, and the ends of its groups."""
    call.require_type()
    a, dtype = call.operand("a"), call.arrays["ends"].operand.dtype if call.has("ends") else INT32
    if dtype not in (INT32, INT64):
        need = "be int32 or int64. A list counts as float64"
        raise call.refuse(TypeError, f"ends has type {dtype}, but must {need}")
    if max(a.shape[-2:]) > _LONGEST_GROUPED:
        raise call.mismatch("a", f"have at most {_LONGEST_GROUPED} rows and columns")
    return a, call.operand("ends", None, dtype)


@routine("gemm_grouped", {"a": 2, "b": 3, "ends": 1}, ("alpha",))
def _gemm_grouped(call: Call, out_dtype: object) -> GroupedProduct:
    (a, ends), b = _grouped(call), call.operand("b")
    b = call.operand("b", (ends.shape[-1], a.shape[-1], b.shape[-1]))
    out = call.result((a.shape[-2], b.shape[-1]), result_type(call, out_dtype))
    return GroupedProduct(out, call.scalar("alpha"), a, b, ends)


@routine("grouped_sums", {"a": 2, "b": 2, "ends": 1}, ("alpha",))
def _grouped_sums(call: Call) -> GroupedSums:
    (a, ends), b = _grouped(call), call.operand("b")
    out = call.result((ends.shape[-1], a.shape[-1], b.shape[-1]))
    return GroupedSums(out, call.scalar("alpha"), a, b, ends)


@routine("gemmt", *_SIGNATURE)
def _gemmt(
    call: Call, uplo: object, trans_a: object, trans_b: object, precision: object, out_dtype: object
) -> RankKUpdate:
    product = _describe(call, trans_a, trans_b, precision, out_dtype)
    rows, columns = product.out.shape[-2:]
    if rows != columns:
        raise call.mismatch("b", f"give op(b) {rows} columns, for a square result,")
    return triangle_of(call, product, Kind.PLAIN, call.flag("uplo", uplo, "LU"))
