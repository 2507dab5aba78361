"""What a worker does: check and time cases, under a candidate's parameters."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from statistics import geometric_mean
from typing import Any

import anyblas
from anyblas import _tuning
from anyblas._core.memos import forget_memos
from anyblas._core.target import Target
from anyblas._core.types import DType
from anyblas._devices import open_named
from anyblas._devices.device import HOST, Accelerator
from anyblas._tools.bench.arrays import Arrays
from anyblas._tools.bench.cases import Case
from anyblas._tools.bench.runner import Stopwatch
from anyblas._tools.bench.subject import Outcome, Subject, tolerance
from anyblas._tools.bench.timers import Timer, timer_for
from anyblas._tuning import saved

#: Enough for one section's probes, at both of their sizes.
_KEPT_SUBJECTS = 9


@dataclass(frozen=True)
class Trial:
    device: str
    section: str
    cases: tuple[Case, ...]
    #: What stands in place of the shipped values.
    parameters: dict[str, Any]


@cache
def _timer(device: str) -> Timer:
    """Arrays are made on its stream, so that work on them is timed."""
    return timer_for(open_named(device, "device"))


@cache
def _stopwatch(device: str) -> Stopwatch:
    return Stopwatch(_timer(device))


@lru_cache(maxsize=_KEPT_SUBJECTS)
def _subject(device: str, case: Case) -> tuple[Subject, Outcome]:
    subject = Subject(case, Arrays(_timer(device)))
    return subject, subject.host_outcome()


def check_case(device: str, case: Case) -> None:
    """Raise unless the device agrees with the host."""
    with anyblas.use_device(HOST):
        subject, reference = _subject(device, case)
        _judge(subject, subject.own_outcome(), reference)


def _judge(subject: Subject, ours: Outcome, reference: Outcome) -> None:
    difference = subject.difference(ours, reference)
    if not difference <= tolerance(subject.case):
        raise ArithmeticError(f"the result differs from the host's by {difference:.1e}")


@contextmanager
def overridden(
    target: Target, section: str, dtype: DType, parameters: dict[str, Any]
) -> Iterator[None]:
    key = saved.key_of(target), section, dtype
    _tuning.OVERRIDES[key] = parameters
    forget_memos()
    try:
        yield
    finally:
        del _tuning.OVERRIDES[key]
        forget_memos()


def _applied(trial: Trial) -> AbstractContextManager[None]:
    place = open_named(trial.device, "device")
    assert isinstance(place, Accelerator)
    target, dtype = place.target, trial.cases[0].dtype
    shipped = _tuning.shipped(target, dtype, trial.section)
    return overridden(target, trial.section, dtype, _tuning.with_changes(shipped, trial.parameters))


def checked_microseconds(device: str, case: Case) -> float:
    check_case(device, case)
    subject = _subject(device, case)[0]
    return _stopwatch(device).medians([subject.problem.run], subject.restore)[0]


def check(trial: Trial) -> None:
    """Raise unless the candidate's results are right. It has no part in judging them."""
    with anyblas.use_device(HOST):
        for case in trial.cases:
            subject, reference = _subject(trial.device, case)
            with _applied(trial):
                ours = subject.own_outcome()
            _judge(subject, ours, reference)


def microseconds(trial: Trial) -> float:
    """The geometric mean of the cases' times."""
    watch, times = _stopwatch(trial.device), []
    with anyblas.use_device(HOST):
        subjects = [_subject(trial.device, case)[0] for case in trial.cases]
        with _applied(trial):
            for subject in subjects:
                subject.problem.run()
                times += watch.medians([subject.problem.run], subject.restore)
    return geometric_mean(times)
