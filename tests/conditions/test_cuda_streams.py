"""Streams and contexts, with the libraries that own them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest

import anyblas
from anyblas._core.memos import forget_memos
from tests.arrays.test_protocols import by_dlpack, by_interface
from tests.support.catalogue import WITH_KERNELS, as_tuple, assert_as_on_host, call_of
from tests.support.kits import import_cuda_torch, new_context
from tests.support.reference import S

torch, cupy = import_cuda_torch(), pytest.importorskip("cupy")

N = 1 << 20


def keep_busy():
    """Queue about 0.1 s of work on PyTorch's current stream."""
    torch.cuda._sleep(200_000_000)


def test_a_warm_call_joins_a_side_stream_and_does_not_wait():
    x, stream = torch.zeros(N, device="cuda"), torch.cuda.Stream()
    with torch.cuda.stream(stream):
        anyblas.sum(x.fill_(0))
        torch.cuda.synchronize()
        keep_busy()
        total = anyblas.sum(x.fill_(1))
        assert not stream.query()
        assert total.item() == N


@pytest.mark.parametrize(
    "wrap", [lambda x, stream: x, lambda x, stream: by_interface(x, stream=stream)]
)
def test_another_librarys_stream_is_ordered_before_and_after(wrap):
    x, out = torch.zeros(N, device="cuda"), cupy.zeros(N, "float32")
    ours, theirs = cupy.cuda.Stream(non_blocking=True), torch.cuda.Stream()
    given = wrap(x.fill_(0), theirs.cuda_stream)
    anyblas.copy(given, out=out)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.ExternalStream(ours.ptr)):
        keep_busy()
        keep_busy()
    with ours, torch.cuda.stream(theirs):
        keep_busy()
        x.fill_(1)
        anyblas.copy(given, out=out)
        x.fill_(2)
    torch.cuda.synchronize()
    assert out.sum() == N


def test_a_dlpack_producer_is_told_the_stream():
    x, out = torch.zeros(N, device="cuda"), cupy.zeros(N, "float32")
    anyblas.copy(by_dlpack(x.fill_(0)), out=out)
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        keep_busy()
        anyblas.copy(by_dlpack(x.fill_(1)), out=out)
        assert out.sum() == N


def test_a_warm_call_joins_cupys_side_stream_and_does_not_wait():
    x = cupy.zeros(N, "float32")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x.fill(2)  # This compiles CuPy's kernel.
        anyblas.sum(x)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            keep_busy()
        x.fill(1)
        total = anyblas.sum(x)
        assert not stream.done
        assert total == N


@pytest.mark.parametrize("count", [1, 8])
def test_eight_threads_on_shared_and_separate_streams(count):
    streams = [torch.cuda.Stream() for _ in range(count)]

    def work(seed):
        names = np.random.default_rng(seed).permutation(WITH_KERNELS)
        calls = [call_of(name, S, order=600, seed=seed) for name in names]
        with torch.cuda.stream(streams[seed % count]):
            there = [[torch.tensor(x, device="cuda") for x in call[1]] for call in calls]
            for _ in range(3):
                keep_busy()  # So that all threads' work is queued at once.
                results = [call[0](*xs, **call[2]) for call, xs in zip(calls, there, strict=True)]
            for found, call in zip(results, calls, strict=True):
                assert_as_on_host(as_tuple(found), call)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_other_libraries_take_a_device_array():
    there = anyblas.to_device([[1, 2], [3, 4]], "cuda").T
    for take in (torch.from_dlpack, cupy.from_dlpack, cupy.asarray):
        assert take(there).tolist() == [[1, 3], [2, 4]]


@pytest.mark.parametrize("has_another", [False, True])
def test_a_thread_whose_context_is_not_the_devices(has_another):
    a = torch.zeros(512, 512, dtype=torch.float16, device="cuda")
    doubled, product, total = a.clone(), a.clone(), torch.zeros((), device="cuda")

    def work(context):
        with context:
            anyblas.scal(a, 2, out=doubled)
            anyblas.gemm(a, doubled, out=product)
            anyblas.sum(product.view(-1), out=total)

    work(nullcontext())
    with new_context() as other, ThreadPoolExecutor() as pool:
        keep_busy()
        a.fill_(1)
        pool.submit(work, other if has_another else nullcontext()).result()
        assert total.item() == 2 * 512**3


def test_a_launch_is_refused_only_when_the_threads_context_has_changed(monkeypatch):
    from anyblas._devices.cuda_driver import bare_function

    launch_kernel, refusals = bare_function("cuLaunchKernelEx"), []

    def watched(*arguments):
        status = launch_kernel(*arguments)
        refusals.append(status != 0)
        return status

    def double_twice():
        for _ in range(2):
            anyblas.scal(x, 2, out=x)

    x = torch.ones(77, device="cuda")
    monkeypatch.setattr("anyblas._devices.cuda_launch.bare_function", lambda _: watched)
    forget_memos()
    with ThreadPoolExecutor() as pool:
        pool.submit(double_twice).result()
    double_twice()
    assert refusals == [False] * 4
    with new_context() as other, other:
        double_twice()
    forget_memos()
    assert refusals[4:] == [True, False, False]
    assert x.tolist() == [64] * 77
