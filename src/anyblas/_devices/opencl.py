"""OpenCL devices, through PyOpenCL, in whichever context an array belongs to.

The owner of a slot's memory is a tuple that starts with its buffer.
"""

import atexit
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

from anyblas._core.errors import (
    DeviceAbsentError,
    DeviceError,
    DeviceMemoryError,
    GroupTooLargeError,
)
from anyblas._core.kernels import Kernel, source_of
from anyblas._core.plan import Launch, Plan
from anyblas._core.target import Capability, Target
from anyblas._core.types import FLOAT64
from anyblas._devices.cache import cached_binary
from anyblas._devices.device import Accelerator, Device, Program
from anyblas._devices.forks import is_inherited
from anyblas._devices.opencl_arguments import (
    BUFFER_SPAN,
    TABLES,
    Parameter,
    in_segments,
    parameters_of,
    segment_sizes,
)
from anyblas._devices.packing import pack_words

#: Drivers differ in the longest launch that they take. All take this.
MOST_THREADS = 2**30
#: Workspace up to this size is kept for a queue's next call, since buffers are slow to make.
_RETAINED_BYTES = 64 << 20
#: OpenCL 1.2 has no question for it but through extensions.
_USUAL_WARP_SIZE = 32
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
        raise DeviceAbsentError(
            "OpenCL has no device. Install your GPU's OpenCL driver, or one for the CPU such as "
            "PoCL (pocl-opencl-icd on Debian and Ubuntu)."
        )
    distinct = dict.fromkeys(found)  # A driver can be registered twice.
    return sorted(distinct, key=lambda device: not device.type & cl.device_type.GPU)


def listing() -> list[Device]:
    return [
        Device(
            f"opencl:{index}",
            f"{device.name.strip()}, {device.platform.name}",
            _target_of(device).has_type(FLOAT64),
        )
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


@atexit.register
def _finish_on_cpus() -> None:
    """Their drivers work in this process's threads, which crash if it ends under them.

    A program's own queues are left to it, since they may wait for an event that never comes.
    """
    if not is_inherited("opencl"):
        for device in open_devices():
            if device.target.kind == "cpu":
                device.queue.finish()


def _target_of(hardware: Any) -> Target:
    architecture, warp_size = "", _USUAL_WARP_SIZE
    if "cl_nv_device_attribute_query" in hardware.extensions:
        major, minor = hardware.compute_capability_major_nv, hardware.compute_capability_minor_nv
        architecture, warp_size = f"sm_{major}{minor}", hardware.warp_size_nv
    elif "cl_amd_device_attribute_query" in hardware.extensions:
        warp_size = hardware.wavefront_width_amd
    has_float64 = "cl_khr_fp64" in hardware.extensions
    return Target(
        language="opencl",
        kind="cpu" if hardware.type & _BOTH_KINDS == cl.device_type.CPU else "gpu",
        architecture=architecture,
        model=hardware.name.strip(),
        capabilities=frozenset({Capability.FLOAT64} if has_float64 else ()),
        units=hardware.max_compute_units,
        warp_size=warp_size,
        max_group_size=min(hardware.max_work_group_size, hardware.max_work_item_sizes[0]),
        local_bytes=hardware.local_mem_size,
        unit_local_bytes=hardware.local_mem_size,  # OpenCL tells no more than that.
        cache_bytes=hardware.global_mem_cache_size,
        largest_allocation=hardware.max_mem_alloc_size,
    )


class OpenclDevice(Accelerator):
    def __init__(self, context: Any, hardware: Any) -> None:
        self.context = context
        self.hardware = hardware
        known = _hardware()
        self.index = known.index(hardware) if hardware in known else None
        self.name = "opencl" if self.index is None else f"opencl:{self.index}"
        self.target = _target_of(hardware)
        #: For arrays that bring no queue of their own.
        self.queue = cl.CommandQueue(context, hardware)
        self._programs: dict[str, Any] = {}
        self._kernels: dict[Kernel, Any] = {}
        #: A kernel object holds its arguments, so one thread at a time may use it.
        self._launching, self._building = threading.RLock(), threading.Lock()
        self._retained: tuple[Submission, Any] | None = None

    def submission_to(self, queue: Any) -> Submission:
        return Submission(queue)

    def load(self, plan: Plan) -> Program:
        launches = in_segments(plan)
        with self._building, reporting("building a kernel"):
            launchers = [self._launcher(launch) for launch in launches]
        memories = [each for launch in launches for each in launch.memories]
        slots = {each.slot for each in memories if each.slot is not None}
        listed = {each.slot for each in memories if each.slot is not None and each.table}

        def run(values: list[Any], owners: Sequence[Any], submission: Submission) -> None:
            buffers = {slot: owners[slot][0] for slot in slots}
            if listed:
                buffers[TABLES] = owners[min(listed)][2]
            with self._launching, reporting("launching a kernel"):
                try:
                    for launcher in launchers:
                        launcher(values, buffers, submission)
                except cl.MemoryError:  # Some drivers allocate a buffer only on its first use.
                    with self.allocating(max(x.size for x in buffers.values() if x is not None)):
                        raise

        return run

    def with_workspace(self, program: Program, plan: Plan) -> Program:
        first, *others = sizes = segment_sizes(plan)

        def run(values: list[Any], owners: Sequence[Any], submission: Submission) -> None:
            owners = [*owners, *[None] * (plan.workspace_slot - len(owners))]
            with self._launching:  # The next call finds the retained buffer's last event.
                buffers = self._workspace(first, submission), *map(self._new_buffer, others)
                program(values + [0] * len(sizes), [*owners, *zip(buffers)], submission)

        return run

    def _launcher(self, launch: Launch) -> Callable[[list[Any], dict[int, Any], Submission], None]:
        parameters = parameters_of(launch)
        kernel, makers = self._kernel_for(launch.kernel, parameters), [x.make for x in parameters]
        size, most = launch.group_size, MOST_THREADS // launch.group_size
        if size > (limit := self.largest_group(kernel)):
            raise GroupTooLargeError(
                f"{self.name} runs the kernel {launch.kernel.entry} in groups of at most {limit}, "
                f"and it needs {size}.",
                limit,
            )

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

    def finish(self, stream: Submission) -> None:
        with reporting("waiting for a queue"):
            stream.queue.finish()

    def order(self, earlier: Submission, later: Submission) -> None:
        if earlier.queue != later.queue:
            later.events.append(cl.enqueue_marker(earlier.queue))
            earlier.queue.flush()

    def forget_kernels(self) -> None:
        with self._building:
            self._programs.clear()
            self._kernels.clear()

    def _workspace(self, size: int, submission: Submission) -> Any:
        buffer = None
        if self._retained:
            previous, retained = self._retained
            if previous.queue == submission.queue and retained.size >= size:
                submission.events += previous.events
                buffer = retained
        if buffer is None:
            buffer = self._new_buffer(size)
        if size <= _RETAINED_BYTES:
            self._retained = submission, buffer
        return buffer

    def _new_buffer(self, size: int) -> Any:
        with self.allocating(size):
            return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, size)

    @contextmanager
    def allocating(self, size: int) -> Iterator[None]:
        """A block that makes a buffer. Some drivers grant more than the limit that they state."""
        action, limit = f"allocating {size:,} bytes on {self.name}", self.target.largest_allocation
        try:
            with reporting(action):
                yield
        except DeviceError as error:
            if limit is None or size <= limit:
                raise
            raise DeviceMemoryError(
                f"OpenCL failed in {action}, which allocates at most {limit:,} at once. "
                "Split the problem."
            ) from error

    def largest_group(self, kernel: Any) -> int:
        """It may be below the device's, for a kernel that takes many registers."""
        if self.target.architecture.startswith("sm_"):
            # NVIDIA's driver answers 256 for every kernel, yet fits each to the size it requires.
            return self.target.max_group_size
        size = cl.kernel_work_group_info.WORK_GROUP_SIZE
        return int(kernel.get_work_group_info(size, self.hardware))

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
