"""OpenCL devices, through PyOpenCL, in whichever context an array belongs to.

The owner of a slot's memory is a tuple that starts with its buffer.
"""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from anyblas._core.errors import DeviceError, DeviceMemoryError
from anyblas._core.plan import Kernel, Launch, Plan, Target
from anyblas._devices.cache import cached_binary
from anyblas._devices.device import Accelerator, Device, Program
from anyblas._devices.opencl_arguments import BUFFER_SPAN, TABLES, Parameter, parameters_of
from anyblas._devices.packing import pack_words
from anyblas._kernels import source_of

#: Drivers differ in the longest launch that they take. All take this.
MOST_THREADS = 2**30
#: Scratch memory up to this size is kept for a queue's next call, since buffers are slow to make.
_RETAINED_BYTES = 64 << 20
_OPTIONS = "-cl-std=CL1.2 -w"
_BYTES = np.dtype(np.void)
#: A simulator may claim both. It then counts as a GPU.
_BOTH_KINDS = cl.device_type.CPU | cl.device_type.GPU

_OPENING = threading.RLock()
_OPEN: "WeakValueDictionary[tuple[int, int], OpenclDevice]" = WeakValueDictionary()


@dataclass
class Submission:
    """One call's work on a queue. Each command waits for `events`, and then stands in for them."""

    queue: Any
    events: list[Any] = field(default_factory=list)
    #: The events that it has taken over from arrays.
    acquired: list[Any] = field(default_factory=list)


@contextmanager
def reporting(action: str) -> Iterator[None]:
    try:
        yield
    except cl.Error as error:
        kind = DeviceMemoryError if isinstance(error, cl.MemoryError) else DeviceError
        raise kind(f"OpenCL failed in {action}: {error}") from error


@cache
def _hardware() -> list[Any]:
    """Every platform's devices, with the GPUs first."""
    found: list[Any] = []
    with suppress(cl.Error):
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                found += platform.get_devices()
    if not found:
        raise DeviceError(
            "OpenCL has no device. Install your GPU's OpenCL driver, or one for the CPU such as "
            "PoCL (pocl-opencl-icd on Debian and Ubuntu)."
        )
    distinct = dict.fromkeys(found)  # A driver can be registered twice.
    return sorted(distinct, key=lambda device: not device.type & cl.device_type.GPU)


def listing() -> list[Device]:
    return [
        Device(f"opencl:{index}", f"{device.name.strip()}, {device.platform.name}")
        for index, device in enumerate(_hardware())
    ]


def open_device(index: int) -> "OpenclDevice":
    with _OPENING:
        return _open_device(index)


@cache
def _open_device(index: int) -> "OpenclDevice":
    with reporting("creating a context"):
        hardware = _hardware()[index]
        return device_in(cl.Context([hardware]), hardware)


def device_in(context: Any, hardware: Any) -> "OpenclDevice":
    with _OPENING:  # Devices are compared by identity, so two threads must get the same one.
        key = context.int_ptr, hardware.int_ptr
        return _OPEN.get(key) or _OPEN.setdefault(key, OpenclDevice(context, hardware))


def open_devices() -> list["OpenclDevice"]:
    with _OPENING:
        return list(_OPEN.values())


def _target_of(hardware: Any) -> Target:
    architecture = ""
    if "cl_nv_device_attribute_query" in hardware.extensions:
        major, minor = hardware.compute_capability_major_nv, hardware.compute_capability_minor_nv
        architecture = f"sm_{major}{minor}"
    return Target(
        language="opencl",
        kind="cpu" if hardware.type & _BOTH_KINDS == cl.device_type.CPU else "gpu",
        architecture=architecture,
        model=hardware.name.strip(),
        units=hardware.max_compute_units,
        max_group_size=min(hardware.max_work_group_size, hardware.max_work_item_sizes[0]),
        local_bytes=hardware.local_mem_size,
        cache_bytes=hardware.global_mem_cache_size,
        has_float64="cl_khr_fp64" in hardware.extensions,
    )


class OpenclDevice(Accelerator):
    def __init__(self, context: Any, hardware: Any) -> None:
        self.context = context
        self.hardware = hardware
        known = _hardware()
        self.name = f"opencl:{known.index(hardware)}" if hardware in known else "opencl"
        self.target = _target_of(hardware)
        #: For arrays that bring no queue of their own.
        self.queue = cl.CommandQueue(context, hardware)
        self._programs: dict[str, Any] = {}
        self._kernels: dict[Kernel, Any] = {}
        #: A kernel object holds its arguments, so one thread at a time may use it.
        self._launching, self._building = threading.Lock(), threading.Lock()
        self._retained: tuple[Submission, Any] | None = None

    def load(self, plan: Plan) -> Program:
        with self._building, reporting("building a kernel"):
            launchers = [self._launcher(launch) for launch in plan.launches]
        slots = plan.slots_in_memory - {plan.scratch_slot}
        listed = slots.intersection(launch.listed_slot for launch in plan.launches)

        def run(values: list[Any], owners: Sequence[Any], submission: Submission) -> None:
            with self._launching, reporting("launching a kernel"):
                scratch = self._scratch(plan.scratch_bytes, submission)
                buffers = {slot: owners[slot][0] for slot in slots} | {plan.scratch_slot: scratch}
                if listed:
                    buffers[TABLES] = owners[min(listed)][2]
                values = [*values, 0]
                for launcher in launchers:
                    launcher(values, buffers, submission)

        return run

    def _launcher(self, launch: Launch) -> Callable[[list[Any], dict[int, Any], Submission], None]:
        parameters = parameters_of(launch)
        kernel, makers = self._kernel_for(launch.kernel, parameters), [x.make for x in parameters]
        size, most = launch.group_size, MOST_THREADS // launch.group_size

        def launcher(values: list[Any], buffers: dict[int, Any], submission: Submission) -> None:
            arguments = [make(values, buffers) for make in makers]
            for first in range(0, launch.groups, most):
                kernel.set_args(pack_words(first), *arguments)
                sizes = (min(most, launch.groups - first) * size,), (size,)
                queue, awaited = submission.queue, submission.events
                event = cl.enqueue_nd_range_kernel(queue, kernel, *sizes, None, awaited)
                submission.events = [event]

        return launcher

    def download(
        self, address: int, owner: Any, destination: NDArray[Any], stream: Submission
    ) -> None:
        with reporting("copying to the host"):
            cl.enqueue_copy(
                stream.queue,
                destination,
                owner[0],
                src_offset=address % BUFFER_SPAN,
                wait_for=stream.events,
                is_blocking=True,
            )

    def forget_kernels(self) -> None:
        with self._building:
            self._programs.clear()
            self._kernels.clear()

    def _scratch(self, size: int, submission: Submission) -> Any:
        if size == 0:
            return None
        buffer = None
        if self._retained:
            previous, retained = self._retained
            if previous.queue == submission.queue and retained.size >= size:
                submission.events += previous.events
                buffer = retained
        if buffer is None:
            with reporting(f"allocating {size:,} bytes on {self.name}"):
                buffer = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, size)
        if size <= _RETAINED_BYTES:
            self._retained = submission, buffer
        return buffer

    def _kernel_for(self, kernel: Kernel, parameters: list[Parameter]) -> Any:
        if kernel not in self._kernels:
            source = source_of(kernel)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", cl.CompilerWarning)  # Some drivers always chatter.
                if source not in self._programs:
                    self._programs[source] = self._build(source)
                self._kernels[kernel] = cl.Kernel(self._programs[source], kernel.entry)
            # PyOpenCL takes many microseconds to find out for itself that an argument is bytes.
            kinds = [None if each.is_buffer else _BYTES for each in parameters]
            self._kernels[kernel].set_scalar_arg_dtypes([_BYTES, *kinds])
        return self._kernels[kernel]

    def _build(self, source: str) -> Any:
        hardware, built, options = self.hardware, [], _OPTIONS
        if hardware.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
            options += " -cl-fp32-correctly-rounded-divide-sqrt"

        def from_source() -> bytes:
            program = cl.Program(self.context, source).build(options, [hardware], cache_dir=False)
            built.append(program)
            return bytes(program.binaries[program.devices.index(hardware)])

        binary = cached_binary(
            from_source,
            source=source,
            options=options,
            compiler=f"{hardware.platform.version} {hardware.driver_version}",
            target=f"{hardware.name} {hardware.version}",
        )
        if built:
            return built[0]
        return cl.Program(self.context, [hardware], [binary]).build(options, [hardware])
