"""Host arrays that are worked on a device."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import anyblas
from anyblas import _host
from anyblas._core.memos import forget_memos


@pytest.fixture
def no_host_work(monkeypatch):
    forget_memos()
    monkeypatch.setattr(_host, "load", lambda *_: pytest.fail("the host was asked to work"))


@pytest.mark.usefixtures("no_host_work")
def test_use_device(accelerator):
    a = np.arange(12, dtype=np.float32).reshape(3, 4)
    expected = a.copy()
    with anyblas.use_device(accelerator):
        total = anyblas.sum(a[0])
        anyblas.swap(a[:, 0], a[::-1, 1])
        first, second = anyblas.rot(a[0], a[1], 0, 1, out=(None, a[2]))
        c, s, r = anyblas.rotg(np.float32(0), 4)
    expected[:, 0], expected[::-1, 1] = expected[::-1, 1].copy(), expected[:, 0].copy()
    expected[2] = -expected[0]
    assert (type(total), total, c, s, r) == (np.float32, 6, 0, 1, 4)
    assert np.array_equal(a, expected)
    assert np.array_equal(first, expected[1])
    assert np.shares_memory(second, a)


@pytest.mark.usefixtures("no_host_work")
def test_the_environment_names_a_device(accelerator, monkeypatch):
    monkeypatch.setenv("ANYBLAS_DEVICE", accelerator)
    assert anyblas.scal([[1, 2], [3, 4]], [2, 3]).tolist() == [[2, 4], [9, 12]]


def test_use_device_overrides_the_environment_in_its_own_thread(monkeypatch):
    monkeypatch.setenv("ANYBLAS_DEVICE", "nowhere")
    with anyblas.use_device("host"), ThreadPoolExecutor() as pool:
        assert anyblas.sum([1, 2]) == 3
        with pytest.raises(ValueError, match="ANYBLAS_DEVICE is 'nowhere'"):
            pool.submit(anyblas.sum, [1, 2]).result()


def test_host_scalars_go_with_device_operands(accelerator):
    x = anyblas.to_device(np.ones((2, 3), np.float32), accelerator)
    assert anyblas.to_host(anyblas.scal(x, [2, 3]))[:, 0].tolist() == [2, 3]
    assert anyblas.to_host(anyblas.scal(x, np.array(4)))[:, 0].tolist() == [4, 4]
    assert anyblas.to_host(anyblas.rotm(x, x, [-1, 1, 2, 3, 4])[1])[:, 0].tolist() == [6, 6]
