"""Calls in which items share a matrix: their results, and the few kernels that they come to."""

import random
from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given, strategies as st

import anyblas
from anyblas._families.common.sizes import pack_length
from anyblas._families.gemm.narrow import narrow_product
from tests.support.plans import H100, SMALL_GPU, Recorder, planned_as, planning_with
from tests.support.reference import B, C, D, H, S, assert_equal, exact, over_types
from tests.support.stage import Layout

batches = st.lists(st.sampled_from([1, 2, 5]), min_size=1, max_size=3).map(tuple)


def shared(draw, batch):
    return tuple(draw(st.sampled_from([1, size])) for size in batch)


def permuted(stage, draw, values):
    """The values on the device, with their axes in any order in memory."""
    order = draw(st.permutations(range(values.ndim)))
    there = anyblas.to_device(np.ascontiguousarray(values.transpose(order)), stage.kit.device)
    if stage.kit.device == "cuda":  # Its arrays have no such method.
        return stage.put(values)
    return there.transpose(tuple(map(int, np.argsort(order))))


@over_types(S, C)
@given(data=st.data(), batch=batches)
def test_products(stage, dtype, data, batch):
    m, n, k = (data.draw(st.sampled_from([1, 3, 40])) for _ in range(3))
    a, b = (stage.integers(dtype, *shared(data.draw, batch), *x) for x in ((m, k), (k, n)))
    c = stage.integers(dtype, *batch, m, n)
    alpha = stage.random.integers(0, 3, shared(data.draw, batch)).astype(S)
    expected = alpha[..., None, None] * (exact(a) @ exact(b)) - c
    there = [permuted(stage, data.draw, each) for each in (a, b, c)]
    result = anyblas.gemm(*there, alpha=alpha, beta=-1, out=there[2])
    assert_equal(anyblas.to_host(result), expected)
    x, y = (permuted(stage, data.draw, each[..., 0].copy()) for each in (b, c))
    result = anyblas.gemv(there[0], x, y, alpha=alpha, beta=-1)
    assert_equal(anyblas.to_host(result), expected[..., 0])


@over_types(S, C)
@given(data=st.data(), batch=batches, uplo=st.sampled_from("LU"), trans=st.sampled_from("NTC"))
def test_triangles(stage, dtype, data, batch, uplo, trans):
    n, options = 12, {"uplo": uplo, "trans": trans, "unit_diagonal": True}
    a = stage.integers(dtype, *shared(data.draw, batch), n, n, most=1)
    x = stage.integers(dtype, *batch, n, 2)
    strict = np.tril(exact(a), -1) if uplo == "L" else np.triu(exact(a), 1)
    applied = {"N": strict, "T": strict.mT, "C": strict.conj().mT}[trans] + np.eye(n)
    matrix, product = permuted(stage, data.draw, a), applied @ exact(x)
    for multiply, solve, part in (
        (anyblas.trmv, anyblas.trsv, (..., 0)),
        (anyblas.trmm, anyblas.trsm, ...),
    ):
        there = permuted(stage, data.draw, x[part].copy())
        assert_equal(anyblas.to_host(multiply(matrix, there, **options, out=there)), product[part])
        assert_equal(anyblas.to_host(solve(matrix, there, **options, out=there)), x[part])
    hermitian = strict + strict.conj().mT + np.eye(n) * a.real
    there = permuted(stage, data.draw, x[..., 0].copy())
    result = anyblas.hemv(matrix, there, there, uplo=uplo, beta=2, out=there)
    assert_equal(anyblas.to_host(result), (hermitian @ exact(x) + 2 * x)[..., 0])


@given(data=st.data(), batch=batches)
def test_each_item_gets_the_info_of_its_shared_matrix(stage, data, batch):
    n, own = 10, shared(data.draw, batch)
    diagonals = stage.random.choice([0, 1, 2, 4], (*own, n, 1), p=[0.04, 0.32, 0.32, 0.32])
    a, b = (diagonals * np.eye(n)).astype(S), stage.integers(S, *batch, n, 2)
    x, info = map(anyblas.to_host, anyblas.gesv(*(permuted(stage, data.draw, v) for v in (a, b))))
    zeros = np.broadcast_to(diagonals[..., 0] == 0, (*batch, n))
    assert_equal(info, np.where(zeros.any(-1), zeros.argmax(-1) + 1, 0))
    assert_equal(x[info == 0], (b / np.maximum(diagonals, 1))[info == 0])


@over_types(S, H, C)
@pytest.mark.parametrize(
    ("m", "n", "k"), [(1001, 3, 5), (7, 333, 12), (101, 3, 5), (7, 33, 12), (2, 2, 1)]
)
def test_narrow_products(stage, dtype, m, n, k):
    a, b, c = (stage.integers(dtype, 2, *shape, most=2) for shape in ((m, k), (k, n), (m, n)))
    with planned_as(SMALL_GPU, "opencl") if stage.kit.device == "opencl" else nullcontext():
        there = [stage.put(each, Layout(shift=1)) for each in (a, b, c)]
        result = anyblas.gemm(*there, alpha=2, beta=-1, out=there[2])
        assert_equal(stage.collect(result, there[2]), 2 * exact(a) @ exact(b) - c)
        result = anyblas.gerc(stage.put(a[..., 0]), stage.put(b[:, 0]), stage.put(c), alpha=2)
        assert_equal(anyblas.to_host(result), 2 * exact(a[..., :1]) @ exact(b[:, :1]).conj() + c)


def in_runs(epilogue, factors, target, *_):
    return [narrow_product(epilogue, factors.a, factors.b, target, pack_length(epilogue.out.dtype))]


@over_types(S, H, C)
@pytest.mark.parametrize(("m", "n", "k"), [(301, 64, 3), (13, 200, 12), (67, 16, 1)])
def test_shallow_products_whose_rows_are_whole_packs(stage, dtype, m, n, k):
    a, b, c = (stage.integers(dtype, 2, *shape, most=2) for shape in ((m, k), (k, n), (m, n)))
    with planning_with("gemm.planner._untiled_product", in_runs):
        factors, out = [stage.put(each, Layout(shift=1)) for each in (a, b)], stage.put(c)
        result = anyblas.gemm(*factors, out, alpha=2, beta=-1, out=out)
        assert_equal(stage.collect(result, out), 2 * exact(a) @ exact(b) - c)
        result = anyblas.gemm(factors[0], stage.put(b.mT.conj()), trans_b="C")
        assert_equal(stage.get(result), exact(a) @ exact(b))


def launches_of(routine, dtype, *shapes, **options):
    device = Recorder(H100)
    routine(*(device.array(dtype, *shape) for shape in shapes), **options)
    return [(each.kernel, each.groups) for each in device.launches]


def test_equivalent_calls_get_one_plan():
    weights, layer = (4096, 4096), launches_of(anyblas.gemm, B, (256, 4096), (4096, 4096))
    assert launches_of(anyblas.gemm, B, (256, 1, 4096), weights) == layer
    assert launches_of(anyblas.gemm, B, (4, 8, 8, 4096), weights) == layer
    assert launches_of(anyblas.gemv, B, weights, (256, 4096), trans="T") == layer
    assert launches_of(anyblas.gemm, S, (9, 500, 700), (9, 700, 1)) == launches_of(
        anyblas.gemv, S, (9, 500, 700), (9, 700)
    )
    assert launches_of(anyblas.trsm, S, weights, (2048, 4096, 1), uplo="L") == launches_of(
        anyblas.trsv, S, weights, (2048, 4096), uplo="L"
    )


@pytest.mark.parametrize(
    ("shapes", "entry"),
    [
        (((8, 8), (262_144, 8, 8)), "gemm_points"),
        (((262_144, 8, 8), (8, 8)), "gemm_points"),
        (((100, 8, 5), (100, 5, 3)), "gemm_narrow"),
        (((1_000_000, 3), (3, 64)), "gemm_narrow"),
        (((1_000_000, 8), (8, 24)), "gemm_narrow"),
        (((262_144, 8, 8), (262_144, 8, 8)), "gemm_small"),
        (((100_000, 3, 100), (100_000, 100, 3)), "gemm_small"),
        (((100_000, 1, 20), (100_000, 20, 1)), "gemv_rows"),
    ],
)
def test_tiny_products_take_no_tiles(shapes, entry):
    assert [kernel.entry for kernel, _ in launches_of(anyblas.gemm, S, *shapes)] == [entry]


@over_types(B, S)
@pytest.mark.parametrize("rows", [1, 8])
def test_a_growing_cache_shares_few_kernels(dtype, rows):
    device = Recorder(H100)
    queries = device.array(dtype, 32, rows, 128)
    for length in range(1, 2001, 3):
        cache = device.array(dtype, 32, length, 128)
        anyblas.gemm(anyblas.gemm(queries, cache, trans_b="T"), cache)
    assert len({each.kernel for each in device.launches}) <= 16


@over_types(B, S, D, C)
@pytest.mark.parametrize("batch", [(), (512,)], ids=str)
def test_products_of_random_sizes_share_few_kernels(dtype, batch):
    draws, device = random.Random(0), Recorder(H100)
    for _ in range(1000):
        m, n, k = (draws.randint(*((13, 100) if batch else (40, 1700))) for _ in range(3))
        anyblas.gemm(device.array(dtype, *batch, m, k), device.array(dtype, *batch, k, n))
    assert len({each.kernel for each in device.launches}) <= 16
