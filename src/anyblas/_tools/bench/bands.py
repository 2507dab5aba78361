"""The band solvers, by the wall clock, on matrices with random entries that need pivots.

On CUDA, the peer for one or two bands a side is cuSPARSE, on the layout that suits it. Otherwise it
is a loop over SciPy on one core, whose time is divided by the number of cores.
"""

import ctypes
import os
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from itertools import product
from typing import Any

import numpy as np
import scipy.linalg

import anyblas
from anyblas import cublas
from anyblas._devices.device import HOST, Place
from anyblas._tools.bench.cases import Case
from anyblas._tools.bench.report import Measurement
from anyblas._tools.bench.wall import median_times
from anyblas.cublas._nvidia import open_library

GROUP = "solvers-band"
#: The order, the bands on each side, and the count.
_NARROW = (
    (64, 1, 262_144),
    (4096, 1, 4096),
    (65_536, 1, 256),
    (1 << 24, 1, 1),
    (64, 2, 131_072),
    (4096, 2, 2048),
)
#: SciPy solves no more systems than this, and its time is scaled to the batch.
_LOOPED = 256
#: cuSPARSE's numbers for LU with pivots among tridiagonal methods, and for QR among pentadiagonal.
_ALGORITHMS = {1: ("gtsv", 1), 2: ("gpsv", 0)}

_Call = Callable[[], Any]


def cases() -> Iterator[Case]:
    for letter in "SD":
        for group, (order, k, count) in product((GROUP, f"{GROUP}-across"), _NARROW):
            yield Case(group, "gbsv", letter, (order, k), count=count)
        for name, k in product(("gbsv", "pbsv"), (4, 8, 32)):
            yield Case(f"{GROUP}-wide", name, letter, (1024, k), count=4096)
        yield Case(f"{GROUP}-shared", "tbsv", letter, (365, 2), count=200_000)


def _bands(case: Case, random: np.random.Generator) -> tuple[Any, Any]:
    """The stored bands, and all those of the same matrices."""
    (order, k), count = case.sizes, 1 if case.routine == "tbsv" else case.count
    whole = random.random((count, 2 * k + 1, order), np.float32).astype(case.dtype) - 0.5
    if case.routine != "gbsv":
        whole[:, k] += k + 1
    for band in range(k):
        if case.routine != "gbsv":
            mirrored = np.roll(whole[:, -1 - band], k - band, -1)
            whole[:, band] = mirrored if case.routine == "pbsv" else 0
        whole[:, band, : k - band] = whole[:, -1 - band, band - k :] = 0
    return whole if case.routine == "gbsv" else whole[:, k:].copy(), whole


def _by_rows(whole: Any) -> list[Any]:
    """The diagonals from the lowest, with each element at the index of its row."""
    k = whole.shape[1] // 2
    return [np.roll(whole[:, k - shift], -shift, -1) for shift in range(-k, k + 1)]


def _backward_error(whole: Any, x: Any, b: Any) -> float:
    """Solutions of badly conditioned systems need not agree, so each is judged by its residual."""
    k, x = whole.shape[1] // 2, x.astype(np.float64)
    residual = sum(each * np.roll(x, k - e, -1) for e, each in enumerate(_by_rows(whole))) - b
    return float((abs(residual).max(-1) / abs(x).max(-1)).max() / abs(whole).sum(1).max())


def _put(x: Any, place: Place, *, across: bool) -> Any:
    if not across:
        return anyblas.to_device(x, place.name)
    turned = np.moveaxis(x, 0, -1).copy()
    if place is HOST:
        return np.moveaxis(turned, -1, 0)
    return import_module("torch").tensor(turned, device=place.name).movedim(-1, 0)


def _ours(case: Case, ab: Any, b: Any, place: Place) -> _Call:
    k, across = case.sizes[1], case.group.endswith("across")
    if case.routine == "tbsv":
        return partial(anyblas.tbsv, *(_put(x, place, across=False) for x in (ab, b)), uplo="L")
    ab, b = (_put(x, place, across=across) for x in (ab, b[..., None]))
    if case.routine == "pbsv":
        return lambda: anyblas.pbsv(ab, b, uplo="L")[0]
    return lambda: anyblas.gbsv(ab, b, kl=k, ku=k)[0]


def _scipy_time(case: Case, ab: Any, b: Any) -> float:
    k, share = case.sizes[1], min(1, _LOOPED / case.count)
    if case.routine == "tbsv":
        (tbtrs,) = scipy.linalg.get_lapack_funcs(("tbtrs",), (b,))
        return median_times([partial(tbtrs, ab[0], b.T, uplo="L")], HOST)[0] / (os.cpu_count() or 1)
    solve = partial(scipy.linalg.solve_banded, (k, k), check_finite=False)
    if case.routine == "pbsv":
        solve = partial(scipy.linalg.solveh_banded, lower=True, check_finite=False)
    (time,) = median_times([lambda: [*map(solve, ab[:_LOOPED], b)]], HOST)
    return time / share / min(os.cpu_count() or 1, case.count)


def _cusparse(case: Case, whole: Any, b: Any, place: Place) -> _Call:
    """It works in place, and the time to restore its operands is not counted."""
    path = import_module("cuda.pathfinder").load_nvidia_dynamic_lib("cusparse").abs_path
    library, handle, size = open_library(path), ctypes.c_void_p(), ctypes.c_size_t()
    arrays = [anyblas.to_device(x.T.copy(), place.name) for x in (*_by_rows(whole), b)]
    library.call("cusparseCreate", ctypes.byref(handle))
    (order, k), pointers = case.sizes, [ctypes.c_void_p(int(cublas.pointer(x))) for x in arrays]
    method, algorithm = _ALGORITHMS[k]
    name = f"cusparse{case.letter}{method}InterleavedBatch"
    arguments = handle, algorithm, order, *pointers, case.count
    if case.count == 1 and k == 1:
        name, arguments = f"cusparse{case.letter}gtsv2", (handle, order, 1, *pointers, order)
    library.call(f"{name}_bufferSizeExt", *arguments, ctypes.byref(size))
    arrays.append(anyblas.to_device(np.empty(size.value // 4 + 1, np.float32), place.name))
    return lambda: library.call(name, *arguments, ctypes.c_void_p(int(cublas.pointer(arrays[-1]))))


def measure(case: Case, place: Place) -> Measurement:
    random = np.random.default_rng(case.sizes)
    ab, whole = _bands(case, random)
    b = random.random((case.count, case.sizes[0]), np.float32).astype(case.dtype)
    ours = _ours(case, ab, b, place)
    error = _backward_error(whole, anyblas.to_host(ours()).reshape(b.shape), b)
    if place is not HOST and case.routine == "gbsv" and case.sizes[1] in _ALGORITHMS:
        device: Any = place
        with device.current():
            (theirs := _cusparse(case, whole, b, place))()
            time, peer_time = median_times([ours, theirs], place)
    else:
        (time,), peer_time = median_times([ours], place), _scipy_time(case, ab, b)
    # A copy moves each byte twice.
    moved = anyblas.to_device(np.zeros(ab.size // 2 + b.size, case.dtype), place.name)
    anyblas.copy(moved)
    (floor,) = median_times([partial(anyblas.copy, moved)], place)
    is_correct = error <= 30 * float(np.finfo(case.dtype).eps)
    return Measurement(case, time, peer_time, floor, floor / time, error, is_correct)
