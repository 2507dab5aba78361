"""Many threads, many calls and many items."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

import numpy as np
import pytest

import anyblas
from tests.support.catalogue import (
    ENTRIES,
    WITH_KERNELS,
    as_tuple,
    assert_as_on_host,
    call_of,
    results_on,
)
from tests.support.kits import has_device
from tests.support.reference import S

#: More than one of a CUDA grid's later axes can count.
MANY = 70_001


@contextmanager
def under_load(device):
    """Another thread keeps the device busy with work of its own."""
    stop, x = threading.Event(), anyblas.to_device(np.ones(1 << 18, S), device)

    def work():
        while not stop.is_set():
            assert anyblas.to_host(anyblas.asum(x)) == 1 << 18

    with ThreadPoolExecutor() as pool:
        working = pool.submit(work)
        try:
            yield
        finally:
            stop.set()
        working.result()


@pytest.mark.slow_on_devices
@pytest.mark.parametrize("name", WITH_KERNELS)
def test_the_same_bits_every_time(stage, name):
    routine, operands, options = call_of(name, S, order=150)
    # Whole numbers would sum to the same in any order.
    noisy = [x * stage.random.uniform(1, 1.1, x.shape).astype(x.dtype) for x in operands]
    there = [anyblas.to_device(x, stage.kit.device) for x in noisy]
    with under_load(stage.kit.device):
        runs = [as_tuple(routine(*there, **options)) for _ in range(100)]
        assert len({tuple(anyblas.to_host(x).tobytes() for x in run) for run in runs}) == 1


@pytest.mark.slow_on_devices
def test_eight_threads_with_every_family(stage):
    def work(seed):
        for name in np.random.default_rng(seed).permutation(WITH_KERNELS):
            call = call_of(name, S, order=150, seed=seed)
            assert_as_on_host(results_on(stage.kit.device, *call), call)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


@pytest.mark.skipif(not has_device("opencl"), reason="no opencl device")
def test_eight_threads_on_queues_of_their_own():
    context = anyblas.to_device([0], "opencl").context

    def work(seed):
        queue = import_module("pyopencl").CommandQueue(context)
        for name in np.random.default_rng(seed).permutation(WITH_KERNELS):
            call = routine, operands, options = call_of(name, S, order=150, seed=seed)
            there = [import_module("pyopencl.array").to_device(queue, x) for x in operands]
            assert_as_on_host(as_tuple(routine(*there, **options)), call)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


@pytest.mark.slow_on_devices
@pytest.mark.parametrize("name", sorted(ENTRIES))
def test_a_batch_of_more_than_65535(accelerator, name):
    call = call_of(name, S, (MANY,), order=3)
    assert_as_on_host(results_on(accelerator, *call), call)
