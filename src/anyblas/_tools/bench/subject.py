"""A case's problem, with what it takes to run it again and to judge its results."""

from typing import Any

import numpy as np

import anyblas
from anyblas._core.types import FLOAT16, FLOAT32, real_of
from anyblas._tools.bench import problems
from anyblas._tools.bench.arrays import Arrays, relative_difference
from anyblas._tools.bench.cases import Case

#: Column-major copies of the arrays that a call wrote, or else the value of a reduction.
Outcome = list[Any] | complex


class Subject:
    def __init__(self, case: Case, arrays: Arrays) -> None:
        self.case, self._arrays = case, arrays
        self.problem = problems.build(case, arrays)
        changed = self.problem.written + self.problem.spoiled
        self._originals = [(array, anyblas.copy(array)) for array in changed]

    def restore(self) -> None:
        for array, original in self._originals:
            anyblas.copy(original, out=array)
            if self.problem.stand_ins:
                anyblas.copy(original, out=self.problem.ours(array))

    def own_outcome(self) -> Outcome:
        problem = self.problem
        self.restore()
        problem.run()
        if problem.result is not None:
            return complex(anyblas.to_host(problem.result))
        return [self._arrays.column_major(problem.ours(array)) for array in problem.written]

    def written(self) -> Outcome:
        """What a peer has left in the arrays."""
        return [self._arrays.column_major(array) for array in self.problem.written]

    def host_outcome(self) -> Outcome:
        problem, arrays = self.problem, self._arrays
        self.restore()
        run, copies = problem.run_with(anyblas.to_host)
        value = run()
        if problem.result is not None:
            return complex(value)
        results = (copies[id(problem.ours(array))] for array in problem.written)
        return [arrays.column_major(arrays.uploaded(each)) for each in results]

    def difference(self, ours: Any, reference: Outcome) -> float:
        """The largest error, relative to the largest element of the reference."""
        if isinstance(reference, list):
            pairs = zip(ours, reference, strict=True)
            return float(np.max([relative_difference(*pair) for pair in pairs]))
        gap = abs(ours - reference)
        return float(gap if self.problem.name == "iamax" else gap / abs(reference))


def tolerance(case: Case) -> float:
    """Rounding errors of a sum grow as the root of its length. Results are rounded once more."""
    rounded = FLOAT16 if case.precision == "tf32" else real_of(case.dtype)  # Both keep 11 bits.
    epsilon = float(np.spacing(rounded.type(1)))
    accumulating = min(epsilon, float(np.finfo(FLOAT32).eps))
    return 2 * epsilon + 8 * accumulating * float(max(case.sizes) ** 0.5)
