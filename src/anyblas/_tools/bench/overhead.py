"""The host time of small calls on PyTorch's and CuPy's arrays, beside their own calls."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from statistics import median
from typing import Any, NamedTuple

import numpy as np

import anyblas
from anyblas import cublas
from anyblas._core.errors import DeviceError
from anyblas._devices.device import Accelerator, Place
from anyblas._tools.bench.cases import Case
from anyblas._tools.bench.pytorch import require_cuda
from anyblas._tools.bench.report import Measurement, Results

_SIZE = 32
#: Few enough that the driver's queue never fills, so that no call waits for the device.
_CALLS, _RUNS = 200, 25
#: A size grows through these, as a sequence's length or a Krylov basis does. Each is timed once.
_GROWING = range(300, 1500, 3)
_ONE, _ZERO = np.ones(1, np.float32), np.zeros(1, np.float32)

Call = Callable[[], Any]


class _Pair(NamedTuple):
    ours: Call
    theirs: Call
    #: Where both leave their result, unless they return a new one.
    out: Any = None


def _operands(upload: Callable[[Any], Any]) -> list[Any]:
    random, shapes = np.random.default_rng(0), [(_SIZE, _SIZE)] * 3 + [(_SIZE,)] * 3 + [()]
    return [upload(random.random(shape, np.float32)) for shape in shapes]


def _into_tensors(
    torch: Any, a: Any, b: Any, c: Any, x: Any, y: Any, z: Any, value: Any
) -> dict[str, _Pair]:
    return {
        "axpy": _Pair(lambda: anyblas.axpy(x, y, out=z), lambda: torch.add(x, y, out=z), z),
        "dot": _Pair(
            lambda: anyblas.dot(x, y, out=value), lambda: torch.dot(x, y, out=value), value
        ),
        "gemv": _Pair(lambda: anyblas.gemv(a, x, out=z), lambda: torch.mv(a, x, out=z), z),
        "gemm": _Pair(lambda: anyblas.gemm(a, b, out=c), lambda: torch.mm(a, b, out=c), c),
    }


def _into_cupy_arrays(
    cupy: Any, a: Any, b: Any, c: Any, x: Any, y: Any, z: Any, value: Any
) -> dict[str, _Pair]:
    blas = import_module("cupy.cublas")
    return {
        "axpy": _Pair(lambda: anyblas.axpy(x, y, out=y), lambda: blas.axpy(1, x, y), y),
        "dot": _Pair(
            lambda: anyblas.dot(x, y, out=value), lambda: blas.dot(x, y, out=value), value
        ),
        "gemv": _Pair(lambda: anyblas.gemv(a, x, out=z), lambda: blas.gemv("N", 1, a, x, 0, z), z),
        "gemm": _Pair(
            lambda: anyblas.gemm(a, b, out=c), lambda: blas.gemm("N", "N", a, b, out=c), c
        ),
    }


def _with_gradients(a: Any) -> dict[str, _Pair]:
    return {"syrk": _Pair(lambda: anyblas.syrk(a).data, lambda: (a @ a.T).data)}


def _c_style(cupy: Any, a: Any, b: Any, c: Any, x: Any, y: Any, *_: Any) -> dict[str, _Pair]:
    """The peer is CuPy's own thin binding of cuBLAS, whose scalars go by address."""
    theirs, handle = import_module("cupy_backends.cuda.libs.cublas"), cublas.cublasCreate()
    their_handle, n = cupy.cuda.device.get_cublas_handle(), _SIZE
    pa, pb, pc, px, py = (each.data.ptr for each in (a, b, c, x, y))

    def pair(ours: Any, peers: Any, out: Any, arguments: Callable[..., Any]) -> _Pair:
        by_address = arguments(_ONE.ctypes.data, _ZERO.ctypes.data)
        calls = (
            partial(ours, handle, *arguments(1.0, 0.0)),
            partial(peers, their_handle, *by_address),
        )
        return _Pair(*calls, out)

    return {
        "axpy": pair(cublas.cublasSaxpy, theirs.saxpy, y, lambda one, _: (n, one, px, 1, py, 1)),
        "gemm": pair(
            cublas.cublasSgemm,
            theirs.sgemm,
            c,
            lambda one, zero: (0, 0, n, n, n, one, pa, n, pb, n, zero, pc, n),
        ),
    }


def _to_new_results(library: Any, upload: Callable[[Any], Any], n: int) -> dict[str, _Pair]:
    """Calls in which one size is n."""
    random = np.random.default_rng(n)
    a, b, v, x, rhs = (
        upload(random.random(shape, np.float32))
        for shape in ((n, _SIZE), (_SIZE, _SIZE), (_SIZE,), (n,), (n, 8, 1))
    )
    systems = upload(random.random((n, 8, 8), np.float32) + 8 * np.eye(8, dtype=np.float32))
    # PyTorch's plain solve would wait for the device, to look at its info.
    solve = getattr(library.linalg, "solve_ex", library.linalg.solve)
    product = getattr(library, "mm", library.dot)
    return {
        "axpy": _Pair(partial(anyblas.axpy, x, x), partial(library.add, x, x)),
        "dot": _Pair(partial(anyblas.dot, x, x), partial(library.dot, x, x)),
        "gemv": _Pair(partial(anyblas.gemv, a, v), partial(getattr(library, "mv", product), a, v)),
        "gemm": _Pair(partial(anyblas.gemm, a, b), partial(product, a, b)),
        "syrk": _Pair(partial(anyblas.syrk, a), partial(product, a, a.T)),
        "gesv": _Pair(partial(anyblas.gesv, systems, rhs), partial(solve, systems, rhs)),
    }


def measure_overhead(place: Place) -> Results:
    require_cuda(place, "--overhead")
    assert isinstance(place, Accelerator)
    libraries = [import_module(name) for name in ("torch", "cupy") if find_spec(name)]
    if not libraries:
        raise DeviceError("--overhead needs PyTorch or CuPy. Install either with CUDA support.")
    measurements = [each for library in libraries for each in _measure_beside(library, place)]
    peers = " and ".join(f"{each.__name__} {each.__version__}" for each in libraries)
    return Results(place.name, place.target.model, peers, measurements)


def _measure_beside(library: Any, place: Accelerator) -> Iterator[Measurement]:
    name = library.__name__
    if name == "torch":
        upload = partial(library.tensor, device=place.name)
        given = _into_tensors(library, *_operands(upload))
        own = "gradient", _with_gradients(_operands(upload)[0].requires_grad_())
    else:
        library.cuda.Device(place.index).use()
        upload = library.array
        given = _into_cupy_arrays(library, *_operands(partial(upload, order="F")))
        own = "c-style", _c_style(library, *_operands(partial(upload, order="F")))
    for group, pairs in (
        ("overhead", given),
        ("new-result", _to_new_results(library, upload, _SIZE)),
        own,
    ):
        for routine, pair in pairs.items():
            case = Case(f"{group}-{name}", routine, "S", (_SIZE,))
            runs = [[_host_time([call] * _CALLS, place) for call in pair[:2]] for _ in range(_RUNS)]
            our_time, their_time = map(median, zip(*runs, strict=True))
            yield _checked(case, pair, our_time, their_time)

    for sizes in (_GROWING[::2], _GROWING[1::2]):  # The first pass has the kernels compiled.
        grown = [_to_new_results(library, upload, n) for n in sizes]
        times = {routine: _first_times([x[routine] for x in grown], place) for routine in grown[0]}
    for routine, pair in grown[-1].items():
        case = Case(f"new-shape-{name}", routine, "S", (_GROWING[-1],))
        yield _checked(case, pair, *times[routine])


def _first_times(pairs: list[_Pair], place: Accelerator) -> tuple[float, float]:
    """The median time of a call that is made once, for anyblas and for the peer."""
    ours = median(_host_time([each.ours], place) for each in pairs)
    return ours, median(_host_time([each.theirs], place) for each in pairs)


def _host_time(calls: Sequence[Call], place: Accelerator) -> float:
    """The mean, in microseconds."""
    place.finish_all()
    start = time.perf_counter()
    for call in calls:
        call()
    return (time.perf_counter() - start) / len(calls) * 1e6


def _checked(case: Case, pair: _Pair, our_time: float, their_time: float) -> Measurement:
    out = pair.out
    before = None if out is None else anyblas.copy(out[None])

    def result_of(call: Call) -> Any:
        if out is None:
            results = call()
            return anyblas.to_host(results[0] if isinstance(results, tuple) else results)
        anyblas.copy(before, out=out[None])
        call()
        return anyblas.to_host(out)

    mine, peers = result_of(pair.ours), result_of(pair.theirs)
    difference = float(abs(mine - peers).max() / abs(peers).max())
    return Measurement(case, our_time, their_time, None, None, difference, difference < 1e-4)
