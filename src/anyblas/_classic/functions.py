"""How one definition of a routine is presented as a function for each type."""

import inspect
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar, get_type_hints

Parameters = ParamSpec("Parameters")
Status = TypeVar("Status")

LETTERS = {"float16": "H", "float32": "S", "float64": "D", "complex64": "C", "complex128": "Z"}

signature_of = cache(inspect.signature)


def by_name(
    name: str, body: Callable[..., Any], positional: tuple[Any, ...], named: dict[str, Any]
) -> Any:
    signature = signature_of(body)
    if not named and len(positional) == len(signature.parameters):
        return dict(zip(signature.parameters, positional, strict=True))
    try:
        bound = signature.bind(*positional, **named)
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None
    bound.apply_defaults()
    return bound.arguments


def presented(
    function: Callable[..., Any],
    name: str,
    like: Callable[..., Any],
    module: str,
    omitted: tuple[str, ...] = (),
) -> Any:
    """The function, as `help` and `inspect` should show it."""
    plain = [
        each.replace(annotation=each.empty)
        for each in signature_of(like).parameters.values()
        if each.name not in omitted
    ]
    function.__name__ = function.__qualname__ = name
    function.__doc__, function.__module__ = like.__doc__, module
    function.__signature__ = inspect.Signature(plain)  # type: ignore[attr-defined]
    return function


def marks_of(body: Callable[..., Any]) -> dict[str, tuple[Any, ...]]:
    """The marks on each parameter that has any, in order."""
    hints = get_type_hints(body, include_extras=True)
    hints.pop("return", None)
    return {name: x.__metadata__ for name, x in hints.items() if hasattr(x, "__metadata__")}


@cache
def annotated(body: Callable[..., Any]) -> dict[str, Any]:
    """The first mark of each."""
    return {name: marks[0] for name, marks in marks_of(body).items()}


def returning(
    status: Status,
) -> Callable[[Callable[Parameters, None]], Callable[Parameters, Status]]:
    """Makes a function that has nothing else to return give that status, as it does in C."""

    def decorate(function: Callable[Parameters, None]) -> Callable[Parameters, Status]:
        @wraps(function)
        def with_status(*positional: Parameters.args, **named: Parameters.kwargs) -> Status:
            function(*positional, **named)
            return status

        return with_status

    return decorate
