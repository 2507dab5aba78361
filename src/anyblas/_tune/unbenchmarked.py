"""Checks of the routines that have kernels of their own, but no case in the benchmark."""

from typing import Any

import numpy as np

import anyblas
from anyblas._bench.cases import Case
from anyblas._bench.subject import tolerance
from anyblas._core.types import real_of

#: Each routine, and the letters of the types in which it is checked.
ROUTINES = {
    "potrf": "SDCZ",
    "gesv": "SDCZ",
    "rotg": "SDCZ",
    "rotmg": "SD",
    "rotm": "SD",
    "im2col": "S",
}


def _arguments(case: Case) -> tuple[tuple[Any, ...], dict[str, Any]]:
    (order,), random = case.sizes, np.random.default_rng(0)
    parts = random.uniform(1, 2, (2, case.count, order, order))
    x = (parts[0] + 1j * parts[1] if case.dtype.kind == "c" else parts[0]).astype(case.dtype)
    definite = x @ x.conj().mT / order**2 + 4 * np.eye(order, dtype=real_of(case.dtype))
    calls: dict[str, Any] = {
        "potrf": ((definite,), {"uplo": "L"}),
        "gesv": ((definite[:, ::-1], x), {}),
        "rotg": ((x, x.mT), {}),
        "rotmg": ((x, x.mT, x[::-1], x + 9), {}),
        "rotm": ((x, x.mT, [-1, 1, 2, 3, 4]), {}),
        "im2col": ((x,), {"kernel_size": 3, "padding": 1}),
    }
    return calls[case.routine]  # type: ignore[no-any-return]


def check_case(device: str, case: Case) -> None:
    """Raise unless the device agrees with the host."""
    (operands, options), outcomes = _arguments(case), []
    for place in (device, "host"):
        with anyblas.use_device(place):
            results = getattr(anyblas, case.routine)(*operands, **options)
        outcomes.append(results if isinstance(results, tuple) else (results,))
    for found, expected in zip(*outcomes, strict=True):
        if not (error := abs(found - expected).max()) <= tolerance(case) * abs(expected).max():
            raise ArithmeticError(f"a result differs from the host's by {error:.1e}")
