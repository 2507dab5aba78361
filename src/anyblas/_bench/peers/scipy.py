"""SciPy's BLAS, called by address so that its wrappers copy nothing."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from anyblas._bench.cases import Case
from anyblas._bench.peers.peer import Peer, classic_name
from anyblas._bench.problem import Flag, Problem
from anyblas._bench.timers import Timer
from anyblas._host import blas


class Scipy(Peer):
    name = f"SciPy {scipy.__version__}"

    def bind(self, case: Case, problem: Problem) -> Callable[[], object] | None:
        name = classic_name(case, problem)
        if not blas.exists(name):
            return None
        arguments = [_translated(each) for each in problem.arguments]
        if problem.result is None:
            return lambda: blas.call(name, *arguments)
        returns = int if problem.name == "iamax" else problem.result.dtype
        return lambda: problem.result.fill(blas.call(name, *arguments, returns=returns))


def _translated(argument: Any) -> Any:
    if isinstance(argument, Flag):
        return argument.letter
    return np.asarray(argument) if isinstance(argument, np.generic) else argument


def load(timer: Timer) -> Peer:
    return Scipy()
