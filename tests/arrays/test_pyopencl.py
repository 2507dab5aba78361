from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import anyblas
from tests.support.kits import has_device

if not has_device("opencl"):
    pytest.skip("no opencl device", allow_module_level=True)

import pyopencl as cl
import pyopencl.array
import pyopencl.tools

from anyblas._arrays.pyopencl import LIBRARY

ONES = np.ones(1000, np.float32)


@pytest.fixture(scope="module")
def context():
    """The user's own context, not the one that anyblas makes."""
    return cl.Context(anyblas.to_device(ONES, "opencl").context.devices)


def test_work_waits_for_another_queue_without_blocking_the_host(context):
    first, second = cl.CommandQueue(context), cl.CommandQueue(context)
    x, y, source = (cl.array.to_device(queue, ONES) for queue in (first, second, first))
    anyblas.scal(source, 5, out=source)
    anyblas.axpy(x, y, out=y).finish()
    gate = cl.UserEvent(context)
    cl.enqueue_copy(first, x.base_data, source.base_data, wait_for=[gate])
    for _ in range(20):
        anyblas.axpy(x, y, out=y)
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert np.array_equal(y.get(), 102 * ONES)


def test_an_out_of_order_queue(context):
    queue = cl.CommandQueue(
        context, properties=cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    )
    x = cl.array.to_device(queue, np.ones(200_000, np.float32))
    totals = [anyblas.sum(anyblas.scal(x, 2, out=x)) for _ in range(5)]
    assert [int(total.get()) for total in totals] == [400_000 << i for i in range(5)]


def test_an_array_without_a_queue(context):
    x = cl.array.to_device(cl.CommandQueue(context), ONES).with_queue(None)
    assert anyblas.to_host(anyblas.sum(x)) == 1000


def test_overlapping_sub_buffers(context):
    queue, values = cl.CommandQueue(context), np.arange(9000, dtype=np.float32)
    whole = cl.array.to_device(queue, values)
    x, out = (
        cl.array.Array(queue, 7976, np.float32, data=whole.base_data.get_sub_region(start, 31904))
        for start in (0, 4096)
    )
    anyblas.copy(x, out=out)
    assert np.array_equal(whole.get()[1024:], values[:7976])


def test_arrays_of_two_contexts_are_refused(context):
    mine = cl.array.to_device(cl.CommandQueue(context), ONES)
    with pytest.raises(ValueError, match="axpy: y is in another context"):
        anyblas.axpy(mine, anyblas.to_device(ONES, "opencl"))


def test_events_do_not_pile_up_on_calls_that_launch_nothing():
    x, y = (anyblas.to_device(ONES, "opencl") for _ in range(2))
    anyblas.axpy(x, y, out=y)
    for _ in range(5):
        anyblas.axpy(x[:0], y[:0], out=y[:0])
    assert len(y.events) == 1


def test_views_that_two_threads_write_at_once_keep_both_events(context):
    x = cl.array.to_device(cl.CommandQueue(context), ONES)
    owners = [LIBRARY.read(view.with_queue(cl.CommandQueue(context)))[2] for view in (x[:8], x[8:])]
    place = LIBRARY.describe(LIBRARY.read(x)[0]).place
    calls = [(owner, place, LIBRARY.stream(owner, place)) for owner in owners]
    for call in calls:
        LIBRARY.acquire(*call)
    marks = [cl.enqueue_marker(submission.queue) for *_, submission in calls]
    for call, mark in zip(calls, marks, strict=True):
        call[-1].events = [mark]
        LIBRARY.release(*call)
    assert all(mark in x.events for mark in marks)


def test_scalars_from_the_host_do_not_wait_for_the_queue():
    x = anyblas.to_device(ONES.reshape(2, -1), "opencl")
    anyblas.scal(x, [1, 2]).finish()
    gate = cl.UserEvent(x.context)
    cl.enqueue_barrier(x.queue, wait_for=[gate])
    with ThreadPoolExecutor() as pool:
        try:
            scaled = pool.submit(anyblas.scal, x, [3, 4]).result(timeout=60)
        finally:
            gate.set_status(cl.command_execution_status.COMPLETE)
    assert scaled.get()[:, 0].tolist() == [3, 4]


def test_results_come_from_the_first_operands_allocator(context):
    queue = cl.CommandQueue(context)
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    x = cl.array.to_device(queue, ONES, allocator=pool)
    pooled, plain = anyblas.scal(x, 2), anyblas.scal(cl.array.to_device(queue, ONES), 2)
    assert (pooled.allocator, plain.allocator, pool.active_blocks) == (pool, None, 2)
    assert np.array_equal(pooled.get(), 2 * ONES)

    read_only = cl.tools.DeferredAllocator(context, cl.mem_flags.READ_ONLY)
    assert anyblas.scal(cl.array.to_device(queue, ONES, allocator=read_only), 2).allocator is None
