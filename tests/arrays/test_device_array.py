"""anyblas's own CUDA array. Without a GPU, all but assignment runs on the host's memory."""

import ctypes
import gc
import operator
import weakref

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from hypothesis.extra.numpy import array_shapes, basic_indices

import anyblas
from anyblas._arrays import dlpack_capsule
from anyblas._arrays.device_array import LIBRARY
from anyblas._devices import open_named
from anyblas._devices.device import Accelerator
from tests.support.kits import has_device


class HostMemory(Accelerator):
    """As much of a CUDA device as an array needs."""

    name, index = "cuda:0", 0

    def __init__(self):
        self.blocks, self.downloaded = {}, 0

    load = with_workspace = finish = None

    def allocate(self, size, stream):
        block = ctypes.create_string_buffer(size + 1)
        self.blocks[ctypes.addressof(block)] = block
        return ctypes.addressof(block)

    def free(self, address, stream):
        del self.blocks[address]

    def upload(self, address, source, stream):
        ctypes.memmove(address, source.ctypes.data, source.nbytes)

    def download(self, address, owner, destination, stream):
        self.downloaded += destination.nbytes
        ctypes.memmove(destination.ctypes.data, address, destination.nbytes)

    def order(self, earlier, later):
        pass


def there(values, place=None):
    place = place or (open_named("cuda", "name") if has_device("cuda") else HostMemory())
    return LIBRARY.upload(np.array(values, order="C"), "C", place)


@settings(max_examples=300)
@given(st.data(), array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4))
def test_views_are_numpys(data, shape):
    a = np.arange(np.prod(shape), dtype="f").reshape(shape)
    x = there(a)
    key = data.draw(basic_indices(shape, allow_newaxis=True))
    a, x = a[key], x[key]
    if data.draw(st.booleans()):
        a, x = a.T, x.T
    assert (x.shape, anyblas.to_host(x).tolist()) == (a.shape, a.tolist())

    divisors = [each for each in range(1, a.size + 1) if a.size % each == 0]
    shape = data.draw(st.permutations([-1, data.draw(st.sampled_from(divisors or [1])), 1]))
    try:
        expected = np.asarray(a).reshape(shape, copy=False)
    except ValueError:
        with pytest.raises(ValueError, match="copy"):
            x.reshape(shape)
    else:
        assert anyblas.to_host(x.reshape(*shape)).tolist() == expected.tolist()


def test_bad_views_and_silent_copies_are_refused():
    x = there(np.ones((2, 3)))
    assert (len(x), x.ndim, x.size, x.mT.shape) == (2, 2, 6, (3, 2))
    with pytest.raises(TypeError, match="indexed by integers, slices"):
        x[[0, 1]]
    with pytest.raises(IndexError, match="out of bounds"):
        x[0, 3]
    with pytest.raises(TypeError, match="to_host"):
        np.asarray(x)
    with pytest.raises(TypeError, match="without axes"):
        any(x[0, 0])


@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_comparisons_give_numpys_answers(name):
    compare, a, b = getattr(operator, name), np.int32([0, 2, 0, 1]), np.int32([0, 1, 1, 1])
    for other, values in ((0, 0), (np.int32(1), 1), (b, b), (b.tolist(), b), (there(b), b)):
        assert compare(there(a), other).tolist() == compare(a, values).tolist()
        assert compare(other, there(a)).tolist() == compare(values, a).tolist()


def test_info_blames_the_right_matrix():
    info = there(np.int32([0, 2, 0]))
    assert info[0] == 0
    assert np.flatnonzero(info != 0).tolist() == [1]
    assert (2 in info, 1 in info, [*map(bool, info)]) == (True, False, [False, True, False])
    assert info not in (None, "info")
    assert {info: "a key"}[info] == "a key"


def test_one_element_is_a_number():
    x, index = there(np.float32([0, 2.5])), there(np.int64(1))
    assert (x[1].item(), float(x[1]), int(x[1]), complex(x[1:])) == (2.5, 2.5, 2, 2.5)
    assert (bool(x[0]), bool(x[:1]), bool(x[1]), "ab"[index]) == (False, False, True, "b")
    assert x[index] == 2.5
    for convert in (bool, float, anyblas.DeviceArray.item):
        with pytest.raises(ValueError, match=r"needs one element, and the shape is \(2,\)"):
            convert(x)
    with pytest.raises(TypeError, match="only if it is an integer"):
        operator.index(x[1])


def test_repr_has_values_and_fetches_only_those_that_it_shows():
    assert repr(there(np.int32([0, 2]))) == "DeviceArray([0, 2], dtype=int32, device='cuda:0')"
    assert "[], shape=(0, 2)" in repr(there(np.ones((0, 2))))
    a, place = np.arange(3e6).reshape(3000, 1000), HostMemory()
    text = repr(there(a, place))
    assert text.startswith(f"DeviceArray({np.array2string(a, separator=', ', prefix=' ' * 12)}, ")
    assert "shape=(3000, 1000)" in text
    assert place.downloaded < a.nbytes / 100


def test_a_capsule_describes_the_view_and_keeps_its_memory():
    x = there(np.ones((4, 6), "F"))[1:, ::-2]
    capsule, allocation = x.__dlpack__(max_version=(1, 0)), weakref.ref(x._allocation)
    tensor, flags = dlpack_capsule.open_capsule(capsule)
    assert (tensor.data, flags) == (x.__cuda_array_interface__["data"][0], 0)
    assert (tensor.shape[:2], tensor.strides[:2], tensor.code, tensor.bits) == (
        [3, 3],
        [6, -2],
        5,
        64,
    )
    del x
    gc.collect()
    assert allocation()
    del capsule
    assert not allocation()


@pytest.mark.skipif(not has_device("cuda"), reason="no cuda device")
def test_assignment_to_a_view():
    a = np.arange(12, dtype="f").reshape(3, 4)
    x = there(a)
    for each in (a, x):
        each[0, 1] = 7
        each[:, ::-2] = [1, 2]
        each[1:] = each[:-1]
    assert anyblas.to_host(x).tolist() == a.tolist()
