"""Turns the words of a call from C into arguments, and stores its result."""

import ctypes
import os
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from itertools import count
from typing import Any

import numpy as np

from anyblas._classic.pointers import Pointer
from anyblas._core.operand import Operand
from anyblas._core.types import DType
from anyblas._devices import backend
from anyblas._library.declarations import Parameter
from anyblas.cublas._handles import Handle

_Logger = ctypes.CFUNCTYPE(None, ctypes.c_char_p)
#: A handle in C is a number from here, which no later handle takes.
HANDLES: dict[int, Handle] = {}
_NUMBERS = count(1)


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
    "cublasHandle_t": HANDLES.get,
    "char": lambda word: chr(word & 0xFF),
    "const char *": _text,
    "cublasLogCallback": _logger,
    "cl_mem": partial(_opencl, "Buffer"),
    "cl_device_id": partial(_opencl, "Device"),
    "cl_command_queue *": lambda word: (
        word and _opencl("CommandQueue", ctypes.c_size_t.from_address(word).value)
    ),
}


def decoder(parameter: Parameter, length: int) -> Callable[[int], Any] | None:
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


def store(value: Any, parameter: Parameter, address: int) -> None:
    if parameter.dtype:
        _array_at(address, parameter.dtype, 1)[0] = value
        return
    if isinstance(value, Handle):
        HANDLES[number := next(_NUMBERS)] = value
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
