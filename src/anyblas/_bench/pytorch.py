"""Cases in which the peer is what a PyTorch user would write, on row-major CUDA tensors."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import anyblas
from anyblas._bench.cases import Case
from anyblas._bench.report import Measurement, Results
from anyblas._bench.runner import Runner, tolerance
from anyblas._core.errors import DeviceError
from anyblas._devices.device import Accelerator, Place

#: anyblas's call and PyTorch's. Each makes its own result.
_Pair = tuple[Callable[[], Any], Callable[[], Any]]


def torch_on(place: Place, option: str) -> Any:
    if not isinstance(place, Accelerator) or place.target.language != "cuda":
        raise ValueError(f"{option} needs a CUDA device, and the device is {place.name}")
    try:
        return import_module("torch")
    except ImportError:
        raise DeviceError(f"{option} needs PyTorch. Install it with CUDA support.") from None


def _cases() -> Iterator[Case]:
    yield Case("torch", "syrk", "B", (8192, 8192))
    yield Case("torch", "syrk", "B", (2048, 2048), count=32)
    yield Case("torch", "trmm", "B", (8192, 8192))
    yield Case("torch", "trmm", "B", (2048, 2048), count=32)


def _pair(case: Case, torch: Any, device: str) -> _Pair:
    dtype, batch = getattr(torch, case.dtype.name), (case.count,) if case.count > 1 else ()
    a, b = (torch.randn(batch + case.sizes, dtype=dtype, device=device) for _ in range(2))
    if case.routine == "syrk":
        return partial(anyblas.syrk, a), partial(torch.matmul, a, a.mT)
    return partial(anyblas.trmm, a, b, uplo="L"), partial(torch.matmul, a.tril(), b)


def measure_against_torch(place: Place) -> Results:
    torch, measurements = torch_on(place, "--torch"), []
    runner = Runner(place)
    for case in _cases():
        ours, theirs = _pair(case, torch, place.name)
        mine, peers = ours(), theirs()
        difference = float((mine - peers).abs().max() / peers.abs().max())
        our_time, their_time = runner.medians([ours, theirs], restore=lambda: None)
        is_correct = difference <= tolerance(case)
        measurements.append(
            Measurement(case, our_time, their_time, None, None, difference, is_correct)
        )
    return Results(place.name, runner.model, f"PyTorch {torch.__version__}", measurements)
