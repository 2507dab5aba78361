"""Operands of more than 2^31 elements. These need PyTorch, and a GPU with 40 GB."""

import pytest

import anyblas
from anyblas._tools.catalogue import ENTRIES
from tests.support.catalogue import WITH_KERNELS, as_tuple, assert_as_on_host, call_of
from tests.support.kits import import_cuda_torch
from tests.support.reference import H, S

torch = import_cuda_torch()
if torch.cuda.get_device_properties(0).total_memory < 40e9:
    pytest.skip("no cuda device with 40 GB", allow_module_level=True)

pytestmark = pytest.mark.xdist_group("much memory")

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


def test_structured_level_3():
    a, b = marked_matrix(torch.float16), torch.ones(ORDER, 64, dtype=torch.float16, device="cuda")
    assert nonzeros(anyblas.trmm(a, b, uplo="L")[:, -1]) == {0: 1, ORDER - 1: 5}
    assert nonzeros(anyblas.symm(a, b, uplo="L")[:, -1]) == {0: 1, 5: 2, ORDER - 1: 5}
    assert anyblas.trsm(a, b, uplo="L", unit_diagonal=True)[-2:, -1].tolist() == [1, -1]
    assert anyblas.geam(a, a, trans_a="T")[[5, -1, -1], [-1, 5, -1]].tolist() == [2, 2, 6]
    anyblas.syrk(b, a, uplo="L", beta=1, out=a)
    assert (a[0, 0], a[-2, -1], a[-1, -2], a[-1, -1]) == (65, 0, 64, 67)


def test_packed_storage():
    order = 65_600
    ap = torch.zeros(order * (order + 1) // 2, dtype=torch.float16, device="cuda")
    ones, last = torch.ones(order, dtype=ap.dtype, device="cuda"), order - 1
    ap[0], ap[-order + 5], ap[-1] = 1, 2, 3
    assert nonzeros(anyblas.spmv(ap, ones, uplo="U")) == {0: 1, 5: 2, last: 5}
    assert nonzeros(anyblas.tpsv(ap, ones, uplo="U", unit_diagonal=True) - 1) == {5: -2}
    assert anyblas.spr(ones, ap, uplo="U", out=ap)[-2:].tolist() == [1, 4]


@pytest.mark.parametrize("by_columns", [False, True])
@pytest.mark.parametrize("bands", [5, 129])
def test_band_storage(bands, by_columns):
    order, like = (1 << 31) // bands + 1000, {"dtype": torch.float16, "device": "cuda"}
    ab = torch.zeros(order, bands, **like).T if by_columns else torch.zeros(bands, order, **like)
    ab[0, 0], ab[-1, -bands], ab[0, -1] = 1, 2, 3
    product = anyblas.sbmv(ab, torch.ones(order, **like), uplo="L")
    assert nonzeros(product) == {0: 1, order - bands: 2, order - 1: 5}


def test_one_vector():
    x = torch.zeros((1 << 31) + 1001, dtype=torch.float16, device="cuda")
    x[0], x[-1] = 3, -4
    assert (anyblas.nrm2(x), anyblas.dot(x, x), anyblas.asum(x[1:])) == (5, 25, 4)
    assert anyblas.gemv(x[None], x).item() == anyblas.gemm(x[None], x[:, None]).item() == 25
    assert [each[-1] for each in anyblas.rot(x, x, 2, 1)] == [-12, -4]


# rotmg's twelve values for each item would not fit.
@pytest.mark.parametrize("name", [each for each in WITH_KERNELS if each != "rotmg"])
def test_a_batch_that_repeats_a_few_items(name):
    dtype = H if H in ENTRIES[name].types else S
    call = routine, operands, options = call_of(name, dtype, (101,), order=16)
    repeats = (1 << 31) // max(x.size for x in operands) + 1000
    there = [torch.tensor(x, device="cuda") for x in operands]
    there = [x.expand(repeats, *x.shape).flatten(0, 1) for x in there]
    results = [x.unflatten(0, (repeats, 101)) for x in as_tuple(routine(*there, **options))]
    assert_as_on_host([x.amin(0) for x in results], call)
    assert_as_on_host([x.amax(0) for x in results], call)
