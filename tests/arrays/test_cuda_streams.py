"""Streams and graphs, with the libraries that own them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import anyblas
from tests.arrays.test_protocols import by_dlpack, by_interface
from tests.support.kits import has_device

if not has_device("cuda"):
    pytest.skip("no cuda device", allow_module_level=True)

torch, cupy = pytest.importorskip("torch"), pytest.importorskip("cupy")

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


def test_a_graph_rereads_its_operands_and_scalars():
    a, alpha = torch.ones(8, N, device="cuda"), torch.ones((), device="cuda")

    def work():
        return anyblas.sum(anyblas.gemm(a, a, alpha=alpha, trans_b="T")), anyblas.asum(a[0])

    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        sums, total = work()
    for value in (2, 3):
        a.fill_(value)
        alpha.fill_(-value)
        graph.replay()
        assert (sums.tolist(), total.item()) == ([-8 * N * value**3] * 8, N * value)


def test_other_libraries_take_a_device_array():
    there = anyblas.to_device([[1, 2], [3, 4]], "cuda").T
    for take in (torch.from_dlpack, cupy.from_dlpack, cupy.asarray):
        assert take(there).tolist() == [[1, 3], [2, 4]]


def test_a_thread_without_a_context():
    x, out = torch.ones(N, device="cuda"), torch.zeros((), device="cuda")
    with ThreadPoolExecutor() as pool:
        assert pool.submit(anyblas.sum, x, out=out).result().item() == N
