"""One adapter for each array library. None is imported until one of its arrays turns up."""

import numbers
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from anyblas._arrays.library import Description, Library, Reading
from anyblas._arrays.numpy import LIBRARY as NUMPY, MOST_AXES, in_double_precision
from anyblas._core.errors import DeviceError
from anyblas._devices.device import HOST

#: The adapter's module, by the top-level package in which an array's class is defined.
_ADAPTERS = {
    "anyblas": ".device_array",
    "cupy": ".cupy",
    "jax": ".jax",
    "jaxlib": ".jax",
    "numpy": ".numpy",
    "pyopencl": ".pyopencl",
    "torch": ".torch",
}

_PROTOCOLS = "__dlpack__", "__cuda_array_interface__", "__array__", "base_data"
_PLAIN_ITEMS = int | float | complex | np.generic

#: The reading of an argument that is None.
ABSENT: Reading = None, 0, None


def register_adapter(package: str, module: str) -> None:
    """Have that module's `LIBRARY` read the package's arrays, once one of them turns up."""
    _ADAPTERS[package] = module


def adapter(module: str) -> Library:
    library: Library = import_module(module, __name__).LIBRARY
    return library


def _read_real(number: Any) -> Reading:
    return float, float(number), None


def _read_complex(number: Any) -> Reading:
    return complex, complex(number), None


def _read_long_double(number: Any) -> Reading:
    value = in_double_precision(np.asarray(number)).item()
    return type(value), value, None


def _read_list(items: Any) -> Reading:
    _check_items(items, depth=1)
    return NUMPY.read_list(items)


def _check_items(items: Any, depth: int) -> None:
    """Refuse the arrays in a nested list that NumPy would copy off a device, or misread."""
    if depth > MOST_AXES:
        raise ValueError(f"is a list that is nested more than {MOST_AXES} deep")
    if all(issubclass(kind, _PLAIN_ITEMS) for kind in set(map(type, items))):
        return
    for item in items:
        if isinstance(item, list | tuple):
            _check_items(item, depth + 1)
        elif any(hasattr(item, protocol) for protocol in _PROTOCOLS):
            form = read_named(item, "holds an item that")[0]
            if not isinstance(form, tuple) or form[0].IS_LAZY or form[0] is NUMPY:
                continue
            if (place := describe_named(form, "holds an item that").place) is not HOST:
                raise TypeError(
                    f"is a list of arrays on {place.name}, and a list is read on the host. "
                    "Stack them into one array, as torch.stack or cupy.stack does"
                )


def _read_by_protocol(array: Any) -> Reading:
    if type(array).__module__.startswith("torch.fx"):
        raise TypeError("is a Proxy of torch.fx, which cannot record anyblas's work")
    # A class has the methods of its instances, and NumPy takes bytes for text.
    if not isinstance(array, type | bytes):
        if hasattr(array, "__dlpack__"):
            return adapter(".dlpack").read(array)
        if hasattr(array, "__cuda_array_interface__"):
            return adapter(".cuda_interface").read(array)
        if hasattr(array, "__array__"):
            return NUMPY.read_convertible(array)
        if hasattr(array, "__array_interface__") or _is_buffer(array):
            return NUMPY.read(np.asarray(array))
    raise TypeError(
        f"is a {type(array).__name__}, but must be an array (NumPy, PyTorch, CuPy, JAX, PyOpenCL, "
        "or anything with DLPack, the CUDA array interface, __array__ or the buffer protocol), "
        "a nested list, or for a scalar a number"
    )


def _is_buffer(given: Any) -> bool:
    try:
        memoryview(given)
    except TypeError:
        return False
    return True


def _reader_for(kind: type) -> Callable[[Any], Reading]:
    if kind is type(None):
        return lambda argument: ABSENT
    if issubclass(kind, np.longdouble | np.clongdouble):
        return _read_long_double
    if issubclass(kind, numbers.Real | np.bool_) or kind.__name__ == "bfloat16":
        return _read_real
    if issubclass(kind, numbers.Complex):
        return _read_complex
    if issubclass(kind, list | tuple):
        return _read_list
    library = _library_of(kind)
    return library.read if library else _read_by_protocol


def _operand_reader_for(kind: type) -> Callable[[Any], Reading]:
    library = _library_of(kind)
    return library.operand_reader() if library and library.FRAMEWORK else READERS[kind]


def _library_of(kind: type) -> Library | None:
    for base in kind.__mro__:
        module = _ADAPTERS.get(base.__module__.partition(".")[0])
        if module and adapter(module).reads(kind):
            return adapter(module)
    return None


class _Readers(dict[type, Callable[[Any], Reading]]):
    def __init__(self, find: Callable[[type], Callable[[Any], Reading]]) -> None:
        self._find = find

    def __missing__(self, kind: type) -> Callable[[Any], Reading]:
        return self.setdefault(kind, self._find(kind))


#: How to read an argument, by its class. The form of a number is `float` or `complex`, and its
#: value takes the place of an address. The form of None is None.
READERS = _Readers(_reader_for)
OPERAND_READERS = _Readers(_operand_reader_for)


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
