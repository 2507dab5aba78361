"""NVIDIA's cuBLAS, with its results on the device, so that no call waits."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from cuda import pathfinder

import anyblas
from anyblas._bench.cases import Case
from anyblas._bench.peers.peer import Peer, capitalised, classic_name
from anyblas._bench.problem import Flag, Problem, Table
from anyblas._bench.timers import Timer
from anyblas._core.errors import DeviceError

#: Each kind of flag's letters, in the order of its enum.
_LETTERS = {"trans": "NTC", "uplo": "LU", "diag": "NU", "side": "LR"}
_HOST_POINTERS, _DEVICE_POINTERS = 0, 1
_SHORT_TYPES = {"H": 2, "B": 14}
_COMPUTE_32F, _DEFAULT_ALGORITHM = 68, -1


class Cublas(Peer):
    def __init__(self, library: ctypes.CDLL, device: Any) -> None:
        self._library, self._handle, version = library, ctypes.c_void_p(), ctypes.c_int()
        self._device = device
        with device.current():
            self._call("cublasCreate_v2", ctypes.byref(self._handle))
        self._call("cublasGetVersion_v2", self._handle, ctypes.byref(version))
        self.name = f"cuBLAS {version.value // 10000}.{version.value // 100 % 100}"

    def bind(self, case: Case, problem: Problem) -> Callable[[], object] | None:
        name, arguments = f"cublas{capitalised(classic_name(case, problem))}", problem.arguments
        if hasattr(self._library, f"{name}_v2"):
            name += "_v2"
        if case.letter in _SHORT_TYPES:
            name = f"cublas{capitalised(problem.name)}Ex"
            arguments = _accumulating_in_float32(arguments, _SHORT_TYPES[case.letter])
        if problem.result is not None:
            arguments += (problem.result,)
        mode = _HOST_POINTERS if problem.result is None else _DEVICE_POINTERS
        self._call("cublasSetPointerMode_v2", self._handle, mode)
        self._tables = {id(x): self._upload(x.items) for x in arguments if isinstance(x, Table)}
        translated = [_translated(self._tables.get(id(each), each)) for each in arguments]
        return lambda: self._call(name, self._handle, *translated)

    def _upload(self, items: Any) -> Any:
        """The table of a batch's addresses."""
        addresses = _address_of(items) + items.strides[0] * np.arange(items.shape[0])
        return anyblas.to_device(addresses, self._device.name)

    def _call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self._library, name)(*arguments):
            raise DeviceError(f"{name} failed with status {status}")


def _accumulating_in_float32(arguments: tuple[Any, ...], stored: int) -> tuple[Any, ...]:
    """gemm's arguments, with the type after each matrix, and with float32 scalars."""
    typed: list[Any] = []
    for each in arguments:
        typed.append(np.float32(each) if isinstance(each, np.generic) else each)
        if not isinstance(each, Flag | int | np.generic):
            typed.append(stored)
    return (*typed, _COMPUTE_32F, _DEFAULT_ALGORITHM)


def _translated(argument: Any) -> Any:
    if isinstance(argument, Flag):
        return _LETTERS[argument.kind].index(argument.letter)
    if isinstance(argument, np.generic):
        return np.array(argument).ctypes.data_as(ctypes.c_void_p)
    if isinstance(argument, int):
        return ctypes.c_int64(argument)  # Strides have 64 bits, and the low half serves as an int.
    return ctypes.c_void_p(_address_of(argument))


def _address_of(array: Any) -> int:
    return int(array.__cuda_array_interface__["data"][0])


def load(timer: Timer) -> Peer | None:
    try:
        path = pathfinder.load_nvidia_dynamic_lib("cublas").abs_path
    except pathfinder.DynamicLibNotFoundError:
        return None
    return Cublas(ctypes.CDLL(path), timer.place)
