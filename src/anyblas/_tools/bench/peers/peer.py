"""What the benchmark needs from a peer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import anyblas
from anyblas._tools.bench.cases import Case
from anyblas._tools.bench.problem import Problem


class NoPeerError(Exception):
    """Why a device's peer cannot be used."""


class Peer(ABC):
    name: str

    @abstractmethod
    def bind(self, case: Case, problem: Problem) -> Callable[[], object] | None:
        """Its call for the problem, or None if it has no such routine."""

    def result(self, problem: Problem) -> Any:
        """The value of the reduction that it ran last. Indices count from 0."""
        value = anyblas.to_host(problem.result)
        if problem.name == "iamax":
            return value.reshape(1).view("i4")[0] - 1
        return value


def capitalised(name: str) -> str:
    return name[0].upper() + name[1:]


def classic_name(case: Case, problem: Problem) -> str:
    """Such as sgemv, izamax or dznrm2."""
    letter, name = case.letter.lower(), problem.name
    real = {"c": "s", "z": "d"}.get(letter, "")
    if name == "iamax":
        return f"i{letter}amax"
    if name in ("nrm2", "asum"):
        return real + letter + name
    return letter + (real if name == "rot" else "") + name
