"""Times work where it runs. On a device the clock starts behind a spin, which hides the host."""

import time
from collections.abc import Callable
from importlib import import_module
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from anyblas._arrays import READERS
from anyblas._arrays.transfer import native_library
from anyblas._core.arguments import Batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch, Plan
from anyblas._core.types import INT32
from anyblas._devices.device import Accelerator, Place, Stream

if TYPE_CHECKING:  # A driver is loaded only when it is asked for.
    from anyblas._devices.cuda import CudaDevice
    from anyblas._devices.opencl import OpenclDevice

#: Over half a millisecond on a GPU, which is longer than most calls spend on the host.
_SPIN_ROUNDS = 80_000
_SPIN_SECONDS = 0.0005


class Timer:
    """The host's timer, and the base of the others."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self._spins = 1

    def stream(self) -> Stream:
        """The stream on which the benchmark's arrays are made."""
        return 0

    def microseconds(self, work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) * 1e6

    def outlast(self, work: Callable[[], object]) -> None:
        """From now on, spin for twice the time that this work takes on the host."""
        start = time.perf_counter()
        work()
        self._spins = ceil(2 * (time.perf_counter() - start) / _SPIN_SECONDS)

    def _spinner(self, place: Accelerator) -> Callable[[Stream], None]:
        batch = Batch((1,), INT32)
        sink = native_library(place).upload(np.zeros(1, INT32), "C", place)
        _, address, owner = READERS[type(sink)](sink)
        arguments: Any = {
            "out": batch.memory(Operand(0, INT32, (1,), (4,))),
            "rounds": _SPIN_ROUNDS,
        }
        launch = Launch(batch.kernel("common/spin.cl", "spin", GROUP_SIZE=1), 1, 1, arguments)
        program = place.load(Plan((launch,), workspace_slot=1, workspace_bytes=0))

        def spin(stream: Stream) -> None:
            for _ in range(self._spins):
                program([address], [owner], stream)

        return spin


class CudaTimer(Timer):
    place: "CudaDevice"

    def __init__(self, place: Accelerator) -> None:
        super().__init__(place)
        calls = import_module("anyblas._devices.cuda_driver")
        self._call, self._driver = calls.call, calls.driver
        self._spin = self._spinner(place)
        with self.place.current():
            self._events = [self._call(self._driver.cuEventCreate, 0) for _ in range(2)]

    def microseconds(self, work: Callable[[], object]) -> float:
        call, driver, (start, end) = self._call, self._driver, self._events
        with self.place.current():
            self._spin(0)
            call(driver.cuEventRecord, start, 0)
            work()
            call(driver.cuEventRecord, end, 0)
            call(driver.cuEventSynchronize, end)
            return float(call(driver.cuEventElapsedTime, start, end)) * 1e3


class OpenclTimer(Timer):
    place: "OpenclDevice"

    def __init__(self, place: Accelerator) -> None:
        super().__init__(place)
        self._opencl = import_module("anyblas._devices.opencl")
        cl = self._opencl.cl
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        self.queue = cl.CommandQueue(self.place.context, self.place.hardware, profiling)
        self._spin = self._spinner(place)

    def stream(self) -> Stream:
        return self._opencl.Submission(self.queue)

    def microseconds(self, work: Callable[[], object]) -> float:
        spinning = self.stream()
        self._spin(spinning)
        work()
        end = self._opencl.cl.enqueue_marker(self.queue)
        end.wait()
        return float(end.profile.end - spinning.events[0].profile.end) / 1e3


def timer_for(place: Place) -> Timer:
    if not isinstance(place, Accelerator):
        return Timer(place)
    return CudaTimer(place) if place.target.language == "cuda" else OpenclTimer(place)
