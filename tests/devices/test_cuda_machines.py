"""CUDA on other people's machines: old drivers, new GPUs, and devices without memory pools."""

import re
from dataclasses import replace
from itertools import accumulate
from unittest.mock import Mock

import numpy as np
import pytest

import anyblas
from anyblas import cublas
from anyblas._core.errors import DeviceAbsentError, DeviceMemoryError
from anyblas._core.kernels import source_of
from anyblas._core.memos import forget_memos
from anyblas._devices.cuda_arguments import pack
from anyblas.cublas import _handles
from tests.support.catalogue import WITH_KERNELS, assert_as_on_host, call_of, results_on
from tests.support.kits import has_device
from tests.support.plans import H100, Recorder
from tests.support.reference import S

cuda = pytest.importorskip("anyblas._devices.cuda", reason="needs the extra cuda13 or cuda12")
nvrtc = pytest.importorskip("anyblas._devices.nvrtc")
needs_cuda = pytest.mark.skipif(not has_device("cuda"), reason="no cuda device")
SOURCE = 'extern "C" __global__ void nothing() {}'


def test_an_old_driver_is_told_which_it_needs():
    cuda.check_driver(13000, 13030, is_hopper=True)
    cuda.check_driver(13000, 12090, is_hopper=True)
    cuda.check_driver(12000, 12090, is_hopper=False)
    with pytest.raises(anyblas.DeviceError, match=r'"cuda13" needs .* driver 580 .* "cuda12"'):
        cuda.check_driver(12080, 13000, is_hopper=False)
    with pytest.raises(anyblas.DeviceError, match=r"driver 525 or later.*Update it\.$"):
        cuda.check_driver(11080, 12090, is_hopper=False)
    with pytest.raises(anyblas.DeviceError, match="Hopper needs NVIDIA's driver 550"):
        cuda.check_driver(12020, 12090, is_hopper=True)


def test_a_gpu_that_nvrtc_does_not_know_gets_ptx(monkeypatch):
    monkeypatch.setattr(nvrtc, "_known_capabilities", lambda: [75, 80, 90])
    assert nvrtc.compile_image(SOURCE, "sm_80").startswith(b"\x7fELF")
    assert b".target sm_80\n" in nvrtc.compile_image(SOURCE, "sm_86")
    assert b".target sm_90\n" in nvrtc.compile_image(SOURCE, "sm_120")
    with pytest.raises(anyblas.DeviceError, match=r"sm_75 or later, and this is sm_70.*cuda12"):
        nvrtc.compile_image(SOURCE, "sm_70")


@pytest.mark.parametrize("routine", [anyblas.getrf, anyblas.geqrf])
def test_a_cooperative_kernels_parameters_start_where_the_compiler_has_them(routine, monkeypatch):
    monkeypatch.setattr(nvrtc, "_known_capabilities", lambda: [80])
    device = Recorder(H100)
    routine(device.array(S, 5000, 64))
    launch = next(each for each in device.launches if each.cooperates)
    ptx = nvrtc.compile_image(source_of(launch.kernel), "sm_86").decode()
    declared = re.findall(r"\.param .* \w+_param_\d+(?:\[(\d+)\])?,?\n", ptx.split(".entry")[1])
    ends = [*accumulate(int(size or 8) // 8 for size in declared)]
    assert pack(launch, 8).starts == ends[:-1]


def test_cublas_takes_the_host_only_where_there_is_no_gpu(monkeypatch):
    monkeypatch.setattr(_handles, "_best_name", _handles._best_name.__wrapped__)
    monkeypatch.setattr(cuda, "listing", Mock(side_effect=DeviceAbsentError("no GPU")))
    assert "on host" in repr(cublas.cublasCreate())
    monkeypatch.setattr(cuda, "listing", Mock(side_effect=anyblas.DeviceError("it is broken")))
    with pytest.raises(cublas.CublasError, match="it is broken"):
        cublas.cublasCreate()


@pytest.fixture
def reopen(monkeypatch):
    """Opens the GPU afresh, as one with those attributes."""

    def opened(**attributes):
        attribute = cuda.CudaDevice.attribute
        monkeypatch.setattr(
            cuda.CudaDevice, "attribute", lambda x, name: attributes.get(name, attribute(x, name))
        )
        device = cuda.CudaDevice(0)
        monkeypatch.setattr(cuda, "open_device", lambda index: device)
        return device

    forget_memos()
    yield opened
    forget_memos()


def assert_every_family_works():
    for name in WITH_KERNELS:
        call = call_of(name, S, order=150)
        assert_as_on_host(results_on("cuda", *call), call)


@needs_cuda
def test_ptx_runs(reopen, monkeypatch):
    device = reopen()
    present = int(device.target.architecture.removeprefix("sm_"))
    monkeypatch.setattr(nvrtc, "_known_capabilities", lambda: [present])
    device.target = replace(device.target, architecture=f"sm_{present + 1}")
    assert_every_family_works()


@needs_cuda
def test_a_device_without_pools(reopen):
    device = reopen(MEMORY_POOLS_SUPPORTED=0)
    assert_every_family_works()
    first = device.allocate(12345_000, 0)
    device.free(first, 0)
    assert device.allocate(12000_000, 0) == first
    for address in [first, *(device.allocate(100, 0) for _ in range(200))]:
        device.free(address, 0)
    assert len(device.heap._sizes) <= device.heap.MOST_IDLE
    device.heap._total_bytes = 1 << 46
    with pytest.raises(DeviceMemoryError, match="Free some device memory"):
        device.allocate(1 << 46, 0)
    assert not device.heap._idle


@needs_cuda
def test_without_pools_streams_share_workspace_in_order_and_graphs_are_refused(reopen):
    torch = pytest.importorskip("torch")
    reopen(MEMORY_POOLS_SUPPORTED=0)
    xs = [torch.full((1 << 22,), float(i), device="cuda") for i in (1, 2)]
    streams, sums = [torch.cuda.Stream() for _ in xs], []
    torch.cuda.synchronize()
    for x, stream in [*zip(xs, streams, strict=True)] * 200:
        with torch.cuda.stream(stream):
            sums.append(anyblas.sum(x))
    torch.cuda.synchronize()
    assert np.array_equal(torch.stack(sums).cpu(), [1 << 22, 2 << 22] * 200)
    with (
        torch.cuda.graph(torch.cuda.CUDAGraph()),
        pytest.raises(anyblas.DeviceError, match="no memory pools"),
    ):
        anyblas.sum(xs[0])
