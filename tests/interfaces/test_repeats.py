"""A call that repeats another's integers takes a short path, on which nothing may go stale."""

from unittest import mock

import numpy as np
import pytest

from anyblas import clblast, cublas
from anyblas._core.errors import DeviceError, DeviceMemoryError
from anyblas._core.memos import forget_memos
from anyblas._library import entries, preloaded
from anyblas._library.declarations import declarations
from tests.support.kits import is_present, open_kit
from tests.support.reference import C, S, assert_equal

N = cublas.CUBLAS_OP_N


@pytest.fixture(params=[*filter(is_present, ("host", "cuda"))])
def there(request):
    """A handle, and the kit of its device."""
    forget_memos()
    return cublas.cublasCreate(request.param), open_kit(request.param)


def without_the_checks(interface="cublas"):
    return mock.patch(f"anyblas.{interface}._binding.by_name", side_effect=AssertionError)


@pytest.mark.parametrize(
    "as_pointer", [lambda x: x, cublas.pointer, lambda x: int(cublas.pointer(x))]
)
@pytest.mark.parametrize("as_scalar", [complex, C.type, lambda x: np.array(x, C)])
def test_new_addresses_and_scalars_count(there, as_pointer, as_scalar):
    handle, kit = there

    def check(a, alpha, beta):
        arrays = [kit.upload(np.full(4, x, C)) for x in (a, 1, 5)]
        left, right, out = map(as_pointer, arrays)
        scalars = as_scalar(alpha), as_scalar(beta)
        cublas.cublasCgemm(handle, N, N, 2, 2, 2, scalars[0], left, 2, right, 2, scalars[1], out, 2)
        assert_equal(kit.download(arrays[2]), np.full(4, (alpha and 2 * a * alpha) + 5 * beta))

    check(1, 1, 1)
    with without_the_checks():
        check(3, 2j, -1)
    for _ in range(2):
        check(np.nan, 0, 2)
        check(1, 2, 0)
    check(4, 1, 1)


def test_what_was_refused_is_still_refused(there):
    handle, kit = there
    x, y = (cublas.pointer(kit.upload(np.ones(8, S))) for _ in "xy")
    for _ in range(2):
        cublas.cublasSaxpy(handle, 4, 1, x, 1, y, 1)
        cublas.cublasSswap(handle, 4, x, 1, y, 1)
    for n, alpha, start in (
        (4.0, 1, x),
        (4, 1j, x),
        (4, 1, x + 8),
        (4, 1, cublas.pointer(x, C)),
        (4, 1, None),
    ):
        with pytest.raises(cublas.CublasError, match="INVALID_VALUE"):
            cublas.cublasSaxpy(handle, n, alpha, start, 1, y, 1)
    for _ in range(2):
        cublas.cublasSswap(handle, 4, int(x), 1, int(y), 1)
        with pytest.raises(cublas.CublasError, match="overlaps"):
            cublas.cublasSswap(handle, 5, int(x), 1, int(x + 4), 1)
    cublas.cublasDestroy(handle)
    with pytest.raises(cublas.CublasError, match="NOT_INITIALIZED"):
        cublas.cublasSaxpy(handle, 4, 1, x, 1, y, 1)


def test_an_overlap_is_found_anew(there):
    handle, kit = there
    x = kit.upload(np.arange(16, dtype=S))
    start = int(cublas.pointer(x))
    cublas.cublasScopy(handle, 8, start, 1, start + 32, 1)
    with without_the_checks():
        cublas.cublasScopy(handle, 8, start, 1, start + 16, 1)
    assert kit.download(x).tolist() == [0, 1, 2, 3, *range(8), 4, 5, 6, 7]


def test_a_status_on_the_host_is_written_anew(there):
    handle, kit = there
    if kit is open_kit("host"):
        pytest.skip("on the host a table is read at each call")

    def check(diagonal):
        a, b = kit.upload(np.full(1, diagonal, S)), kit.upload(np.full(1, 8, S))
        tables = [kit.upload(np.array([int(cublas.pointer(x))])) for x in (a, b)]
        pivots, info = kit.upload(np.ones(1, np.int32)), np.full(1, 77, np.int32)
        cublas.cublasSgetrsBatched(handle, N, 1, 1, tables[0], 1, pivots, tables[1], 1, info, 1)
        assert (info[0], kit.download(b)[0]) == (0, 8 / diagonal)

    check(2)
    with without_the_checks():
        check(4)


def test_a_write_is_still_told_to_autograd():
    torch, handle = pytest.importorskip("torch"), cublas.cublasCreate("host")
    x, y = torch.ones(4), torch.ones(4)
    cublas.cublasSaxpy(handle, 4, 1, x, 1, y, 1)
    with without_the_checks():
        cublas.cublasSaxpy(handle, 4, 1, x, 1, y, 1)
    assert (x._version, y._version) == (0, 2)


@pytest.fixture
def opencl():
    forget_memos()
    if not is_present("opencl"):
        pytest.skip("no opencl device")
    return open_kit("opencl")


@pytest.mark.parametrize("as_buffer", [lambda x: x, lambda x: x.data], ids=["Array", "buffer"])
def test_clblast_takes_new_buffers_scalars_and_queues(opencl, as_buffer):
    import pyopencl as cl

    def check(start, alpha):
        x, y = (opencl.upload(np.arange(8, dtype=S) + each) for each in (start, 0))
        queue = cl.CommandQueue(x.context, x.queue.device)
        event = clblast.CLBlastSaxpy(3, alpha, as_buffer(x), 1, 2, as_buffer(y), 5, 1, queue)
        assert event.command_queue == queue
        assert bool(y.events) == (as_buffer(y) is y)
        event.wait()
        added = alpha and alpha * (start + np.array([1, 3, 5]))
        assert_equal(opencl.download(y), np.r_[0:5, np.arange(5, 8) + added])

    check(1, 2.0)
    with without_the_checks("clblast"):
        check(10, -3.0)
    check(np.nan, 0.0)


def test_clblast_still_refuses_what_is_bad(opencl):
    import pyopencl as cl

    x, y, short = (opencl.upload(np.ones(size, S)) for size in (8, 8, 7))
    foreign = cl.Buffer(cl.Context([x.queue.device]), cl.mem_flags.READ_WRITE, 32)
    read_only = cl.Buffer(x.context, cl.mem_flags.READ_ONLY, 32)
    clblast.CLBlastScopy(8, x.data, 0, 1, y.data, 0, 1, x.queue)
    for n, out, status in (
        (8, short.data, "InsufficientMemoryY"),
        (8, foreign, "InvalidVectorY"),
        (8, None, "InvalidVectorY"),
        (8, read_only, "InvalidValue"),
        (8.0, y.data, "InvalidValue"),
    ):
        with pytest.raises(clblast.CLBlastError, match=status):
            clblast.CLBlastScopy(n, x.data, 0, 1, out, 0, 1, x.queue)


@pytest.mark.parametrize("error", [DeviceError, DeviceMemoryError])
def test_the_vendor_gets_a_failed_repeat_only_if_nothing_was_launched(error):
    """Workspace is taken before the first launch. Any other failure may come after it."""
    x, y, axpy = np.ones(4, S), np.zeros(4, S), preloaded.or_declined(cublas.cublasSaxpy)
    arguments = cublas.cublasCreate("host"), 4, 1.0, x, 1, y, 1
    axpy(*arguments)
    failing = mock.patch("anyblas.cublas._repeats.working_on", side_effect=error("it failed"))
    with without_the_checks(), failing, pytest.raises(Exception, match="it failed") as raised:
        axpy(*arguments)
    status = entries._status_of(raised.value, declarations()["cublasSaxpy_v2"], is_preloaded=True)
    failed = cublas.CUBLAS_STATUS_EXECUTION_FAILED
    assert status == (preloaded.DECLINED if error is DeviceMemoryError else failed)
