"""Batches whose items lie wherever a table of addresses or offsets says."""

import numpy as np
import pytest

from anyblas import clblast, cublas
from tests.support.factorisations import LARGE_BATCH, assert_fits, assert_is_lu
from tests.support.kits import has_device, open_kit
from tests.support.reference import D, H, S, assert_backward_stable, assert_equal, exact
from tests.support.stage import Stage

over_batches = pytest.mark.parametrize(("count", "n"), [(LARGE_BATCH, 5), (3, 40), (1, 1)])


class Scattered:
    """Batches of column-major matrices, shuffled through one array at every alignment."""

    def __init__(self, stage, *batches):
        self.kit, self.shapes = stage.kit, [each.shape for each in batches]
        room, count = max(each[0].size for each in batches) + 1, len(batches[0])
        order = stage.random.permutation(count * len(batches)).reshape(-1, count)
        self.starts = 3 + room * order
        pool = np.full(3 + room * order.size, np.nan, batches[0].dtype)
        for index, batch in enumerate(batches):
            pool[self._places(index)] = batch
        self.pool = self.kit.upload(pool)

    def _places(self, index):
        _, rows, columns = self.shapes[index]
        return self.starts[index, :, None, None] + np.arange(rows * columns).reshape(-1, rows).T

    def tables(self):
        first = int(cublas.pointer(self.pool))
        return [self.kit.upload(first + self.pool.dtype.itemsize * each) for each in self.starts]

    def batch(self, index):
        return self.kit.download(self.pool)[self._places(index)]


def stage_on(device):
    if not has_device(device):
        pytest.skip(f"no {device} device")
    return Stage(open_kit(device))


@pytest.fixture(params=["host", "cuda"])
def addressed(request):
    """A stage and a handle on each device that has addresses."""
    return stage_on(request.param), cublas.cublasCreate(request.param)


@over_batches
def test_offsets_with_scalars_for_each_item(count, n):
    stage = stage_on("opencl")
    a, b, c = (stage.integers(S, count, n, n) for _ in range(3))
    alphas, betas = stage.integers(S, 2, count)
    scattered = Scattered(stage, a, b, c)
    left, right, out = ((scattered.pool, each, n) for each in scattered.starts)
    flags = clblast.CLBlastLayoutColMajor, clblast.CLBlastTransposeYes, clblast.CLBlastTransposeNo
    queue = scattered.pool.queue
    clblast.CLBlastSgemmBatched(*flags, n, n, n, alphas, *left, *right, betas, *out, count, queue)
    assert_equal(scattered.batch(2), alphas[:, None, None] * (a.mT @ b) + betas[:, None, None] * c)
    assert_equal(scattered.batch(0), a)


@pytest.mark.parametrize(("count", "n"), [(LARGE_BATCH, 5), (9, 40), (9, 128), (1, 1)])
@pytest.mark.parametrize("beta", [0, 3])
@pytest.mark.parametrize(("letter", "dtype"), [("H", H), ("S", S), ("D", D)])
def test_products(addressed, letter, dtype, beta, count, n):
    (stage, handle), gemm = addressed, getattr(cublas, f"cublas{letter}gemmBatched")
    a, b, c = (stage.integers(dtype, count, n, n, most=2) for _ in range(3))
    scattered = Scattered(stage, a, b, c)
    (left, right, out), flags = scattered.tables(), (cublas.CUBLAS_OP_T, cublas.CUBLAS_OP_N)
    gemm(handle, *flags, n, n, n, 2, left, n, right, n, beta, out, n, count)
    assert_equal(scattered.batch(2), 2 * exact(a).mT @ exact(b) + beta * c)
    assert_equal(scattered.batch(0), a)


@over_batches
def test_triangular_solves(addressed, count, n):
    stage, handle = addressed
    a, b = (stage.normal(S, count, n, n) for _ in range(2))
    scattered = Scattered(stage, a, b)
    triangles, sides = scattered.tables()
    shape = cublas.CUBLAS_SIDE_LEFT, cublas.CUBLAS_FILL_MODE_UPPER
    flags = *shape, cublas.CUBLAS_OP_N, cublas.CUBLAS_DIAG_NON_UNIT
    cublas.cublasStrsmBatched(handle, *flags, n, n, 1, triangles, n, sides, n, count)
    assert_backward_stable(scattered.batch(1), np.triu(a), exact(b))


@over_batches
def test_factorisations(addressed, count, n):
    stage, handle = addressed
    a, b = stage.normal(S, count, n, n), stage.normal(S, count, n, 1)
    scattered = Scattered(stage, a, a, b)
    fitted, factored, sides = scattered.tables()
    pivots, info = (stage.kit.upload(np.ones(x, np.int32)) for x in ((count, n), count))
    cublas.cublasSgelsBatched(handle, 0, n, n, 1, fitted, n, sides, n, None, None, count)
    assert_fits(a, scattered.batch(2), b)
    cublas.cublasSgetrfBatched(handle, n, factored, n, pivots, info, count)
    assert_is_lu(a, scattered.batch(1), stage.kit.download(pivots) - 1)
    assert not stage.kit.download(info).any()
