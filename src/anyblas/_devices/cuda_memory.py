"""A CUDA device's memory, taken and returned in a stream's order. Its context must be current."""

from abc import ABC, abstractmethod
from contextlib import suppress
from ctypes import byref, c_size_t, c_uint64, c_void_p
from typing import Any, NamedTuple

from cuda.bindings import driver

from anyblas._core.errors import DeviceError
from anyblas._devices.cuda_driver import (
    bare_function,
    call,
    failure,
    is_capturing,
    recorded_event,
)

#: The share of a device's memory that is kept for later calls when it is idle.
_RETAINED_SHARE = 1 / 64
#: A pool keeps count of the blocks that are at least so large.
_COUNTED_BYTES = 4 << 20
_OUT_OF_MEMORY = driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY


class Heap(ABC):
    def __init__(self, index: int, total_bytes: int) -> None:
        self._index, self._total_bytes = index, total_bytes
        self._retained_bytes = int(total_bytes * _RETAINED_SHARE)

    def allocate(self, size: int, stream: int) -> int:
        return self.borrow(size, stream)

    def borrow(self, size: int, stream: int) -> int:
        """A block that is freed before the next wait, as a call's workspace is."""
        # A larger one might not even fit in a size_t.
        fits = size <= self._total_bytes
        status, address = self._take(size, stream) if fits else (_OUT_OF_MEMORY, 0)
        if status:
            raise failure(status, f"allocating {size:,} bytes on cuda:{self._index}")
        return address

    @abstractmethod
    def _take(self, size: int, stream: int) -> tuple[int, int]:
        """The driver's status, and the address."""

    @abstractmethod
    def free(self, address: int, stream: int) -> None:
        """This fails only after an earlier failure, which is the one to report, so it is silent."""


class PoolHeap(Heap):
    """One of the driver's own pools."""

    def __init__(self, index: int, total_bytes: int) -> None:
        super().__init__(index, total_bytes)
        properties = driver.CUmemPoolProps()
        properties.allocType = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        properties.location.id = index
        self.pool = c_void_p(int(call(driver.cuMemPoolCreate, properties)))
        self._sizes: dict[int, int] = {}
        self._set_threshold()

    def allocate(self, size: int, stream: int) -> int:
        address = self.borrow(size, stream)
        if size >= _COUNTED_BYTES and not (stream and is_capturing(stream)):
            self._sizes[address] = size
            self._set_threshold()
        return address

    def _take(self, size: int, stream: int) -> tuple[int, int]:
        address, allocate = c_void_p(), bare_function("cuMemAllocFromPoolAsync")
        status = allocate(byref(address), c_size_t(size), self.pool, c_void_p(stream))
        return status, address.value or 0

    def free(self, address: int, stream: int) -> None:
        if self._sizes.pop(address, None):
            self._set_threshold()
        bare_function("cuMemFreeAsync")(c_void_p(address), c_void_p(stream))

    def _set_threshold(self) -> None:
        """At each wait, a pool gives back what it has beyond this, and it counts blocks in use."""
        attribute = int(driver.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        threshold = c_uint64(self._retained_bytes + sum(self._sizes.values()))
        bare_function("cuMemPoolSetAttribute")(self.pool, attribute, byref(threshold))


class _IdleBlock(NamedTuple):
    address: int
    size: int
    #: An event that follows the last work on it.
    released: Any


class PlainHeap(Heap):
    """For devices without pools, such as virtual GPUs and those in Windows's TCC mode.

    Their driver frees memory only by waiting for the device, so blocks are kept and used again. The
    collector may free one in the middle of any method, so there is no lock: a block belongs to the
    call that has popped it from the idle ones.
    """

    #: Each allocation looks through the idle blocks, so they are few.
    MOST_IDLE = 64

    def __init__(self, index: int, total_bytes: int) -> None:
        super().__init__(index, total_bytes)
        #: By a key that is never used again, with the oldest first.
        self._idle: dict[object, _IdleBlock] = {}
        self._sizes: dict[int, int] = {}

    def _take(self, size: int, stream: int) -> tuple[int, int]:
        if is_capturing(stream):
            raise DeviceError(
                "a CUDA graph cannot capture a call that needs workspace on "
                f"cuda:{self._index}, since that device has no memory pools."
            )
        for key, block in self._idle.copy().items():
            if size <= block.size <= 2 * size and self._claim(key):
                call(driver.cuStreamWaitEvent, stream, block.released, 0)
                call(driver.cuEventDestroy, block.released)
                return 0, block.address
        status, address = driver.cuMemAlloc(size)
        if status == _OUT_OF_MEMORY:
            self._trim(0)
            status, address = driver.cuMemAlloc(size)
        if status:
            return status, 0
        self._sizes[int(address)] = size
        return 0, int(address)

    def free(self, address: int, stream: int) -> None:
        with suppress(DeviceError):
            self._idle[object()] = _IdleBlock(address, self._sizes[address], recorded_event(stream))
            self._trim(self._retained_bytes)

    def _claim(self, key: object) -> bool:
        return self._idle.pop(key, None) is not None

    def _trim(self, kept_bytes: int) -> None:
        """Give the driver back all but the newest blocks that fit in that many bytes."""
        for age, (key, block) in enumerate(reversed(self._idle.copy().items())):
            if block.size <= kept_bytes and age < self.MOST_IDLE:
                kept_bytes -= block.size
            elif self._claim(key):
                del self._sizes[block.address]
                call(driver.cuEventSynchronize, block.released)
                call(driver.cuEventDestroy, block.released)
                call(driver.cuMemFree, block.address)
