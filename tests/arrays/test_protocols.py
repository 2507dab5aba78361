"""Arrays that are known only by a protocol, and lists."""

import array
import ctypes
from types import SimpleNamespace

import numpy as np
import pytest

import anyblas
from anyblas._arrays import dlpack_capsule
from anyblas._core.capsules import address_in
from tests.support.kits import has_device
from tests.support.reference import over_types
from tests.support.stage import Stage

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


def test_a_later_major_version_of_dlpack_is_refused():
    def export(**options):
        capsule = np.ones(3).__dlpack__(**options)
        ctypes.c_uint32.from_address(address_in(capsule)).value = 2
        return capsule

    with pytest.raises(ValueError, match="sum: x is exported in DLPack 2"):
        anyblas.sum(SimpleNamespace(__dlpack__=export, __dlpack_device__=lambda: (1, 0)))


def test_rocm_arrays_are_sent_to_opencl():
    def export(**options):
        capsule = np.ones(3).__dlpack__(**options)
        dlpack_capsule.open_capsule(capsule)[0].device_type = dlpack_capsule.ROCM
        return capsule

    with pytest.raises(ValueError, match=r"sum: x is on an AMD GPU.*OpenCL"):
        anyblas.sum(SimpleNamespace(__dlpack__=export, __dlpack_device__=lambda: (10, 0)))


def test_rocms_cupy_is_sent_to_opencl(monkeypatch):
    cupy = pytest.importorskip("cupy")
    x = cupy.ones((3, 1, 7))
    monkeypatch.setattr(cupy.cuda.runtime, "is_hip", True)
    with pytest.raises(ValueError, match=r"sum: x is on an AMD GPU.*OpenCL"):
        anyblas.sum(x)


class Convertible:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values.copy()


def test_anything_with_array_is_read_but_not_written():
    a = np.arange(6, dtype="f").reshape(2, 3)
    result = anyblas.gemv(Convertible(a), Convertible(a[0]), alpha=Convertible(np.array(2)))
    assert (type(result), result.dtype, result.tolist()) == (np.ndarray, a.dtype, [10, 28])
    with pytest.raises(ValueError, match="copy: out is read through __array__"):
        anyblas.copy(a, out=Convertible(a))
    with pytest.raises(TypeError, match="sum: x is a masked array"):
        anyblas.sum(Convertible(np.ma.masked_less(a, 1)))


def test_pandas_and_xarray():
    pandas, xarray = pytest.importorskip("pandas"), pytest.importorskip("xarray")
    frame = pandas.DataFrame({"u": [1.0, 2.0], "mask": [3.0, 4.0]})
    assert anyblas.gemv(frame, frame["u"]).tolist() == [7, 10]
    assert anyblas.sum(xarray.DataArray(frame)).tolist() == [4, 6]


def test_a_buffer_is_read_and_written():
    x, y = array.array("f", [1, 2]), (ctypes.c_float * 2)(10, 20)
    assert anyblas.axpy(x, y, out=y) is y
    assert list(y) == [11, 22]
    with pytest.raises(ValueError, match="copy: out is read-only"):
        anyblas.copy(x, out=memoryview(x).toreadonly())
    with pytest.raises(TypeError, match="scal: alpha is a bytes"):
        anyblas.scal(np.ones((1, 2)), b"L")


@pytest.mark.parametrize(
    "items", [[np.ma.masked_less([1.0, 2.0], 2)], [1, np.ma.masked], [([1, np.ma.masked],)]]
)
def test_a_mask_inside_a_list_is_refused(items):
    with pytest.raises(TypeError, match="sum: x holds an item that is a masked array"):
        anyblas.sum(items)


def test_a_list_of_arrays_must_be_on_the_host(kit):
    row = Stage(kit).put(np.ones(3, "f"))
    if kit.device == "host":
        assert anyblas.sum([row, row]).tolist() == [3, 3]
        return
    with pytest.raises(TypeError, match=f"sum: x is a list of arrays on {kit.device}:0.*Stack"):
        anyblas.sum([[row], [row]])


def test_a_list_that_holds_itself_is_refused():
    items = []
    items.append(items)
    with pytest.raises(ValueError, match="sum: x is a list that is nested more than 64 deep"):
        anyblas.sum(items)
