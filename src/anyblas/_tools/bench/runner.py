"""Checks and times cases on one device."""

import platform
from collections.abc import Callable
from statistics import median

import anyblas
from anyblas._core.types import FLOAT32
from anyblas._devices.device import HOST, Accelerator, Place
from anyblas._tools.bench.arrays import Arrays
from anyblas._tools.bench.cases import Case
from anyblas._tools.bench.limits import KNOWN_LIMITS, Limits
from anyblas._tools.bench.peers import peer_for
from anyblas._tools.bench.peers.peer import NoPeerError, Peer
from anyblas._tools.bench.report import Measurement
from anyblas._tools.bench.subject import Outcome, Subject, tolerance
from anyblas._tools.bench.timers import Timer, timer_for

#: A GPU's times can alternate between two values, of which an odd median would take just one.
_RUNS = 10
#: Work that has taken this long in all stops after three runs.
_ENOUGH_US = 300_000
_HOST_CACHE_BYTES = 32 << 20


class Stopwatch:
    """Times work with the device's cache emptied."""

    def __init__(self, timer: Timer) -> None:
        self.timer, place = timer, timer.place
        # NVIDIA's OpenCL reports a cache far smaller than its L2.
        cache_bytes = place.target.cache_bytes if isinstance(place, Accelerator) else 0
        self._filler_bytes = max(4 * _HOST_CACHE_BYTES, 3 * cache_bytes)
        arrays = Arrays(self.timer)
        with anyblas.use_device(HOST):
            self._filler = arrays.random(FLOAT32, self._filler_bytes // FLOAT32.itemsize)
        self._sink = arrays.empty(FLOAT32)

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
                    taken.append(self.timer.microseconds(work))
        return [median(taken) for taken in times]

    def reading_limits(self) -> Limits:
        """On a device that is not known, the limit is the rate at which it reads memory."""
        fastest = min(self.timer.microseconds(self._empty_cache) for _ in range(_RUNS))
        return Limits(self._filler_bytes / fastest)

    def _empty_cache(self) -> None:
        with anyblas.use_device(HOST):
            anyblas.asum(self._filler, out=self._sink)


def model_of(place: Place) -> str:
    return place.target.model if isinstance(place, Accelerator) else platform.machine()


def is_cpu(place: Place) -> bool:
    return not isinstance(place, Accelerator) or place.target.kind == "cpu"


class Runner:
    """Measures cases beside a peer."""

    def __init__(self, place: Place, *, interface: bool) -> None:
        self._watch = Stopwatch(timer_for(place))
        is_cublas = place.name.startswith("cuda") or (interface and place is HOST)
        self._arrays = Arrays(self._watch.timer, trmm_has_output=is_cublas)
        self._peer: Peer | None = None
        self.why_no_peer: str | None = None
        try:
            self._peer = peer_for(self._watch.timer, own=interface)
        except NoPeerError as error:
            self.why_no_peer = str(error)
        self._is_own_peer = interface
        self.peer_name = self._peer.name if self._peer else None
        self._limits = KNOWN_LIMITS.get(model_of(place)) or self._watch.reading_limits()

    def measure(self, case: Case) -> Measurement:
        with anyblas.use_device(HOST):  # Host arrays stay there, whatever the environment says.
            subject = Subject(case, self._arrays)
            problem = subject.problem
            theirs = self._peer.bind(case, problem) if self._peer else None
            difference = subject.difference(subject.own_outcome(), self._reference(subject, theirs))
            if theirs and self._is_own_peer:  # Its checks of a long batch take milliseconds.
                self._watch.timer.outlast(theirs)
            times = self._watch.medians([problem.run, *filter(None, [theirs])], subject.restore)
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

    def _reference(self, subject: Subject, theirs: Callable[[], object] | None) -> Outcome:
        """The peer's results, or without one the host's."""
        if not (self._peer and theirs):
            return subject.host_outcome()
        subject.restore()
        theirs()
        if subject.problem.result is None:
            return subject.written()
        return complex(self._peer.result(subject.problem))
