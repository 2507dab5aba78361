"""Where each call from C arrives. See embed.h.

A C function puts its arguments in an array of 64-bit words, with the address of each floating
scalar in its place, and last that of any value that it returns.
"""

import ctypes
import sys
import traceback
from collections.abc import Callable
from typing import Any

from anyblas import cublas
from anyblas._core.errors import DeviceError
from anyblas._library.declarations import Declaration, Interface, declarations
from anyblas._library.preloaded import (
    DECLINED,
    DeclinedError,
    or_declined,
    tell_once,
    vendors_handle,
)
from anyblas._library.words import HANDLES, decoder, store
from anyblas.clblast import CLBlastError, CLBlastUnknownError
from anyblas.cublas._handles import CALLED_FROM_C, Handle, default_place, new_handle
from anyblas.cublas._implicit import State

_Entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)


def _from_c(function: Callable[..., Any]) -> Callable[..., Any]:
    def marked(*arguments: Any) -> Any:
        token = CALLED_FROM_C.set(True)
        try:
            return function(*arguments)
        finally:
            CALLED_FROM_C.reset(token)

    return marked


def _destroy(handle: Handle) -> None:
    cublas.cublasDestroy(handle)
    for number in [number for number, each in HANDLES.copy().items() if each is handle]:
        del HANDLES[number]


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
        function = or_declined(function)
    result = next((each for each in parameters if each.is_result), declaration.value)
    result_index = (
        len(parameters) if result in (None, declaration.value) else parameters.index(result)
    )
    words_at = (ctypes.c_int64 * (len(parameters) + 1)).from_address
    counts = [names.index(name) for name in ("batch_count", "num_parameters") if name in names]
    is_legacy = declaration.interface is Interface.LEGACY

    def decoders_for(length: int) -> list[tuple[int, Callable[[int], Any]]]:
        found = [None if each.is_result else decoder(each, length) for each in parameters]
        if is_preloaded and names[0] == "handle":
            found[0] = vendors_handle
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
            store(value, result, destination)
        if is_legacy and not declaration.value:
            return int(State.status if result else value)
        return 0

    return call


def _status_of(error: BaseException, declaration: Declaration, is_preloaded: bool) -> int:
    """The error is also told on stderr."""
    if is_preloaded and isinstance(error, DeclinedError | DeviceError):  # Or no GPU was opened.
        tell_once(str(error))
        return DECLINED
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
