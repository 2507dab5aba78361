"""Level 3: products of two matrices."""

from typing import Any

import numpy as np

from anyblas._core.operations import MatrixProduct
from anyblas._core.types import PRODUCT_TYPES, DType
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import routine
from anyblas._routines import Array, Scalar

_PRECISIONS = ("ieee", "tf32", "tf32x3", "3m")


def gemm(
    a: Array,
    b: Array,
    c: Array | None = None,
    *,
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    trans_a: str = "N",
    trans_b: str = "N",
    precision: str = "ieee",
    out_dtype: Any = None,
    out: Array | None = None,
) -> Array:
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


def _result_type(call: Call, out_dtype: Any) -> DType:
    allowed = PRODUCT_TYPES[call.dtype]
    if out_dtype is not None:
        name, given = "out_dtype is", _type_name(out_dtype)
    elif source := call.arrays.get("out") or call.arrays.get("c"):
        name, given = f"{source.name} has type", source.operand.dtype.name
    else:
        return allowed[0]
    for dtype in allowed:
        if dtype.name == given:
            return dtype
    choices = " or ".join(dtype.name for dtype in allowed)
    raise call.refuse(TypeError, f"{name} {given}, but a product of {call.dtype} must be {choices}")


def _type_name(dtype: Any) -> str:
    try:
        return str(np.dtype(dtype).name)
    except (TypeError, ValueError, SyntaxError):
        return str(dtype).removeprefix("torch.")


@routine("gemm", {"a": 2, "b": 2, "c": 2}, ("alpha", "beta"))
def _gemm(
    call: Call, trans_a: object, trans_b: object, precision: object, out_dtype: object
) -> MatrixProduct:
    call.require_type(list(PRODUCT_TYPES))
    method = call.flag("precision", precision, _PRECISIONS)
    a, b = call.matrix("a", "trans_a", trans_a), call.matrix("b", "trans_b", trans_b)
    rows, depth = a.shape[-2:]
    if b.shape[-2] != depth:
        raise call.mismatch("b", f"give op(b) {depth} rows")
    shape, dtype = (rows, b.shape[-1]), _result_type(call, out_dtype)
    beta, c = call.added("c", shape, dtype)
    out = call.result(shape, dtype, like=c)
    return MatrixProduct(out, call.scalar("alpha"), a, b, beta, c, method)
