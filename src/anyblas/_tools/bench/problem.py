"""A case as arrays, a call to anyblas, and the same call in the classic BLAS's terms."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Flag:
    """A classic BLAS's letter, and what it is for: trans, uplo, diag or side."""

    kind: str
    letter: str


@dataclass(frozen=True)
class Table:
    """A batch that the peer takes as a table of its items' addresses."""

    items: Any


@dataclass(frozen=True)
class Problem:
    run: partial[Any]
    #: The classic name without its type, and the arguments. Scalars are NumPy scalars.
    name: str
    arguments: tuple[Any, ...]
    #: The arrays that are written, which are restored before each run.
    written: tuple[Any, ...]
    #: The elements that must move to or from memory, and the multiply-adds.
    elements: float
    multiply_adds: float = 0
    #: Where a reduction's value goes.
    result: Any = None
    #: Inputs that the peer overwrites. They are restored too, but not compared.
    spoiled: tuple[Any, ...] = ()
    #: By the id of one of those arrays, another that anyblas is given in its place.
    stand_ins: dict[int, Any] = field(default_factory=dict)

    def run_with(self, change: Callable[[Any], Any]) -> tuple[partial[Any], dict[int, Any]]:
        """anyblas's call with each array changed, and the changed arrays by the ids of the old."""
        changed: dict[int, Any] = {}

        def visit(argument: Any) -> Any:
            if isinstance(argument, tuple):
                return tuple(map(visit, argument))
            if not hasattr(argument, "strides") or isinstance(argument, np.generic):
                return argument
            if id(argument) not in changed:
                changed[id(argument)] = change(argument)
            return changed[id(argument)]

        keywords = {name: visit(each) for name, each in self.run.keywords.items()}
        return partial(self.run.func, *visit(self.run.args), **keywords), changed

    def ours(self, array: Any) -> Any:
        return self.stand_ins.get(id(array), array)
