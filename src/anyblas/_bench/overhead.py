"""The host time of small warm calls on PyTorch's CUDA tensors, beside PyTorch's own calls."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

import anyblas
from anyblas._bench.cases import Case
from anyblas._bench.pytorch import torch_on
from anyblas._bench.report import Measurement, Results
from anyblas._devices.device import Accelerator, Place

_SIZE = 32
#: Few enough that the driver's queue never fills, so that no call waits for the device.
_CALLS, _RUNS = 200, 25


def measure_overhead(place: Place) -> Results:
    torch = torch_on(place, "--overhead")
    assert isinstance(place, Accelerator)

    def tensor(*shape: int) -> Any:
        return torch.randn(shape, device=place.name)

    a, b, c = (tensor(_SIZE, _SIZE) for _ in range(3))
    x, y, z, value = tensor(_SIZE), tensor(_SIZE), tensor(_SIZE), tensor()
    calls: dict[str, tuple[Callable[[], Any], Callable[[], Any]]] = {
        "axpy": (lambda: anyblas.axpy(x, y, out=z), lambda: torch.add(x, y, out=z)),
        "dot": (lambda: anyblas.dot(x, y, out=value), lambda: torch.dot(x, y, out=value)),
        "gemv": (lambda: anyblas.gemv(a, x, out=z), lambda: torch.mv(a, x, out=z)),
        "gemm": (lambda: anyblas.gemm(a, b, out=c), lambda: torch.mm(a, b, out=c)),
    }

    def host_time(call: Callable[[], object]) -> float:
        torch.cuda.synchronize(place.name)
        start = time.perf_counter()
        for _ in range(_CALLS):
            call()
        return (time.perf_counter() - start) / _CALLS * 1e6

    measurements = []
    for routine, (ours, theirs) in calls.items():
        mine, peers = ours().clone(), theirs()
        difference = float((mine - peers).abs().max() / peers.abs().max())
        runs = [(host_time(ours), host_time(theirs)) for _ in range(_RUNS)]
        our_time, their_time = map(median, zip(*runs, strict=True))
        case = Case("overhead", routine, "S", (_SIZE,))
        measurements.append(
            Measurement(case, our_time, their_time, None, None, difference, difference < 1e-4)
        )
    return Results(place.name, place.target.model, f"PyTorch {torch.__version__}", measurements)
