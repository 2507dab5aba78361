"""Arrays known only by DLPack or the CUDA array interface, and anyblas's own."""

from types import SimpleNamespace

import numpy as np
import pytest

import anyblas
from tests.support.kits import has_device
from tests.support.reference import over_types

needs_cuda = pytest.mark.skipif(not has_device("cuda"), reason="no cuda device")


def by_dlpack(array):
    return SimpleNamespace(__dlpack__=array.__dlpack__, __dlpack_device__=array.__dlpack_device__)


def by_old_dlpack(array):
    wrapped = by_dlpack(array)
    wrapped.__dlpack__ = lambda stream=None: array.__dlpack__(stream=stream)
    return wrapped


def by_interface(array, **changes):
    interface = array.__cuda_array_interface__ | changes
    return SimpleNamespace(__cuda_array_interface__=interface, array=array)


@pytest.mark.parametrize("wrap", [by_dlpack, by_old_dlpack])
def test_dlpack_on_the_host(wrap):
    a, out = np.arange(12.0).reshape(3, 4)[::-1, 1:], np.zeros(3)
    assert np.array_equal(anyblas.sum(wrap(a)), a.sum(-1))
    anyblas.sum(a.T, out=wrap(out))
    assert np.array_equal(out, a.sum(0))


def test_a_read_only_export_is_not_written():
    with pytest.raises(ValueError, match="copy: out is read-only"):
        anyblas.copy([1], out=by_dlpack(np.broadcast_to(0.0, 1)))


@needs_cuda
@pytest.mark.parametrize(
    "wrap", [by_dlpack, by_old_dlpack, by_interface, lambda x: by_interface(x, stream=None)]
)
def test_protocols_on_cuda(wrap):
    a = np.arange(12.0).reshape(3, 4)
    there = anyblas.to_device(a, "cuda")
    result = anyblas.sum(wrap(there[::-1, 1:]))
    anyblas.copy(result, out=wrap(there[:, 0]))
    assert isinstance(result, anyblas.DeviceArray)
    assert np.array_equal(anyblas.to_host(there)[:, 0], a[::-1, 1:].sum(-1))


@needs_cuda
@over_types()
def test_a_device_array_exports_its_type(dtype):
    there = anyblas.to_device(np.array([1, 2], dtype), "cuda")
    assert anyblas.to_host(by_dlpack(there)).dtype == dtype


@needs_cuda
def test_views_of_a_device_array():
    a = np.arange(24.0).reshape(2, 3, 4)
    there = anyblas.to_device(a, "cuda")
    assert repr(there) == "DeviceArray(shape=(2, 3, 4), dtype=float64, device='cuda:0')"
    assert (len(there), there.ndim, there.size) == (2, 3, 24)
    for view in (
        lambda x: x.T,
        lambda x: x.mT,
        lambda x: x[1, 2, 3],
        lambda x: x[..., None, ::-2],
        lambda x: x.reshape(6, -1)[1:],
    ):
        assert np.array_equal(anyblas.to_host(view(there)), view(a))
    with pytest.raises(TypeError, match="indexed by integers, slices"):
        there[[0, 1]]
    with pytest.raises(ValueError, match="copy"):
        there.T.reshape(-1)
    with pytest.raises(TypeError, match="to_host"):
        np.asarray(there)
