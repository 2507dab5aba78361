"""gemm's faster types and forms on CUDA, beside PyTorch's, by the device's clock."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import anyblas
from anyblas._devices.device import Place
from anyblas._tools.bench.cases import Case
from anyblas._tools.bench.pytorch import Pair, measure_pairs
from anyblas._tools.bench.report import Results

GROUP = "products"
_WIDTHS = (4096, 4096), (14_336, 4096), (4096, 14_336)


def cases() -> Iterator[Case]:
    for letter, order in (("D", 8192), ("D", 16_384), ("Z", 4096), ("Z", 8192)):
        yield Case(f"{GROUP}-ozaki", "ozaki", letter, (order,) * 3)
    for name, letter, order in (("spread", "D", 8192), ("spread", "Z", 4096), ("small", "D", 2048)):
        yield Case(f"{GROUP}-ozaki-in-vain", f"ozaki-{name}", letter, (order,) * 3)
    for name, rows, widths in product(("float8", "bias"), (16, 128, 1024, 8192), _WIDTHS):
        yield Case(f"{GROUP}-{name}", name, "B", (rows, *widths))
    for count, rows in product((8, 32, 128), (4096, 32_768)):
        yield Case(f"{GROUP}-grouped", "gemm_grouped", "B", (rows, 2048, 4096), count=count)


def _pair(case: Case, torch: Any, device: str) -> Pair:
    """b is stored as a linear layer's weights are."""
    (m, n, k), dtype = case.sizes, getattr(torch, case.dtype.name)
    normal: Callable[..., Any] = partial(torch.randn, dtype=dtype, device=device)
    a, b = normal(m, k), normal(*[case.count] * (case.count > 1), n, k).mT
    if case.routine == "ozaki-spread":  # The guard refuses this.
        spread = 2.0 ** torch.randint(-200, 200, (k,), device=device).double()
        a, b = a * spread, b / spread[:, None]
    if case.routine.startswith("ozaki"):
        ieee = torch.matmul if case.routine == "ozaki" else anyblas.gemm
        return partial(anyblas.gemm, a, b, precision="ozaki"), partial(ieee, a, b)
    if case.routine == "bias":
        bias = normal(n)
        return partial(anyblas.gemm, a, b, bias, beta=1), partial(torch.addmm, bias, a, b)
    if case.routine == "float8":
        a, b = a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn)
        scales = torch.rand(m, 1, device=device), torch.rand(1, n, device=device)
        named = {"scale_a": scales[0], "scale_b": scales[1], "out_dtype": dtype}
        return partial(anyblas.gemm, a, b, **named), partial(torch._scaled_mm, a, b, **named)
    # The groups are uneven, and every seventh is empty.
    shares = torch.rand(case.count, device=device).square()
    shares[::7] = 0
    ends = (shares.cumsum(0) / shares.sum() * m).round().int()
    return partial(anyblas.gemm_grouped, a, b, ends), partial(torch._grouped_mm, a, b, ends)


def measure_products(place: Place, names: list[str]) -> Results:
    return measure_pairs(place, f"--group {GROUP}", [*cases()], names, _pair)
