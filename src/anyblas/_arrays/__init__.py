"""One adapter for each array library. None is imported until one of its arrays turns up."""

import numbers
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from anyblas._arrays.library import Description, Library, Reading
from anyblas._arrays.numpy import LIBRARY as NUMPY
from anyblas._core.errors import DeviceError

#: The adapter's module, by the top-level package in which an array's class is defined.
_ADAPTERS = {
    "anyblas": "device_array",
    "cupy": "cupy",
    "dask": "dask",
    "jax": "jax",
    "jaxlib": "jax",
    "numpy": "numpy",
    "pyopencl": "pyopencl",
    "torch": "torch",
}

#: The reading of an argument that is None.
ABSENT: Reading = None, 0, None


def adapter(module: str) -> Library:
    library: Library = import_module(f"{__name__}.{module}").LIBRARY
    return library


def _read_real(number: Any) -> Reading:
    return float, float(number), None


def _read_complex(number: Any) -> Reading:
    return complex, complex(number), None


def _read_by_protocol(array: Any) -> Reading:
    if hasattr(array, "__dlpack__"):
        return adapter("dlpack").read(array)
    if hasattr(array, "__cuda_array_interface__"):
        return adapter("cuda_interface").read(array)
    raise TypeError(
        f"is a {type(array).__name__}, but must be an array (NumPy, PyTorch, CuPy, JAX, PyOpenCL, "
        "DLPack or the CUDA array interface), a nested list, or for a scalar a number"
    )


def _reader_for(kind: type) -> Callable[[Any], Reading]:
    if kind is type(None):
        return lambda argument: ABSENT
    if issubclass(kind, numbers.Real | np.bool_) or kind.__name__ == "bfloat16":
        return _read_real
    if issubclass(kind, numbers.Complex):
        return _read_complex
    if issubclass(kind, list | tuple):
        return NUMPY.read_list
    for base in kind.__mro__:
        module = _ADAPTERS.get(base.__module__.partition(".")[0])
        if module and adapter(module).reads(kind):
            return adapter(module).read
    return _read_by_protocol


class _Readers(dict[type, Callable[[Any], Reading]]):
    def __missing__(self, kind: type) -> Callable[[Any], Reading]:
        return self.setdefault(kind, _reader_for(kind))


#: How to read an argument, by its class. The form of a number is `float` or `complex`, and its
#: value takes the place of an address. The form of None is None.
READERS = _Readers()


def read_named(argument: Any, name: str) -> Reading:
    """Read an argument, and name it in any refusal."""
    try:
        return READERS[type(argument)](argument)
    except (TypeError, ValueError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(
            f"{name} {error}"
        ) from None
    except (BufferError, OverflowError, RuntimeError) as error:
        if isinstance(error, DeviceError):
            raise
        raise ValueError(f"{name} cannot be read: {error}") from error


def describe_named(form: Any, name: str) -> Description:
    """Describe an array's form, and name the array in any refusal."""
    library: Library = form[0]
    try:
        return library.describe(form)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} {error}") from None
