"""Makes the public function of a type from a routine's one definition."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar, cast

from anyblas._classic.functions import LETTERS, annotated, by_name, presented
from anyblas._classic.pointers import pointer_to
from anyblas._core.tracing import untraced
from anyblas._core.types import DType
from anyblas._dispatch.selection import CHOICE
from anyblas.cublas._errors import UnsupportedError, reported
from anyblas.cublas._handles import opened
from anyblas.cublas._logger import LOGGER
from anyblas.cublas._parameters import Array, Invocation, Kind, Number, own_type

Parameters = ParamSpec("Parameters")
Value = TypeVar("Value")

#: The typed functions of each routine, which its generic function chooses from.
_TYPED: dict[tuple[Callable[..., Any], DType], Callable[..., Any]] = {}


def typed(
    body: Callable[Parameters, Value], dtype: DType, name: str = ""
) -> Callable[Parameters, Value]:
    """The routine for one type. Its name, after "cublas", defaults to a letter and the body's."""
    name = "cublas" + (name or LETTERS[dtype.name] + body.__name__)

    @untraced
    def function(*positional: Any, **named: Any) -> Any:
        given = by_name(name, body, positional, named)
        if LOGGER.is_on:
            LOGGER.record(name, given)
        handle, kinds = opened(name, given["handle"]), annotated(body).items()
        call = Invocation(handle, dtype, given)
        with reported(name):
            if handle._nvidia:
                handle._forward(name, *[kind.for_c(key, given[key], call) for key, kind in kinds])
            else:
                arguments = [kind.for_body(key, given[key], call) for key, kind in kinds]
                token = CHOICE.set(handle._place.name)
                try:
                    cast(Any, body)(handle, *arguments)
                finally:
                    CHOICE.reset(token)
        return None if call.returned is None else call.returned.item()

    function.body = body  # type: ignore[attr-defined]
    _TYPED.setdefault((body, dtype), function)
    return cast(Callable[Parameters, Value], presented(function, name, body, "anyblas.cublas"))


def generic(
    body: Callable[Parameters, Value], *others: Callable[..., Any]
) -> Callable[Parameters, Value]:
    """The routine for whichever type its arrays have. `others` serve the types that it lacks."""
    name = f"cublasX{body.__name__}"

    @untraced
    def function(*positional: Any, **named: Any) -> Any:
        given = by_name(name, body, positional, named)
        opened(name, given["handle"])
        with reported(name):
            dtype = _type_among(annotated(body), given)
            found = [_TYPED[each, dtype] for each in (body, *others) if (each, dtype) in _TYPED]
            if not found:
                raise UnsupportedError(f"cuBLAS has no such routine for {dtype}")
        return found[0](*given.values())

    return cast(Callable[Parameters, Value], presented(function, name, body, "anyblas.cublas"))


def _type_among(kinds: dict[str, Kind], given: dict[str, Any]) -> DType:
    arrays = [
        name for name, kind in kinds.items() if isinstance(kind, Array) and kind.typing is own_type
    ]
    for name in sorted(arrays, key=lambda name: isinstance(kinds[name], Number)):
        with suppress(TypeError, IndexError):
            first = given[name][0] if isinstance(given[name], list | tuple) else given[name]
            dtype = pointer_to(first, name).dtype
            if dtype is not None and dtype.kind not in "iu":  # Those are tables.
                return dtype
    raise TypeError("no array shows the type. Pass a typed pointer, or call a typed function")
