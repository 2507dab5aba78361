"""The Ex functions of level 1, whose arguments name the types."""

from typing import Annotated, Any

from anyblas._classic.views import View
from anyblas._core.types import FLOATING_TYPES, DType, accumulator_of, is_complex, real_of
from anyblas.cublas import _level1
from anyblas.cublas._errors import UnsupportedError
from anyblas.cublas._handles import Handle
from anyblas.cublas._parameters import (
    Array,
    ByMode,
    DataType,
    IndexResult,
    Int,
    Number,
    Returned,
    type_in,
)
from anyblas.cublas._types import dtype_of

XData = Annotated[Any, Array(type_in("xType"))]
YData = Annotated[Any, Array(type_in("yType"))]
AnyScalar = Annotated[Any, Number(type_in("alphaType"))]
AnyResult = Annotated[Any, Returned(type_in("resultType"))]
Trigonometric = Annotated[Any, Number(type_in("csType"))]
Parameters = Annotated[Any, ByMode(type_in("paramType"))]
ABCell = Annotated[Any, ByMode(type_in("abType"))]
Cosine = Annotated[Any, ByMode(lambda call: real_of(type_in("csType")(call)))]
Sine = Annotated[Any, ByMode(type_in("csType"))]


def _check_alike(first: DType, *others: DType) -> None:
    if first not in FLOATING_TYPES or any(each != first for each in others):
        raise UnsupportedError(f"it has no version for {' and '.join(map(str, (first, *others)))}")


def _check_vectors(
    execution: int, found: list[DType], wanted: list[DType], *, real: bool = False
) -> None:
    """`found` starts with the vector's type, which decides all others."""
    summed = real_of(accumulator_of(found[0])) if real else accumulator_of(found[0])
    executed = dtype_of("executionType", execution)
    if found[0] not in FLOATING_TYPES or (found, executed) != (wanted, summed):
        types = ", ".join(map(str, found))
        raise UnsupportedError(f"it has no version for the types {types}, executed in {executed}")


def Nrm2Ex(
    handle: Handle,
    n: Int,
    x: XData,
    xType: DataType,
    incx: Int,
    result: AnyResult,
    resultType: DataType,
    executionType: DataType,
) -> Any:
    """nrm2, for a vector of any floating type."""
    _check_vectors(executionType, [x.dtype, result.dtype], [x.dtype, real_of(x.dtype)], real=True)
    _level1.nrm2(handle, n, x, incx, result)


def DotEx(
    handle: Handle,
    n: Int,
    x: XData,
    xType: DataType,
    incx: Int,
    y: YData,
    yType: DataType,
    incy: Int,
    result: AnyResult,
    resultType: DataType,
    executionType: DataType,
) -> Any:
    """dot, for vectors of any floating type."""
    _check_vectors(executionType, [x.dtype, y.dtype, result.dtype], [x.dtype] * 3)
    _level1.dot(handle, n, x, incx, y, incy, result)


def DotcEx(
    handle: Handle,
    n: Int,
    x: XData,
    xType: DataType,
    incx: Int,
    y: YData,
    yType: DataType,
    incy: Int,
    result: AnyResult,
    resultType: DataType,
    executionType: DataType,
) -> Any:
    """dotc, for vectors of any floating type."""
    _check_vectors(executionType, [x.dtype, y.dtype, result.dtype], [x.dtype] * 3)
    _level1.dotc(handle, n, x, incx, y, incy, result)


def ScalEx(
    handle: Handle,
    n: Int,
    alpha: AnyScalar,
    alphaType: DataType,
    x: XData,
    xType: DataType,
    incx: Int,
    executionType: DataType,
) -> None:
    """scal, for a vector of any floating type."""
    found = [x.dtype, dtype_of("alphaType", alphaType)]
    _check_vectors(executionType, found, [x.dtype, accumulator_of(x.dtype)])
    _level1.scal(handle, n, alpha, x, incx)


def AxpyEx(
    handle: Handle,
    n: Int,
    alpha: AnyScalar,
    alphaType: DataType,
    x: XData,
    xType: DataType,
    incx: Int,
    y: YData,
    yType: DataType,
    incy: Int,
    executiontype: DataType,
) -> None:
    """axpy, for vectors of any floating type."""
    found = [x.dtype, y.dtype, dtype_of("alphaType", alphaType)]
    _check_vectors(executiontype, found, [x.dtype, x.dtype, accumulator_of(x.dtype)])
    _level1.axpy(handle, n, alpha, x, incx, y, incy)


def CopyEx(
    handle: Handle,
    n: Int,
    x: XData,
    xType: DataType,
    incx: Int,
    y: YData,
    yType: DataType,
    incy: Int,
) -> None:
    """copy, for vectors of any one floating type."""
    _check_alike(x.dtype, y.dtype)
    _level1.copy(handle, n, x, incx, y, incy)


def SwapEx(
    handle: Handle,
    n: Int,
    x: XData,
    xType: DataType,
    incx: Int,
    y: YData,
    yType: DataType,
    incy: Int,
) -> None:
    """swap, for vectors of any one floating type."""
    _check_alike(x.dtype, y.dtype)
    _level1.swap(handle, n, x, incx, y, incy)


def IamaxEx(
    handle: Handle,
    n: Int,
    x: XData,
    xType: DataType,
    incx: Int,
    result: IndexResult = None,
) -> Any:
    """iamax, for a vector of any floating type."""
    _check_alike(x.dtype)
    _level1.iamax(handle, n, x, incx, result)


def IaminEx(
    handle: Handle,
    n: Int,
    x: XData,
    xType: DataType,
    incx: Int,
    result: IndexResult = None,
) -> Any:
    """iamin, for a vector of any floating type."""
    _check_alike(x.dtype)
    _level1.iamin(handle, n, x, incx, result)


def AsumEx(
    handle: Handle,
    n: Int,
    x: XData,
    xType: DataType,
    incx: Int,
    result: AnyResult,
    resultType: DataType,
    executiontype: DataType,
) -> Any:
    """asum, for a vector of any floating type. The result has at least 32 bits."""
    wanted = [x.dtype, real_of(accumulator_of(x.dtype))]
    _check_vectors(executiontype, [x.dtype, result.dtype], wanted)
    _level1.asum(handle, n, x, incx, result)


def RotEx(
    handle: Handle,
    n: Int,
    x: XData,
    xType: DataType,
    incx: Int,
    y: YData,
    yType: DataType,
    incy: Int,
    c: Trigonometric,
    s: Trigonometric,
    csType: DataType,
    executiontype: DataType,
) -> None:
    """rot, for vectors of any floating type. Only the real part of c counts."""
    given = dtype_of("csType", csType)
    wanted = x.dtype if is_complex(given) else real_of(x.dtype)
    _check_vectors(executiontype, [x.dtype, y.dtype, given], [x.dtype, x.dtype, wanted])
    cosine = c.with_axes([], real_of(given)) if isinstance(c, View) else c.real
    _level1.rot(handle, n, x, incx, y, incy, cosine, s)


def RotmEx(
    handle: Handle,
    n: Int,
    x: XData,
    xType: DataType,
    incx: Int,
    y: YData,
    yType: DataType,
    incy: Int,
    param: Parameters,
    paramType: DataType,
    executiontype: DataType,
) -> None:
    """rotm, for vectors of any real floating type."""
    _check_vectors(executiontype, [x.dtype, y.dtype, param.dtype], [real_of(x.dtype)] * 3)
    _level1.rotm(handle, n, x, incx, y, incy, param)


def RotgEx(
    handle: Handle,
    a: ABCell,
    b: ABCell,
    abType: DataType,
    c: Cosine,
    s: Sine,
    csType: DataType,
    executiontype: DataType,
) -> None:
    """rotg, for any floating type. c is real, even where csType is complex."""
    _check_vectors(executiontype, [a.dtype, s.dtype], [a.dtype] * 2)
    _level1.rotg(handle, a, b, c, s)


def RotmgEx(
    handle: Handle,
    d1: Annotated[Any, ByMode(type_in("d1Type"))],
    d1Type: DataType,
    d2: Annotated[Any, ByMode(type_in("d2Type"))],
    d2Type: DataType,
    x1: Annotated[Any, ByMode(type_in("x1Type"))],
    x1Type: DataType,
    y1: Annotated[Any, Number(type_in("y1Type"))],
    y1Type: DataType,
    param: Parameters,
    paramType: DataType,
    executiontype: DataType,
) -> None:
    """rotmg, for any real floating type."""
    found = [d1.dtype, d2.dtype, x1.dtype, dtype_of("y1Type", y1Type), param.dtype]
    _check_vectors(executiontype, found, [real_of(d1.dtype)] * 5)
    _level1.rotmg(handle, d1, d2, x1, y1, param)
