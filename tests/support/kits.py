"""A kit is an array library on a device. It makes arrays of any strides over raw bytes."""

import os
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec

import ml_dtypes
import numpy as np
import pytest

import anyblas
from anyblas._devices import open_named

# JAX would take most of a GPU in each worker, and would narrow 64-bit types.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_ENABLE_X64", "1")


class NumpyKit:
    device = "host"
    reverses = True
    is_mutable = True

    def upload(self, raw):
        return raw.copy()

    def view(self, memory, dtype, shape, strides, offset):
        return np.ndarray(shape, dtype, memory, offset, strides)

    def download(self, array):
        return np.array(array)

    def owns(self, array):
        return isinstance(array, np.ndarray | np.generic)


class OpenclKit(NumpyKit):
    device = "opencl"

    def upload(self, raw):
        return anyblas.to_device(raw, self.device)

    def view(self, memory, dtype, shape, strides, offset):
        return type(memory)(
            memory.queue, shape, dtype, data=memory.base_data, offset=offset, strides=strides
        )

    def download(self, array):
        return anyblas.to_host(array)

    def owns(self, array):
        return isinstance(array, import_module("pyopencl.array").Array)


class DeviceArrayKit(OpenclKit):
    device = "cuda"

    def view(self, memory, dtype, shape, strides, offset):
        view = replace(memory._view, dtype=dtype, shape=shape, strides=strides, offset=offset)
        return anyblas.DeviceArray(memory._allocation, view)

    def owns(self, array):
        return isinstance(array, anyblas.DeviceArray)


class TorchKit(NumpyKit):
    reverses = False

    def __init__(self, device):
        self.device = device
        self.torch = import_module("torch")
        if device == "cuda" and not self.torch.cuda.is_available():
            pytest.skip("this PyTorch is built without CUDA")

    def upload(self, raw):
        return self.torch.tensor(raw, device="cpu" if self.device == "host" else "cuda")

    def view(self, memory, dtype, shape, strides, offset):
        steps = [stride // dtype.itemsize for stride in strides]
        typed = memory.view(getattr(self.torch, dtype.name))
        return typed.as_strided(shape, steps, offset // dtype.itemsize)

    def download(self, array):
        raw = array.cpu().reshape(-1).contiguous().view(self.torch.uint8).numpy()
        return raw.view(str(array.dtype).removeprefix("torch.")).reshape(array.shape).copy()

    def owns(self, array):
        return isinstance(array, self.torch.Tensor)


class CupyKit(NumpyKit):
    device = "cuda"

    def __init__(self):
        self.cupy = import_module("cupy")

    def upload(self, raw):
        return self.cupy.asarray(raw)

    def view(self, memory, dtype, shape, strides, offset):
        return self.cupy.ndarray(shape, dtype, memory.data + offset, strides)

    def download(self, array):
        return array.get(order="A")

    def owns(self, array):
        return isinstance(array, self.cupy.ndarray)


class JaxKit(NumpyKit):
    """Its arrays are dense copies, and cannot be written."""

    is_mutable = False

    def __init__(self, device):
        self.device = device
        self.jax = import_module("jax")
        if device == "cuda" and self.jax.default_backend() != "gpu":
            pytest.skip("this JAX is installed without CUDA")

    def view(self, memory, *layout):
        where = self.jax.devices("cpu" if self.device == "host" else "gpu")[0]
        return self.jax.device_put(super().view(memory, *layout).copy(), where)

    def owns(self, array):
        return isinstance(array, self.jax.Array)


#: Each kit's device, the package that it needs, and its maker.
KITS = {
    "host": ("host", "numpy", NumpyKit),
    "opencl": ("opencl", "pyopencl", OpenclKit),
    "cuda": ("cuda", "numpy", DeviceArrayKit),
    "torch_cpu": ("host", "torch", lambda: TorchKit("host")),
    "torch_gpu": ("cuda", "torch", lambda: TorchKit("cuda")),
    "cupy": ("cuda", "cupy", CupyKit),
    "jax_cpu": ("host", "jax", lambda: JaxKit("host")),
    "jax_gpu": ("cuda", "jax", lambda: JaxKit("cuda")),
}


@cache
def has_device(kind):
    return any(device.name.startswith(kind) for device in anyblas.devices())


@cache
def has_float64(kind):
    return all(x.has_float64 for x in anyblas.devices() if x.name in (kind, f"{kind}:0"))


def has_subnormals(kind, dtype):
    """OpenCL lets a device flush those of float32, which bfloat16 shares."""
    if kind != "opencl" or dtype.name not in ("float32", "complex64", "bfloat16"):
        return True
    config = open_named(kind, "kind").hardware.single_fp_config
    return bool(config & import_module("pyopencl").device_fp_config.DENORM)


def smallest_number(kind, dtype):
    """The least positive value that the device's arithmetic keeps."""
    limits = ml_dtypes.finfo(dtype)
    has_them = has_subnormals(kind, dtype)
    return float(limits.smallest_subnormal if has_them else limits.smallest_normal)


def is_present(name):
    device, package, _ = KITS[name]
    return has_device(device) and find_spec(package) is not None


def import_cuda_torch():
    """PyTorch, for a module of tests that is skipped unless it has a GPU."""
    torch = pytest.importorskip("torch")
    if not (has_device("cuda") and torch.cuda.is_available()):
        pytest.skip("no cuda device for PyTorch", allow_module_level=True)
    return torch


@contextmanager
def new_context():
    """A CUDA context that is not yet current. It stands in for that of another GPU."""
    from cuda.bindings import driver

    from anyblas._devices.cuda_driver import Context, call

    handle = call(driver.cuCtxCreate, *[None] * (driver.CUDA_VERSION >= 13000), 0, 0)
    call(driver.cuCtxPopCurrent)
    yield Context(int(handle))
    call(driver.cuCtxDestroy, handle)


@cache
def open_kit(name):
    return KITS[name][2]()
