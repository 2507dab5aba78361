"""`anyblas.linalg` beside the fastest of the array libraries' own, by the wall clock.

On CUDA those are PyTorch, CuPy and JAX, as far as they are installed, and on the host NumPy. Arrays
are row-major, and each call makes its own results.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import product
from typing import Any, NamedTuple

import numpy as np

import anyblas
from anyblas._devices.device import HOST, Place
from anyblas._tools.bench import bands
from anyblas._tools.bench.cases import Case, require_among, shifted, shrunk
from anyblas._tools.bench.pytorch import require_cuda
from anyblas._tools.bench.report import Measurement, Results
from anyblas._tools.bench.runner import model_of
from anyblas._tools.bench.subject import tolerance
from anyblas._tools.bench.wall import largest_difference, median_times

GROUP = "solvers"
#: The function that times each of these routines.
ALIASES = {
    "gesv": "solve",
    "matinv": "inv",
    "potrf": "cholesky",
    "orgqr": "qr",
    "gtsv": "gbsv",
    "syev": "eigh",
    "gesvd": "svd",
    "gelss": "lstsq",
}
_BATCHES = {3: 262_144, 8: 65_536, 16: 16_384, 32: 4096, 64: 1024, 128: 256}
_TALL = 1 << 20, 64
#: These take a batch one matrix at a time, which takes seconds where JAX takes milliseconds.
_LOOPING = {"qr": ("torch", "cupy"), "eigh": ("torch",)}

_Call = Callable[[], Any]


def _listed() -> Iterator[tuple[str, str, tuple[int, ...], int]]:
    """Each case's group, function, sizes and count."""
    batched = {
        "batched": "solve inv cholesky slogdet qr",
        "spectral": "eigh svd",
        "gradients": "solve inv cholesky",
        "jax": "solve inv cholesky",
    }
    for group, names in batched.items():
        for name, (order, count) in product(names.split(), _BATCHES.items()):
            yield group, name, (order,), count
    for name, order in product(("solve", "cholesky", "qr"), (512, 2048, 8192)):
        yield "large", name, (order,), 1
    for name, order in product(("solve", "cholesky"), (256, 1024)):
        yield "large", name, (order,), 64
    yield from (("large", name, _TALL, 1) for name in ("qr", "lstsq"))
    for name, order in product(("eigh", "svd"), (256, 512)):
        yield "spectral-large", name, (order,), 64
    for sizes in ((60, 3), (3, 60)):
        yield "spectral-oblong", "svd", sizes, 4096
    for name, order in product(("solve", "inv"), (300, 1000, 3000, 6000, 16_384)):
        yield "single", name, (order,), 1
    for sizes in ((10**4, 10), (10**5, 30), (10**6, 100), (10**7, 4)):
        yield "tall", "gels", sizes, 1


def cases() -> Iterator[Case]:
    for letter, (group, name, sizes, count) in product("SD", _listed()):
        yield Case(f"{GROUP}-{group}", name, letter, sizes, count=count)
    yield from bands.cases()


def _operands(case: Case) -> list[Any]:
    """They are well conditioned, so that results agree, and a solve must still swap its rows."""
    random, (rows, columns) = np.random.default_rng(case.sizes), (case.sizes[0], case.sizes[-1])
    batch = (case.count,) if case.count > 1 else ()
    a = random.random((*batch, rows, columns), np.float32).astype(case.dtype) - 0.5
    if case.routine == "eigh":
        a = a + a.mT
    elif rows == columns and case.routine != "svd":
        a = (a + a.mT if case.routine == "cholesky" else a) / (2 * rows)
        np.einsum("...ii->...i", a)[...] += 1
        if case.routine in ("solve", "inv", "slogdet"):
            a = a[..., random.permutation(rows), :].copy() * case.dtype.type(1.5)
    b = random.random((*batch, rows, 1), np.float32).astype(case.dtype)
    return [a, b] if case.routine in ("solve", "lstsq", "gels") else [a]


class _Library(NamedTuple):
    name: str
    linalg: Any
    array: Callable[[Any], Any]


def _library(name: str, place: Place) -> _Library:
    module, index = import_module(name), getattr(place, "index", 0)
    if name == "torch":
        device = "cpu" if place is HOST else place.name
        return _Library(name, module.linalg, partial(module.tensor, device=device))
    if name == "jax":
        module.config.update("jax_enable_x64", True)
        device = module.devices("cpu" if place is HOST else "gpu")[index]
        return _Library(name, module.numpy.linalg, partial(module.device_put, device=device))
    if name == "cupy":
        module.cuda.Device(index).use()
    return _Library(name, module.linalg, module.asarray)


def _has_gradient(case: Case) -> bool:
    return case.group.endswith(("gradients", "jax"))


def _function(case: Case, linalg: Any) -> Callable[..., Any]:
    """What a user would write. Of least squares, only the solution is wanted."""
    if case.routine in ("lstsq", "gels"):
        # By default, 10^7 rows of float32 would count as having no rank.
        fit = partial(linalg.lstsq, rcond=1e-5)
        is_ours = linalg is anyblas.linalg and case.routine == "gels"
        return lambda a, b: (anyblas.gels if is_ours else fit)(a, b)[0]
    function: Callable[..., Any] = getattr(linalg, case.routine)
    return partial(function, full_matrices=False) if case.routine == "svd" else function


def _call(case: Case, library: _Library, linalg: Any, arrays: list[Any]) -> _Call:
    function, has_gradient = _function(case, linalg), _has_gradient(case)
    if library.name == "jax":
        jax, every = import_module("jax"), (*range(len(arrays)),)
        gradient = jax.grad(lambda *given: (function(*given) ** 2).sum(), every)
        compiled = jax.jit(gradient if has_gradient else function)
        return lambda: jax.block_until_ready(compiled(*arrays))
    if not has_gradient:
        return partial(function, *arrays)
    leaves, grad = [x.requires_grad_() for x in arrays], import_module("torch").autograd.grad
    return lambda: grad(function(*leaves).square().sum(), leaves)


def _on_host(results: Any) -> list[Any]:
    return [*map(anyblas.to_host, results if isinstance(results, tuple) else (results,))]


def _residual(case: Case, a: Any, found: list[Any]) -> float:
    """Spectra are held against their matrix, since a peer's own errors can pass the bound."""
    u, values, vh = (found[1], found[0], found[1].mT) if case.routine == "eigh" else found
    identity = np.eye(values.shape[-1])
    ordered = np.sort(values) if case.routine == "eigh" else -np.sort(-abs(values))
    made = u * values[..., None, :] @ vh, u.mT @ u, vh @ vh.mT, values
    return max(map(largest_difference, made, (a, identity, identity, ordered)))


def _libraries(case: Case, place: Place) -> list[str]:
    """The first is the one whose arrays anyblas is given."""
    if case.group.startswith(bands.GROUP):
        return ["scipy"]
    if _has_gradient(case):
        return ["jax" if case.group.endswith("jax") else "torch"]
    return ["numpy"] if place is HOST else [*filter(_has_gpu, ("torch", "cupy", "jax"))]


def _has_gpu(name: str) -> bool:
    """Whether the library is installed, and is not a build for CPUs alone."""
    if not find_spec(name):
        return False
    if name == "torch":
        return bool(import_module(name).cuda.is_available())
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    return name != "jax" or import_module(name).default_backend() == "gpu"


def _can_run(case: Case, place: Place) -> bool:
    needed = _libraries(case, place)[:1]
    if place is HOST:
        return any(map(find_spec, needed))
    return any(map(_has_gpu, ["torch"] if case.group.endswith("across") else needed))


def measure(case: Case, place: Place) -> Measurement:
    if case.group.startswith(bands.GROUP):
        return bands.measure(case, place)
    operands, calls = _operands(case), list[_Call]()
    names = _libraries(case, place)
    for library in (_library(name, place) for name in names):
        arrays = [*map(library.array, operands)]
        if not calls:
            calls.append(_call(case, library, anyblas.linalg, arrays))
        if "jax" in names and library.name in _LOOPING.get(case.routine, ()) and case.count > 256:
            continue
        # Some peers fail on large batches. NumPy can then check a result, but not a gradient.
        with nullcontext() if _has_gradient(case) else suppress(RuntimeError):
            theirs = _call(case, library, library.linalg, arrays)
            expected = _on_host(theirs())
            calls.append(theirs)
    if len(calls) == 1:
        expected = _on_host(_function(case, np.linalg)(*operands))
    found = _on_host(calls[0]())
    if case.routine in ("eigh", "svd"):
        difference = _residual(case, operands[0], found)
    else:
        difference = max(map(largest_difference, found, expected))
    ours, *peers = median_times(calls, place)
    is_correct = difference <= 4 * tolerance(case)
    return Measurement(case, ours, min(peers, default=None), None, None, difference, is_correct)


def _shifted(case: Case) -> Case:
    moved = shifted(case)
    if case.group.startswith(bands.GROUP):  # The number of bands stays.
        return replace(moved, sizes=(moved.sizes[0], case.sizes[1]))
    return moved


def measure_solvers(
    place: Place, groups: list[str], names: list[str], letters: list[str], *, shift: bool
) -> Results:
    """Empty filters choose every function and type. Groups whose library is absent are left out."""
    if place is not HOST:
        require_cuda(place, f"--group {GROUP}")
    every = [x for x in cases() if _can_run(x, place)]
    names = [ALIASES.get(name, name) for name in names]
    require_among("--group", groups, [GROUP, *(case.group for case in every)])
    require_among("--routine", names, [case.routine for case in every])
    chosen = [
        shrunk(case) if place is HOST else case
        for case in every
        if {GROUP, case.group} & {*groups}
        and case.routine in (names or [case.routine])
        and case.letter in (letters or "SD")
    ]
    with anyblas.use_device(HOST):
        measurements = [measure(_shifted(case) if shift else case, place) for case in chosen]
    peers = dict.fromkeys(name for case in chosen for name in _libraries(case, place))
    if "scipy" in peers and place is not HOST:
        peers["cusparse"] = None
    label = f"the fastest of {', '.join(peers)}, by the wall clock"
    return Results(place.name, model_of(place), label, measurements)
