"""The function that carries out each kind of operation on the host."""

import pkgutil
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, get_type_hints

from anyblas._core.operation import Operation
from anyblas._host.slots import Slots

#: Carries out one operation on a call's memory.
Run: TypeAlias = Callable[[Slots], None]
Executor = TypeVar("Executor", bound=Callable[[Any, Slots], None])
Loader = TypeVar("Loader", bound=Callable[[Any], Run])

_LOADERS: dict[type[Operation], Callable[[Any], Run]] = {}


def _kind_of(function: Callable[..., Any]) -> Any:
    return next(iter(get_type_hints(function).values()))


def executor(function: Executor) -> Executor:
    """Makes a function carry out the operation that its first parameter is annotated with."""
    _LOADERS[_kind_of(function)] = lambda operation: partial(function, operation)
    return function


def loader(function: Loader) -> Loader:
    """The same for a function that chooses a method from the layouts, once, and returns it."""
    _LOADERS[_kind_of(function)] = function
    return function


def loaded(operation: Operation) -> Run:
    if type(operation) not in _LOADERS:
        for module in pkgutil.iter_modules([str(Path(__file__).parent)], f"{__package__}."):
            import_module(module.name)
    return _LOADERS[type(operation)](operation)
