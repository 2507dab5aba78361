"""Times whole calls by the wall clock."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import zip_longest
from statistics import median
from typing import Any

from anyblas._devices.device import HOST, Accelerator, Place

_ROUNDS, _RUNS = 2, 3
#: Short calls are noisy, so they have more runs, until a turn has taken so long.
_MOST_RUNS, _TURN_US = 15, 10_000
#: NumPy and SciPy each have a BLAS, whose threads spin after a call and would slow the other's.
_SETTLING_SECONDS = 0.2
#: A call that takes longer than this is timed once.
_LONG_US = 200_000


def _microseconds(call: Callable[[], Any], place: Place) -> float:
    start = time.perf_counter()
    call()
    if isinstance(place, Accelerator):
        place.finish_all()
    return (time.perf_counter() - start) * 1e6


def _turn(call: Callable[[], Any], place: Place) -> list[float]:
    first = _microseconds(call, place)
    if first > _LONG_US:
        return [first]
    times = [_microseconds(call, place) for _ in range(_RUNS)]
    while len(times) < _MOST_RUNS and sum(times) < _TURN_US:
        times.append(_microseconds(call, place))
    return times


def median_times(
    calls: Sequence[Callable[[], Any]], place: Place, contexts: Sequence[Callable[[], Any]] = ()
) -> list[float]:
    """Each call must have run before. They take turns, so that all meet the same conditions.

    Each runs within its context, if there are any, and to enter that is not timed.
    """
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(_ROUNDS):
        for call, taken, context in zip_longest(calls, times, contexts):
            if taken and taken[0] > _LONG_US:
                continue
            if place is HOST:
                time.sleep(_SETTLING_SECONDS)
            with (context or nullcontext)():
                taken += _turn(call, place)
    return [*map(median, times)]


def largest_difference(ours: Any, theirs: Any) -> float:
    """Relative to the peer's largest element. The arrays' own library works it out."""
    return float(abs(ours - theirs).max() / abs(theirs).max())
