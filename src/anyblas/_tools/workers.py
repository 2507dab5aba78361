"""Processes for work that may crash a driver, leave it unusable, or never end."""

import multiprocessing
import operator
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeAlias, TypeVar

from pebble import ProcessExpired, ProcessPool

Item = TypeVar("Item")
#: A pool of one process. A larger pool may lose track of the work of a process that dies early.
_Worker: TypeAlias = Any
#: More than this many would mostly wait for the device, and fill its memory.
_MOST_BY_DEFAULT = 4


@dataclass(frozen=True)
class Failure:
    reason: str


def _attempt(work: Callable[[], Any]) -> Any:
    """Runs in a worker. An error returns as text, since a driver's may not survive pickling."""
    try:
        return work()
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}")


def _leave_interrupts_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _new_worker() -> _Worker:
    """Its process starts with its first piece of work."""
    return ProcessPool(
        1,
        initializer=_leave_interrupts_to_parent,
        context=multiprocessing.get_context("spawn"),  # type: ignore[arg-type,unused-ignore]
    )


def _stop(*workers: _Worker) -> None:
    for worker in workers:
        worker.stop()
    for worker in workers:
        worker.join()


class Workers:
    """Each piece of work gives its value, or a Failure if it raises, crashes or takes too long."""

    def __init__(self, count: int | None, seconds: float) -> None:
        count = count or min(_MOST_BY_DEFAULT, os.cpu_count() or 1)
        self._seconds = seconds
        self._idle = [_new_worker() for _ in range(count)]
        self._busy: dict[Future[Any], _Worker] = {}

    def do(self, work: Callable[[], Any]) -> Any:
        return next(self.map(operator.call, [work]))

    def map(self, function: Callable[[Item], Any], items: Iterable[Item]) -> Iterator[Any]:
        """The outcomes in order. Work is handed out only while the caller asks for one."""
        waiting = deque(partial(function, item) for item in items)
        started: deque[Future[Any]] = deque()
        while waiting or started:
            while waiting and self._idle:
                started.append(self._start(waiting.popleft()))
            if started and started[0] not in self._busy:
                yield self._outcome(started.popleft())
            else:
                self._wait_for_a_worker()

    def _start(self, work: Callable[[], Any]) -> Future[Any]:
        worker = self._idle.pop()
        future: Future[Any] = worker.schedule(_attempt, [work], timeout=self._seconds)
        self._busy[future] = worker
        return future

    def _wait_for_a_worker(self) -> None:
        for future in wait(self._busy, return_when=FIRST_COMPLETED).done:
            has_failed = isinstance(self._outcome(future), Failure)
            worker = self._busy.pop(future)
            if has_failed:
                # Its device may be in any state.
                _stop(worker)
                worker = _new_worker()
            self._idle.append(worker)

    def _outcome(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except TimeoutError:
            return Failure(f"no answer in {self._seconds:.0f} s")
        except (ProcessExpired, BrokenProcessPool):
            return Failure("the process crashed")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        _stop(*self._idle, *self._busy.values())
