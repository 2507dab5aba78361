"""The one handle of the legacy interface, and its way with errors."""

import numbers
import warnings
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, cast

import numpy as np

from anyblas._classic.functions import annotated, by_name, presented
from anyblas.cublas import _enums as enums
from anyblas.cublas._errors import CublasError, reported
from anyblas.cublas._handles import Handle, default_place, new_handle
from anyblas.cublas._parameters import Flag, Returned

Parameters = ParamSpec("Parameters")
_MODULE = "anyblas.cublas.legacy"


class State:
    status: int = enums.CUBLAS_STATUS_SUCCESS
    stream: Any = 0


def recorded(call: Callable[[], Any], otherwise: Any = None) -> Any:
    """The call's value, or `otherwise` if it fails. Either way its status is kept."""
    try:
        value, State.status = call(), enums.CUBLAS_STATUS_SUCCESS
    except CublasError as error:
        value, State.status = otherwise, error.status
        warnings.warn(str(error), RuntimeWarning, stacklevel=3)
    return value


def _handle(name: str) -> Handle:
    with reported(name, enums.CUBLAS_STATUS_NOT_INITIALIZED):
        handle = new_handle(default_place())
    handle._stream = State.stream
    return handle


def legacy(v2: Callable[Concatenate[Handle, Parameters], Any]) -> Callable[Parameters, Any]:
    """The same function without its handle and its `result`, and with letters for flags."""
    return cast(Callable[Parameters, Any], _derived(v2, lambda given: given, "result"))


def in_place(trmm: Callable[..., Any]) -> Callable[..., None]:
    """trmm, with B for its result."""
    return _derived(trmm, lambda given: given | {"C": given["B"], "ldc": given["ldb"]}, "C", "ldc")


def complex_rotg(rotg: Callable[..., Any]) -> Callable[..., None]:
    """rotg, with b by value."""
    dtype = np.complex64 if rotg.__name__.startswith("cublasC") else np.complex128

    def with_a_cell(given: dict[str, Any]) -> dict[str, Any]:
        with reported(rotg.__name__), np.errstate(over="ignore"):
            if not isinstance(given["b"], numbers.Number):
                raise TypeError(f"b is {given['b']!r:.40}, but must be a number")
            return given | {"b": np.array(given["b"], dtype)}

    return _derived(rotg, with_a_cell)


def _derived(
    v2: Any, complete: Callable[[dict[str, Any]], Any], *omitted: str
) -> Callable[..., Any]:
    name, kinds = v2.__name__, annotated(v2.body)
    flags = {key: kind.letters for key, kind in kinds.items() if isinstance(kind, Flag)}
    has_value = isinstance(kinds.get("result"), Returned)

    def function(*positional: Any, **named: Any) -> Any:
        given = by_name(function.__name__, function, positional, named)
        for key, letters in flags.items():
            letter = given[key].decode("latin-1") if isinstance(given[key], bytes) else given[key]
            if isinstance(letter, str) and len(letter) == 1 and letter.upper() in letters:
                given[key] = letters.index(letter.upper())
        value = recorded(lambda: v2(_handle(name), *map(complete(given).get, kinds)), 0)
        return value if has_value else None

    vars(function).update(v2=v2)
    return cast(Callable[..., Any], presented(function, name, v2, _MODULE, ("handle", *omitted)))


def with_status(v2: Callable[Parameters, Any]) -> Callable[Parameters, int]:
    """The same function, which returns its status in place of raising."""

    def function(*positional: Any, **named: Any) -> int:
        recorded(lambda: cast(Any, v2)(*positional, **named))
        return State.status

    return cast(Callable[Parameters, int], presented(function, v2.__name__, v2, _MODULE))
