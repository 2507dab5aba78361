"""Tasks in other processes, on a cluster that listens on the loopback address."""

import os
import signal

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import anyblas
from tests.support.reference import S


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.slow
def test_a_worker_that_is_killed_midway_costs_only_time(client, tmp_path):
    def fatal_once(block, block_id):
        if block_id == (15, 1) and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    values = np.random.default_rng(0).integers(-9, 10, (300, 40)).astype(S)
    table = da.from_array(values, (10, 16)).map_blocks(fatal_once, meta=values[:0, :0])
    gram = anyblas.syrk(table, np.ones((40, 40), S), trans="T", beta=2)
    assert np.array_equal(gram.compute(), values.T @ values + 2)
    assert (tmp_path / "killed").exists()


def test_the_choice_of_device_travels_to_the_workers(client, accelerator):
    def kernels():
        from anyblas._devices import open_named

        place = open_named(accelerator, "name")
        return [x.entry for x in (place._kernels if accelerator == "opencl" else place._functions)]

    x = da.ones((6, 1000), chunks=(3, 1000), dtype=S)
    with anyblas.use_device(accelerator):
        norms, (solutions, info) = anyblas.asum(x), anyblas.gesv(4 * x[:, :1, None], x[0, :1])
    assert [each.ravel().tolist() for each in da.compute(norms, solutions, info)] == [
        [1000] * 6,
        [0.25] * 6,
        [0] * 6,
    ]
    assert {"reduce", "lu_team"} <= {x for each in client.run(kernels).values() for x in each}
