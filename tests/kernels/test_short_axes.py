"""The kernels for lists of short vectors, which a CPU's own tuning would not choose."""

from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given, strategies as st

import anyblas
from tests.support.kits import open_kit
from tests.support.plans import SMALL_GPU, planned_as, with_float64
from tests.support.reference import (
    H,
    S,
    Z,
    assert_close,
    assert_equal,
    exact,
    op,
    over_types,
    per_item,
    poisoned_where_zero,
    seeds,
    some_batch,
    some_scalar,
)
from tests.support.stage import Layout, Stage
from tests.support.structures import in_triangle

pytestmark = over_types(H, S, Z)
tiny, counts = st.integers(1, 12), st.integers(1024, 3000)
batches = st.sampled_from([(), (), (2,)])


@pytest.fixture
def kit(accelerator):
    is_opencl = accelerator == "opencl"
    with planned_as(with_float64(SMALL_GPU), "opencl") if is_opencl else nullcontext():
        yield open_kit(accelerator)


def check_product(stage, draw, a, b, layout=None):
    dtype, shape = a.dtype, (exact(a) @ exact(b)).shape
    c = stage.integers(dtype, *shape)
    alpha, beta = (some_scalar(draw, stage, dtype, shape[:-2] * (not layout)) for _ in range(2))
    trans = "N" if layout else draw(st.sampled_from("NC"))
    given_a, given_c = poisoned_where_zero(a, alpha, 2), poisoned_where_zero(c, beta, 2)
    operands = [stage.put(x, layout) for x in (op(given_a, trans), b, given_c)]
    out = operands[2] if draw(st.booleans()) else stage.out(dtype, shape, layout)
    scalars = {"alpha": stage.put(alpha), "beta": stage.put(beta)}
    result = anyblas.gemm(*operands, **scalars, trans_a=trans, out=out)
    expected = per_item(alpha, 2) * (exact(a) @ exact(b)) + per_item(beta, 2) * exact(c)
    assert_equal(stage.collect(result, out), expected)


@given(data=st.data(), seed=seeds, batch=batches, m=counts, n=tiny, k=tiny)
def test_a_tiny_matrix_maps_many_points(kit, dtype, data, seed, batch, m, n, k):
    stage = Stage(kit, seed, data.draw)
    a, b = stage.integers(dtype, *batch, m, k), stage.integers(dtype, *batch, k, n)
    check_product(stage, data.draw, *((a, b) if data.draw(st.booleans()) else (b.mT, a.mT)))


@given(data=st.data(), seed=seeds, count=st.integers(128, 500), m=tiny, n=tiny, k=tiny)
def test_a_tiny_matrix_maps_many_matrices(kit, dtype, data, seed, count, m, n, k):
    stage = Stage(kit, seed, data.draw)
    a, b = stage.integers(dtype, m, k), stage.integers(dtype, count, k, n)
    layout = Layout(transposed=data.draw(st.booleans()), shift=data.draw(st.integers(0, 3)))
    check_product(stage, data.draw, *((b.mT, a.mT) if layout.transposed else (a, b)), layout)


@given(data=st.data(), seed=seeds, batch=batches, k=st.integers(512, 20_000))
def test_tiny_results_of_long_sums(kit, dtype, data, seed, batch, k):
    stage, (m, n) = Stage(kit, seed, data.draw), (data.draw(st.integers(2, 16)) for _ in range(2))
    a, b = (stage.integers(dtype, *batch, *shape, most=1) for shape in ((m, k), (k, n)))
    check_product(stage, data.draw, a, b)


@given(data=st.data(), seed=seeds, n=st.integers(1, 16), k=st.integers(512, 2000))
def test_gram_matrices(kit, dtype, data, seed, n, k):
    stage, uplo = Stage(kit, seed, data.draw), data.draw(st.sampled_from(["L", "U", None]))
    a, b = stage.integers(dtype, 2, n, k, most=1)
    c = stage.integers(dtype, n, n).real.astype(dtype)
    factors = (a, b) if data.draw(st.booleans()) else (a,)
    sums = exact(a) @ exact(factors[-1]).conj().T
    routine, sums = (anyblas.her2k, sums + sums.conj().T) if factors[1:] else (anyblas.herk, sums)
    out = stage.put(c)
    result = routine(*map(stage.put, factors), out, beta=2, uplo=uplo, out=out)
    mask = in_triangle(n, uplo) if uplo else True
    assert_equal(stage.collect(result, out), np.where(mask, sums + 2 * exact(c), exact(c)))


@given(data=st.data(), seed=seeds, m=counts, n=st.integers(2, 48))
def test_work_on_each_element_of_short_rows(kit, dtype, data, seed, m, n):
    stage = Stage(kit, seed, data.draw)
    x, y = stage.integers(dtype, m, n), stage.integers(dtype, *some_batch(data.draw, (m,)), n)
    alpha, beta = (some_scalar(data.draw, stage, dtype, (m,)) for _ in range(2))
    row, column = x[0].copy(), x[:, 0].copy()
    alphas, betas = per_item(alpha, 1), per_item(beta, 1)
    for routine, operands, options, expected in (
        (anyblas.copy, [x], {}, x),
        (anyblas.scal, [x, alpha], {}, alphas * exact(x)),
        (anyblas.dgmm, [x, row], {"side": "R"}, exact(x) * exact(row)),
        (anyblas.dgmm, [x, column], {"side": "L"}, exact(x) * exact(column)[:, None]),
        (
            anyblas.axpy,
            [poisoned_where_zero(x, alpha, 1), poisoned_where_zero(y, beta, 1)],
            {"alpha": stage.put(alpha), "beta": stage.put(beta)},
            alphas * exact(x) + betas * exact(y),
        ),
    ):
        own = Stage(kit, seed, data.draw)
        given = [*map(own.put, operands)]
        out = own.some_out(dtype, x.shape, given[0])
        assert_equal(own.collect(routine(*given, **options, out=out), out), expected)


@given(data=st.data(), seed=seeds, batch=batches, size=st.integers(1, 200_000))
def test_reductions_down_columns(kit, dtype, data, seed, batch, size):
    stage, count = Stage(kit, seed), data.draw(st.sampled_from([2, 3, 11, 64, 257, 3001]))
    x, y = stage.integers(dtype, 2, *batch, count, size // count + 1, most=9)
    left, right = (stage.put(each, Layout(transposed=True, shift=1)) for each in (x, y))
    x, y = exact(x), exact(y)
    assert_equal(stage.get(anyblas.sum(left)), x.sum(-1))
    assert_equal(stage.get(anyblas.dotc(left, right)), (x.conj() * y).sum(-1))
    assert_equal(stage.get(anyblas.iamax(left)), (abs(x.real) + abs(x.imag)).argmax(-1))


def test_norms_of_columns_of_any_size(kit, dtype):
    stage, limits = Stage(kit), np.finfo(dtype)
    scales = np.geomspace(float(limits.tiny) * 64, float(limits.max) / 4096, 200)[:, None]
    x = (stage.integers(dtype, 200, 300) * scales).astype(dtype)
    result = stage.get(anyblas.nrm2(stage.put(x, Layout(transposed=True))))
    expected = np.linalg.norm(exact(x) / scales, axis=-1) * scales[:, 0]
    assert_close(result, expected, result.dtype, operations=20)
