"""trsv, tbsv and tpsv."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, strategies as st

import anyblas
from tests.support.kits import smallest_number
from tests.support.reference import (
    C,
    D,
    S,
    Z,
    assert_backward_stable,
    assert_equal,
    batches,
    op,
    over_types,
    real,
    seeds,
    sizes,
    some_batch,
    transposes,
    wide,
)
from tests.support.stage import Stage
from tests.support.structures import name_for, orders, storages, triangular, uplos, with_diagonal


def solver(storage):
    return getattr(anyblas, name_for(storage, "trsv", "tbsv", "tpsv"))


def assert_solves(solution, dense, x):
    assert solution.dtype == x.dtype
    assert_backward_stable(solution[..., None], dense, x[..., None])


@over_types()
@storages
@given(data=st.data(), seed=seeds, batch=batches, n=sizes(90), bands=sizes(100), uplo=uplos)
def test_solve(kit, dtype, storage, data, seed, batch, n, bands, uplo):
    stage, (trans, unit) = (
        Stage(kit, seed, data.draw),
        data.draw(st.tuples(transposes, st.booleans())),
    )
    values = stage.normal(dtype, *some_batch(data.draw, batch), n, n)
    # Mild enough for the solution to stay within the range of float16.
    values = with_diagonal((values / 8).astype(dtype), stage.normal(dtype, n) / 4 + 2)
    stored, dense = triangular(values, storage, uplo, bands, unit)
    x = stage.normal(dtype, *batch, n)
    given_x = stage.put(x)
    out = stage.some_out(dtype, x.shape, given_x)
    result = solver(storage)(
        stage.put(stored), given_x, uplo=uplo, trans=trans, unit_diagonal=unit, out=out
    )
    assert_solves(stage.collect(result, out), op(dense, trans), x)


@over_types(S, D, C, Z)
def test_badly_conditioned_triangles(stage, dtype):
    order = 80 if real(dtype) == S else 300
    stored, dense = triangular(stage.normal(dtype, order, order), "full", "L", None, unit=False)
    assert np.linalg.cond(dense.astype(complex)) > 1e10
    x = (wide(dense) @ wide(stage.normal(dtype, order))).astype(dtype)
    assert_solves(stage.collect(anyblas.trsv(stage.put(stored), stage.put(x), uplo="L")), dense, x)


@over_types()
@orders
@pytest.mark.parametrize(
    ("storage", "order", "bands", "count"),
    [
        ("full", 601, 0, 1),
        ("packed", 203, 0, 2),
        ("band", 901, 5, 1),
        ("band", 901, 520, 1),
        ("band", 40, 2, 2200),
        ("full", 70, 0, 140),
    ],
)
def test_large_solves_are_exact(stage, dtype, layout, storage, order, bands, count):
    # Sparse enough that every right-hand side is a whole number that bfloat16 holds.
    values = stage.integers(dtype, order, order, most=1) * (
        stage.random.random((order, order)) < 0.5
    )
    values = with_diagonal(values, stage.random.choice([1, -2, 2], order))
    solution, wider = stage.integers(dtype, count, order, most=1), Z if dtype.kind == "c" else D
    for uplo, trans in product("LU", "NC"):
        stored, dense = triangular(values, storage, uplo, bands, unit=False)
        x = stage.put(
            (solution.astype(wider) @ op(dense, trans).astype(wider).T).astype(dtype), layout
        )
        solver(storage)(stage.put(stored, layout), x, uplo=uplo, trans=trans, out=x)
        assert_equal(stage.get(x), solution)


@over_types(S, D, C, Z)
@pytest.mark.parametrize("order", [3, 40])
def test_diagonals_at_the_ends_of_the_range(stage, dtype, order):
    limits = np.finfo(dtype)
    extremes = [smallest_number(stage.kit.device, dtype) * 8, 2.0 ** (limits.maxexp - 3), 1]
    diagonal = np.resize(extremes, order).astype(dtype) * (1j if dtype.kind == "c" else -1)
    result = anyblas.trsv(stage.put(np.diag(diagonal)), stage.put(2 * diagonal), uplo="L")
    assert_equal(stage.collect(result), np.full(order, 2))


@pytest.mark.parametrize("order", [4, 100])
def test_a_singular_system_spoils_only_its_own_later_elements(stage, order):
    a = np.stack([np.eye(order, dtype=S)] * 2)
    a[0, 2, 2] = 0
    result = stage.collect(anyblas.trsv(stage.put(a), stage.put(np.ones(order, S)), uplo="L"))
    assert result[0, :3].tolist() == [1, 1, np.inf]
    assert_equal(result[1], np.ones(order))
