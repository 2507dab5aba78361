"""Calls of the kinds that programs make, at sizes drawn from a seed, timed by the wall clock.

The peer is what a user would write: PyTorch on CUDA, and NumPy on the host. Arrays are row-major,
except in the kinds that are about layouts, and each call makes its own result.
"""

import random
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from math import exp, log
from typing import Any

import numpy as np
import scipy.linalg

import anyblas
from anyblas._core.errors import DeviceError
from anyblas._devices.device import HOST, Accelerator, Place
from anyblas._tools.bench.cases import Case, require_among
from anyblas._tools.bench.pytorch import require_cuda
from anyblas._tools.bench.report import Measurement, Results
from anyblas._tools.bench.runner import model_of
from anyblas._tools.bench.subject import tolerance
from anyblas._tools.bench.wall import largest_difference, median_times

GROUP = "everyday"
#: The range of each kind of size. A size is drawn evenly on a logarithmic scale.
_RANGES = {
    "tiny": (2, 12),
    "few": (1, 64),
    "heads": (4, 32),
    "many": (32, 512),
    "rows": (16, 2048),
    "order": (41, 104),
    "large": (300, 3000),
    "width": (768, 8192),
    "batch": (10**4, 3 * 10**5),
    "points": (10**6, 10**7),
}
#: A CPU's widths, counts and points are this many times smaller.
_SHRINKING = {"width": 4, "many": 2, "large": 2, "batch": 2, "points": 4}
_DRAWS = 3

_Pair = tuple[Callable[[], Any], Callable[[], Any]]


class _Numpy:
    def __init__(self, case: Case) -> None:
        self.module, self._dtype = np, case.dtype

    def normal(self, *shape: int) -> Any:
        return np.random.default_rng(shape).standard_normal(shape, np.float32).astype(self._dtype)

    def dominant(self, rows: int, columns: int) -> Any:
        return self.normal(rows, columns) / rows + np.eye(rows, columns, dtype=self._dtype)

    def solve_lower(self, a: Any, b: Any) -> Any:
        return scipy.linalg.solve_triangular(a, b, lower=True, check_finite=False)

    def column_norms(self, a: Any) -> Any:
        return np.linalg.norm(a, axis=0)


class _Torch(_Numpy):
    def __init__(self, case: Case, device: str) -> None:
        self.module = import_module("torch")
        self._options = {"dtype": getattr(self.module, case.dtype.name), "device": device}

    def normal(self, *shape: int) -> Any:
        return self.module.randn(shape, **self._options)

    def dominant(self, rows: int, columns: int) -> Any:
        return self.normal(rows, columns) / rows + self.module.eye(rows, columns, **self._options)

    def solve_lower(self, a: Any, b: Any) -> Any:
        return self.module.linalg.solve_triangular(a, b, upper=False)

    def column_norms(self, a: Any) -> Any:
        return self.module.linalg.vector_norm(a, dim=0)


def _product(a: Any, b: Any) -> _Pair:
    return partial(anyblas.gemm, a, b), lambda: a @ b


def _gram(peer: _Numpy, points: int, tiny: int) -> _Pair:
    a = peer.normal(points, tiny)
    return partial(anyblas.syrk, a, trans="T"), lambda: a.T @ a


def _many_vectors(peer: _Numpy, many: int, m: int, n: int) -> _Pair:
    a, x = peer.normal(m, n), peer.normal(many, n)
    return partial(anyblas.gemv, a, x), lambda: x @ a.T


def _column_norms(peer: _Numpy, order: int) -> _Pair:
    a = peer.normal(order, order)
    return partial(anyblas.nrm2, a.T), partial(peer.column_norms, a)


def _column_sums(peer: _Numpy, points: int, tiny: int) -> _Pair:
    a = abs(peer.normal(points, tiny))
    return partial(anyblas.sum, a.T), lambda: a.sum(0)


def _outer(peer: _Numpy, points: int, tiny: int) -> _Pair:
    x, y = peer.normal(points), peer.normal(tiny)
    return partial(anyblas.ger, x, y), partial(peer.module.outer, x, y)


def _scaled_columns(peer: _Numpy, points: int, tiny: int) -> _Pair:
    a, x = peer.normal(points, tiny), peer.normal(tiny)
    return partial(anyblas.dgmm, a, x, side="R"), lambda: a * x


def _triangle(peer: _Numpy, many: int, order: int) -> _Pair:
    a, x = peer.dominant(order, order), peer.normal(many, order)
    return partial(anyblas.trsv, a, x, uplo="L"), lambda: peer.solve_lower(a, x.T).T


def _tall_fit(peer: _Numpy, rows: int, columns: int) -> _Pair:
    a, b = peer.dominant(rows, columns), peer.normal(rows, 1)
    return lambda: anyblas.gels(a, b)[0], lambda: peer.module.linalg.lstsq(a, b)[0]


def _system(peer: _Numpy, order: int) -> _Pair:
    a, b = peer.dominant(order, order), peer.normal(order, 1)
    return lambda: anyblas.gesv(a, b)[0], partial(peer.module.linalg.solve, a, b)


def _attention(peer: _Numpy, count: int, heads: int, tokens: int) -> _Pair:
    queries, keys = peer.normal(2, count, tokens, heads, 64).swapaxes(2, 3)
    return _product(queries, keys.mT)


def _batch_last(peer: _Numpy, count: int, order: int) -> _Pair:
    return _product(*peer.module.moveaxis(peer.normal(2, order, order, count), -1, 1))


def _times_vector(a: Any, x: Any) -> _Pair:
    return partial(anyblas.gemv, a, x), lambda: a @ x


def _added_row(peer: _Numpy, m: int, n: int) -> _Pair:
    x, a = peer.normal(n), peer.normal(n, m).T
    return partial(anyblas.axpy, x, a), lambda: x + a


#: Each kind's sizes, and what makes its two calls of them.
_Kinds = dict[str, tuple[str, Callable[..., _Pair]]]
_ROW_MAJOR: _Kinds = {
    "linear": ("rows width width", lambda p, m, n, k: _product(p.normal(m, k), p.normal(n, k).T)),
    "linear-batch": (
        "many few width width",
        lambda p, count, m, n, k: _product(p.normal(count, m, k), p.normal(n, k).T),
    ),
    "many-vectors": ("many width width", _many_vectors),
    "tiny-left": (
        "batch tiny",
        lambda p, count, n: _product(p.normal(n, n), p.normal(count, n, n)),
    ),
    "tiny-right": (
        "batch tiny",
        lambda p, count, n: _product(p.normal(count, n, n), p.normal(n, n).T),
    ),
    "points": ("points tiny tiny", lambda p, m, n, k: _product(p.normal(m, k), p.normal(k, n))),
    "gram": ("points tiny", _gram),
    "dots": (
        "batch many",
        lambda p, count, k: _product(p.normal(count, 1, k), p.normal(count, k, 1)),
    ),
    "decoding": (
        "many rows",
        lambda p, count, n: _product(p.normal(count, 1, 128), p.normal(count, 128, n)),
    ),
    "batch": ("rows order", lambda p, count, n: _product(*p.normal(2, count, n, n))),
    "square": ("large", lambda p, n: _product(p.normal(n, n), p.normal(n, n))),
    "column-norms": ("width", _column_norms),
    "column-sums": ("points tiny", _column_sums),
    "outer": ("points tiny", _outer),
    "scaled-columns": ("points tiny", _scaled_columns),
    "triangle": ("many large", _triangle),
}
_SOLVERS: _Kinds = {"tall-fit": ("batch few", _tall_fit), "system": ("large", _system)}
_LAYOUTS: _Kinds = {
    "attention": ("tiny heads many", _attention),
    "weight-gradient": (
        "rows width width",
        lambda p, k, m, n: _product(p.normal(k, m).T, p.normal(k, n)),
    ),
    "batch-last": ("batch tiny", _batch_last),
    "points-last": (
        "points tiny tiny",
        lambda p, m, n, k: _product(p.normal(k, m).T, p.normal(k, n)),
    ),
    "interior": ("large", lambda p, n: _product(*p.normal(2, n + 2, n + 2)[:, 1:-1, 1:-1])),
    "sliced-vector": (
        "width width",
        lambda p, m, n: _times_vector(p.normal(m, n + 3)[:, 3:].T, p.normal(m, 3)[:, 1]),
    ),
    "every-other": (
        "width width",
        lambda p, m, n: _times_vector(p.normal(m, 2 * n)[:, ::2], p.normal(n)),
    ),
    "added-row": ("width many", _added_row),
}
_GROUPS = {GROUP: _ROW_MAJOR, f"{GROUP}-solvers": _SOLVERS, f"{GROUP}-layouts": _LAYOUTS}
_KINDS = _ROW_MAJOR | _SOLVERS | _LAYOUTS
#: The peers have these in no 16-bit type.
_WITHOUT_BFLOAT16 = "triangle", *_SOLVERS


def cases(seed: int, *, on_host: bool) -> Iterator[Case]:
    draws = random.Random(seed)

    def size(kind: str) -> int:
        drawn = exp(draws.uniform(*map(log, _RANGES[kind])))
        return round(drawn / (_SHRINKING.get(kind, 1) if on_host else 1))

    for group, kinds in _GROUPS.items():
        for name, (sizes, _) in kinds.items():
            for letter in ("SD" if on_host or name in _WITHOUT_BFLOAT16 else "BSD") * _DRAWS:
                yield Case(group, name, letter, tuple(map(size, sizes.split())))


def measure(case: Case, place: Place) -> Measurement:
    peer = _Torch(case, place.name) if isinstance(place, Accelerator) else _Numpy(case)
    calls = _KINDS[case.routine][1](peer, *case.sizes)
    difference = largest_difference(*(call() for call in calls))
    our_time, their_time = median_times(calls, place)
    is_correct = difference <= tolerance(case)
    return Measurement(case, our_time, their_time, None, None, difference, is_correct)


def measure_everyday(place: Place, seed: int, names: list[str], letters: list[str]) -> Results:
    """Empty filters choose every kind and type."""
    if place is not HOST:
        require_cuda(place, f"--group {GROUP}")
    require_among("--routine", names, _KINDS)
    try:
        peer = import_module("numpy" if place is HOST else "torch")
    except ImportError:
        raise DeviceError(f"--group {GROUP} needs PyTorch. Install it with CUDA support.") from None
    chosen = [
        case
        for case in cases(seed, on_host=place is HOST)
        if case.routine in (names or _KINDS) and case.letter in (letters or "BSD")
    ]
    with anyblas.use_device(HOST):
        measurements = [measure(case, place) for case in chosen]
    label = f"{peer.__name__} {peer.__version__}, by the wall clock, with seed {seed}"
    return Results(place.name, model_of(place), label, measurements)
