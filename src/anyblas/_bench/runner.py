"""Checks and times cases on one device."""

import platform
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np

import anyblas
from anyblas._bench import problems
from anyblas._bench.cases import Case
from anyblas._bench.limits import KNOWN_LIMITS, Limits
from anyblas._bench.peers import peer_for
from anyblas._bench.problem import Problem
from anyblas._bench.report import Measurement
from anyblas._bench.timers import timer_for
from anyblas._bench.workspace import Workspace, relative_difference
from anyblas._core.types import FLOAT16, FLOAT32, real_of
from anyblas._devices.device import HOST, Accelerator, Place

_RUNS = 9
#: Work that has taken this long in all stops after three runs.
_ENOUGH_US = 300_000
_HOST_CACHE_BYTES = 32 << 20


class Runner:
    def __init__(self, place: Place, *, interface: bool = False) -> None:
        target = place.target if isinstance(place, Accelerator) else None
        self.is_cpu = target is None or target.kind == "cpu"
        self.model = target.model if target else platform.machine()
        self._timer = timer_for(place)
        is_cublas = place.name.startswith("cuda") or (interface and place is HOST)
        self._space = Workspace(self._timer, trmm_has_output=is_cublas)
        self._peer = peer_for(self._timer, own=interface)
        self.peer_name = self._peer.name if self._peer else None

        # NVIDIA's OpenCL reports a cache far smaller than its L2.
        filler_bytes = max(4 * _HOST_CACHE_BYTES, 3 * target.cache_bytes if target else 0)
        with anyblas.use_device(HOST):
            self._filler = self._space.random(FLOAT32, filler_bytes // FLOAT32.itemsize)
            self._sink = self._space.empty(FLOAT32)
            self._limits = KNOWN_LIMITS.get(self.model) or self._measure_limits(filler_bytes)

    def measure(self, case: Case) -> Measurement:
        with anyblas.use_device(HOST):  # Host arrays stay there, whatever the environment says.
            problem = problems.build(case, self._space)
            changed = problem.written + problem.spoiled
            originals = [anyblas.copy(array) for array in changed]

            def restore() -> None:
                for array, original in zip(changed, originals, strict=True):
                    anyblas.copy(original, out=array)
                    if problem.stand_ins:
                        anyblas.copy(original, out=problem.ours(array))

            theirs = self._peer.bind(case, problem) if self._peer else None
            difference = self._difference(case, problem, theirs, restore)
            times = self.medians([problem.run, theirs] if theirs else [problem.run], restore)
        floor = self._limits.floor_us(case, problem)
        return Measurement(
            case,
            microseconds=times[0],
            peer_microseconds=times[1] if theirs else None,
            floor_microseconds=floor,
            share_of_limit=(floor + self._limits.launch_us) / times[0],
            difference=difference,
            correct=difference <= tolerance(case),
        )

    def _difference(
        self,
        case: Case,
        problem: Problem,
        theirs: Callable[[], object] | None,
        restore: Callable[[], None],
    ) -> float:
        """How far anyblas's results are from the peer's, or without one from the host's."""
        restore()
        problem.run()
        ours = [self._space.column_major(problem.ours(array)) for array in problem.written]
        value = None if problem.result is None else anyblas.to_host(problem.result)
        restore()
        reference: Any
        if self._peer and theirs:
            theirs()
            reference = None if value is None else self._peer.result(problem)
        else:
            reference = _run_on_host(problem, self._space)
        if value is not None:
            gap = abs(complex(value) - complex(reference))
            return gap if problem.name == "iamax" else gap / abs(complex(reference))
        pairs = zip(ours, map(self._space.column_major, problem.written), strict=True)
        return float(np.max([relative_difference(*pair) for pair in pairs]))

    def medians(
        self, works: list[Callable[[], object]], restore: Callable[[], None]
    ) -> list[float]:
        """Each one's median. They take turns, so that all meet the same clocks and temperature."""
        times: list[list[float]] = [[] for _ in works]
        for run in range(_RUNS):
            # Of two equal calls of a few microseconds, the first can take a sixth longer.
            for work, taken in [*zip(works, times, strict=True)][:: -1 if run % 2 else 1]:
                if run < 3 or sum(taken) < _ENOUGH_US:
                    restore()
                    self._empty_cache()
                    taken.append(self._timer.microseconds(work))
        return [median(taken) for taken in times]

    def _empty_cache(self) -> None:
        anyblas.asum(self._filler, out=self._sink)

    def _measure_limits(self, filler_bytes: int) -> Limits:
        """On a device that is not known, the limit is the rate at which it reads memory."""
        fastest = min(self._timer.microseconds(self._empty_cache) for _ in range(_RUNS))
        return Limits(filler_bytes / fastest)


def tolerance(case: Case) -> float:
    """Rounding errors of a sum grow as the root of its length. Results are rounded once more."""
    rounded = FLOAT16 if case.precision == "tf32" else real_of(case.dtype)  # Both keep 11 bits.
    epsilon = float(np.spacing(rounded.type(1)))
    accumulating = min(epsilon, float(np.finfo(FLOAT32).eps))
    return 2 * epsilon + 8 * accumulating * float(max(case.sizes) ** 0.5)


def _run_on_host(problem: Problem, space: Workspace) -> Any:
    """Make the problem's call on host copies, and put what it wrote back. Returns its value."""
    run, copies = problem.run_with(anyblas.to_host)
    value = run()
    for array in problem.written:
        anyblas.copy(space.uploaded(copies[id(problem.ours(array))]), out=array)
    return value
