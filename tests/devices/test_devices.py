import sys

import numpy as np
import pytest

import anyblas
from anyblas import cublas
from anyblas._core.memos import forget_memos
from anyblas._devices import open_named
from tests.support.plans import with_float64


@pytest.fixture
def fresh_plans():
    forget_memos()
    yield
    forget_memos()


def test_the_host_is_listed_last_and_every_name_opens():
    listed = anyblas.devices()
    assert listed[-1].name == "host"
    for device in listed:
        assert device.description
        assert open_named(device.name, "name").name == device.name


def test_a_missing_index_names_the_choices(accelerator):
    with pytest.raises(anyblas.DeviceError, match=f"no device {accelerator}:99.*{accelerator}:0"):
        anyblas.to_device([1], f"{accelerator}:99")


@pytest.mark.parametrize(("kind", "extra"), [("cuda", "cuda13"), ("opencl", "opencl")])
def test_a_missing_package_names_its_extra(kind, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, f"anyblas._devices.{kind}", None)
    forget_memos()
    with pytest.raises(anyblas.DeviceError, match=f'Install anyblas with the extra "{extra}"'):
        anyblas.to_device([1], kind)
    assert not any(device.name.startswith(kind) for device in anyblas.devices())


@pytest.mark.usefixtures("fresh_plans")
def test_a_launch_beyond_the_grid_is_split(accelerator, monkeypatch):
    limits = {"cuda": ("cuda_launch.MOST_GROUPS", 3), "opencl": ("opencl.MOST_THREADS", 1024)}
    name, limit = limits[accelerator]
    monkeypatch.setattr(f"anyblas._devices.{name}", limit)
    a = np.arange(100 * 64, dtype=np.float32).reshape(100, 8, 8) % 7
    with anyblas.use_device(accelerator):
        assert np.array_equal(anyblas.gemm(a, a), a @ a)
        assert np.array_equal(anyblas.scal(a.reshape(-1), 2), 2 * a.reshape(-1))


@pytest.mark.usefixtures("fresh_plans")
def test_a_device_without_float64_says_so(accelerator, monkeypatch):
    device = open_named(accelerator, "name")
    monkeypatch.setattr(device, "target", with_float64(device.target, present=False))
    with pytest.raises(anyblas.DeviceError, match=f"sum: {accelerator}:0 has no complex128"):
        anyblas.sum(anyblas.to_device([1j], accelerator))
    x = anyblas.to_device([1.0], accelerator)
    with pytest.raises(cublas.CublasError, match="has no float64"):
        cublas.cublasIdamax(cublas.cublasCreate(accelerator), 1, x, 1)
