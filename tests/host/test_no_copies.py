"""Large operands reach the BLAS as they lie."""

import tracemalloc
from itertools import product

import numpy as np
import pytest

import anyblas


def peak_bytes(call):
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("orders", list(product("CF", repeat=3)), ids="".join)
@pytest.mark.parametrize("trans", "NT")
def test_gemm(orders, trans):
    a, b, c = (np.ones((400, 400), order=order)[:300, :300] for order in orders)
    peak = peak_bytes(lambda: anyblas.gemm(a, b, c, beta=0.5, trans_a=trans, out=c))
    assert peak < a.nbytes / 20


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("trans", "NTC")
def test_gemv(order, trans):
    a, x = np.ones((500, 500), complex, order), np.ones(500, complex)
    assert peak_bytes(lambda: anyblas.gemv(a, x, trans=trans)) < a.nbytes / 20


def test_a_conjugate_that_the_blas_cannot_read_is_copied_in_panels():
    a, b = np.ones((2000, 100), complex, "F"), np.ones((2000, 10), complex)
    assert peak_bytes(lambda: anyblas.gemm(a, b, trans_a="C")) < a.nbytes / 3


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_level_1(dtype):
    x, y = np.ones((2, 4_000_000), dtype)
    for call in (
        lambda: anyblas.axpy(x, y, alpha=2, out=y),
        lambda: anyblas.scal(x, -1, out=x),
        lambda: anyblas.swap(x, y),
        lambda: anyblas.rot(x, y, 0.6, 0.8, out=(x, y)),
        lambda: anyblas.dotc(x, y),
        lambda: anyblas.nrm2(x),
        lambda: anyblas.asum(x),
        lambda: anyblas.iamax(x),
    ):
        assert peak_bytes(call) < x.nbytes / 10


def test_scaling_and_adding_need_no_temporary():
    a, b, out = np.ones((3, 300, 40, 40))
    for call in (
        lambda: anyblas.geam(a, b.mT, alpha=2, out=out),
        lambda: anyblas.axpy(a[0, 0], b, alpha=2, out=out),
        lambda: anyblas.gemm(a, b, b, alpha=2, beta=1, out=out),
        lambda: anyblas.ger(a[:, 0], b[:, 0], a, out=out),
        lambda: anyblas.syrk(a, out=out),
    ):
        assert peak_bytes(call) < a.nbytes / 10
