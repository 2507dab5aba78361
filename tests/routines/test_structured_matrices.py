"""symm, hemm, trmm and trsm."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, strategies as st

import anyblas
from tests.support.reference import (
    B,
    C,
    D,
    H,
    S,
    Z,
    assert_backward_stable,
    assert_close,
    assert_equal,
    batches,
    exact,
    op,
    over_types,
    per_item,
    poisoned_where_zero,
    real,
    seeds,
    sizes,
    some_batch,
    some_scalar,
    transposes,
    wide,
)
from tests.support.stage import PACKED, Layout, Stage
from tests.support.structures import (
    in_triangle,
    mirrored,
    only,
    times,
    triangular,
    uplos,
    with_diagonal,
)

sides = st.sampled_from("LR")
some_layouts = pytest.mark.parametrize(
    "layout", [PACKED, Layout(transposed=True, shift=1)], ids=["packed", "shifted"]
)


def sided(b, side):
    return b if side == "L" else b.mT


@over_types()
@pytest.mark.parametrize("name", ["symm", "hemm"])
@given(data=st.data(), seed=seeds, batch=batches, n=sizes(70), k=sizes(70), uplo=uplos, side=sides)
def test_mirrored_product(kit, dtype, name, data, seed, batch, n, k, uplo, side):
    stage, has_c = Stage(kit, seed, data.draw), data.draw(st.booleans())
    stored, a = mirrored(stage.normal(dtype, *some_batch(data.draw, batch), n, n), uplo, name)
    b, c = (sided(stage.normal(dtype, *batch, n, k), side) for _ in range(2))
    alpha = some_scalar(data.draw, stage, dtype, batch)
    beta = some_scalar(data.draw, stage, dtype, batch) if has_c else 0
    given_a, given_b = (stage.put(poisoned_where_zero(x, alpha, 2)) for x in (stored, b))
    given_c = stage.put(poisoned_where_zero(c, beta, 2)) if has_c else None
    out = stage.some_out(dtype, c.shape, data.draw(st.sampled_from([given_c, given_b])))
    scalars = {"alpha": stage.put(alpha), "beta": stage.put(beta)}

    routine = getattr(anyblas, name)
    result = routine(given_a, given_b, given_c, uplo=uplo, side=side, **scalars, out=out)

    added = per_item(beta, 2) * wide(c)
    expected = per_item(alpha, 2) * times(wide(a), wide(b), side) + added
    scale = abs(per_item(alpha, 2)) * times(abs(wide(a)), abs(wide(b)), side) + abs(added)
    assert_close(stage.collect(result, out), expected, dtype, scale=scale, operations=n)


@over_types()
@pytest.mark.parametrize("name", ["trmm", "trsm"])
@given(data=st.data(), seed=seeds, batch=batches, n=sizes(90), k=sizes(40), uplo=uplos, side=sides)
def test_triangular(kit, dtype, name, data, seed, batch, n, k, uplo, side):
    stage = Stage(kit, seed, data.draw)
    trans, unit = data.draw(st.tuples(transposes, st.booleans()))
    values = stage.normal(dtype, *some_batch(data.draw, batch), n, n)
    # Mild enough for a solution to stay within the range of float16.
    values = with_diagonal((values / 8).astype(dtype), stage.normal(dtype, n) / 4 + 2)
    stored, dense = triangular(values, "full", uplo, None, unit)
    b = sided(stage.normal(dtype, *batch, n, k), side)
    alpha = some_scalar(data.draw, stage, dtype, batch)
    given_a, given_b = (stage.put(poisoned_where_zero(x, alpha, 2)) for x in (stored, b))
    out = stage.some_out(dtype, b.shape, given_b)
    options = {"uplo": uplo, "trans": trans, "unit_diagonal": unit, "side": side}

    result = getattr(anyblas, name)(given_a, given_b, **options, alpha=stage.put(alpha), out=out)

    found, a, scaled = stage.collect(result, out), op(dense, trans), per_item(alpha, 2) * wide(b)
    assert found.dtype == dtype
    if name == "trsm":
        assert_backward_stable(sided(found, side), sided(a, side), sided(scaled, side))
    else:
        scale = times(abs(wide(a)), abs(scaled), side)
        assert_close(found, times(wide(a), scaled, side), dtype, scale=scale, operations=n)


@pytest.mark.slow_on_devices
@over_types()
@some_layouts
@pytest.mark.parametrize(("n", "k"), [(333, 150), (1100, 9)])
def test_large_products_are_exact(stage, dtype, layout, n, k):
    values, columns = stage.integers(dtype, n, n, most=1), stage.integers(dtype, n, k, most=1)
    for (uplo, trans), side in product(("LN", "UC"), "LR"):
        stage, b = Stage(stage.kit), sided(columns, side)
        stored, dense = mirrored(values, uplo, "hemm")
        given_b, options = stage.put(b, layout), {"uplo": uplo, "side": side}
        result = anyblas.hemm(stage.put(stored, layout), given_b, **options)
        assert_equal(stage.collect(result), times(exact(dense), exact(b), side))

        stored, dense = triangular(values, "full", uplo, None, unit=side == "R")
        options |= {"trans": trans, "unit_diagonal": side == "R"}
        anyblas.trmm(stage.put(stored, layout), given_b, **options, alpha=2, out=given_b)
        expected = 2 * times(exact(op(dense, trans)), exact(b), side)
        assert_equal(stage.collect(given_b, given_b), expected)


@pytest.mark.slow_on_devices
@over_types()
@some_layouts
@pytest.mark.parametrize(("n", "k", "count"), [(701, 11, 1), (300, 330, 1), (140, 40, 60)])
def test_large_solves_are_exact(stage, dtype, layout, n, k, count):
    # Sparse enough that every right-hand side is a whole number that bfloat16 holds.
    values = stage.integers(dtype, n, n, most=1) * (stage.random.random((n, n)) < 0.5)
    values = with_diagonal(values, stage.random.choice([1, -2, 2], n))
    for (uplo, trans), side in product(("LN", "LC"), "LR"):
        stage, solution = Stage(stage.kit), sided(stage.integers(dtype, count, n, k, most=1), side)
        stored, dense = triangular(values, "full", uplo, None, unit=False)
        b = stage.put(times(exact(op(dense, trans)), exact(solution), side).astype(dtype), layout)
        out = b if side == "L" else None
        options = {"uplo": uplo, "trans": trans, "side": side, "alpha": 2}
        result = anyblas.trsm(stage.put(stored, layout), b, **options, out=out)
        assert_equal(stage.collect(result, out), 2 * solution)


@over_types(S, D, C, Z)
@pytest.mark.parametrize(("uplo", "columns"), [("L", 3), ("U", 70)])
def test_badly_conditioned_triangles(stage, dtype, uplo, columns):
    # A random triangle's condition grows as 2^order, so the solution nears the end of the range.
    order = 100 if real(dtype) == S else 600
    stored, dense = triangular(stage.normal(dtype, order, order), "full", uplo, None, unit=False)
    assert np.linalg.cond(exact(dense)) > 1e10
    b = (wide(dense) @ wide(stage.normal(dtype, order, columns))).astype(dtype)
    result = anyblas.trsm(stage.put(stored), stage.put(b), uplo=uplo)
    assert_backward_stable(stage.collect(result), dense, b)


@pytest.mark.parametrize(("name", "side"), list(product(["trmm", "trsm"], "LR")))
def test_b_may_be_one_vector(stage, name, side):
    a = with_diagonal(only(stage.integers(D, 3, 6, 6), in_triangle(6, "L")), 1)
    x = stage.integers(D, 6)
    matrices = np.linalg.inv(a).round() if name == "trsm" else a
    result = getattr(anyblas, name)(stage.put(a), stage.put(x), uplo="L", side=side)
    assert_equal(stage.collect(result), times(matrices, x, side))


def test_a_singular_system_does_not_disturb_its_neighbour(stage):
    a = np.stack([np.eye(200, dtype=S)] * 2)
    a[0, 2, 2] = 0
    result = stage.collect(anyblas.trsm(stage.put(a), stage.put(np.ones((2, 200, 3), S)), uplo="L"))
    assert not np.isfinite(result[0, 2]).any()
    assert_equal(result[1], np.ones((200, 3)))


@over_types(H, B)
@pytest.mark.parametrize("name", ["symm", "trmm"])
def test_sixteen_bit_operands_can_give_float32(stage, dtype, name):
    a, b = stage.integers(dtype, 104, 104, most=60), stage.integers(dtype, 104, 8, most=60)
    dense = np.tril(a) if name == "trmm" else mirrored(a, "L", name)[1]
    result = getattr(anyblas, name)(stage.put(a), stage.put(b), uplo="L", out_dtype=S)
    assert result.dtype == S
    assert_equal(stage.get(result), exact(dense) @ exact(b))


def test_a_blocked_cholesky_factorisation_in_place(stage):
    order, step = 96, 32
    factor = with_diagonal(np.tril(stage.integers(D, order, order)), 4)
    a = stage.put(factor @ factor.T)
    for first in range(0, order - step, step):
        pivot, below = slice(first, first + step), slice(first + step, order)
        anyblas.copy(stage.put(factor[pivot, pivot]), out=a[pivot, pivot])
        panel, rest = a[below, pivot], a[below, below]
        anyblas.trsm(a[pivot, pivot], panel, uplo="L", side="R", trans="T", out=panel)
        anyblas.syrk(panel, rest, uplo="L", alpha=-1, beta=1, out=rest)
    assert_equal(np.tril(stage.get(a))[:, :-step], factor[:, :-step])
