"""gbmv, and the symmetric, Hermitian and triangular products with a vector."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, strategies as st

import anyblas
from tests.support.catalogue import call_of
from tests.support.plans import planning_with
from tests.support.reference import (
    H,
    S,
    Z,
    assert_close,
    assert_equal,
    batches,
    op,
    over_types,
    per_item,
    poisoned_where_zero,
    seeds,
    sizes,
    some_batch,
    some_scalar,
    transposes,
    wide,
)
from tests.support.stage import Layout, Stage
from tests.support.structures import (
    as_band,
    as_stored,
    in_band,
    in_triangle,
    name_for,
    only,
    orders,
    storages,
    triangular,
    uplos,
    with_diagonal,
)


def check_product(stage, draw, routine, stored, dense, batch, **flags):
    """routine(stored, x, y) against alpha dense x + beta y, with drawn scalars and `out`."""
    dtype, (rows, columns) = stored.dtype, dense.shape[-2:]
    x, y = stage.normal(dtype, *batch, columns), stage.normal(dtype, *batch, rows)
    has_y = draw(st.booleans())
    alpha = some_scalar(draw, stage, dtype, batch)
    beta = some_scalar(draw, stage, dtype, batch) if has_y else 0
    given_a = stage.put(poisoned_where_zero(stored, alpha, stored.ndim - dense.ndim + 2))
    given_x = stage.put(poisoned_where_zero(x, alpha, 1))
    given_y = stage.put(poisoned_where_zero(y, beta, 1)) if has_y else None
    out = stage.some_out(dtype, y.shape, given_y if has_y else given_x)
    scalars = {"alpha": stage.put(alpha), "beta": stage.put(beta)}

    result = routine(given_a, given_x, given_y, **scalars, **flags, out=out)

    terms = per_item(alpha, 2) * wide(dense) * wide(x)[..., None, :]
    added = per_item(beta, 1) * wide(y)
    expected, scale = terms.sum(-1) + added, abs(terms).sum(-1) + abs(added)
    assert_close(stage.collect(result, out), expected, dtype, scale=scale, operations=columns)


@over_types()
@given(data=st.data(), seed=seeds, batch=batches, m=sizes(90), n=sizes(90), trans=transposes)
def test_gbmv(kit, dtype, data, seed, batch, m, n, trans):
    stage, (kl, ku) = Stage(kit, seed, data.draw), data.draw(st.tuples(sizes(100), sizes(12)))
    dense = only(stage.normal(dtype, *some_batch(data.draw, batch), m, n), in_band(m, n, kl, ku))
    flags = {"kl": kl, "ku": ku, "m": None if m == n else m, "trans": trans}
    check_product(
        stage, data.draw, anyblas.gbmv, as_band(dense, kl, ku), op(dense, trans), batch, **flags
    )


def mirrored(values, storage, uplo, bands, hermitian):
    """The stored triangle, with NaN in what is ignored of its diagonal, and the whole matrix."""
    order = values.shape[-1]
    triangle = only(values, in_triangle(order, uplo, bands if storage == "band" else None))
    diagonal = np.diagonal(values, axis1=-2, axis2=-1)
    mirror = op(with_diagonal(triangle, 0), "C" if hermitian else "T")
    if not hermitian or values.dtype.kind != "c":
        return as_stored(triangle, storage, uplo, bands), triangle + mirror
    spoilt = diagonal.copy()
    spoilt.imag = np.nan
    stored = as_stored(with_diagonal(triangle, spoilt), storage, uplo, bands)
    return stored, with_diagonal(triangle, diagonal.real) + mirror


def mirrored_routine(storage, hermitian):
    names = ("hemv", "hbmv", "hpmv") if hermitian else ("symv", "sbmv", "spmv")
    return getattr(anyblas, name_for(storage, *names))


@over_types()
@storages
@given(data=st.data(), seed=seeds, batch=batches, n=sizes(90), bands=sizes(100), uplo=uplos)
def test_symmetric_and_hermitian(kit, dtype, storage, data, seed, batch, n, bands, uplo):
    stage, hermitian = Stage(kit, seed, data.draw), data.draw(st.booleans())
    values = stage.normal(dtype, *some_batch(data.draw, batch), n, n)
    stored, dense = mirrored(values, storage, uplo, bands, hermitian)
    check_product(
        stage, data.draw, mirrored_routine(storage, hermitian), stored, dense, batch, uplo=uplo
    )


@over_types()
@storages
@given(data=st.data(), seed=seeds, batch=batches, n=sizes(90), bands=sizes(100), uplo=uplos)
def test_triangular(kit, dtype, storage, data, seed, batch, n, bands, uplo):
    stage, (trans, unit) = (
        Stage(kit, seed, data.draw),
        data.draw(st.tuples(transposes, st.booleans())),
    )
    values, x = (
        stage.normal(dtype, *some_batch(data.draw, batch), n, n),
        stage.normal(dtype, *batch, n),
    )
    stored, dense = triangular(values, storage, uplo, bands, unit)
    routine, given_x = getattr(anyblas, name_for(storage, "trmv", "tbmv", "tpmv")), stage.put(x)
    out = stage.some_out(dtype, x.shape, given_x)
    result = routine(
        stage.put(stored), given_x, uplo=uplo, trans=trans, unit_diagonal=unit, out=out
    )
    terms = op(wide(dense), trans) * wide(x)[..., None, :]
    assert_close(
        stage.collect(result, out), terms.sum(-1), dtype, scale=abs(terms).sum(-1), operations=n
    )


def exact(dense, x):
    wider = complex if x.dtype.kind == "c" else float
    return (dense.astype(wider) @ x.astype(wider)[..., None])[..., 0]


@pytest.mark.slow_on_devices
@over_types()
@orders
@pytest.mark.parametrize(
    ("storage", "bands", "count"),
    [("full", 0, 1), ("packed", 0, 1), ("band", 70, 2), ("band", 3, 40)],
)
def test_large_products_are_exact(stage, dtype, layout, storage, bands, count):
    order = 421 if count > 2 else 557
    values, x = stage.integers(dtype, order, order), stage.integers(dtype, count, order)
    for uplo, variant in product("LU", (False, True)):
        stored, dense = mirrored(values, storage, uplo, bands, hermitian=variant)
        operands = stage.put(stored, layout), stage.put(x, layout)
        assert_equal(
            stage.get(mirrored_routine(storage, variant)(*operands, uplo=uplo)), exact(dense, x)
        )

        stored, dense = triangular(values, storage, uplo, bands, unit=variant)
        routine, given_a = (
            getattr(anyblas, name_for(storage, "trmv", "tbmv", "tpmv")),
            stage.put(stored, layout),
        )
        for trans in "NC":
            out = stage.put(x, layout)
            routine(given_a, out, uplo=uplo, trans=trans, unit_diagonal=variant, out=out)
            assert_equal(stage.get(out), exact(op(dense, trans), x))


@over_types(H, S, Z)
@orders
@pytest.mark.parametrize(("m", "n"), [(900, 500), (500, 900)])
@pytest.mark.parametrize(("kl", "ku"), [(5, 2), (0, 4), (60, 101), (1000, 0)])
def test_large_gbmv_is_exact(stage, dtype, layout, m, n, kl, ku):
    dense = only(stage.integers(dtype, m, n), in_band(m, n, kl, ku))
    given_a = stage.put(as_band(dense, kl, ku), layout)
    for trans in "NC":
        x = stage.integers(dtype, 30 if kl + ku < 10 else 1, n if trans == "N" else m)
        result = anyblas.gbmv(given_a, stage.put(x), kl=kl, ku=ku, m=m, trans=trans)
        assert_equal(stage.get(result), exact(op(dense, trans), x))


@orders
@pytest.mark.parametrize("bands", [3, 70])
def test_an_infinity_in_x_reaches_only_its_band(stage, layout, bands):
    a, x = np.ones((bands + 1, 20_000), S), np.ones(20_000, S)
    x[5000] = np.inf
    result = stage.collect(anyblas.sbmv(stage.put(a, layout), stage.put(x), uplo="L"))
    assert np.flatnonzero(~np.isfinite(result)).tolist() == list(range(5000 - bands, 5001 + bands))


@orders
@pytest.mark.parametrize("bands", [3, 70])
def test_a_large_product_obeys_zero_scalars_in_each_item(stage, layout, bands):
    a, y = np.ones((2, bands + 1, 9000), S), np.full((2, 9000), 5, S)
    a[0], y[1] = np.nan, np.nan
    scalars = {"alpha": stage.put(np.array([0, 2], S)), "beta": stage.put(np.array([3, 0], S))}
    result = anyblas.sbmv(
        stage.put(a, layout), stage.put(a[:, 0]), stage.put(y), uplo="U", **scalars
    )
    assert stage.collect(result)[:, 4000].tolist() == [15, 2 * (2 * bands + 1)]


def test_every_width_of_band_reaches_all_its_rows(stage):
    x = np.ones(4000, S)
    for bands in range(20, 100):
        a = stage.put(np.ones((bands, len(x)), S), Layout(transposed=True))
        result = stage.get(anyblas.tbmv(a, stage.put(x), uplo="L"))
        assert_equal(result, np.minimum(np.arange(1, len(x) + 1), bands))


@pytest.mark.parametrize("routine", [anyblas.symv, anyblas.trmv])
def test_a_batch_that_goes_in_pieces(accelerator, routine):
    _, (a, x), _ = call_of("trmv", S, order=150)
    x, out = x * np.arange(21, dtype=S).reshape(7, 3, 1), np.zeros((3, 7, 150), S).swapaxes(0, 1)
    with planning_with("structured_mv.planner._LEAST_ROOM", 0), anyblas.use_device(accelerator):
        routine(a, x[:, ::-1], uplo="L", out=out)
    np.testing.assert_allclose(out, routine(a, x[:, ::-1], uplo="L"), 1e-5, 1e-5)
