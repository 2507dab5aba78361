"""anyblas's own CUDA array, for those who have no GPU array library."""

from __future__ import annotations

import weakref
from dataclasses import replace
from types import EllipsisType, SimpleNamespace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from anyblas._arrays import dlpack_capsule as capsules
from anyblas._arrays.library import Allocator, Description, Library, Reading
from anyblas._core.operand import PACK_BYTES, Operand, Order, Shape, dense_strides
from anyblas._core.types import DType
from anyblas._devices.forks import claim_driver

_DEFAULT_STREAM = 0


class _Allocation:
    """Device memory that is freed in the default stream's order."""

    def __init__(self, device: Any, size: int) -> None:
        self.device = device
        self.address: int = device.allocate(size, _DEFAULT_STREAM)
        weakref.finalize(self, device.free, self.address, _DEFAULT_STREAM).atexit = False


class DeviceArray:
    """An array on a CUDA device, made by `to_device` or returned by a routine.

    It offers views, DLPack and the CUDA array interface, but no arithmetic. Its work is ordered on
    the default stream. `to_host` gives its values.
    """

    __module__ = "anyblas"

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
        return self._viewed_as(self._shadow().reshape(*shape, copy=False))

    def __getitem__(self, key: Any) -> DeviceArray:
        """A view, by integers, slices, None and Ellipsis."""
        key = key if isinstance(key, tuple) else (key,)
        basic = int | np.integer | slice | EllipsisType | None
        if not all(isinstance(part, basic) and not isinstance(part, bool) for part in key):
            raise TypeError("a DeviceArray is indexed by integers, slices, None and ... only")
        # With an Ellipsis NumPy returns a view even of one element, and reads nothing.
        return self._viewed_as(self._shadow()[key if Ellipsis in key else (*key, ...)])

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a DeviceArray without axes has no length")
        return self.shape[0]

    def __array__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("a DeviceArray is not copied to NumPy silently. Use anyblas.to_host")

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"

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
        # NumPy makes the capsule, since its deleter is C and so is safe on any thread and at exit.
        size = self.dtype.itemsize
        stand_in = self._shadow().view(np.complex128 if size == 16 else f"u{size}")
        capsule = stand_in.__dlpack__(max_version=max_version)
        tensor, _ = capsules.open_capsule(capsule)
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        tensor.code = capsules.type_code(self.dtype)
        return capsule

    def _shadow(self) -> NDArray[Any]:
        """A NumPy array over the device's addresses, which keeps them alive. Never read it."""
        interface = self._view.at(self._allocation.address).__array_interface__
        holder = SimpleNamespace(__array_interface__=interface, allocation=self._allocation)
        return np.asarray(holder).view(self.dtype)

    def _viewed_as(self, shadow: NDArray[Any]) -> DeviceArray:
        offset = shadow.ctypes.data - self._allocation.address
        view = replace(self._view, shape=shadow.shape, strides=shadow.strides, offset=offset)
        return DeviceArray(self._allocation, view)


class DeviceArrayLibrary(Library):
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

    def allocator(self, shape: Shape, dtype: DType, order: Order, place: Any) -> Allocator:
        view = Operand(0, dtype, shape, dense_strides(shape, dtype.itemsize, order))
        return lambda stream: DeviceArray(_Allocation(place, view.size * dtype.itemsize), view)

    def upload(self, source: NDArray[Any], order: Order, place: Any) -> DeviceArray:
        array: DeviceArray = self.allocator(source.shape, source.dtype, order, place)(None)
        place.upload(array._address, source, _DEFAULT_STREAM)
        return array


LIBRARY = DeviceArrayLibrary()
