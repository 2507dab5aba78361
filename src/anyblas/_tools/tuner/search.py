"""Climbs from each section's parameters to faster neighbours, until none is or time is up."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from math import inf
from typing import Any

import anyblas
from anyblas import _tuning
from anyblas._core.target import Target
from anyblas._families.gemm.tiles import RATES, fastest_tiles
from anyblas._tools.bench.cases import TYPES
from anyblas._tools.tuner import rates, trials
from anyblas._tools.tuner.spaces import Space
from anyblas._tools.tuner.trials import Trial
from anyblas._tools.workers import Failure, Workers
from anyblas._tuning import saved

#: A neighbour must take less than this share of the time, so that noise alone moves nothing.
_GAIN = 0.97
#: The rate of a tile that fails, which keeps it from being chosen.
_HOPELESS = 1e-6


@dataclass
class Climb:
    """One section's search for one type."""

    space: Space
    letter: str
    #: Where the best so far differs from what is shipped.
    best: dict[str, Any]
    #: Each candidate that has been tried, as JSON, with its microseconds or why it failed.
    tried: dict[str, float | str] = field(default_factory=dict)
    is_done: bool = False

    @property
    def name(self) -> str:
        return f"{self.space.name} {TYPES[self.letter]}"

    def time_of(self, candidate: dict[str, Any]) -> float:
        found = self.tried.get(_text(candidate))
        return found if isinstance(found, float) else inf


def _text(candidate: dict[str, Any]) -> str:
    return json.dumps(candidate, sort_keys=True)


def serves(space: Space, letter: str, target: Target) -> bool:
    """Whether the device runs that section's kernel for that type."""
    dtype = TYPES[letter]
    if letter not in space.letters or not target.has_type(dtype):
        return False
    return not space.has_tiles or space.name == fastest_tiles(target, dtype)[0].SECTION


class Search:
    def __init__(self, device: str, target: Target, *, restart: bool) -> None:
        self._device, self._target = device, target
        self._entry = saved.read().get(saved.key_of(target), {"parameters": {}})
        if self._entry.get("anyblas") != anyblas.__version__:  # Its kernels had other times.
            self._entry |= {"anyblas": anyblas.__version__, "trials": {}}
        self._restarts = restart

    def climb(self, space: Space, letter: str) -> Climb:
        """A search that goes on from what is saved."""
        climb = Climb(space, letter, {})
        if not self._restarts:
            climb.best = self._entry["parameters"].get(space.name, {}).get(TYPES[letter].name, {})
            climb.tried = self._entry["trials"].get(climb.name, {})
        return climb

    def measure_rates(self, letter: str, workers: Workers, has_time: Callable[[], bool]) -> None:
        """Time a type's tiles. They are saved together, to be comparable."""
        dtype, by_type = TYPES[letter], self._entry["parameters"].setdefault(RATES, {})
        names = dict.fromkeys(tile.name for tile in rates.tiles_of(self._target, dtype))
        known = {} if self._restarts else by_type.get(dtype.name, {}).get("rates", {})
        found = {name: known[name] for name in names if name in known}
        for name in names.keys() - found:
            if not has_time():
                return
            answer = workers.do(partial(rates.rate_of, self._device, letter, name))
            found[name] = _HOPELESS if isinstance(answer, Failure) else answer
        by_type[dtype.name] = {"rates": found}
        saved.write(self._target, self._entry)

    def steps(
        self, climbs: list[Climb], workers: Workers, has_time: Callable[[], bool]
    ) -> Iterator[Climb]:
        """Yields each climb before its next step. They take turns, so that all get their first."""
        while waiting := [climb for climb in climbs if not climb.is_done]:
            for climb in waiting:
                if not has_time():
                    return
                yield climb
                try:
                    self._step(climb, workers, has_time)
                finally:
                    self._save(climb)

    def _step(self, climb: Climb, workers: Workers, has_time: Callable[[], bool]) -> None:
        space, candidates = climb.space, self._candidates(climb)
        trial = partial(Trial, self._device, space.name)
        cases, edges = space.cases(climb.letter, self._target), space.edges(climb.letter)
        new = [trial(cases, each) for each in candidates if _text(each) not in climb.tried]

        # Checks compile, so they go side by side. Timing needs the device to itself.
        failures = list(takewhile(lambda _: has_time(), workers.map(trials.check, new)))
        for each, failure in zip(new, failures, strict=False):
            if has_time():
                answer = failure or workers.do(partial(trials.microseconds, each))
                climb.tried[_text(each.parameters)] = getattr(answer, "reason", answer)
        if not has_time():
            return

        for candidate in sorted(candidates, key=climb.time_of):
            if not climb.time_of(candidate) < _GAIN * climb.time_of(climb.best):
                break
            failure = workers.do(partial(trials.check, trial(edges, candidate)))
            if not isinstance(failure, Failure):
                climb.best = candidate
                return
            climb.tried[_text(candidate)] = failure.reason
        climb.is_done = True

    def _candidates(self, climb: Climb) -> list[dict[str, Any]]:
        """The best so far and its neighbours, each by how it differs from what is shipped."""
        shipped = _tuning.shipped(self._target, TYPES[climb.letter], climb.space.name)
        present = _tuning.with_changes(shipped, climb.best)
        return [
            {name: x for name, x in (present | change).items() if x != shipped.get(name)}
            for change in ({}, *climb.space.neighbours(present))
        ]

    def _save(self, climb: Climb) -> None:
        by_type = self._entry["parameters"].setdefault(climb.space.name, {})
        by_type[TYPES[climb.letter].name] = climb.best
        self._entry["trials"][climb.name] = climb.tried
        saved.write(self._target, self._entry)
