"""Operands of more than 2^31 elements. These need PyTorch, and a GPU with 40 GB."""

import pytest

import anyblas
from tests.support.kits import has_device

torch = pytest.importorskip("torch")
if not (has_device("cuda") and torch.cuda.is_available()) or torch.cuda.mem_get_info()[1] < 40e9:
    pytest.skip("no cuda device with 40 GB", allow_module_level=True)

ORDER = 46_400


@pytest.fixture(autouse=True)
def freed_memory():
    yield
    torch.cuda.empty_cache()


def marked_matrix(dtype):
    """Zeros, but for the first element and two in the last row."""
    a = torch.zeros(ORDER, ORDER, dtype=dtype, device="cuda")
    a[0, 0], a[-1, 5], a[-1, -1] = 1, 2, 3
    return a


def nonzeros(vector):
    return {int(i): float(vector[i]) for i in vector.nonzero()[:, 0]}


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_products(dtype):
    a, b = marked_matrix(dtype), torch.ones(ORDER, 256, dtype=dtype, device="cuda")
    direct, transposed = {0: 1, ORDER - 1: 5}, {0: 1, 5: 2, ORDER - 1: 3}
    for trans, expected in (("N", direct), ("T", transposed)):
        assert nonzeros(anyblas.gemm(a, b, trans_a=trans)[:, -1]) == expected
        assert nonzeros(anyblas.gemv(a, b[:, 0], trans=trans)) == expected
        assert nonzeros(anyblas.trmv(a, b[:, 0], uplo="L", trans=trans)) == expected
    anyblas.gemm(b[:, :64], b[:, :64], a, beta=1, trans_b="T", out=a)
    assert (a[0, 0], a[-1, -2], a[-1, -1]) == (65, 64, 67)


def test_level_1_and_updates():
    a = marked_matrix(torch.float16)
    flat, ones = a.view(-1), torch.ones(ORDER, dtype=a.dtype, device="cuda")
    anyblas.scal(flat, 2, out=flat)
    assert (anyblas.sum(flat), anyblas.iamax(flat)) == (12, ORDER**2 - 1)
    assert anyblas.trsv(a, ones, uplo="L", unit_diagonal=True)[-1] == -3
    assert anyblas.trttp(anyblas.syr(ones, a, uplo="L", out=a), uplo="L")[-1] == 7
