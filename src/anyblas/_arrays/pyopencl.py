"""PyOpenCL arrays. An array's `events` hold the work that is queued on it."""

import threading
from math import prod
from typing import Any

import pyopencl as cl
import pyopencl.array
from numpy.typing import NDArray

from anyblas._arrays.library import Allocator, Description, Library, Reading
from anyblas._core.operand import PACK_BYTES, Operand, Order, Shape
from anyblas._core.types import DType
from anyblas._devices.device import Accelerator, Place
from anyblas._devices.forks import claim_driver
from anyblas._devices.opencl import OpenclDevice, Submission, device_in
from anyblas._devices.opencl_arguments import BUFFER_SPAN

#: An array's views share its list of events, and threads may work on different views.
_RELEASING = threading.Lock()


def _allocator_of(array: Any) -> Any:
    """The array's own, such as a pool, unless that makes buffers which cannot be written."""
    if array is None or (array.base_data and array.base_data.flags & cl.mem_flags.READ_ONLY):
        return None
    return array.allocator


def _located(buffer: Any, offset: int) -> tuple[Any, int]:
    """The whole buffer, and the address of that byte."""
    claim_driver("opencl")
    # A sub-buffer is named through its parent, so that overlaps with its siblings show.
    if buffer and (parent := buffer.associated_memobject):
        buffer, offset = parent, offset + buffer.offset
    return buffer, (buffer.int_ptr if buffer else 0) * BUFFER_SPAN + offset


class PyopenclLibrary(Library):
    """An array's owner is its whole buffer, followed by the array."""

    ORDERS_EACH_ARRAY = True

    def reads(self, kind: type) -> bool:
        return issubclass(kind, cl.array.Array)

    def read(self, array: Any) -> Reading:
        buffer = array.base_data
        if buffer is not None and not isinstance(buffer, cl.MemoryObjectHolder):
            raise TypeError("is in shared virtual memory, but must be in an OpenCL buffer")
        flags = buffer.flags if buffer else 0
        buffer, address = _located(buffer, array.offset)
        hardware = array.queue.device if array.queue else array.context.devices[0]
        form = (
            self,
            array.dtype,
            array.shape,
            array.strides,
            address % PACK_BYTES,
            device_in(array.context, hardware),
            bool(flags & cl.mem_flags.READ_ONLY),
        )
        return form, address, (buffer, array)

    def describe(self, form: Any) -> Description:
        _, dtype, shape, strides, residue, device, read_only = form
        shape, strides = tuple(map(int, shape)), tuple(map(int, strides))
        operand = Operand(0, dtype, shape, strides, residue=residue)
        return Description(device, operand, "is read-only" if read_only else None)

    def allocator(self, shape: Shape, dtype: DType, order: Order, place: Place) -> Allocator:
        assert isinstance(place, OpenclDevice)
        size = prod(shape) * dtype.itemsize

        def allocate(submission: Submission, first: Any) -> Any:
            with place.allocating(size):
                return cl.array.Array(submission.queue, shape, dtype, order, _allocator_of(first))

        return allocate

    def upload(self, source: NDArray[Any], order: Order, place: Place) -> Any:
        assert isinstance(place, OpenclDevice)
        if not source.size:
            return cl.array.Array(place.queue, source.shape, source.dtype, order)
        flat = source.reshape(-1, order=order).view("u1")
        with place.allocating(flat.size):  # A copy on the queue would wait for its work.
            buffer = cl.Buffer(place.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=flat)
        return cl.array.Array(place.queue, source.shape, source.dtype, order, data=buffer)

    def stream(self, owner: Any, place: Accelerator) -> Submission:
        assert isinstance(place, OpenclDevice)
        return Submission(owner[1].queue or place.queue)

    def acquire(self, owner: Any, place: Accelerator, stream: Submission) -> None:
        array = owner[1]
        events = [event for event in array.events[:] if event not in stream.acquired]
        stream.events += events
        stream.acquired += events
        if array.queue:
            place.order(Submission(array.queue), stream)

    def release(self, owner: Any, place: Accelerator, stream: Submission) -> None:
        # The call's events follow those that it acquired. Array.add_event would wait for the
        # device, and so would dropping an event that guards a host array.
        array = owner[1]
        with _RELEASING:
            kept = [
                x for x in array.events if x not in stream.acquired or isinstance(x, cl.NannyEvent)
            ]
            array.events[:] = kept + [event for event in stream.events if event not in kept]
        if array.queue and array.queue != stream.queue and stream.events:
            stream.queue.flush()
            cl.enqueue_barrier(array.queue, wait_for=stream.events)


LIBRARY = PyopenclLibrary()


def read_any(given: Any) -> Reading:
    """An Array's reading, or the like for a bare buffer, whose owner has None for the array."""
    if isinstance(given, cl.array.Array):
        return LIBRARY.read(given)
    buffer, address = _located(given, 0)
    form = type(given), given.context.int_ptr, given.size, given.flags, address % PACK_BYTES
    return form, address, (buffer, None)
