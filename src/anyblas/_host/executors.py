"""The function that carries out each kind of operation on the host."""

import pkgutil
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from anyblas._core.operation import Operation
from anyblas._host.slots import Slots

Executor = TypeVar("Executor", bound=Callable[[Any, Slots], None])

_EXECUTORS: dict[type[Operation], Callable[[Any, Slots], None]] = {}


def executor(function: Executor) -> Executor:
    """Makes a function carry out the operation that its first parameter is annotated with."""
    _EXECUTORS[next(iter(get_type_hints(function).values()))] = function
    return function


def executor_of(kind: type[Operation]) -> Callable[[Any, Slots], None]:
    if kind not in _EXECUTORS:
        for module in pkgutil.iter_modules([str(Path(__file__).parent)], f"{__package__}."):
            import_module(module.name)
    return _EXECUTORS[kind]
