"""The kinds of parameter that cuBLAS's routines have.

A routine's annotations name them. Each kind checks what the caller gave, and turns it into what the
routine's body takes, or else into the C value that NVIDIA's library takes.
"""

from __future__ import annotations

import ctypes
import numbers
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Annotated, Any

import numpy as np

from anyblas._classic.pointers import Pointer, pointer_to
from anyblas._classic.views import Argument, BadArgumentError
from anyblas._core.types import INT8, INT32, INT64, UINT8, DType, is_complex, real_of
from anyblas._devices.device import HOST, Place
from anyblas._routines.transfers import to_host
from anyblas.cublas import _enums as enums
from anyblas.cublas._batches import PointerArray
from anyblas.cublas._errors import UnsupportedError
from anyblas.cublas._handles import Handle
from anyblas.cublas._types import COMPLEX_INT8, compute_type_of, dtype_of, scalar_type_of


@dataclass(slots=True)
class Invocation:
    """One call, while its arguments are turned."""

    handle: Handle
    dtype: DType
    given: dict[str, Any]
    #: The host's cell for a result that is to be returned.
    returned: Any = None
    #: What C values point to.
    kept: list[Any] = field(default_factory=list)

    @property
    def is_host_mode(self) -> bool:
        return self.handle._pointer_mode == enums.CUBLAS_POINTER_MODE_HOST

    def argument(self, name: str, given: Any, dtype: DType, home: Place | None = None) -> Argument:
        start = pointer_to(given, name)
        wanted = INT8 if dtype == COMPLEX_INT8 else dtype
        if start.dtype is not None and start.dtype not in (dtype, wanted):
            raise BadArgumentError(f"{name} has type {start.dtype}, but must have {wanted}")
        return Argument.of(name, start, dtype, home or self.handle._place, self.handle._stream)

    def address(self, argument: Argument, place: Place) -> ctypes.c_void_p:
        if argument.place is not place and not argument.is_null:
            complaint = (
                f"is on {argument.place.name}, but NVIDIA's library needs it on {place.name}"
            )
            raise BadArgumentError(f"{argument.name} {complaint}")
        self.kept.append(argument)
        return ctypes.c_void_p(argument.address)


class Kind(ABC):
    @abstractmethod
    def for_body(self, name: str, given: Any, call: Invocation) -> Any: ...

    @abstractmethod
    def for_c(self, name: str, given: Any, call: Invocation) -> Any: ...

    def widened(self) -> Kind:
        """What it is in a function's `_64` form."""
        return self


@dataclass(frozen=True)
class Integer(Kind):
    bits: int = 32
    is_size: bool = False
    is_step: bool = False

    def widened(self) -> Kind:
        return replace(self, bits=64)

    def _number(self, name: str, given: Any) -> int:
        limit = 1 << (self.bits - 1)
        if not hasattr(given, "__index__") or not -limit <= operator.index(given) < limit:
            raise BadArgumentError(
                f"{name} is {given!r}, but must be an integer of {self.bits} bits"
            )
        return operator.index(given)

    def for_body(self, name: str, given: Any, call: Invocation) -> int:
        number = self._number(name, given)
        if (self.is_size and number < 0) or (self.is_step and number == 0):
            need = "be at least 0" if self.is_size else "not be 0"
            raise BadArgumentError(f"{name} is {number}, but must {need}")
        return number

    def for_c(self, name: str, given: Any, call: Invocation) -> Any:
        return (ctypes.c_int32 if self.bits == 32 else ctypes.c_int64)(self._number(name, given))


@dataclass(frozen=True)
class Enum(Integer):
    """An enum that the body checks for itself."""

    c_name: str = ""

    def widened(self) -> Kind:
        return self


class _ComputeType(Enum):
    def for_c(self, name: str, given: Any, call: Invocation) -> Any:
        return super().for_c(name, compute_type_of(given), call)


@dataclass(frozen=True)
class Flag(Kind):
    """An enum. The body gets its letter in the classic BLAS."""

    enum: type[IntEnum]
    letters: str

    def for_body(self, name: str, given: Any, call: Invocation) -> str:
        if not isinstance(given, numbers.Integral) or not 0 <= int(given) < len(self.letters):
            choices = ", ".join(each.name for each in list(self.enum)[: len(self.letters)])
            raise BadArgumentError(f"{name} is {given!r}, but must be one of {choices}")
        return self.letters[int(given)]

    def for_c(self, name: str, given: Any, call: Invocation) -> Any:
        return Integer().for_c(name, given, call)


#: Finds the type that a parameter points to.
Typing = Callable[[Invocation], DType]


def own_type(call: Invocation) -> DType:
    return call.dtype


def real_type(call: Invocation) -> DType:
    return real_of(call.dtype)


def type_in(parameter: str) -> Typing:
    return lambda call: dtype_of(parameter, call.given[parameter])


def product_scalar_type(call: Invocation) -> DType:
    return scalar_type_of(call.given["computeType"], type_in("Ctype")(call))


@dataclass(frozen=True)
class Array(Kind):
    """A pointer to device memory. The body gets an Argument."""

    typing: Typing = own_type

    def _home(self, call: Invocation) -> Place:
        return call.handle._place

    def for_body(self, name: str, given: Any, call: Invocation) -> Any:
        return call.argument(name, given, self.typing(call), self._home(call))

    def for_c(self, name: str, given: Any, call: Invocation) -> Any:
        return call.address(self.for_body(name, given, call), self._home(call))


class ByMode(Array):
    """A pointer to the host's memory or the device's, as the pointer mode says."""

    def _home(self, call: Invocation) -> Place:
        return HOST if call.is_host_mode else super()._home(call)


class Returned(ByMode):
    """The same, for which the host's may be None. Then its value is returned."""

    def for_body(self, name: str, given: Any, call: Invocation) -> Any:
        if given is None and self._home(call) is HOST:
            given = call.returned = np.zeros((), self.typing(call))
        return super().for_body(name, given, call)


class _Index(Returned):
    def widened(self) -> Kind:
        return Returned(lambda call: INT64)


class HostStatus(Returned):
    """An `info` on the host, which is 0 for every call that is not refused."""

    def _home(self, call: Invocation) -> Place:
        return HOST


class Number(ByMode):
    """A scalar. The body gets a number, or in device pointer mode perhaps a view."""

    def for_body(self, name: str, given: Any, call: Invocation) -> Any:
        dtype = self.typing(call)
        if dtype in (INT8, COMPLEX_INT8):
            raise UnsupportedError(f"{name} cannot be of bytes")
        if not isinstance(given, numbers.Number | np.generic):
            scalar = super().for_body(name, given, call).scalar().checked()
            return to_host(scalar)[()] if call.is_host_mode else scalar
        if isinstance(given, complex | np.complexfloating) and not is_complex(dtype):
            raise BadArgumentError(f"{name} is {given!r}, but must be real")
        if dtype == INT32:
            return given
        with np.errstate(over="ignore"):  # As in C, it is rounded to its type.
            return dtype.type(given)

    def for_c(self, name: str, given: Any, call: Invocation) -> Any:
        if not isinstance(given, numbers.Number | np.generic):
            scalar = super().for_body(name, given, call).scalar()
            return call.address(scalar.checked().start, self._home(call))  # Null would crash it.
        near = call.argument(name, None, self.typing(call), self._home(call))
        copy = near.beside(np.array(self.for_body(name, given, call), near.dtype))
        return call.address(copy.start, near.place)


class Arrays(Array):
    """An array of pointers. The body gets a PointerArray."""

    def for_body(self, name: str, given: Any, call: Invocation) -> Any:
        dtype = self.typing(call)
        if isinstance(given, list | tuple):
            items = [call.argument(f"{name}[{i}]", each, dtype) for i, each in enumerate(given)]
            return PointerArray(name, dtype, call.handle._place, items=items)
        start = pointer_to(given, name)
        if start.dtype is not None and start.dtype not in (INT64, np.dtype(np.uint64)):
            complaint = "must be a list of pointers, or a table of 64-bit addresses"
            raise BadArgumentError(f"{name} has type {start.dtype}, but {complaint}")
        table = call.argument(name, Pointer(start.address, None, start._memory), INT64)
        return PointerArray(name, dtype, call.handle._place, table=table)

    def for_c(self, name: str, given: Any, call: Invocation) -> Any:
        pointers, place = self.for_body(name, given, call), call.handle._place
        for item in pointers.items or ():
            call.address(item, place)
        return call.address(pointers.on_device(), place)


Int = Annotated[int, Integer()]
Long = Annotated[int, Integer(64)]
Size = Annotated[int, Integer(is_size=True)]
Step = Annotated[int, Integer(is_step=True)]
ComputeType = Annotated[int, _ComputeType(c_name="cublasComputeType_t")]
DataType = Annotated[int, Enum(c_name="cudaDataType")]
Algorithm = Annotated[int, Enum(c_name="cublasGemmAlgo_t")]
UncheckedTrans = Annotated[int, Enum(c_name="cublasOperation_t")]

Trans = Annotated[Any, Flag(enums.cublasOperation_t, "NTC")]
Uplo = Annotated[Any, Flag(enums.cublasFillMode_t, "LU")]
Diag = Annotated[Any, Flag(enums.cublasDiagType_t, "NU")]
Side = Annotated[Any, Flag(enums.cublasSideMode_t, "LR")]

Scalar = Annotated[Any, Number()]
RealScalar = Annotated[Any, Number(real_type)]
ProductScalar = Annotated[Any, Number(product_scalar_type)]
Cell = Annotated[Any, ByMode()]
RealCell = Annotated[Any, ByMode(real_type)]
Result = Annotated[Any, Returned()]
RealResult = Annotated[Any, Returned(real_type)]
IndexResult = Annotated[Any, _Index(lambda call: INT32)]
HostInfo = Annotated[Any, HostStatus(lambda call: INT32)]

Data = Annotated[Any, Array()]
Ints = Annotated[Any, Array(lambda call: INT32)]
Bytes = Annotated[Any, Array(lambda call: UINT8)]
Batch = Annotated[Any, Arrays()]
