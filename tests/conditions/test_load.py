"""Many threads, many calls and many items."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import anyblas
from tests.support.catalogue import CALLS, FAMILIES, as_tuple, call_of, results_on
from tests.support.command import output_of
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


@pytest.mark.parametrize("name", FAMILIES)
def test_the_same_bits_every_time(stage, name):
    routine, operands, options = call_of(name, S, order=150)
    # Whole numbers would sum to the same in any order.
    noisy = [x * stage.random.uniform(1, 1.1, x.shape).astype(x.dtype) for x in operands]
    there = [anyblas.to_device(x, stage.kit.device) for x in noisy]
    with under_load(stage.kit.device):
        runs = [as_tuple(routine(*there, **options)) for _ in range(100)]
        assert len({tuple(anyblas.to_host(x).tobytes() for x in run) for run in runs}) == 1


def test_eight_threads_with_every_family(stage):
    def work(seed):
        for name in np.random.default_rng(seed).permutation(FAMILIES):
            call = call_of(name, S, order=150, seed=seed)
            for pair in zip(results_on(stage.kit.device, *call), expected[seed][name], strict=True):
                np.testing.assert_allclose(*pair, 1e-4, 1e-4, err_msg=name)

    expected = [
        {x: results_on("host", *call_of(x, S, order=150, seed=seed)) for x in FAMILIES}
        for seed in range(8)
    ]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


@pytest.mark.parametrize("name", sorted(CALLS))
def test_a_batch_of_more_than_65535(accelerator, name):
    call = call_of(name, S, (MANY,), order=3)
    for pair in zip(results_on(accelerator, *call), results_on("host", *call), strict=True):
        np.testing.assert_allclose(*pair, 1e-4, 1e-4)


def test_memory_stays_flat_over_100000_calls(stage):
    program = f"""
import resource, sys, numpy as np, anyblas
x = anyblas.to_device(np.ones(200_000, "f4"), "{stage.kit.device}")
for step in range(1, 10_001):
    vector = x[: 20 * step]
    results = [anyblas.asum(vector) for _ in range(9)] + [anyblas.scal(x[:step], 2)]
    if step % 100 == 0:
        assert anyblas.to_host(results[0]) == 20 * step
    if step in (4000, 10_000):
        unit = 1 if sys.platform == "darwin" else 1024
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit)
"""
    early, late = map(int, output_of(program).split())
    assert late - early < 60_000 * 100  # Any leak of an object in each call would be more.
