"""CUDA devices, each in its primary context, which PyTorch, CuPy and JAX also use."""

import threading
from collections import deque
from collections.abc import Sequence
from ctypes import byref, c_size_t, c_void_p
from functools import cache
from typing import Any

from cuda.bindings import driver
from numpy.typing import NDArray

from anyblas._core.errors import DeviceError
from anyblas._core.plan import Kernel, Launch, Plan, Target
from anyblas._devices.cuda_driver import Context, bare_function, call, failure
from anyblas._devices.cuda_launch import bind
from anyblas._devices.device import Accelerator, Device, Program
from anyblas._devices.forks import is_inherited
from anyblas._devices.nvrtc import compile_cubins
from anyblas._kernels import source_of

MOST_GROUPS = 2**31 - 1
#: The share of a device's memory that the pool of temporaries keeps when it is idle.
_RETAINED_SHARE = 1 / 64
#: From this version the driver says where a kernel's tensor maps lie among its arguments.
_DRIVER_FOR_HOPPER = 12040
_OPENING = threading.Lock()


@cache
def listing() -> list[Device]:
    try:
        call(driver.cuInit, 0)
    except DeviceError:
        raise
    except RuntimeError as error:
        raise DeviceError("CUDA needs a GPU with NVIDIA's driver, and found no driver.") from error
    major, minor = divmod(call(driver.cuDriverGetVersion) // 10, 100)
    return [
        Device(f"cuda:{index}", f"{_model_of(index)}, CUDA driver {major}.{minor}")
        for index in range(call(driver.cuDeviceGetCount))
    ]


def open_device(index: int) -> "CudaDevice":
    with _OPENING:  # Devices are compared by identity, so two threads must get the same one.
        return _open_device(index)


@cache
def _open_device(index: int) -> "CudaDevice":
    return CudaDevice(index)


def index_of_address(address: int) -> int:
    """The device that holds an address, or the current one for the null address."""
    listing()
    if address == 0:
        status, device = driver.cuCtxGetDevice()
        return 0 if status else int(device)
    ordinal = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    return int(call(driver.cuPointerGetAttribute, ordinal, address))


def _model_of(index: int) -> str:
    name: bytes = call(driver.cuDeviceGetName, 128, call(driver.cuDeviceGet, index))
    return name.partition(b"\0")[0].decode()


class CudaDevice(Accelerator):
    def __init__(self, index: int) -> None:
        self.index = index
        self.name = f"cuda:{index}"
        self._handle = call(driver.cuDeviceGet, index)
        self._context = Context(int(call(driver.cuDevicePrimaryCtxRetain, self._handle)))
        major, minor = (self.attribute(f"COMPUTE_CAPABILITY_{x}") for x in ("MAJOR", "MINOR"))
        if major == 9 and call(driver.cuDriverGetVersion) < _DRIVER_FOR_HOPPER:
            raise DeviceError("CUDA on Hopper needs NVIDIA's driver 550 or later. Update it.")
        self.target = Target(
            language="cuda",
            kind="gpu",
            architecture=f"sm_{major}{minor}",
            model=_model_of(index),
            units=self.attribute("MULTIPROCESSOR_COUNT"),
            max_group_size=self.attribute("MAX_THREADS_PER_BLOCK"),
            local_bytes=self.attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
            cache_bytes=self.attribute("L2_CACHE_SIZE"),
        )
        self._total_bytes = int(call(driver.cuDeviceTotalMem, self._handle))
        self._pool = self._create_pool()
        self._functions: dict[Kernel, int] = {}
        self._modules: dict[str, Any] = {}
        self._kept: deque[tuple[Any, object]] = deque()
        self._keeping = threading.Lock()

    def attribute(self, name: str) -> int:
        attribute = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(call(driver.cuDeviceGetAttribute, attribute, self._handle))

    def current(self) -> Context:
        """A block in which this device's context is the thread's."""
        return self._context

    def load(self, plan: Plan) -> Program:
        overlaps = self.target.cuda_capability >= 90
        with self.current():
            self._compile(plan)
            launchers = [
                bind(
                    launch,
                    self._function_for(launch),
                    range(first, min(first + MOST_GROUPS, launch.groups)),
                    self._context,
                    starts_early=overlaps and position > 0 and launch.starts_early,
                )
                for position, launch in enumerate(plan.launches)
                for first in range(0, launch.groups, MOST_GROUPS)
            ]

        def run(values: list[Any], owners: Sequence[Any], stream: int) -> None:
            with self.current():
                scratch = self._allocate(plan.scratch_bytes, stream) if plan.scratch_bytes else 0
                values = [*values, scratch]
                try:
                    for launcher in launchers:
                        launcher(values, owners, stream)
                finally:
                    if scratch:
                        _free(scratch, stream)

        is_simple = len(launchers) == 1 and plan.scratch_slot not in plan.slots_in_memory
        return launchers[0] if is_simple else run

    def allocate(self, size: int, stream: int) -> int:
        with self.current():
            return self._allocate(max(size, 1), stream)

    def free(self, address: int, stream: int) -> None:
        if not is_inherited("cuda"):
            with self.current():
                _free(address, stream)

    def upload(self, address: int, source: NDArray[Any], stream: int) -> None:
        """Copy a contiguous array to the device. Pageable memory is free for reuse on return."""
        self.refuse_capture(stream)
        with self.current():
            call(driver.cuMemcpyHtoDAsync, address, source.ctypes.data, source.nbytes, stream)

    def refuse_capture(self, stream: int) -> None:
        with self.current():
            if self._is_capturing(stream):
                raise DeviceError("a CUDA graph cannot capture a host array. Move it to the GPU.")

    def download(self, address: int, owner: Any, destination: NDArray[Any], stream: int) -> None:
        with self.current():
            target = destination.ctypes.data
            call(driver.cuMemcpyDtoHAsync, target, address, destination.nbytes, stream)
        self.finish(stream)

    def finish(self, stream: int) -> None:
        with self.current():
            call(driver.cuStreamSynchronize, stream)

    def finish_all(self) -> None:
        with self.current():
            call(driver.cuCtxSynchronize)

    def order(self, earlier: int, later: int) -> None:
        """Make what `later` is given from now on wait for what `earlier` has now."""
        if earlier != later:
            with self.current():
                event = self._mark(earlier)
                call(driver.cuStreamWaitEvent, later, event, 0)
                call(driver.cuEventDestroy, event)

    def keep_alive(self, owner: object, stream: int) -> None:
        """Hold `owner` until the stream's present work is done, and a later call notices."""
        with self.current(), self._keeping:
            if self._is_capturing(stream):
                return  # A graph's arrays are for its owner to keep.
            while self._kept and not driver.cuEventQuery(self._kept[0][0])[0]:
                call(driver.cuEventDestroy, self._kept.popleft()[0])
            self._kept.append((self._mark(stream), owner))

    @staticmethod
    def _mark(stream: int) -> Any:
        event = call(driver.cuEventCreate, driver.CUevent_flags.CU_EVENT_DISABLE_TIMING.value)
        call(driver.cuEventRecord, event, stream)
        return event

    @staticmethod
    def _is_capturing(stream: int) -> bool:
        return bool(call(driver.cuStreamIsCapturing, stream))

    def _allocate(self, size: int, stream: int) -> int:
        address, allocate = c_void_p(), bare_function("cuMemAllocFromPoolAsync")
        status = driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY
        if size <= self._total_bytes:  # A larger one might not even fit in a size_t.
            status = allocate(byref(address), c_size_t(size), self._pool, c_void_p(stream))
        if status:
            raise failure(status, f"allocating {size:,} bytes on {self.name}")
        return address.value or 0

    def _create_pool(self) -> c_void_p:
        properties = driver.CUmemPoolProps()
        properties.allocType = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        properties.location.id = self.index
        retained = int(self._total_bytes * _RETAINED_SHARE)
        threshold = driver.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
        with self.current():
            pool = call(driver.cuMemPoolCreate, properties)
            call(driver.cuMemPoolSetAttribute, pool, threshold, driver.cuuint64_t(retained))
        return c_void_p(int(pool))

    def _compile(self, plan: Plan) -> None:
        """Load those of the plan's kernels that are new. Other threads may be adding theirs."""
        kernels = [each.kernel for each in plan.launches if each.kernel not in self._functions]
        sources = [each for each in {*map(source_of, {*kernels})} if each not in self._modules]
        cubins = compile_cubins(sources, self.target.architecture)
        for source, cubin in zip(sources, cubins, strict=True):
            self._modules[source] = call(driver.cuModuleLoadData, cubin)

    def _function_for(self, launch: Launch) -> int:
        kernel = launch.kernel
        if kernel not in self._functions:
            source = source_of(kernel)
            function = call(
                driver.cuModuleGetFunction, self._modules[source], kernel.entry.encode()
            )
            limit = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            call(driver.cuFuncSetAttribute, function, limit, launch.dynamic_local_bytes)
            self._functions[kernel] = int(function)
        return self._functions[kernel]


def _free(address: int, stream: int) -> None:
    # This fails only after an earlier failure, which is the one to report.
    bare_function("cuMemFreeAsync")(c_void_p(address), c_void_p(stream))
