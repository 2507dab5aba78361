"""Memory that runs out or leaks, and arrays that the caller drops while work on them is queued."""

import gc
from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np
import pytest

import anyblas
from anyblas._core.errors import DeviceMemoryError
from anyblas._devices import open_named
from anyblas._families.planning import plan
from tests.support.command import output_of
from tests.support.kits import has_device, is_present
from tests.support.plans import planning_with
from tests.support.reference import S


def test_a_result_that_cannot_fit_is_a_clear_error(stage):
    device = stage.kit.device
    x = anyblas.to_device(np.ones(1 << 24, S), device)
    with pytest.raises(
        MemoryError if device == "host" else anyblas.DeviceError, match=r"(?i)alloc"
    ):
        anyblas.ger(x, x)  # 1 PiB. A system that overcommits grants all that it can address.
    assert anyblas.to_host(anyblas.dot(x, x)) == 1 << 24


def test_workspace_memory_that_cannot_fit_is_a_clear_error(accelerator):
    x, out = (anyblas.to_device(each, accelerator) for each in (np.ones(1 << 22, S), S.type(7)))
    too_large = {"workspace_bytes": 1 << 46, "segment_bytes": None}
    with (
        planning_with("planning.plan", lambda *given: replace(plan(*given), **too_large)),
        pytest.raises(anyblas.DeviceError, match=r"(?i)alloc"),
    ):
        anyblas.sum(x, out=out)
    assert anyblas.to_host(out) == 7
    assert anyblas.to_host(anyblas.sum(x, out=out)) == 1 << 22


@pytest.mark.parametrize("name", ["torch_gpu", "cupy"])
def test_workspace_comes_from_the_librarys_own_pool(name, monkeypatch):
    if not is_present(name):
        pytest.skip(f"no {name}")
    library = import_module(name.removesuffix("_gpu"))
    upload = partial(library.asarray, device="cuda") if name == "torch_gpu" else library.asarray
    x, out = upload(np.ones(1 << 22, S)), upload(np.full((), 7, S))
    monkeypatch.setattr(open_named("cuda", "name").heap, "_total_bytes", 0)
    with (
        planning_with("planning.plan", lambda *x: replace(plan(*x), workspace_bytes=1 << 46)),
        pytest.raises(DeviceMemoryError, match="bytes of workspace on cuda"),
    ):
        anyblas.sum(x, out=out)
    assert anyblas.to_host(out) == 7
    assert anyblas.to_host(anyblas.sum(x, out=out)) == 1 << 22


@pytest.mark.skipif(not has_device("cuda"), reason="no cuda device")
def test_cuda_refuses_a_size_that_would_wrap_and_reports_the_drivers_refusal(monkeypatch):
    device = open_named("cuda", "name")
    with pytest.raises(DeviceMemoryError, match="allocating 18,446,744,073,709,551,617 bytes"):
        device.allocate(2**64 + 1, 0)
    # Filling the device would starve other tests.
    monkeypatch.setattr(device.heap, "_total_bytes", 1 << 46)
    with pytest.raises(DeviceMemoryError, match="Free some device memory"):
        device.allocate(1 << 46, 0)
    device.free(device.allocate(1 << 20, 0), 0)


@pytest.mark.skipif(not has_device("cuda"), reason="no cuda device")
def test_a_pool_keeps_its_share_of_idle_memory_however_much_is_in_use():
    from anyblas._devices.cuda_driver import call, driver
    from anyblas._devices.cuda_memory import PoolHeap

    def reserved_after_freeing(address):
        heap.free(address, 0)
        device.finish_all()
        attribute = driver.CUmemPool_attribute.CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT
        return int(call(driver.cuMemPoolGetAttribute, heap.pool.value, attribute))

    device, share = open_named("cuda", "name"), 128 << 20
    with device.current():
        heap = PoolHeap(device.index, 64 * share)
        held = heap.allocate(3 * share, 0)
        assert reserved_after_freeing(heap.allocate(share, 0)) == 4 * share
        assert reserved_after_freeing(held) <= share


def test_temporaries_and_host_arrays_may_go_right_after_the_call(accelerator):
    a, results = anyblas.to_device(np.ones((8, 300, 300), S), accelerator), []
    for step in range(50):
        scalars = np.full(8, step, S)
        results.append(anyblas.gemv(anyblas.geam(a, a), anyblas.sum(a), alpha=scalars))
        scalars[:] = np.nan
        del scalars
        gc.collect(0)
        anyblas.scal(a, np.nan)  # This may get the memory of what was dropped.
    for step, result in enumerate(results):
        assert (anyblas.to_host(result) == step * 2 * 300 * 300).all()


@pytest.mark.slow
def test_memory_stays_flat_over_100000_calls(stage):
    program = f"""
import resource, sys, numpy as np, anyblas
from anyblas._devices import open_named

def on_the_device():
    if "{stage.kit.device}" != "cuda":
        return 0
    from anyblas._devices.cuda_driver import call, driver
    pool = open_named("cuda", "name").heap.pool
    used = driver.CUmemPool_attribute.CU_MEMPOOL_ATTR_USED_MEM_CURRENT
    return int(call(driver.cuMemPoolGetAttribute, pool.value, used))

x = anyblas.to_device(np.ones(200_000, "f4"), "{stage.kit.device}")
for step in range(1, 10_001):
    vector = x[: 20 * step]
    results = [anyblas.asum(vector) for _ in range(9)] + [anyblas.scal(x[:step], 2)]
    if step % 100 == 0:
        assert anyblas.to_host(results[0]) == 20 * step
    if step in (4000, 10_000):
        del results
        unit = 1 if sys.platform == "darwin" else 1024
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit, on_the_device())
"""
    early, early_on_device, late, late_on_device = map(int, output_of(program).split())
    assert late - early < 60_000 * 100  # Any leak of an object in each call would be more.
    assert late_on_device == early_on_device
