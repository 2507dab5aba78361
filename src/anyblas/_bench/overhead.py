"""The host time of small warm calls on PyTorch's and CuPy's arrays, beside their own calls."""

import time
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from statistics import median
from typing import Any

import numpy as np

import anyblas
from anyblas._bench.cases import Case
from anyblas._bench.pytorch import require_cuda
from anyblas._bench.report import Measurement, Results
from anyblas._core.errors import DeviceError
from anyblas._devices.device import Place

_SIZE = 32
#: Few enough that the driver's queue never fills, so that no call waits for the device.
_CALLS, _RUNS = 200, 25

#: By routine, anyblas's call and the library's own. Both leave their result in the third.
_Calls = dict[str, tuple[Callable[[], Any], Callable[[], Any], Any]]


def _operands(upload: Callable[[Any], Any]) -> list[Any]:
    random, shapes = np.random.default_rng(0), [(_SIZE, _SIZE)] * 3 + [(_SIZE,)] * 3 + [()]
    return [upload(random.random(shape, np.float32)) for shape in shapes]


def _of_torch(torch: Any, place: Any) -> _Calls:
    a, b, c, x, y, z, value = _operands(lambda each: torch.tensor(each, device=place.name))
    return {
        "axpy": (lambda: anyblas.axpy(x, y, out=z), lambda: torch.add(x, y, out=z), z),
        "dot": (lambda: anyblas.dot(x, y, out=value), lambda: torch.dot(x, y, out=value), value),
        "gemv": (lambda: anyblas.gemv(a, x, out=z), lambda: torch.mv(a, x, out=z), z),
        "gemm": (lambda: anyblas.gemm(a, b, out=c), lambda: torch.mm(a, b, out=c), c),
    }


def _of_cupy(cupy: Any, place: Any) -> _Calls:
    cupy.cuda.Device(place.index).use()
    blas = import_module("cupy.cublas")
    a, b, c, x, y, z, value = _operands(lambda each: cupy.array(each, order="F"))
    return {
        "axpy": (lambda: anyblas.axpy(x, y, out=y), lambda: blas.axpy(1, x, y), y),
        "dot": (lambda: anyblas.dot(x, y, out=value), lambda: blas.dot(x, y, out=value), value),
        "gemv": (lambda: anyblas.gemv(a, x, out=z), lambda: blas.gemv("N", 1, a, x, 0, z), z),
        "gemm": (lambda: anyblas.gemm(a, b, out=c), lambda: blas.gemm("N", "N", a, b, out=c), c),
    }


def measure_overhead(place: Place) -> Results:
    require_cuda(place, "--overhead")
    device: Any = place
    libraries = {
        name: each for name, each in (("torch", _of_torch), ("cupy", _of_cupy)) if find_spec(name)
    }
    if not libraries:
        raise DeviceError("--overhead needs PyTorch or CuPy. Install either with CUDA support.")
    measurements, peers = [], []
    for name, calls_of in libraries.items():
        library = import_module(name)
        peers.append(f"{name} {library.__version__}")
        for routine, calls in calls_of(library, place).items():
            case = Case(f"overhead-{name}", routine, "S", (_SIZE,))
            measurements.append(_measure(case, *calls, device.finish_all))
    return Results(place.name, device.target.model, " and ".join(peers), measurements)


def _measure(
    case: Case,
    ours: Callable[[], Any],
    theirs: Callable[[], Any],
    out: Any,
    wait: Callable[[], None],
) -> Measurement:
    before = anyblas.copy(out[None])

    def result_of(call: Callable[[], object]) -> Any:
        anyblas.copy(before, out=out[None])
        call()
        return anyblas.to_host(out)

    def host_time(call: Callable[[], object]) -> float:
        wait()
        start = time.perf_counter()
        for _ in range(_CALLS):
            call()
        return (time.perf_counter() - start) / _CALLS * 1e6

    mine, peers = result_of(ours), result_of(theirs)
    difference = float(abs(mine - peers).max() / abs(peers).max())
    runs = [(host_time(ours), host_time(theirs)) for _ in range(_RUNS)]
    our_time, their_time = map(median, zip(*runs, strict=True))
    return Measurement(case, our_time, their_time, None, None, difference, difference < 1e-4)
