"""CUDA devices, each in its primary context, which PyTorch, CuPy and JAX also use."""

import ctypes
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from cuda.bindings import driver
from numpy.typing import NDArray

from anyblas._core.errors import DeviceError
from anyblas._core.plan import Kernel, Launch, Plan, Target
from anyblas._devices.cuda_driver import bare_function, call, failure
from anyblas._devices.cuda_launch import THREAD, Binder, launch_function
from anyblas._devices.device import Accelerator, Device, Program
from anyblas._devices.nvrtc import compile_cubin
from anyblas._kernels import source_of

MOST_GROUPS = 2**31 - 1
#: The share of a device's memory that the pool of temporaries keeps when it is idle.
_RETAINED_SHARE = 1 / 64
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
        self._context = call(driver.cuDevicePrimaryCtxRetain, self._handle)
        major, minor = (self.attribute(f"COMPUTE_CAPABILITY_{x}") for x in ("MAJOR", "MINOR"))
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
        self._pool = self._create_pool()
        self._functions: dict[Kernel, int] = {}
        self._modules: dict[str, Any] = {}
        self._kept: deque[tuple[Any, object]] = deque()
        self._keeping = threading.Lock()

    def attribute(self, name: str) -> int:
        attribute = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(call(driver.cuDeviceGetAttribute, attribute, self._handle))

    @contextmanager
    def current(self) -> Iterator[None]:
        call(driver.cuCtxPushCurrent, self._context)
        try:
            yield
        finally:
            call(driver.cuCtxPopCurrent)

    def load(self, plan: Plan) -> Program:
        binder = Binder(slots=plan.scratch_slot + 1)
        bound = [
            binder.bind(
                launch,
                self._function_for(launch),
                range(first, min(first + MOST_GROUPS, launch.groups)),
                starts_early=position > 0 and self.target.cuda_capability >= 90,
            )
            for position, launch in enumerate(plan.launches)
            for first in range(0, launch.groups, MOST_GROUPS)
        ]
        constants, scratch_bytes = binder.constants, plan.scratch_bytes
        context, pool = int(self._context), int(self._pool)
        launch_kernel, (get_context, allocate, free) = launch_function(), _hot_functions()

        def run(values: list[Any], owners: Sequence[Any], stream: int) -> None:
            packed, extra, answer = THREAD.buffers
            get_context(answer)
            if answer[0] != context:
                with self.current():
                    return run(values, owners, stream)
            scratch = 0
            if scratch_bytes:
                if status := allocate(answer, scratch_bytes, pool, stream):
                    raise failure(status, f"allocating {scratch_bytes} bytes of scratch memory")
                scratch = answer[0]
            try:
                sources = [*values, scratch, stream, *constants]
                for launch in bound:
                    launch.pack_into(packed, 0, *launch.gather(sources))
                    if status := launch_kernel(packed, launch.function, None, extra):
                        raise failure(status, "launching a kernel")
            finally:
                if scratch:
                    free(scratch, stream)

        return run

    def allocate(self, size: int, stream: int) -> int:
        with self.current():
            return int(call(driver.cuMemAllocFromPoolAsync, max(size, 1), self._pool, stream))

    def free(self, address: int, stream: int) -> None:
        with self.current():
            call(driver.cuMemFreeAsync, address, stream)

    def upload(self, address: int, source: NDArray[Any], stream: int) -> None:
        """Copy a contiguous array to the device. Pageable memory is free for reuse on return."""
        with self.current():
            if self._is_capturing(stream):
                raise DeviceError("a CUDA graph cannot capture a host array. Move it to the GPU.")
            call(driver.cuMemcpyHtoDAsync, address, source.ctypes.data, source.nbytes, stream)

    def download(self, address: int, owner: Any, destination: NDArray[Any], stream: int) -> None:
        with self.current():
            target = destination.ctypes.data
            call(driver.cuMemcpyDtoHAsync, target, address, destination.nbytes, stream)
        self.finish(stream)

    def finish(self, stream: int) -> None:
        with self.current():
            call(driver.cuStreamSynchronize, stream)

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

    def _create_pool(self) -> Any:
        properties = driver.CUmemPoolProps()
        properties.allocType = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        properties.location.id = self.index
        retained = int(call(driver.cuDeviceTotalMem, self._handle) * _RETAINED_SHARE)
        threshold = driver.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
        with self.current():
            pool = call(driver.cuMemPoolCreate, properties)
            call(driver.cuMemPoolSetAttribute, pool, threshold, driver.cuuint64_t(retained))
        return pool

    def _function_for(self, launch: Launch) -> int:
        kernel = launch.kernel
        if kernel not in self._functions:
            source = source_of(kernel)
            with self.current():
                if source not in self._modules:
                    cubin = compile_cubin(source, self.target.architecture)
                    self._modules[source] = call(driver.cuModuleLoadData, cubin)
                function = call(
                    driver.cuModuleGetFunction, self._modules[source], kernel.entry.encode()
                )
                limit = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
                call(driver.cuFuncSetAttribute, function, limit, launch.dynamic_local_bytes)
            self._functions[kernel] = int(function)
        return self._functions[kernel]


@cache
def _hot_functions() -> tuple[Any, Any, Any]:
    pointer = ctypes.c_void_p
    return (
        bare_function("cuCtxGetCurrent", pointer),
        bare_function("cuMemAllocFromPoolAsync", pointer, ctypes.c_size_t, pointer, pointer),
        bare_function("cuMemFreeAsync", pointer, pointer),
    )
