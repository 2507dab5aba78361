"""cuBLAS, with its results on the device, so that no call waits."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import anyblas
from anyblas import cublas
from anyblas._core.types import INT32
from anyblas._tools.bench.cases import Case
from anyblas._tools.bench.peers.peer import NoPeerError, Peer, capitalised, classic_name
from anyblas._tools.bench.problem import Flag, Problem, Table
from anyblas._tools.bench.timers import Timer

#: Each kind of flag's letters, in the order of its enum.
_LETTERS = {"trans": "NTC", "uplo": "LU", "diag": "NU", "side": "LR"}
_SHORT_TYPES = {"H": cublas.CUDA_R_16F, "B": cublas.CUDA_R_16BF}


class Cublas(Peer):
    def __init__(self, device: str, library: str | None) -> None:
        self._device, self._handle = device, cublas.cublasCreate(device, library)
        version = cublas.cublasGetVersion(self._handle)
        release = f"cuBLAS {version // 10000}.{version // 100 % 100}"
        self.name = release if library else "anyblas.cublas"

    def bind(self, case: Case, problem: Problem) -> Callable[[], object] | None:
        name, arguments = capitalised(classic_name(case, problem)), problem.arguments
        if case.letter in _SHORT_TYPES:
            name = f"{capitalised(problem.name)}Ex"
            arguments = _accumulating_in_float32(arguments, _SHORT_TYPES[case.letter])
        mode = cublas.CUBLAS_POINTER_MODE_HOST
        if problem.result is not None:
            mode, cast = cublas.CUBLAS_POINTER_MODE_DEVICE, problem.name == "iamax"
            arguments += (cublas.pointer(problem.result, INT32 if cast else None),)
        cublas.cublasSetPointerMode(self._handle, mode)
        function = getattr(cublas, f"cublas{name}")
        return partial(function, self._handle, *map(self._translated, arguments))

    def _translated(self, argument: Any) -> Any:
        if isinstance(argument, Flag):
            return _LETTERS[argument.kind].index(argument.letter)
        if isinstance(argument, Table):
            items = argument.items
            addresses = int(cublas.pointer(items)) + items.strides[0] * np.arange(items.shape[0])
            return anyblas.to_device(addresses, self._device)
        return argument


def _accumulating_in_float32(arguments: tuple[Any, ...], stored: int) -> tuple[Any, ...]:
    """gemm's arguments, with the type after each matrix."""
    typed: list[Any] = []
    for each in arguments:
        typed += [each] if isinstance(each, Flag | int | np.generic) else [each, stored]
    return (*typed, cublas.CUBLAS_COMPUTE_32F, cublas.CUBLAS_GEMM_DEFAULT)


def load(timer: Timer) -> Peer:
    try:
        return Cublas(timer.place.name, "nvidia")
    except cublas.CublasError as error:
        raise NoPeerError(f"cuBLAS cannot be used ({error})") from error


def load_interface(timer: Timer) -> Peer:
    return Cublas(timer.place.name, None)
