"""A short comparison of a device with the host, and its report."""

import platform
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import distributions

import anyblas
from anyblas._bench.cases import Case, all_cases
from anyblas._devices.device import Accelerator
from anyblas._tune import trials, unbenchmarked
from anyblas._tune.workers import Failure, Workers
from anyblas._tuning import saved

_PACKAGES = "numpy", "scipy", "pyopencl", "cuda-bindings", "nvidia-cuda-nvrtc"
#: Ragged, and large enough for several groups and for a crowd's kernels.
_SIZES, _BAND, _SMALL_ORDER, _CROWD = (301, 139, 77), 5, 6, 301


def cases_for(place: Accelerator) -> list[Case]:
    """Cases that reach every family of kernels, for one type after another."""
    found: dict[tuple[str, str, int], Case] = {}
    others = [
        Case("", routine, letter, (_SMALL_ORDER,), count=_CROWD)
        for routine, letters in unbenchmarked.ROUTINES.items()
        for letter in letters
    ]
    for case in sorted([*all_cases(), *others], key=lambda case: "SDZHCB".index(case.letter)):
        sizes = _SIZES[: len(case.sizes)]
        if case.count > 1:
            sizes = (_SMALL_ORDER,)
        elif case.routine[1] == "b":
            sizes = _SIZES[0], _BAND
        if place.target.has_type(case.dtype):
            small = replace(case, sizes=sizes, count=min(case.count, _CROWD))
            found.setdefault((case.routine, case.letter, small.count), small)
    return [*found.values()]


def _check(device: str, case: Case) -> None:
    (unbenchmarked if case.routine in unbenchmarked.ROUTINES else trials).check_case(device, case)


def verdicts(
    place: Accelerator, cases: list[Case], workers: Workers, seconds: float
) -> Iterator[Failure | None]:
    """Those of as many of the cases as there is time for."""
    end = time.monotonic() + seconds
    for verdict in workers.map(partial(_check, place.name), cases):
        yield verdict
        if time.monotonic() > end:
            return


def report(place: Accelerator, cases: list[Case], found: list[Failure | None]) -> str:
    description = next(x.description for x in anyblas.devices() if x.name == place.name)
    versions = {f"{x.name} {x.version}" for x in distributions() if x.name.startswith(_PACKAGES)}
    try:
        tuning = "saved" if saved.key_of(place.target) in saved.read() else "as shipped"
    except ValueError as error:
        tuning = f"as shipped, since {error}"
    failures = [
        f"FAILED {case.routine} {case.letter} {case.shape}: {failure.reason}"
        for case, failure in zip(cases, found, strict=False)
        if failure
    ]
    tally = f"{len(found) - len(failures)} cases passed, {len(failures)} failed"
    if len(found) < len(cases):
        tally += f", and {len(cases) - len(found)} were not reached. A second run gets further"
    lines = [
        f"anyblas {anyblas.__version__}, Python {sys.version.split()[0]}, {platform.platform()}",
        f"Packages: {', '.join(sorted(versions))}",
        f"Device: {place.name}, {description}",
        f"Limits: {', '.join(f'{key}={x}' for key, x in asdict(place.target).items())}",
        f"Tuning: {tuning}",
    ]
    return "\n".join([*lines, *failures, f"{tally}."])
