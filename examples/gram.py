"""The Gram matrix of a table that is ten times as large as a worker's memory, on a Dask cluster.

    python examples/gram.py [--megabytes M] [--device NAME]

Each block of rows is made, multiplied by itself on a worker, and dropped. syrk on a Dask array only
adds tasks to the graph, so any cluster serves, and so do CuPy blocks. It needs `distributed`.
"""

import argparse
import sys
import time

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import anyblas

COLUMNS = 256
BLOCKS = 250


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, default=500, help="each worker's memory limit")
    parser.add_argument("--device", default="host", help="where the workers multiply")
    options = parser.parse_args()

    limit = options.megabytes * 10**6
    rows = -(-10 * limit // (8 * COLUMNS * BLOCKS))
    table = da.random.default_rng(0).random((BLOCKS * rows, COLUMNS), chunks=(rows, COLUMNS))
    with anyblas.use_device(options.device):
        gram = anyblas.syrk(table, trans="T")

    # Two products with a vector check the result, in the same pass over the data.
    probe = np.linspace(-1, 1, COLUMNS)
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", memory_limit=limit, **settings) as cluster, Client(cluster):
        start = time.perf_counter()
        gram, expected = da.compute(gram, table.T @ (table @ probe))
        seconds = time.perf_counter() - start

    print(
        f"{table.nbytes / 1e6:,.0f} MB through workers of {options.megabytes} MB: {seconds:.1f} s"
    )
    if abs(gram @ probe - expected).max() > 1e-11 * gram.max():
        sys.exit("The result differs from Dask's own products.")
    print("The result agrees with Dask's own products.")


if __name__ == "__main__":
    main()
