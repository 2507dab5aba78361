"""NVIDIA's own cuBLAS, loaded at run time."""

import ctypes
from functools import cache
from importlib import import_module
from typing import Any

from anyblas.cublas import _enums as enums
from anyblas.cublas._errors import CublasError


class NvidiaLibrary:
    def __init__(self, path: str) -> None:
        self.path = path
        try:
            self._library = ctypes.CDLL(path)
        except OSError as error:
            raise _missing(f"{path} cannot be loaded: {error}") from None
        self._function = cache(self._find)

    def call(self, name: str, *arguments: Any) -> None:
        """Call a function with arguments that have their C types."""
        if status := self._function(name)(*arguments):
            raise CublasError(status, f"{name}: refused by {self.path}")

    def _find(self, name: str) -> Any:
        # Without its suffix, a name that has one would be that of the legacy interface.
        stem = name.removesuffix("_64")
        for symbol in (f"{stem}_v2{name.removeprefix(stem)}", name):
            if hasattr(self._library, symbol):
                return getattr(self._library, symbol)
        complaint = f"{name}: {self.path} has neither {name}_v2 nor {name}"
        raise CublasError(enums.CUBLAS_STATUS_NOT_SUPPORTED, complaint)


@cache
def open_library(library: str) -> NvidiaLibrary:
    if library != "nvidia":
        return NvidiaLibrary(library)
    try:
        pathfinder = import_module("cuda.pathfinder")
    except ImportError:
        raise _missing(
            'cuda-pathfinder is missing. Install the extra "cuda13" or "cuda12"'
        ) from None
    try:
        return NvidiaLibrary(pathfinder.load_nvidia_dynamic_lib("cublas").abs_path)
    except pathfinder.DynamicLibNotFoundError as error:
        raise _missing(f"cuda-pathfinder found no cuBLAS. {error}") from None


def _missing(complaint: str) -> CublasError:
    return CublasError(enums.CUBLAS_STATUS_NOT_INITIALIZED, f"cublasCreate: {complaint}")
