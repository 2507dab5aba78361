"""Reads the arguments that all products of matrices share."""

from contextlib import suppress
from typing import Any

import numpy as np

from anyblas._core.structure import Kind, Structure
from anyblas._core.types import DType, Types, name_of, product_types
from anyblas._dispatch.call import Call
from anyblas._families.gemm.operations import MatrixProduct, RankKUpdate, Rest

_PRECISIONS = ("ieee", "tf32", "tf32x3", "3m", "ozaki")
_SCALED_RESULTS = Types("float16", "bfloat16", "float32")


def method_of(call: Call, precision: object) -> str:
    return call.flag("precision", precision, _PRECISIONS)


def triangle_of(
    call: Call, product: MatrixProduct, kind: Kind, uplo: str | None, *, adds_mirror: bool = False
) -> RankKUpdate:
    """One triangle of a square product, or without `uplo` that and its mirror image."""
    order = product.out.shape[-1]
    structure = Structure.full_triangle(kind, order, uplo or "L")
    rest = Rest.MIRRORED if uplo is None else Rest.KEPT if call.has("out") else Rest.FILLED
    return RankKUpdate(**vars(product), structure=structure, rest=rest, adds_mirror=adds_mirror)


def result_type(call: Call, out_dtype: Any, *, is_scaled: bool = False) -> DType:
    allowed = [*_SCALED_RESULTS] if is_scaled else product_types(call.dtype)
    if out_dtype is not None:
        name, given = "out_dtype is", _type_name(out_dtype)
    elif source := call.arrays.get("out") or call.arrays.get("c"):
        name, given = f"{source.name} has type", name_of(source.operand.dtype)
    elif is_scaled:
        complaint = "out_dtype or out is required, for float8 factors and with scales"
        raise call.refuse(TypeError, complaint)
    else:
        return allowed[0]
    for dtype in allowed:
        if name_of(dtype) == given:
            return dtype
    choices = " or ".join(dtype.name for dtype in allowed)
    raise call.refuse(TypeError, f"{name} {given}, but a product of {call.dtype} must be {choices}")


def _type_name(dtype: Any) -> str:
    # NumPy would take a scalar for its type, but flags are remembered by equality.
    if not isinstance(dtype, np.generic):
        with suppress(TypeError, ValueError, SyntaxError):
            return str(np.dtype(dtype).name)
    return str(dtype).removeprefix("torch.")
