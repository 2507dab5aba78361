"""The Ex functions of level 3, whose arguments name the types, and the product of bytes."""

from typing import Annotated, Any

import anyblas
from anyblas._classic import routines
from anyblas._classic.views import BadArgumentError, View
from anyblas._core.types import (
    COMPLEX64,
    FLOAT32,
    INT8,
    INT32,
    DType,
    is_complex,
)
from anyblas._routines import Precision
from anyblas.cublas import _enums as enums, _level3
from anyblas.cublas._batched import promise_alignment
from anyblas.cublas._batches import batches
from anyblas.cublas._errors import UnsupportedError
from anyblas.cublas._handles import Handle, precision_of
from anyblas.cublas._parameters import (
    Algorithm,
    Array,
    Arrays,
    Bytes,
    ComputeType,
    DataType,
    Int,
    Long,
    ProductScalar,
    RealScalar,
    Scalar,
    Size,
    Trans,
    Uplo,
    type_in,
)
from anyblas.cublas._types import COMPLEX_INT8, check_product, is_fast

_ALGORITHMS = {*range(-1, 24), *range(99, 116), enums.CUBLAS_GEMM_AUTOTUNE}

AData = Annotated[Any, Array(type_in("Atype"))]
BData = Annotated[Any, Array(type_in("Btype"))]
CData = Annotated[Any, Array(type_in("Ctype"))]
ABatch = Annotated[Any, Arrays(type_in("Atype"))]
BBatch = Annotated[Any, Arrays(type_in("Btype"))]
CBatch = Annotated[Any, Arrays(type_in("Ctype"))]


def _widened(x: View, dtype: DType) -> View:
    """Matrices of bytes as a copy of that type, unless kernels multiply the bytes into it."""
    if x.operand.dtype not in (INT8, COMPLEX_INT8) or dtype == INT32:
        return x
    copy, parts = x.checked().start.temporary(dtype, x.shape), 1 + is_complex(dtype)
    routines.convert(
        x.with_axes([*x.operand.axes, (parts, 1)], INT8),
        copy.with_axes([*copy.operand.axes, (parts, FLOAT32.itemsize)], FLOAT32),
    )
    return copy.conj() if x.operand.conjugated else copy


def _multiply(alpha: Any, a: View, b: View, beta: Any, c: View, precision: Precision) -> None:
    if c.operand.size:
        a, b = (_widened(each, c.operand.dtype) for each in (a, b))
        _level3.multiply(alpha, a, b, beta, c, precision)


def checked_precision(
    handle: Handle, compute: int, algorithm: int, lds: tuple[int, int], *types: DType
) -> Precision:
    check_product(compute, *types)
    if algorithm not in _ALGORITHMS:
        raise BadArgumentError(f"algo is {algorithm}, which is no cublasGemmAlgo_t")
    if types[-1] == INT32 and any(each % 4 for each in lds):
        raise UnsupportedError("lda and ldb must be multiples of 4 in a product of integers")
    if compute == enums.CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT:
        return "ozaki"
    return "tf32" if is_fast(compute) else precision_of(handle, types[-1])


def _check_single(*types: DType, is_complex_routine: bool) -> None:
    check_product(enums.CUBLAS_COMPUTE_32F, *types)
    if is_complex(types[-1]) != is_complex_routine:
        raise UnsupportedError(f"it takes no result of type {types[-1]}")


def SgemmEx(
    handle: Handle,
    transa: Trans,
    transb: Trans,
    m: Size,
    n: Size,
    k: Size,
    alpha: Scalar,
    A: AData,
    Atype: DataType,
    lda: Int,
    B: BData,
    Btype: DataType,
    ldb: Int,
    beta: Scalar,
    C: CData,
    Ctype: DataType,
    ldc: Int,
) -> None:
    """gemm in float32, for matrices that may be stored in narrower types."""
    _check_single(A.dtype, B.dtype, C.dtype, is_complex_routine=False)
    a, b = A.matrix(m, k, lda, transa), B.matrix(k, n, ldb, transb)
    _multiply(alpha, a, b, beta, C.matrix(m, n, ldc), precision_of(handle, C.dtype))


def CgemmEx(
    handle: Handle,
    transa: Trans,
    transb: Trans,
    m: Size,
    n: Size,
    k: Size,
    alpha: Scalar,
    A: AData,
    Atype: DataType,
    lda: Int,
    B: BData,
    Btype: DataType,
    ldb: Int,
    beta: Scalar,
    C: CData,
    Ctype: DataType,
    ldc: Int,
) -> None:
    """gemm in complex64, for factors that may be stored as pairs of bytes."""
    _check_single(A.dtype, B.dtype, C.dtype, is_complex_routine=True)
    a, b = A.matrix(m, k, lda, transa), B.matrix(k, n, ldb, transb)
    _multiply(alpha, a, b, beta, C.matrix(m, n, ldc), "ieee")


def Cgemm3mEx(
    handle: Handle,
    transa: Trans,
    transb: Trans,
    m: Size,
    n: Size,
    k: Size,
    alpha: Scalar,
    A: AData,
    Atype: DataType,
    lda: Int,
    B: BData,
    Btype: DataType,
    ldb: Int,
    beta: Scalar,
    C: CData,
    Ctype: DataType,
    ldc: Int,
) -> None:
    """As cublasCgemmEx, where three real products may stand for four."""
    _check_single(A.dtype, B.dtype, C.dtype, is_complex_routine=True)
    a, b = A.matrix(m, k, lda, transa), B.matrix(k, n, ldb, transb)
    _multiply(alpha, a, b, beta, C.matrix(m, n, ldc), "3m")


def GemmEx(
    handle: Handle,
    transa: Trans,
    transb: Trans,
    m: Size,
    n: Size,
    k: Size,
    alpha: ProductScalar,
    A: AData,
    Atype: DataType,
    lda: Int,
    B: BData,
    Btype: DataType,
    ldb: Int,
    beta: ProductScalar,
    C: CData,
    Ctype: DataType,
    ldc: Int,
    computeType: ComputeType,
    algo: Algorithm,
) -> None:
    """gemm, for any of cuBLAS's combinations of types."""
    precision = checked_precision(handle, computeType, algo, (lda, ldb), A.dtype, B.dtype, C.dtype)
    a, b = A.matrix(m, k, lda, transa), B.matrix(k, n, ldb, transb)
    _multiply(alpha, a, b, beta, C.matrix(m, n, ldc), precision)


def GemmBatchedEx(
    handle: Handle,
    transa: Trans,
    transb: Trans,
    m: Size,
    n: Size,
    k: Size,
    alpha: ProductScalar,
    Aarray: ABatch,
    Atype: DataType,
    lda: Int,
    Barray: BBatch,
    Btype: DataType,
    ldb: Int,
    beta: ProductScalar,
    Carray: CBatch,
    Ctype: DataType,
    ldc: Int,
    batchCount: Size,
    computeType: ComputeType,
    algo: Algorithm,
) -> None:
    """gemmBatched, for any of cuBLAS's combinations of types."""
    precision = checked_precision(
        handle, computeType, algo, (lda, ldb), Aarray.dtype, Barray.dtype, Carray.dtype
    )
    promise_alignment(k, Aarray, Barray)
    a, b = Aarray.matrices(m, k, lda, transa), Barray.matrices(k, n, ldb, transb)
    c = Carray.matrices(m, n, ldc)
    for _, (left, right, out) in batches(batchCount, [a, b], [c]):
        _multiply(alpha, left, right, beta, out, precision)


def GemmStridedBatchedEx(
    handle: Handle,
    transa: Trans,
    transb: Trans,
    m: Size,
    n: Size,
    k: Size,
    alpha: ProductScalar,
    A: AData,
    Atype: DataType,
    lda: Int,
    strideA: Long,
    B: BData,
    Btype: DataType,
    ldb: Int,
    strideB: Long,
    beta: ProductScalar,
    C: CData,
    Ctype: DataType,
    ldc: Int,
    strideC: Long,
    batchCount: Size,
    computeType: ComputeType,
    algo: Algorithm,
) -> None:
    """gemmStridedBatched, for any of cuBLAS's combinations of types."""
    precision = checked_precision(handle, computeType, algo, (lda, ldb), A.dtype, B.dtype, C.dtype)
    a = A.matrix(m, k, lda, transa).strided(batchCount, strideA)
    b = B.matrix(k, n, ldb, transb).strided(batchCount, strideB)
    c = C.matrix(m, n, ldc).strided(batchCount, strideC)
    _multiply(alpha, a, b, beta, c, precision)


def CsyrkEx(
    handle: Handle,
    uplo: Uplo,
    trans: Trans,
    n: Size,
    k: Size,
    alpha: Scalar,
    A: AData,
    Atype: DataType,
    lda: Int,
    beta: Scalar,
    C: CData,
    Ctype: DataType,
    ldc: Int,
) -> None:
    """syrk in complex64, for a factor that may be stored as pairs of bytes."""
    _check_single(A.dtype, A.dtype, C.dtype, is_complex_routine=True)
    a, c = _widened(_level3.factor(A, n, k, lda, trans, "T"), COMPLEX64), C.matrix(n, n, ldc)
    _level3.update(anyblas.syrk, uplo, alpha, beta, c, a, precision="ieee")


def Csyrk3mEx(
    handle: Handle,
    uplo: Uplo,
    trans: Trans,
    n: Size,
    k: Size,
    alpha: Scalar,
    A: AData,
    Atype: DataType,
    lda: Int,
    beta: Scalar,
    C: CData,
    Ctype: DataType,
    ldc: Int,
) -> None:
    """As cublasCsyrkEx, where three real products may stand for four."""
    _check_single(A.dtype, A.dtype, C.dtype, is_complex_routine=True)
    a, c = _widened(_level3.factor(A, n, k, lda, trans, "T"), COMPLEX64), C.matrix(n, n, ldc)
    _level3.update(anyblas.syrk, uplo, alpha, beta, c, a, precision="3m")


def CherkEx(
    handle: Handle,
    uplo: Uplo,
    trans: Trans,
    n: Size,
    k: Size,
    alpha: RealScalar,
    A: AData,
    Atype: DataType,
    lda: Int,
    beta: RealScalar,
    C: CData,
    Ctype: DataType,
    ldc: Int,
) -> None:
    """herk in complex64, for a factor that may be stored as pairs of bytes."""
    _check_single(A.dtype, A.dtype, C.dtype, is_complex_routine=True)
    a, c = _widened(_level3.factor(A, n, k, lda, trans, "C"), COMPLEX64), C.matrix(n, n, ldc)
    _level3.update(anyblas.herk, uplo, alpha, beta, c, a, precision="ieee")


def Cherk3mEx(
    handle: Handle,
    uplo: Uplo,
    trans: Trans,
    n: Size,
    k: Size,
    alpha: RealScalar,
    A: AData,
    Atype: DataType,
    lda: Int,
    beta: RealScalar,
    C: CData,
    Ctype: DataType,
    ldc: Int,
) -> None:
    """As cublasCherkEx, where three real products may stand for four."""
    _check_single(A.dtype, A.dtype, C.dtype, is_complex_routine=True)
    a, c = _widened(_level3.factor(A, n, k, lda, trans, "C"), COMPLEX64), C.matrix(n, n, ldc)
    _level3.update(anyblas.herk, uplo, alpha, beta, c, a, precision="3m")


def Uint8gemmBias(
    handle: Handle,
    transa: Trans,
    transb: Trans,
    transc: Trans,
    m: Size,
    n: Size,
    k: Size,
    A: Bytes,
    A_bias: Int,
    lda: Int,
    B: Bytes,
    B_bias: Int,
    ldb: Int,
    C: Bytes,
    C_bias: Int,
    ldc: Int,
    C_mult: Int,
    C_shift: Int,
) -> None:
    """C = ((op(A) - A_bias) (op(B) - B_bias) + C_bias) C_mult / 2^C_shift, rounded and clamped."""
    a, b = A.matrix(m, k, lda, transa), B.matrix(k, n, ldb, transb)
    c, shift = C.matrix(m, n, ldc, transc), C_shift % 32
    if m and n:
        # Bounds come first, so that a wrong size is never asked of memory.
        factors, c = ((a.checked(), A_bias), (b.checked(), B_bias)), c.checked()
        a, b = (routines.convert(x, C.temporary(INT32, x.shape), -bias) for x, bias in factors)
        sums = routines.integer_product(a, b, C.temporary(INT32, (m, n)))
        factor = 0 if shift == 31 else C_mult  # NVIDIA's gives zeros at that shift.
        routines.quantise(sums, c, C_bias, factor, shift)
