"""Threads, forks and start-up."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import anyblas
from anyblas._devices import open_named
from tests.support.command import output_of
from tests.support.reference import S


def test_threads_share_plans_but_not_arguments_or_scratch(stage):
    def work(number):
        x = anyblas.to_device(np.full(100_000, number, S), stage.kit.device)
        totals = [anyblas.sum(anyblas.scal(x, factor)) for factor in range(20)]
        return [int(anyblas.to_host(total)) for total in totals]

    with ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(work, range(8)))
    assert totals == [[100_000 * number * factor for factor in range(20)] for number in range(8)]


def test_import_loads_no_driver_and_no_other_library():
    loaded = output_of("""
import sys
before = set(sys.modules)
import anyblas
print(*{name.split(".")[0] for name in set(sys.modules) - before})
""")
    slow = {"cuda", "cupy", "dask", "jax", "ml_dtypes", "pyopencl", "rich", "scipy", "torch"}
    assert not slow & set(loaded.split())


def test_a_forked_child_is_refused_the_device_but_keeps_the_host(accelerator):
    program = f"""
import os, anyblas, numpy as np
x = anyblas.to_device(np.float32([1, 2]), "{accelerator}")
anyblas.to_host(anyblas.sum(x))
if os.fork() == 0:
    try:
        anyblas.sum(x)
    except anyblas.DeviceError as error:
        print(error, anyblas.sum([1, 2]), flush=True)
    os._exit(0)
os.wait()
"""
    assert (
        output_of(program).split("was in use before this process was forked")[1].endswith("3.0\n")
    )


def test_compiling_leaves_the_start_method_open(accelerator):
    program = f"""
import multiprocessing, anyblas, numpy as np
anyblas.sum(anyblas.to_device(np.float32([1, 2]), "{accelerator}"))
print(multiprocessing.get_start_method(allow_none=True))
"""
    assert output_of(program) == "None\n"


def test_a_program_may_end_with_work_still_queued(accelerator):
    if not accelerator.startswith("opencl") or open_named(accelerator, "").target.kind != "cpu":
        pytest.skip("only a CPU's driver works in the program's own threads")
    program = f"""
import atexit
atexit.register(lambda: print(done.command_execution_status == status.COMPLETE))
import anyblas, numpy as np, pyopencl as cl
status = cl.command_execution_status
a = anyblas.to_device(np.ones((1500, 1500), np.float32), "{accelerator}")
done = cl.enqueue_marker(anyblas.gemm(a, a).queue)
"""
    assert output_of(program) == "True\n"
