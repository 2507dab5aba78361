"""A call that repeats another's integers takes a short path, on which nothing may go stale."""

from unittest import mock

import numpy as np
import pytest

from anyblas import cublas
from anyblas._core.memos import forget_memos
from tests.support.kits import is_present, open_kit
from tests.support.reference import C, S, assert_equal

N = cublas.CUBLAS_OP_N


@pytest.fixture(params=[*filter(is_present, ("host", "cuda"))])
def there(request):
    """A handle, and the kit of its device."""
    forget_memos()
    return cublas.cublasCreate(request.param), open_kit(request.param)


def without_the_checks():
    return mock.patch("anyblas.cublas._binding.by_name", side_effect=AssertionError)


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


def test_a_write_is_still_told_to_autograd():
    torch, handle = pytest.importorskip("torch"), cublas.cublasCreate("host")
    x, y = torch.ones(4), torch.ones(4)
    cublas.cublasSaxpy(handle, 4, 1, x, 1, y, 1)
    with without_the_checks():
        cublas.cublasSaxpy(handle, 4, 1, x, 1, y, 1)
    assert (x._version, y._version) == (0, 2)
