"""CUDA devices, each in its primary context, which PyTorch, CuPy and JAX also use."""

import threading
from collections import deque
from collections.abc import Sequence
from functools import cache
from typing import Any

from cuda.bindings import driver
from numpy.typing import NDArray

from anyblas._core.errors import DeviceAbsentError, DeviceError
from anyblas._core.kernels import Kernel, source_of
from anyblas._core.plan import Launch, Plan
from anyblas._core.target import Capability, Target, cuda_capabilities
from anyblas._devices.cuda_driver import Context, call, is_capturing, recorded_event
from anyblas._devices.cuda_launch import Function, bind, function_in
from anyblas._devices.cuda_memory import PlainHeap, PoolHeap
from anyblas._devices.device import Accelerator, Device, Program
from anyblas._devices.forks import is_inherited
from anyblas._devices.nvrtc import compile_images

#: The oldest of NVIDIA's drivers for each major version of CUDA.
_OLDEST_DRIVERS = {12: 525, 13: 580}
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
        raise DeviceAbsentError(
            "CUDA needs a GPU with NVIDIA's driver, and found no driver."
        ) from error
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


def check_driver(version: int, package_version: int, *, is_hopper: bool) -> None:
    """Versions are CUDA's own, such as 12040. A driver cannot load a later major version's code."""
    has, needs = version // 1000, package_version // 1000
    if has < needs:
        release = _OLDEST_DRIVERS.get(needs, f"for CUDA {needs}")
        other = f', or install the extra "cuda{has}" in its place' if has in _OLDEST_DRIVERS else ""
        raise DeviceError(
            f'the extra "cuda{needs}" needs NVIDIA\'s driver {release} or later, and this driver '
            f"is for CUDA {has}. Update it{other}."
        )
    if is_hopper and version < _DRIVER_FOR_HOPPER:
        raise DeviceError("CUDA on Hopper needs NVIDIA's driver 550 or later. Update it.")


def _memory_type(address: int) -> int:
    """It is 0 but for what the driver knows: its devices' memory, and the host's that is pinned."""
    kind = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE
    return int(call(driver.cuPointerGetAttributes, 1, [kind], address)[0])


def current_index() -> int | None:
    """The device whose context is the thread's, as after cudaSetDevice."""
    return int(call(driver.cuCtxGetDevice)) if int(call(driver.cuCtxGetCurrent)) else None


def _model_of(index: int) -> str:
    name: bytes = call(driver.cuDeviceGetName, 128, call(driver.cuDeviceGet, index))
    return name.partition(b"\0")[0].decode()


class CudaDevice(Accelerator):
    index: int

    def __init__(self, index: int) -> None:
        self.index = index
        self.name = f"cuda:{index}"
        self._handle = call(driver.cuDeviceGet, index)
        self._context = Context(int(call(driver.cuDevicePrimaryCtxRetain, self._handle)))
        major, minor = (self.attribute(f"COMPUTE_CAPABILITY_{x}") for x in ("MAJOR", "MINOR"))
        check_driver(call(driver.cuDriverGetVersion), driver.CUDA_VERSION, is_hopper=major == 9)
        self.target = Target(
            language="cuda",
            kind="gpu",
            architecture=f"sm_{major}{minor}",
            model=_model_of(index),
            capabilities=cuda_capabilities(10 * major + minor, _model_of(index)),
            warp_size=self.attribute("WARP_SIZE"),
            unit_local_bytes=self.attribute("MAX_SHARED_MEMORY_PER_MULTIPROCESSOR"),
            units=self.attribute("MULTIPROCESSOR_COUNT"),
            max_group_size=self.attribute("MAX_THREADS_PER_BLOCK"),
            local_bytes=self.attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
            cache_bytes=self.attribute("L2_CACHE_SIZE"),
        )
        heap = PoolHeap if self.attribute("MEMORY_POOLS_SUPPORTED") else PlainHeap
        with self.current():
            self.heap = heap(index, int(call(driver.cuDeviceTotalMem, self._handle)))
        self._functions: dict[Kernel, Function] = {}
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
        functions = self._functions
        if new := [each for each in plan.launches if each.kernel not in functions]:
            self._load_functions(new)
        can_start_early = Capability.EARLY_START in self.target.capabilities
        return bind(plan.launches, functions, self._context, can_start_early)

    def with_workspace(self, program: Program, plan: Plan) -> Program:
        size, heap, context = plan.workspace_bytes, self.heap, self._context

        def run(values: list[Any], owners: Sequence[Any], stream: int) -> None:
            with context:
                address = heap.borrow(size, stream)
                try:
                    program([*values, address], owners, stream)
                finally:
                    heap.free(address, stream)

        return run

    def allocate(self, size: int, stream: int) -> int:
        with self.current():
            return self.heap.allocate(max(size, 1), stream)

    def free(self, address: int, stream: int) -> None:
        if not is_inherited("cuda"):
            with self.current():
                self.heap.free(address, stream)

    def upload(self, address: int, source: NDArray[Any], stream: int) -> None:
        """Copy a contiguous array to the device. The array is free for reuse on return."""
        self.refuse_capture(stream)
        with self.current():
            # The driver would read pinned memory only when the stream gets there.
            if _memory_type(source.ctypes.data):
                source = source.copy(order="K")
            call(driver.cuMemcpyHtoDAsync, address, source.ctypes.data, source.nbytes, stream)

    def holds(self, address: int) -> bool:
        """Whether that address is in a device's memory."""
        with self.current():
            return _memory_type(address) not in (0, int(driver.CUmemorytype.CU_MEMORYTYPE_HOST))

    def new_stream(self, flags: int) -> int:
        with self.current():
            return int(call(driver.cuStreamCreate, flags))

    def destroy_stream(self, stream: int) -> None:
        with self.current():
            call(driver.cuStreamDestroy, stream)

    def is_capturing(self, stream: int) -> bool:
        if not stream:  # The default stream cannot be captured.
            return False
        with self.current():
            return is_capturing(stream)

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
        if earlier != later:
            with self.current():
                event = recorded_event(earlier)
                call(driver.cuStreamWaitEvent, later, event, 0)
                call(driver.cuEventDestroy, event)

    def keep_alive(self, owner: object, stream: int) -> None:
        """It is let go when a later call notices that the work is done."""
        with self.current(), self._keeping:
            if is_capturing(stream):
                return  # A graph's arrays are for its owner to keep.
            while self._kept and not driver.cuEventQuery(self._kept[0][0])[0]:
                call(driver.cuEventDestroy, self._kept.popleft()[0])
            self._kept.append((recorded_event(stream), owner))

    def _load_functions(self, launches: list[Launch]) -> None:
        """Other threads may be adding theirs."""
        sources = {each.kernel: source_of(each.kernel) for each in launches}
        new = [each for each in {*sources.values()} if each not in self._modules]
        images = compile_images(new, self.target.architecture)
        with self.current():
            for source, image in zip(new, images, strict=True):
                self._modules[source] = call(driver.cuModuleLoadData, image)
            for launch in launches:
                module = self._modules[sources[launch.kernel]]
                self._functions[launch.kernel] = function_in(module, launch)
