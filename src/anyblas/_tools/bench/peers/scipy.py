"""SciPy's BLAS, called by address so that its wrappers copy nothing."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from anyblas._host import blas
from anyblas._tools.bench.cases import Case
from anyblas._tools.bench.peers.peer import Peer, classic_name
from anyblas._tools.bench.problem import Flag, Problem
from anyblas._tools.bench.timers import Timer

#: OpenBLAS gives each thread a copy of a band product's vector in one buffer, and crashes if they
#: do not fit. This is half of that buffer.
_ROOM_FOR_COPIES = 16 << 20


class Scipy(Peer):
    name = f"SciPy {scipy.__version__}"

    def bind(self, case: Case, problem: Problem) -> Callable[[], object] | None:
        name = classic_name(case, problem)
        copies = case.sizes[0] * case.dtype.itemsize * (os.cpu_count() or 1)
        if not blas.exists(name) or (name.endswith("bmv") and copies > _ROOM_FOR_COPIES):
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
