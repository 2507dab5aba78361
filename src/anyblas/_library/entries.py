"""Where each call from C arrives. See embed.h.

A C function puts its arguments in an array of 64-bit words, with the address of each floating
scalar in its place, and last that of any value that it returns.
"""

import ctypes
import os
import sys
import traceback
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from itertools import count
from typing import Any

import numpy as np

from anyblas import cublas
from anyblas._classic.pointers import Pointer
from anyblas._classic.views import RecordedRun, recording
from anyblas._core.errors import DeviceError
from anyblas._core.operand import Operand
from anyblas._core.types import DType
from anyblas._devices import backend
from anyblas._library.declarations import Declaration, Interface, Parameter, declarations
from anyblas.clblast import CLBlastError, CLBlastUnknownError
from anyblas.cublas._handles import CALLED_FROM_C, Handle, current_gpu, default_place, new_handle
from anyblas.cublas._implicit import State

_Entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
_Settings = ctypes.c_char * 32
_Logger = ctypes.CFUNCTYPE(None, ctypes.c_char_p)
#: A handle in C is a number from here, which no later handle takes.
_HANDLES: dict[int, Handle] = {}
_NUMBERS = count(1)
#: What a preloaded function gets where the vendor must take the call after all. See preload.h.
_DECLINED = 1 << 30


def _array_at(address: int, dtype: DType, length: int) -> Any:
    if length and not address:
        raise ValueError("an array on the host is null")
    return Operand(0, dtype, (length,), (dtype.itemsize,)).at(address) if length else []


@cache
def _pyopencl() -> Any:
    return backend("opencl").cl


def _opencl(kind: str, address: int) -> Any:
    return address and getattr(_pyopencl(), kind).from_int_ptr(address)


def _text(address: int) -> str | None:
    return os.fsdecode(ctypes.string_at(address)) if address else None


def _logger(address: int) -> Callable[[str], object] | None:
    def log(message: str) -> None:
        _Logger(address)(message.encode())

    vars(log).update(address=address)
    return log if address else None


_ADDRESS = np.dtype(np.uintp)
_DECODERS: dict[str, Callable[[int], Any]] = {
    "cublasHandle_t": _HANDLES.get,
    "char": lambda word: chr(word & 0xFF),
    "const char *": _text,
    "cublasLogCallback": _logger,
    "cl_mem": partial(_opencl, "Buffer"),
    "cl_device_id": partial(_opencl, "Device"),
    "cl_command_queue *": lambda word: (
        word and _opencl("CommandQueue", ctypes.c_size_t.from_address(word).value)
    ),
}


def _decoder(parameter: Parameter, length: int) -> Callable[[int], Any] | None:
    """None where the word is the value. `length` is that of an array on the host."""
    kind, dtype = parameter.type, parameter.dtype
    if parameter.is_scalar_pointer:
        return Pointer
    if dtype and not parameter.is_pointer:
        return lambda word: _array_at(word, dtype, 1)[0]
    if dtype or kind == "const size_t *":
        return lambda word: _array_at(word, dtype or _ADDRESS, length)
    if kind == "const char **":
        return lambda word: [_text(int(each)) for each in _array_at(word, _ADDRESS, length)]
    return _DECODERS.get(kind)


@cache
def _kept(text: str) -> Any:
    return ctypes.create_string_buffer(text.encode())


@cache
def _retain_event() -> Any:
    """Any loader's will do, since an event leads to its own driver."""
    return ctypes.CDLL(import_module("pyopencl._cl").__file__).clRetainEvent


def _store(value: Any, parameter: Parameter, address: int) -> None:
    if parameter.dtype:
        _array_at(address, parameter.dtype, 1)[0] = value
        return
    if isinstance(value, Handle):
        _HANDLES[number := next(_NUMBERS)] = value
        value = number
    elif isinstance(value, str):
        value = ctypes.addressof(_kept(value))
    elif parameter.name == "event":
        value, event = value.int_ptr, value
        _retain_event()(ctypes.c_void_p(event.int_ptr))
    elif callable(value):
        value = value.address
    stored = parameter.type.removesuffix("*").strip() if parameter.is_result else parameter.type
    is_wide = Parameter(stored, "").is_pointer or stored in ("size_t", "cublasHandle_t", "cl_event")
    (ctypes.c_size_t if is_wide else ctypes.c_int).from_address(address).value = int(value or 0)


def _from_c(function: Callable[..., Any]) -> Callable[..., Any]:
    def marked(*arguments: Any) -> Any:
        token = CALLED_FROM_C.set(True)
        try:
            return function(*arguments)
        finally:
            CALLED_FROM_C.reset(token)

    return marked


class _DeclinedError(Exception):
    """The vendor must take the call, of which nothing has been done."""


def _or_declined(function: Callable[..., Any]) -> Callable[..., Any]:
    """The vendor may have types that anyblas lacks, and a workspace where memory has run out."""
    statuses = cublas.CUBLAS_STATUS_ALLOC_FAILED, cublas.CUBLAS_STATUS_NOT_SUPPORTED
    repeat = getattr(function, "repeat", lambda _: False)

    def offered(*arguments: Any) -> Any:
        runs: list[RecordedRun] = []
        try:
            if repeat(arguments):
                return cublas.CUBLAS_STATUS_SUCCESS
            with recording() as runs:
                return function(*arguments)
        except cublas.CublasError as error:
            if error.status not in statuses or any(run.written for run in runs):
                raise
            raise _DeclinedError(error) from None

    return offered


@cache
def _tell_once(message: str) -> None:
    print(f"anyblas: a call is left to the vendor: {message}", file=sys.stderr, flush=True)


@cache
def _handle_like(settings: bytes) -> Handle:
    """They end with the thread's device, which is only there to tell them apart."""
    stream, pointer_mode, math_mode, _ = memoryview(settings).cast("q")
    handle = new_handle(current_gpu())
    handle._stream, handle._pointer_mode = stream, pointer_mode
    handle._math_mode |= math_mode
    return handle


def _vendors_handle(address: int) -> Handle:
    """From the settings of NVIDIA's handle, which preload.h has read. Its pointers are a GPU's."""
    return _handle_like(_Settings.from_address(address).raw)


def _destroy(handle: Handle) -> None:
    cublas.cublasDestroy(handle)
    for number in [number for number, each in _HANDLES.copy().items() if each is handle]:
        del _HANDLES[number]


_REPLACED: dict[str, Any] = {
    "cublasCreate_v2": lambda: new_handle(default_place()),
    "cublasDestroy_v2": _destroy,
}


def _caller(declaration: Declaration, is_preloaded: bool) -> Callable[[int], int]:
    """What makes the call from its words, and returns its status."""
    parameters, function = declaration.parameters, declaration.function
    function, names = _REPLACED.get(declaration.symbol, function), [x.name for x in parameters]
    if names[:1] != ["handle"] or parameters[0].is_result:
        function = _from_c(function)
    elif is_preloaded:
        function = _or_declined(function)
    result = next((each for each in parameters if each.is_result), declaration.value)
    result_index = (
        len(parameters) if result in (None, declaration.value) else parameters.index(result)
    )
    words_at = (ctypes.c_int64 * (len(parameters) + 1)).from_address
    counts = [names.index(name) for name in ("batch_count", "num_parameters") if name in names]
    is_legacy = declaration.interface is Interface.LEGACY

    def decoders_for(length: int) -> list[tuple[int, Callable[[int], Any]]]:
        found = [None if each.is_result else _decoder(each, length) for each in parameters]
        if is_preloaded and names[0] == "handle":
            found[0] = _vendors_handle
        return [(index, each) for index, each in enumerate(found) if each]

    usual = decoders_for(0)

    def call(address: int) -> int:
        words: list[Any] = words_at(address)[:]
        for index, decode in decoders_for(words[counts[0]]) if counts else usual:
            words[index] = decode(words[index])
        destination = words.pop(result_index)
        del words[len(parameters) - (result_index < len(parameters)) :]
        is_wanted = result is not None and result.type != "void"
        if result and is_wanted and not destination and result.name != "event":
            raise ValueError(f"{result.name} is null")
        value = function(*words)
        if result and is_wanted and destination:
            _store(value, result, destination)
        if is_legacy and not declaration.value:
            return int(State.status if result else value)
        return 0

    return call


def _status_of(error: BaseException, declaration: Declaration, is_preloaded: bool) -> int:
    """The error is also told on stderr."""
    if is_preloaded and isinstance(error, _DeclinedError | DeviceError):  # Or no GPU was opened.
        _tell_once(str(error))
        return _DECLINED
    is_known = isinstance(error, cublas.CublasError | CLBlastError)
    if is_known or isinstance(error, ValueError | DeviceError):
        print(f"anyblas: {'' if is_known else f'{declaration.symbol}: '}{error}", file=sys.stderr)
    else:
        traceback.print_exception(error)
    sys.stderr.flush()
    if declaration.interface is Interface.CLBLAST:
        return int(getattr(error, "status", CLBlastUnknownError))
    usual = cublas.CUBLAS_STATUS_INTERNAL_ERROR
    if isinstance(error, ValueError):
        usual = cublas.CUBLAS_STATUS_INVALID_VALUE
    elif isinstance(error, DeviceError):
        usual = cublas.CUBLAS_STATUS_NOT_INITIALIZED
    status = getattr(error, "status", usual)
    if declaration.interface is not Interface.RUNTIME:
        return int(status)
    by_status = {
        cublas.CUBLAS_STATUS_INVALID_VALUE: cublas.cudaErrorInvalidValue,
        cublas.CUBLAS_STATUS_ALLOC_FAILED: cublas.cudaErrorMemoryAllocation,
    }
    return int(by_status.get(status, cublas.cudaErrorUnknown))


_ENTRIES: dict[tuple[str, bool], Any] = {}


def entry(symbol: str, is_preloaded: bool) -> int:
    """The address of a C function that takes the words, and stores the call's status."""
    declaration = declarations()[symbol]
    call = _caller(declaration, is_preloaded)
    status_at = ctypes.c_int.from_address

    def guarded(words: int, status: int) -> None:
        try:
            status_at(status).value = call(words)
        except BaseException as error:
            status_at(status).value = _status_of(error, declaration, is_preloaded)

    kept = _ENTRIES.setdefault((symbol, is_preloaded), _Entry(guarded))
    return ctypes.cast(kept, ctypes.c_void_p).value or 0
