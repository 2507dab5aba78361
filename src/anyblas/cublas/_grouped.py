"""gemm for groups of batches, each with its own sizes. A group is one batched product."""

import ctypes
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from anyblas._classic.views import BadArgumentError
from anyblas._core.types import INT32, INT64, REAL_TYPES
from anyblas._devices.device import HOST
from anyblas._routines.transfers import to_host
from anyblas.cublas import _enums as enums
from anyblas.cublas._batches import batches
from anyblas.cublas._errors import UnsupportedError
from anyblas.cublas._handles import Handle, precision_of
from anyblas.cublas._level3 import multiply
from anyblas.cublas._mixed import ABatch, BBatch, CBatch, checked_precision
from anyblas.cublas._parameters import (
    Array,
    Batch,
    ComputeType,
    DataType,
    Flag,
    Integer,
    Invocation,
    Kind,
    Number,
    Size,
    product_scalar_type,
)


@dataclass(frozen=True)
class PerGroup(Kind):
    """A sequence on the host, with a value of one kind for each group."""

    kind: Kind

    def widened(self) -> Kind:
        return PerGroup(self.kind.widened())

    def _type(self, call: Invocation) -> Any:
        if isinstance(self.kind, Array):
            return self.kind.typing(call)
        return INT64 if getattr(self.kind, "bits", 32) == 64 else INT32

    def _values(self, name: str, given: Any, call: Invocation) -> Any:
        count = max(Integer(64).for_body("group_count", call.given["group_count"], call), 0)
        if not isinstance(given, list | tuple):
            vector = call.argument(name, given, self._type(call), HOST).vector(count)
            return to_host(vector.checked()) if count else []
        if len(given) < count:
            raise BadArgumentError(f"{name} has {len(given)} values, but needs {count}")
        return given[:count]

    def for_body(self, name: str, given: Any, call: Invocation) -> list[Any]:
        if not call.is_host_mode:
            raise UnsupportedError("it takes its scalars only on the host")
        values = enumerate(self._values(name, given, call))
        return [self.kind.for_body(f"{name}[{index}]", each, call) for index, each in values]

    def for_c(self, name: str, given: Any, call: Invocation) -> Any:
        call.kept.append(np.array(self._values(name, given, call), self._type(call)))
        return ctypes.c_void_p(call.kept[-1].ctypes.data)


Transposes = Annotated[Any, PerGroup(Flag(enums.cublasOperation_t, "NTC"))]
Sizes = Annotated[Any, PerGroup(Integer(is_size=True))]
Scalars = Annotated[Any, PerGroup(Number())]
ProductScalars = Annotated[Any, PerGroup(Number(product_scalar_type))]


def _multiply(groups: tuple[Any, ...], pointers: tuple[Any, Any, Any], precision: Any) -> None:
    """All the groups are checked before any is worked."""
    products, end = [], 0
    for transa, transb, m, n, k, alpha, lda, ldb, beta, ldc, size in zip(*groups, strict=True):
        a, b, c = (each.part(range(end, end + size)) for each in pointers)
        factors = [a.matrices(m, k, lda, transa), b.matrices(k, n, ldb, transb)]
        for _, (left, right, out) in batches(size, factors, [c.matrices(m, n, ldc)]):
            products.append((alpha, left, right, beta, out))
        end += size
    for each in products:
        multiply(*each, precision)


def gemmGroupedBatched(
    handle: Handle,
    transa_array: Transposes,
    transb_array: Transposes,
    m_array: Sizes,
    n_array: Sizes,
    k_array: Sizes,
    alpha_array: Scalars,
    Aarray: Batch,
    lda_array: Sizes,
    Barray: Batch,
    ldb_array: Sizes,
    beta_array: Scalars,
    Carray: Batch,
    ldc_array: Sizes,
    group_count: Size,
    group_size: Sizes,
) -> None:
    """gemmBatched for each group, whose pointers follow those of the group before."""
    shapes = transa_array, transb_array, m_array, n_array, k_array
    groups = *shapes, alpha_array, lda_array, ldb_array, beta_array, ldc_array, group_size
    _multiply(groups, (Aarray, Barray, Carray), precision_of(handle, Carray.dtype))


def GemmGroupedBatchedEx(
    handle: Handle,
    transa_array: Transposes,
    transb_array: Transposes,
    m_array: Sizes,
    n_array: Sizes,
    k_array: Sizes,
    alpha_array: ProductScalars,
    Aarray: ABatch,
    Atype: DataType,
    lda_array: Sizes,
    Barray: BBatch,
    Btype: DataType,
    ldb_array: Sizes,
    beta_array: ProductScalars,
    Carray: CBatch,
    Ctype: DataType,
    ldc_array: Sizes,
    group_count: Size,
    group_size: Sizes,
    computeType: ComputeType,
) -> None:
    """gemmGroupedBatched, for any of the real floating types."""
    types = Aarray.dtype, Barray.dtype, Carray.dtype
    if any(each not in REAL_TYPES for each in types):
        raise UnsupportedError("it takes only real floating types")
    precision = checked_precision(handle, computeType, enums.CUBLAS_GEMM_DEFAULT, (0, 0), *types)
    shapes = transa_array, transb_array, m_array, n_array, k_array
    groups = *shapes, alpha_array, lda_array, ldb_array, beta_array, ldc_array, group_size
    _multiply(groups, (Aarray, Barray, Carray), precision)
