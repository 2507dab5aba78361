"""Each family of kernels in a CUDA graph, warmed on another stream and replayed on new values."""

import numpy as np
import pytest

import anyblas
from tests.support.catalogue import WITH_KERNELS, as_tuple, assert_as_on_host, call_of
from tests.support.kits import import_cuda_torch, new_context
from tests.support.reference import H, S

torch = import_cuda_torch()


def assert_replays(name, dtype, batch, order):
    def call_with(seed):
        routine, operands, options = call_of(name, dtype, batch, order, seed)
        scalars = {x: np.asarray(seed - options[x], S) for x in ("alpha", "beta") if x in options}
        return routine, operands, options | scalars

    def arrays_of(call):
        return [x for x in (*call[1], *call[2].values()) if isinstance(x, np.ndarray)]

    def uploaded(x):
        return torch.tensor(x, device="cuda") if isinstance(x, np.ndarray) else x

    routine, operands, options = call_with(0)
    operands, options = [*map(uploaded, operands)], {k: uploaded(x) for k, x in options.items()}
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        routine(*operands, **options)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = as_tuple(routine(*operands, **options))

    tensors = [x for x in (*operands, *options.values()) if isinstance(x, torch.Tensor)]
    for call in map(call_with, (1, 2, 3)):  # The second makes alpha zero.
        for tensor, values in zip(tensors, arrays_of(call), strict=True):
            tensor.copy_(uploaded(values))
        graph.replay()
        assert_as_on_host(results, call)


@pytest.mark.parametrize(("batch", "order"), [((), 1100), ((300,), 6)], ids=str)
@pytest.mark.parametrize("name", WITH_KERNELS)
def test_family(name, batch, order):
    assert_replays(name, S, batch, order)


@pytest.mark.parametrize("order", [512, 515])
@pytest.mark.parametrize("name", ["gemm", "symm", "syrk"])
def test_the_16_bit_tensor_cores(name, order):
    assert_replays(name, H, (), order)


def test_a_host_array_is_refused_and_the_capture_goes_on():
    x, graph = torch.ones(2, 3, device="cuda"), torch.cuda.CUDAGraph()
    anyblas.scal(anyblas.scal(x, [1, 2]), np.array(5.0))
    with torch.cuda.graph(graph):
        with pytest.raises(anyblas.DeviceError, match="cannot capture a host array"):
            anyblas.scal(x, [1, 2])
        scaled = anyblas.scal(x, np.array(5.0))
    graph.replay()
    assert scaled.tolist() == [[5] * 3] * 2


def test_a_capture_while_another_context_is_current():
    x, graph = torch.ones(3, device="cuda"), torch.cuda.CUDAGraph()
    anyblas.scal(x, 2, out=x)
    with new_context() as other, torch.cuda.graph(graph), other:
        anyblas.scal(x, 3, out=x)
    graph.replay()
    assert x.tolist() == [6] * 3
