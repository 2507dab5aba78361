"""Processes for work that may crash a driver, leave it unusable, or never end."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from queue import LifoQueue
from typing import Any, Self, TypeVar

Item = TypeVar("Item")
#: More than this many would mostly wait for the device, and fill its memory.
_MOST_BY_DEFAULT = 4


@dataclass(frozen=True)
class Failure:
    reason: str


def _serve(connection: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent says when to stop.
    while True:
        try:
            work = connection.recv()
        except EOFError:
            return
        try:
            connection.send(work())
        except Exception as error:
            connection.send(Failure(f"{type(error).__name__}: {error}"))


class _Worker:
    """A process that is replaced after any failure, since its device may then be in any state."""

    def __init__(self) -> None:
        self._process: Any = None

    def do(self, work: Callable[[], Any], seconds: float) -> Any:
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._connection, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
            self._process.start()
            theirs.close()
        answer: Any = Failure(f"no answer in {seconds:.0f} s")
        try:
            self._connection.send(work)
            if self._connection.poll(seconds):
                answer = self._connection.recv()
        except (EOFError, OSError):
            answer = Failure("the process crashed")
        if isinstance(answer, Failure):
            self.stop()
        return answer

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.join()


class Workers:
    """Each piece of work gives its value, or a Failure if it raises, crashes or takes too long."""

    def __init__(self, count: int | None, seconds: float) -> None:
        count = count or min(_MOST_BY_DEFAULT, os.cpu_count() or 1)
        self._all, self._seconds = [_Worker() for _ in range(count)], seconds
        self._threads = ThreadPoolExecutor(count)
        # The one that worked last has the most at hand.
        self._idle: LifoQueue[_Worker] = LifoQueue()
        for worker in self._all:
            self._idle.put(worker)

    def do(self, work: Callable[[], Any]) -> Any:
        worker = self._idle.get()
        answer = worker.do(work, self._seconds)
        self._idle.put(worker)
        return answer

    def map(self, function: Callable[[Item], Any], items: Iterable[Item]) -> Iterator[Any]:
        return self._threads.map(self.do, [partial(function, item) for item in items])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._all:
            worker.stop()
