"""Cases in which the peer is what a PyTorch user would write, on row-major CUDA tensors."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from itertools import product
from typing import Any

import anyblas
from anyblas._core.errors import DeviceError
from anyblas._devices.device import Accelerator, Place
from anyblas._tools.bench.cases import BATCHED_ORDERS, Case, batch_of, require_among
from anyblas._tools.bench.report import Measurement, Results
from anyblas._tools.bench.runner import Stopwatch, model_of
from anyblas._tools.bench.subject import tolerance
from anyblas._tools.bench.timers import timer_for
from anyblas._tools.bench.wall import largest_difference

#: anyblas's call and PyTorch's. Each makes its own result.
Pair = tuple[Callable[[], Any], Callable[[], Any]]


def require_cuda(place: Place, option: str) -> None:
    if not isinstance(place, Accelerator) or place.target.language != "cuda":
        raise ValueError(f"{option} needs a CUDA device, and the device is {place.name}")


def _cases() -> Iterator[Case]:
    yield Case("torch-products", "syrk", "B", (8192, 8192))
    yield Case("torch-products", "syrk", "B", (2048, 2048), count=32)
    yield Case("torch-products", "trmm", "B", (8192, 8192))
    yield Case("torch-products", "trmm", "B", (2048, 2048), count=32)
    for routine, order, letter in product(("gesv", "matinv", "potrf"), BATCHED_ORDERS, "SDZ"):
        yield Case("torch-solvers", routine, letter, (order,), count=batch_of(order))


def _pair(case: Case, torch: Any, device: str) -> Pair:
    dtype, n = getattr(torch, case.dtype.name), case.sizes[0]

    def normal(columns: int) -> Any:
        batch = (case.count,) if case.count > 1 else ()
        return torch.randn((*batch, n, columns), dtype=dtype, device=device)

    a = normal(n)
    if case.routine == "syrk":
        return partial(anyblas.syrk, a), partial(torch.matmul, a, a.mT)
    if case.routine == "trmm":
        b = normal(n)
        return partial(anyblas.trmm, a, b, uplo="L"), partial(torch.matmul, a.tril(), b)
    # Well conditioned, so that the results agree, and for LU with the rows in random order.
    a, linalg = (a + a.mH) / (8 * n) + torch.eye(n, device=device), torch.linalg
    if case.routine == "potrf":
        return lambda: anyblas.potrf(a, uplo="L")[0], lambda: linalg.cholesky_ex(a)[0]
    a, b = a.take_along_dim(normal(1).real.argsort(dim=1), dim=1), normal(1)
    if case.routine == "gesv":
        return lambda: anyblas.gesv(a, b)[0], lambda: linalg.solve_ex(a, b)[0]
    return lambda: anyblas.matinv(a)[0], lambda: linalg.inv_ex(a)[0]


def measure_against_torch(place: Place, names: list[str]) -> Results:
    return measure_pairs(place, "--torch", [*_cases()], names, _pair)


def measure_pairs(
    place: Place,
    option: str,
    cases: list[Case],
    names: list[str],
    pair_of: Callable[[Case, Any, str], Pair],
) -> Results:
    """The cases of those routines, or all, by the device's clock."""
    require_cuda(place, option)
    require_among("--routine", names, [case.routine for case in cases])
    try:
        torch = import_module("torch")
    except ImportError:
        raise DeviceError(f"{option} needs PyTorch. Install it with CUDA support.") from None
    watch, measurements = Stopwatch(timer_for(place)), []
    for case in (x for x in cases if x.routine in names or not names):
        ours, theirs = pair_of(case, torch, place.name)
        difference = largest_difference(ours(), theirs())
        our_time, their_time = watch.medians([ours, theirs], restore=lambda: None)
        is_correct = difference <= tolerance(case)
        measurements.append(
            Measurement(case, our_time, their_time, None, None, difference, is_correct)
        )
    return Results(place.name, model_of(place), f"PyTorch {torch.__version__}", measurements)
