"""A handle's settings. Its stream is in _handles.py."""

import ctypes
import operator
from collections.abc import Callable
from typing import Annotated, Any

from anyblas._classic.pointers import pointer_to
from anyblas.cublas import _enums as enums
from anyblas.cublas._errors import reported, succeeds
from anyblas.cublas._handles import MATH_FLAGS, Handle, opened

_WORKSPACE_ALIGNMENT = 256


def _set(handle: Handle, setting: str, given: Any, check: Callable[[Any], int]) -> int:
    name = f"cublasSet{setting}"
    opened(name, handle)
    with reported(name):
        handle._forward(name, ctypes.c_int(given))
        return check(given)


def _hint(handle: Handle, setting: str, given: Any, check: Callable[[Any], int]) -> None:
    checked = _set(handle, setting, given, check)
    handle._hints[setting] = checked


def _hinted(handle: Handle, setting: str, default: int = 0) -> int:
    return opened(f"cublasGet{setting}", handle)._hints.get(setting, default)


def _count(given: Any) -> int:
    if operator.index(given) < 0:
        raise ValueError(f"the count is {given}, but must be at least 0")
    return operator.index(given)


def _math_mode(mode: int) -> int:
    plain = enums.cublasMath_t(mode & ~MATH_FLAGS)
    return mode if mode & MATH_FLAGS else plain


@succeeds
def cublasSetPointerMode(handle: Handle, mode: Annotated[int, "cublasPointerMode_t"]) -> None:
    """Say whether scalars are read at the call, or on the device. Numbers serve in either mode."""
    handle._pointer_mode = _set(handle, "PointerMode", mode, enums.cublasPointerMode_t)


def cublasGetPointerMode(handle: Handle) -> Annotated[int, "cublasPointerMode_t *mode"]:
    """The handle's pointer mode."""
    return opened("cublasGetPointerMode", handle)._pointer_mode


@succeeds
def cublasSetMathMode(handle: Handle, mode: Annotated[int, "cublasMath_t"]) -> None:
    """The two modes for tensor operations permit TF32, and the flag for fixed point "ozaki"."""
    handle._math_mode = _set(handle, "MathMode", mode, _math_mode)


def cublasGetMathMode(handle: Handle) -> Annotated[int, "cublasMath_t *mode"]:
    """The handle's math mode."""
    return opened("cublasGetMathMode", handle)._math_mode


@succeeds
def cublasSetWorkspace(
    handle: Handle,
    workspace: Annotated[Any, "void *"],
    workspaceSizeInBytes: Annotated[int, "size_t"],
) -> None:
    """anyblas checks its alignment, and takes its own workspace in the stream's order."""
    opened("cublasSetWorkspace", handle)
    with reported("cublasSetWorkspace"):
        address, size = pointer_to(workspace, "workspace").address, _count(workspaceSizeInBytes)
        handle._forward("cublasSetWorkspace", ctypes.c_void_p(address), ctypes.c_size_t(size))
        if address % _WORKSPACE_ALIGNMENT:
            raise ValueError(f"workspace must start on a multiple of {_WORKSPACE_ALIGNMENT} bytes")


@succeeds
def cublasSetAtomicsMode(handle: Handle, mode: Annotated[int, "cublasAtomicsMode_t"]) -> None:
    """anyblas's results repeat bit for bit in either mode."""
    _hint(handle, "AtomicsMode", mode, enums.cublasAtomicsMode_t)


def cublasGetAtomicsMode(handle: Handle) -> Annotated[int, "cublasAtomicsMode_t *mode"]:
    """What was last set."""
    return _hinted(handle, "AtomicsMode", enums.CUBLAS_ATOMICS_NOT_ALLOWED)


@succeeds
def cublasSetSmCountTarget(handle: Handle, smCountTarget: int) -> None:
    """anyblas plans for the whole device whatever this is."""
    _hint(handle, "SmCountTarget", smCountTarget, _count)


def cublasGetSmCountTarget(handle: Handle) -> Annotated[int, "int *smCountTarget"]:
    """What was last set."""
    return _hinted(handle, "SmCountTarget")


@succeeds
def cublasSetEmulationStrategy(
    handle: Handle, emulationStrategy: Annotated[int, "cublasEmulationStrategy_t"]
) -> None:
    """anyblas emulates only where that is faster, under any strategy."""
    _hint(handle, "EmulationStrategy", emulationStrategy, enums.cublasEmulationStrategy_t)


def cublasGetEmulationStrategy(
    handle: Handle,
) -> Annotated[int, "cublasEmulationStrategy_t *emulationStrategy"]:
    """What was last set."""
    return _hinted(handle, "EmulationStrategy", enums.CUBLAS_EMULATION_STRATEGY_DEFAULT)


@succeeds
def cublasSetEmulationSpecialValuesSupport(
    handle: Handle, mask: Annotated[int, "cudaEmulationSpecialValuesSupport"]
) -> None:
    """anyblas spreads Inf and NaN under any mask."""
    _hint(handle, "EmulationSpecialValuesSupport", mask, _count)


def cublasGetEmulationSpecialValuesSupport(
    handle: Handle,
) -> Annotated[int, "cudaEmulationSpecialValuesSupport *mask"]:
    """What was last set."""
    return _hinted(handle, "EmulationSpecialValuesSupport", 0xFFFF)


@succeeds
def cublasSetFixedPointEmulationMantissaControl(
    handle: Handle, mantissaControl: Annotated[int, "cudaEmulationMantissaControl"]
) -> None:
    """anyblas keeps the IEEE product's error bound under either."""
    _hint(
        handle,
        "FixedPointEmulationMantissaControl",
        mantissaControl,
        enums.cudaEmulationMantissaControl,
    )


def cublasGetFixedPointEmulationMantissaControl(
    handle: Handle,
) -> Annotated[int, "cudaEmulationMantissaControl *mantissaControl"]:
    """What was last set."""
    return _hinted(handle, "FixedPointEmulationMantissaControl")


@succeeds
def cublasSetFixedPointEmulationMaxMantissaBitCount(
    handle: Handle, maxMantissaBitCount: int
) -> None:
    """anyblas's emulation has a fixed number of bits."""
    _hint(handle, "FixedPointEmulationMaxMantissaBitCount", maxMantissaBitCount, _count)


def cublasGetFixedPointEmulationMaxMantissaBitCount(
    handle: Handle,
) -> Annotated[int, "int *maxMantissaBitCount"]:
    """What was last set."""
    return _hinted(handle, "FixedPointEmulationMaxMantissaBitCount")


@succeeds
def cublasSetFixedPointEmulationMantissaBitOffset(handle: Handle, mantissaBitOffset: int) -> None:
    """anyblas's emulation has a fixed number of bits."""
    _hint(handle, "FixedPointEmulationMantissaBitOffset", mantissaBitOffset, operator.index)


def cublasGetFixedPointEmulationMantissaBitOffset(
    handle: Handle,
) -> Annotated[int, "int *mantissaBitOffset"]:
    """What was last set."""
    return _hinted(handle, "FixedPointEmulationMantissaBitOffset")


@succeeds
def cublasSetFixedPointEmulationMantissaBitCountPointer(
    handle: Handle, mantissaBitCount: Annotated[Any, "int *"]
) -> None:
    """anyblas keeps the address, and does not write there."""
    name = "cublasSetFixedPointEmulationMantissaBitCountPointer"
    opened(name, handle)
    with reported(name):
        address = pointer_to(mantissaBitCount, "mantissaBitCount").address
        handle._forward(name, ctypes.c_void_p(address))
    handle._hints[name.removeprefix("cublasSet")] = address


def cublasGetFixedPointEmulationMantissaBitCountPointer(
    handle: Handle,
) -> Annotated[int, "int **mantissaBitCount"]:
    """The address that was last set."""
    return _hinted(handle, "FixedPointEmulationMantissaBitCountPointer")
