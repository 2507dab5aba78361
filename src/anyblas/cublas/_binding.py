"""Makes the public function of a type from a routine's one definition."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, ParamSpec, cast

from anyblas._classic.functions import LETTERS, annotated, by_name, presented
from anyblas._classic.pointers import pointer_to
from anyblas._classic.views import recording
from anyblas._core.tracing import untraced
from anyblas._core.types import DType
from anyblas.cublas._enums import CUBLAS_STATUS_SUCCESS
from anyblas.cublas._errors import UnsupportedError, reported
from anyblas.cublas._handles import opened
from anyblas.cublas._logger import LOGGER
from anyblas.cublas._parameters import Array, Invocation, Kind, Number, own_type
from anyblas.cublas._repeats import Repeats, working_on

Parameters = ParamSpec("Parameters")

#: The typed functions of each routine, which its generic function chooses from.
_TYPED: dict[tuple[Callable[..., Any], DType], Callable[..., Any]] = {}


def typed(
    body: Callable[Parameters, Any], dtype: DType, name: str = ""
) -> Callable[Parameters, Any]:
    """The routine for one type. Its name, after "cublas", defaults to a letter and the body's."""
    name = "cublas" + (name or LETTERS[dtype.name] + body.__name__)
    function = _bound(body, dtype, name, is_wide=False)
    _TYPED.setdefault((body, dtype), function)
    return function


def with_64_bits(function: Any) -> Callable[..., Any]:
    """The `_64` form of a typed routine."""
    return _bound(function.body, function.dtype, f"{function.__name__}_64", is_wide=True)


@cache
def _kinds_of(body: Callable[..., Any], is_wide: bool) -> dict[str, Kind]:
    return {name: kind.widened() if is_wide else kind for name, kind in annotated(body).items()}


def _bound(body: Any, dtype: DType, name: str, *, is_wide: bool) -> Callable[..., Any]:
    kinds = partial(_kinds_of, body, is_wide)
    repeats = Repeats(kinds)

    def in_full(positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
        given = by_name(name, body, positional, named)
        if LOGGER.is_on:
            LOGGER.record(name, given)
        handle = opened(name, given["handle"])
        call = Invocation(handle, dtype, given)
        with reported(name):
            if handle._nvidia:
                handle._forward(
                    name, *[x.for_c(key, given[key], call) for key, x in kinds().items()]
                )
            else:
                arguments = {key: x.for_body(key, given[key], call) for key, x in kinds().items()}
                with working_on(handle._place), recording() as runs:
                    body(handle, *arguments.values())
                repeats.learn(call, arguments, runs)
        return CUBLAS_STATUS_SUCCESS if call.returned is None else call.returned.item()

    def repeat(positional: tuple[Any, ...]) -> bool:
        try:
            return not LOGGER.is_on and repeats.repeat(positional)
        except Exception:
            with reported(name):
                raise

    @untraced
    def function(*positional: Any, **named: Any) -> Any:
        if not named and repeat(positional):
            return CUBLAS_STATUS_SUCCESS
        return in_full(positional, named)

    vars(function).update(body=body, dtype=dtype, kinds=kinds, repeat=repeat)
    shown: Callable[..., Any] = presented(function, name, body, "anyblas.cublas")
    return shown


def generic(
    body: Callable[Parameters, Any], *others: Callable[..., Any]
) -> Callable[Parameters, Any]:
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

    return cast(Callable[Parameters, Any], presented(function, name, body, "anyblas.cublas"))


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
