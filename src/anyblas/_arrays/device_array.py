"""anyblas's own CUDA array, for those who have no GPU array library."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, cast

import numpy as np
from numpy.typing import NDArray

from anyblas._arrays import dlpack_capsule as capsules
from anyblas._arrays.download import host_values
from anyblas._arrays.library import Allocator, Description, Library, Reading
from anyblas._core.indexing import BasicIndex, indexed, reshaped
from anyblas._core.operand import PACK_BYTES, Operand, Order, Shape, dense_strides
from anyblas._core.types import DType
from anyblas._devices.device import Place
from anyblas._devices.forks import claim_driver

if TYPE_CHECKING:  # It loads the driver.
    from anyblas._devices.cuda import CudaDevice

_DEFAULT_STREAM = 0


class _Allocation:
    """Device memory that is freed in the default stream's order."""

    def __init__(self, device: CudaDevice, size: int) -> None:
        self.device = device
        self.address: int = device.allocate(size, _DEFAULT_STREAM)
        weakref.finalize(self, device.free, self.address, _DEFAULT_STREAM).atexit = False


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[DeviceArray, Any], Any]:
    def method(self: DeviceArray, other: Any) -> Any:
        if other is None or isinstance(other, str):
            return NotImplemented
        return compare(self._values(), other._values() if type(other) is DeviceArray else other)

    return method


class DeviceArray:
    """An array on a CUDA device, made by `to_device` or returned by a routine.

    It offers views, assignment, DLPack and the CUDA array interface, but no arithmetic. Its work is
    ordered on the default stream. `to_host` gives its values. `item`, conversions to numbers,
    comparisons and `repr` also wait for them, and a comparison gives a NumPy array.
    """

    __module__ = "anyblas"
    #: So that NumPy leaves a comparison with one of its own arrays to this class.
    __array_ufunc__ = None

    def __init__(self, allocation: _Allocation, view: Operand) -> None:
        self._allocation = allocation
        self._view = view
        self._address = allocation.address + view.offset

    @property
    def shape(self) -> Shape:
        return self._view.shape

    @property
    def strides(self) -> Shape:
        """In bytes."""
        return self._view.strides

    @property
    def dtype(self) -> DType:
        return self._view.dtype

    @property
    def ndim(self) -> int:
        return self._view.rank

    @property
    def size(self) -> int:
        return self._view.size

    @property
    def device(self) -> str:
        """The device's name, such as "cuda:0"."""
        return str(self._allocation.device.name)

    @property
    def T(self) -> DeviceArray:  # noqa: N802
        """A view with the axes reversed."""
        return DeviceArray(self._allocation, self._view.with_axes(self._view.axes[::-1]))

    @property
    def mT(self) -> DeviceArray:  # noqa: N802
        """A view with the last two axes exchanged."""
        if self.ndim < 2:
            raise ValueError(f"mT needs at least two axes, and the shape is {self.shape}")
        return DeviceArray(self._allocation, self._view.transposed())

    def reshape(self, *shape: Any) -> DeviceArray:
        """A view of another shape. It is a ValueError if that would need a copy."""
        return DeviceArray(self._allocation, reshaped(self._view, *shape))

    def item(self) -> Any:
        """The one element, as a Python number."""
        return self._only_element("a number").item()

    def __getitem__(self, key: Any) -> DeviceArray:
        """A view, by integers, slices, None and Ellipsis."""
        key = key if isinstance(key, tuple) else (key,)
        key = tuple(operator.index(x) if isinstance(x, DeviceArray) else x for x in key)
        if not all(isinstance(part, BasicIndex) and not isinstance(part, bool) for part in key):
            raise TypeError("a DeviceArray is indexed by integers, slices, None and ... only")
        return DeviceArray(self._allocation, indexed(self._view, key))

    def __setitem__(self, key: Any, value: Any) -> None:
        """Fill a view from values on the host, or from an array of its own type on its device."""
        LIBRARY.assign(self[key], value)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a DeviceArray without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[DeviceArray]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(np.any(self == value))

    def __bool__(self) -> bool:
        return bool(self._only_element("a truth value"))

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError("a DeviceArray is an index only if it is an integer without axes")
        return int(self)

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __hash__ = object.__hash__

    def __array__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("a DeviceArray is not copied to NumPy silently. Use anyblas.to_host")

    def __repr__(self) -> str:
        options, prefix = np.get_printoptions(), "DeviceArray("
        is_cut = self.size > options["threshold"]
        values = self._corners(options["edgeitems"] + 1) if is_cut else self._values()
        threshold = 0 if is_cut else None
        text = np.array2string(values, separator=", ", prefix=prefix, threshold=threshold)
        shape = f"shape={self.shape}, " if is_cut or not self.size else ""
        return f"{prefix}{text}, {shape}dtype={self.dtype}, device={self.device!r})"

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "data": (self._address if self.size else 0, False),
            "typestr": self.dtype.str,
            "shape": self.shape,
            "strides": self.strides,
            "stream": capsules.LEGACY_STREAM,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return capsules.CUDA, self._allocation.device.index

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a DeviceArray is exported only where it lies. to_host copies it")
        if stream not in (None, capsules.UNORDERED, capsules.LEGACY_STREAM):
            self._allocation.device.order(_DEFAULT_STREAM, stream)
        return capsules.new_capsule(
            self._view, self._address, self.__dlpack_device__(), self._allocation, max_version
        )

    def _values(self) -> NDArray[Any]:
        allocation = self._allocation
        return host_values(LIBRARY, allocation.device, self._view, allocation.address, self)

    def _only_element(self, wanted: str) -> NDArray[Any]:
        if self.size != 1:
            raise ValueError(f"{wanted} needs one element, and the shape is {self.shape}")
        return self._values()

    def _corners(self, count: int) -> NDArray[Any]:
        """The values at that many places from both ends of each axis. No others are fetched."""
        axes = []
        for size, stride in self._view.axes:
            is_long = size > 2 * count
            axes += [(2, (size - count) * stride), (count, stride)] if is_long else [(size, stride)]
        corners = DeviceArray(self._allocation, self._view.with_axes(axes))._values()
        return corners.reshape([min(size, 2 * count) for size in self.shape])


class DeviceArrayLibrary(Library):
    #: view[...] = value. That takes a kernel, so the routines supply it.
    assign: Callable[[DeviceArray, Any], None]

    def reads(self, kind: type) -> bool:
        return issubclass(kind, DeviceArray)

    def read(self, array: DeviceArray) -> Reading:
        view, address = array._view, array._address
        device = array._allocation.device
        return (
            (self, view.dtype, view.shape, view.strides, address % PACK_BYTES, device),
            address,
            array,
        )

    def describe(self, form: Any) -> Description:
        claim_driver("cuda")
        _, dtype, shape, strides, residue, device = form
        return Description(device, Operand(0, dtype, shape, strides, residue=residue))

    def allocator(self, shape: Shape, dtype: DType, order: Order, place: Place) -> Allocator:
        device = cast("CudaDevice", place)
        view = Operand(0, dtype, shape, dense_strides(shape, dtype.itemsize, order))
        size = view.size * dtype.itemsize
        return lambda stream, first: DeviceArray(_Allocation(device, size), view)

    def upload(self, source: NDArray[Any], order: Order, place: Place) -> DeviceArray:
        array: DeviceArray = self.allocator(source.shape, source.dtype, order, place)(None, None)
        array._allocation.device.upload(array._address, source, _DEFAULT_STREAM)
        return array


LIBRARY = DeviceArrayLibrary()
