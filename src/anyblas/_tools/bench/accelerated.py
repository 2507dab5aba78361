"""Plain PyTorch, without `accelerate` and with it, by the wall clock.

The group `programs` has whole programs, under the rules. `operators` has single calls over a grid
of sizes, with every call taken: it is what the rules are made from. On the host every call is
taken, which only checks the results.
"""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from anyblas._core.errors import DeviceError
from anyblas._devices.device import HOST, Place
from anyblas._tools.bench import operators
from anyblas._tools.bench.cases import Case, require_among
from anyblas._tools.bench.pytorch import require_cuda
from anyblas._tools.bench.report import Measurement, Results
from anyblas._tools.bench.runner import model_of
from anyblas._tools.bench.wall import largest_difference, median_times

PROGRAMS, OPERATORS = GROUPS = "programs", operators.GROUP
#: Each program's size.
_PROGRAMS = {
    "kalman": 100_000,
    "alignment": 200_000,
    "normals": 1_000_000,
    "shampoo": 192,
    "recommender": 50_000,
    "gpytorch": 4096,
    "regression": 2_000_000,
    "transformer": 64,
}
_HOST_SHRINKING = 64


def cases() -> Iterator[Case]:
    for name, size in _PROGRAMS.items():
        if name != "gpytorch" or find_spec(name):
            yield Case(PROGRAMS, name, "S", (), count=size)
    yield from operators.cases()


def _program(case: Case, torch: Any) -> Callable[[], tuple[Any, ...]]:
    if case.group == PROGRAMS:
        programs = import_module("anyblas._tools.bench.programs")
        program: Callable[[], tuple[Any, ...]] = getattr(programs, case.routine)(case.count)
        return program
    call = operators.call_of(case, torch)
    return lambda: (call(),)


def measure(case: Case, place: Place, *, force: bool = False) -> Measurement:
    torch, takeover = import_module("torch"), import_module("anyblas.torch._takeover")
    device = torch.device("cpu" if place is HOST else place.name)
    settings = takeover.Settings(device.type, case.routine == "mm", force or place is HOST)
    accelerate = partial(takeover.Acceleration, settings)
    torch.manual_seed(0)
    with device:
        program = _program(case, torch)
    expected = program()
    with accelerate():
        difference = max(map(largest_difference, program(), expected))
    ours, theirs = median_times([program, program], place, [accelerate, nullcontext])
    # A program's errors grow from step to step, so half the digits must agree.
    is_correct = difference <= torch.finfo(expected[0].dtype).eps ** 0.5
    return Measurement(case, ours, theirs, None, None, difference, is_correct)


def measure_accelerated(
    place: Place, group: str, names: list[str], letters: list[str], *, force: bool
) -> Results:
    """Empty filters choose every program and type."""
    if place is not HOST:
        require_cuda(place, f"--group {group}")
    if not find_spec("torch"):
        raise DeviceError(f"--group {group} needs PyTorch")
    every, force = [x for x in cases() if x.group == group], force or group == OPERATORS
    require_among("--routine", names, [case.routine for case in every])
    chosen = [
        replace(case, count=max(1, case.count // _HOST_SHRINKING)) if place is HOST else case
        for case in every
        if case.routine in (names or [case.routine]) and case.letter in (letters or [case.letter])
    ]
    measurements = [measure(case, place, force=force) for case in chosen]
    taken = "with every call taken" if force or place is HOST else "under the rules"
    label = f"PyTorch {import_module('torch').__version__}, by the wall clock, {taken}"
    return Results(place.name, model_of(place), label, measurements)
