"""A short comparison of a device with the host, and its report."""

import platform
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cache, partial
from importlib.metadata import distributions
from typing import NamedTuple, TypeAlias

import anyblas
from anyblas._core.types import DType
from anyblas._devices.device import Accelerator
from anyblas._tools.bench.cases import CORE, TYPES, Case, all_cases
from anyblas._tools.bench.subject import tolerance
from anyblas._tools.catalogue import ENTRIES, Sample, samples_for
from anyblas._tools.examples import example_of, layouts_of
from anyblas._tools.tuner import trials
from anyblas._tools.workers import Failure, Workers
from anyblas._tuning import saved

_PACKAGES = "numpy", "scipy", "pyopencl", "cuda-bindings", "nvidia-cuda-nvrtc"
_GROUPS = *CORE, "forms", "gemm-modes"
#: Each routine meets several sizes. Odd ones take the kernels' paths for unaligned lines. Multiples
#: of 8 take those that move whole packs, and are long enough for many rounds and for slices. None
#: is a whole number of tiles, so each also ends in a tail.
_VECTORS = (301,), (70_001,)
_SQUARES = (301,), (1096,)
_BANDS = (301, 5), (20_008, 5), (2056, 70)
_RECTANGLES = (301, 139), (584, 264), (1096, 8)
_PRODUCTS = (301, 139, 77), (584, 328, 552), (40, 24, 20_008)
#: The order and the count of a batch: two for the kernels of exact sizes, and two for the others.
_BATCHES = (6, 301), (20, 301), (37, 3), (150, 2)


class CatalogueCase(NamedTuple):
    routine: str
    letter: str
    sample: Sample

    @property
    def dtype(self) -> DType:
        return TYPES[self.letter]

    @property
    def shape(self) -> str:
        layouts = layouts_of(self.routine, self.sample, self.dtype)
        return " ".join(f"{each.shape}{each.order}" for each in layouts)


AnyCase: TypeAlias = Case | CatalogueCase


@cache
def _is_benchmarked(routine: str) -> bool:
    return any(case.routine == routine for case in all_cases())


def _resized(case: Case) -> list[Case]:
    if case.count > 1:
        return [replace(case, sizes=(order,), count=count) for order, count in _BATCHES]
    sizes: tuple[tuple[int, ...], ...]
    if case.group == "level1":
        sizes = _VECTORS
    elif case.routine[1] == "b":
        sizes = _BANDS
    elif case.routine == "gemv":
        sizes = (*_RECTANGLES, (44, 20_008), (20_008, 44))
    else:
        sizes = (_SQUARES, _RECTANGLES, _PRODUCTS)[len(case.sizes) - 1]
    return [replace(case, sizes=each) for each in sizes]


def cases_for(place: Accelerator) -> list[AnyCase]:
    """Cases that reach the kernels' main loops and their tails, for one type after another.

    Within a type, every routine has its first case before any has its second.
    """
    rounds: dict[AnyCase, int] = {}
    for case in all_cases():
        if case.group in _GROUPS:
            for number, each in enumerate(_resized(case)):
                rounds.setdefault(replace(each, group=""), number)
    for letter in "SDCZ":
        for name, sample in samples_for(TYPES[letter]):
            if not sample.is_large or (sample.batch and not _is_benchmarked(name)):
                rounds[CatalogueCase(name, letter, sample)] = 3 if _is_benchmarked(name) else 1
    cases = [case for case in rounds if place.target.has_type(case.dtype)]
    return sorted(cases, key=lambda case: ("SDZHCB".index(case.letter), rounds[case]))


def check_case(device: str, case: AnyCase) -> None:
    """Raise unless the device agrees with the host."""
    if isinstance(case, Case):
        trials.check_case(device, case)
        return
    example = example_of(case.routine, case.sample, case.dtype)
    with anyblas.use_device("host"):
        pairs = zip(example.results_on(device), example.results_on("host"), strict=True)
    longest = max(max(each.shape, default=1) for each in example.operands)
    allowed = tolerance(Case("", case.routine, case.letter, (longest,)))
    for found, expected in pairs:
        # A vector's error is the matrix's over the gap between values, here 1/n of the largest.
        are_vectors = ENTRIES[case.routine].arbitrary and found.ndim == example.operands[0].ndim
        scale = abs(expected).max() * (case.sample.n if are_vectors else 1)
        if not (error := abs(found - expected).max()) <= allowed * scale:
            raise ArithmeticError(f"a result differs from the host's by {error:.1e}")


def failures_of(
    place: Accelerator, cases: Sequence[AnyCase], workers: Workers, seconds: float
) -> Iterator[Failure | None]:
    """The failure, or None, of as many of the cases as there is time for."""
    end = time.monotonic() + seconds
    for failure in workers.map(partial(check_case, place.name), cases):
        yield failure
        if time.monotonic() > end:
            return


def report(place: Accelerator, cases: Sequence[AnyCase], found: list[Failure | None]) -> str:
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
    limits = asdict(place.target) | {"capabilities": "+".join(sorted(place.target.capabilities))}
    lines = [
        f"anyblas {anyblas.__version__}, Python {sys.version.split()[0]}, {platform.platform()}",
        f"Packages: {', '.join(sorted(versions))}",
        f"Device: {place.name}, {description}",
        f"Limits: {', '.join(f'{key}={x}' for key, x in limits.items())}",
        f"Tuning: {tuning}",
    ]
    return "\n".join([*lines, *failures, f"{tally}."])
