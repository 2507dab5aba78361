"""Makes the public function of a type from a routine's one definition.

A routine's annotations say how each argument is checked, and what its body gets for it.
"""

import numbers
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from importlib import import_module
from typing import Annotated, Any, ParamSpec, cast

import numpy as np

from anyblas._classic.functions import LETTERS, annotated, by_name, presented, signature_of
from anyblas._classic.pointers import pointer_to
from anyblas._classic.views import Argument, recording
from anyblas._core.tracing import untraced
from anyblas._core.types import UINT8, DType, accumulator_of, is_complex, real_of
from anyblas._devices import backend
from anyblas._devices.device import Accelerator
from anyblas.clblast import _enums as enums
from anyblas.clblast._buffers import Buffer
from anyblas.clblast._errors import RefusalError, reported
from anyblas.clblast._repeats import Repeats

Parameters = ParamSpec("Parameters")


@dataclass(frozen=True)
class _Call:
    queue: Any
    place: Accelerator
    dtype: DType
    given: dict[str, Any]


def _unsigned(name: str, given: Any, call: _Call) -> int:
    if not hasattr(given, "__index__") or not 0 <= operator.index(given) < 1 << 62:
        raise RefusalError("InvalidValue", f"{name} is {given!r}, but must be an unsigned integer")
    return operator.index(given)


def _size(name: str, given: Any, call: _Call) -> int:
    if (size := _unsigned(name, given, call)) == 0:
        status = "InvalidBatchCount" if name == "batch_count" else "InvalidDimension"
        raise RefusalError(status, f"{name} is 0, but must be at least 1")
    return size


def _flag(enum: Any, letters: str) -> Callable[[str, Any, _Call], str]:
    def letter(name: str, given: Any, call: _Call) -> str:
        for member, each in zip(enum, letters, strict=True):
            if isinstance(given, numbers.Integral) and given == member:
                return each
        choices = ", ".join(member.name for member in enum)
        raise RefusalError("InvalidValue", f"{name} is {given!r}, but must be one of {choices}")

    return letter


def _number(name: str, given: Any, call: _Call, *, real: bool = False) -> Any:
    dtype = real_of(call.dtype) if real else call.dtype
    is_real = isinstance(given, numbers.Real)
    if not (is_real or (isinstance(given, numbers.Complex) and is_complex(dtype))):
        raise RefusalError("InvalidValue", f"{name} is {given!r}, but must be a number of {dtype}")
    with np.errstate(over="ignore"):  # As in C, it is rounded to its type.
        return dtype.type(given)


def _each(kind: Callable[..., Any]) -> Callable[[str, Any, _Call], Any]:
    """A sequence on the host, with one such value for each item of the batch."""

    def values(name: str, given: Any, call: _Call) -> Any:
        count, array = _size("batch_count", call.given["batch_count"], call), np.asarray(given)
        if array.ndim != 1 or len(array) < count or array.dtype.kind not in "iufc":
            raise RefusalError("InvalidValue", f"{name} must be a sequence of {count} numbers")
        array = array[:count]
        kind(name, array.min().item(), call)  # The others have its type, and none is less.
        if kind is _unsigned:
            return array
        scalars = array.astype(call.dtype).astype(accumulator_of(call.dtype))
        return scalars[0] if (scalars == scalars[0]).all() else scalars  # One needs no upload.

    return values


def _buffer(role: str) -> Callable[[str, Any, _Call], Buffer]:
    def buffer(name: str, given: Any, call: _Call) -> Buffer:
        opencl, array_type = import_module("pyopencl"), import_module("pyopencl.array").Array
        is_bare = isinstance(given, opencl.MemoryObjectHolder)
        if not (is_bare or isinstance(given, array_type)):
            return Buffer(role, f"{name} is {given!r:.40}, but must be a PyOpenCL buffer or Array")
        if given.context != call.queue.context:
            return Buffer(role, f"{name} is in another context than the queue")
        if not (is_bare or role == "Scalar" or given.dtype == call.dtype):
            return Buffer(role, f"{name} has type {given.dtype}, but must have {call.dtype}")
        array = array_type(call.queue, given.size, UINT8, data=given) if is_bare else given
        try:
            start = Argument.of(name, pointer_to(array, name), call.dtype, call.place, call.queue)
        except (TypeError, ValueError) as error:
            return Buffer(role, str(error))
        start.place = call.place  # An Array may have last been used on another of the context's.
        return Buffer(role, start)

    return buffer


#: Each has what checks it, and its type in C.
Count = Annotated[int, _unsigned, "size_t"]
Size = Annotated[int, _size, "size_t"]
Offsets = Annotated[Any, _each(_unsigned), "const size_t *"]
Scalar = Annotated[Any, _number, "{type}"]
RealScalar = Annotated[
    Any, lambda name, given, call: _number(name, given, call, real=True), "{real}"
]
Scalars = Annotated[Any, _each(_number), "const {type} *"]
Layout = Annotated[Any, _flag(enums.CLBlastLayout, "RC"), "CLBlastLayout"]
Trans = Annotated[Any, _flag(enums.CLBlastTranspose, "NTC"), "CLBlastTranspose"]
Uplo = Annotated[Any, _flag(enums.CLBlastTriangle, "UL"), "CLBlastTriangle"]
Diag = Annotated[Any, _flag(enums.CLBlastDiagonal, "NU"), "CLBlastDiagonal"]
Side = Annotated[Any, _flag(enums.CLBlastSide, "LR"), "CLBlastSide"]
A = Annotated[Any, _buffer("A"), "cl_mem"]
B = Annotated[Any, _buffer("B"), "cl_mem"]
C = Annotated[Any, _buffer("C"), "cl_mem"]
X = Annotated[Any, _buffer("X"), "cl_mem"]
Y = Annotated[Any, _buffer("Y"), "cl_mem"]
Z = Annotated[Any, _buffer("Z"), "cl_mem"]
Mode = Annotated[Any, _flag(enums.CLBlastKernelMode, "XV"), "CLBlastKernelMode"]
Unused = Annotated[Any, lambda name, given, call: None, "cl_mem"]
Cell = Annotated[Any, _buffer("Scalar"), "cl_mem"]
Queue = Annotated[Any, lambda name, given, call: given, "cl_command_queue *"]


def _place_of(queue: Any, dtype: DType) -> Accelerator:
    opencl = backend("opencl")
    if not isinstance(queue, opencl.cl.CommandQueue):
        raise RefusalError("InvalidCommandQueue", f"queue is {queue!r}, but must be PyOpenCL's")
    place: Accelerator = opencl.device_in(queue.context, queue.device)
    if not place.target.has_type(dtype):
        raise RefusalError("NoDoublePrecision", f"{place.target.model} has no {dtype}")
    return place


def typed(
    body: Callable[Parameters, Any], dtype: DType, name: str = ""
) -> Callable[Parameters, Any]:
    """The routine for one type. Its name, after "CLBlast", defaults to a letter and the body's."""
    name = "CLBlast" + (name or LETTERS[dtype.name] + body.__name__)

    repeats = Repeats(body)

    def in_full(given: dict[str, Any]) -> Any:
        with reported(name):
            call = _Call(given["queue"], _place_of(given["queue"], dtype), dtype, given)
            if "batch_count" in given:
                _size("batch_count", given["batch_count"], call)
            arguments = {key: kind(key, given[key], call) for key, kind in annotated(body).items()}
            with recording() as runs:
                value = cast(Any, body)(*arguments.values())
            if value is not None:
                return value
            repeats.learn(given, arguments, runs)
            return backend("opencl").cl.enqueue_marker(call.queue)

    @untraced
    def function(*positional: Any, **named: Any) -> Any:
        try:
            if not named and (event := repeats.repeat(positional)) is not None:
                return event
        except Exception:
            with reported(name):
                raise
        return in_full(by_name(name, body, positional, named))

    vars(function).update(body=body, dtype=dtype)
    return cast(Callable[Parameters, Any], presented(function, name, body, "anyblas.clblast"))


def with_or_without_mode(im2col: Callable[..., Any]) -> Callable[..., Any]:
    """Before CLBlast 1.5, im2col had no `kernel_mode` in front."""

    @wraps(im2col)
    def function(*positional: Any, **named: Any) -> Any:
        is_older = len(positional) + len(named) < len(signature_of(im2col).parameters)
        if is_older and "kernel_mode" not in named:
            positional = enums.CLBlastKernelModeCrossCorrelation, *positional
        return im2col(*positional, **named)

    return function
