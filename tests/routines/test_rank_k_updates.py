"""gemmt, syrk, herk, syr2k and her2k."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, strategies as st

import anyblas
from tests.support.reference import (
    B,
    C,
    H,
    S,
    Z,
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
from tests.support.structures import in_triangle, only, uplos, with_diagonal

updates = pytest.mark.parametrize("name", ["syrk", "herk", "syr2k", "her2k"])


def flip_of(name):
    return "C" if name.startswith("her") else "T"


def terms_of(name, a, b, alpha):
    """The routine's product, from factors in any type that can hold it."""
    flip = flip_of(name)
    if "2" not in name:
        return alpha * (a @ op(a, flip))
    first = alpha * (a @ op(b, flip))
    return first + op(first, flip)


def assert_updated(stage, result, out, c, uplo, expected, **bound):
    """One triangle is as expected. The other is untouched, or in a new result is c's or zero."""
    found, mask = stage.collect(result, out), in_triangle(expected.shape[-1], uplo)
    assert_close(only(found, mask), only(expected, mask), found.dtype, **bound)
    rest = c if c is not None else np.zeros_like(found)
    assert_equal(only(found, ~mask), only(rest if out is None else stage.before(out), ~mask))


@over_types()
@updates
@given(data=st.data(), seed=seeds, batch=batches, n=sizes(70), k=sizes(70), uplo=uplos | st.none())
def test_update(kit, dtype, name, data, seed, batch, n, k, uplo):
    stage, is_hermitian = Stage(kit, seed, data.draw), flip_of(name) == "C"
    trans, has_c = data.draw(st.tuples(st.sampled_from(["N", flip_of(name)]), st.booleans()))
    a, c = stage.normal(dtype, *batch, n, k), stage.normal(dtype, *batch, n, n)
    b = stage.normal(dtype, *some_batch(data.draw, batch), n, k)
    alpha = some_scalar(data.draw, stage, real(dtype) if name == "herk" else dtype, batch)
    beta = some_scalar(data.draw, stage, real(dtype) if is_hermitian else dtype, batch) * has_c
    stored = poisoned_where_zero(c, beta, 2)
    if uplo:
        stored = np.where(in_triangle(n, uplo), stored, np.array(np.nan, dtype))
    factors = [stage.put(op(poisoned_where_zero(x, alpha, 2), trans)) for x in (a, b)]
    given_c = stage.put(stored) if has_c else None
    out = stage.some_out(dtype, c.shape, given_c)
    scalars = {"alpha": stage.put(alpha), "beta": stage.put(beta) if has_c else None}

    result = getattr(anyblas, name)(
        *factors[: 1 + ("2" in name)], given_c, uplo=uplo, trans=trans, **scalars, out=out
    )

    alpha, beta = per_item(alpha, 2), per_item(beta, 2)
    added = beta * wide(c)
    if is_hermitian and uplo:
        is_idle = ((alpha == 0) | (k == 0)) & (beta == 1)
        added = np.where(np.eye(n, dtype=bool) & ~is_idle, added.real, added)
    expected = terms_of(name, wide(a), wide(b), alpha) + added
    scale = terms_of(name, abs(wide(a)), abs(wide(b)), abs(alpha)) + abs(added)
    bound = {"scale": scale, "operations": 2 * k}
    if uplo:
        assert_updated(stage, result, out, stored if has_c else None, uplo, expected, **bound)
    else:
        assert_close(stage.collect(result, out), expected, dtype, **bound)


@over_types()
@given(data=st.data(), seed=seeds, batch=batches, n=sizes(70), k=sizes(70), uplo=uplos)
def test_gemmt(kit, dtype, data, seed, batch, n, k, uplo):
    stage = Stage(kit, seed, data.draw)
    trans_a, trans_b = data.draw(st.tuples(transposes, transposes))
    a, c = stage.normal(dtype, *batch, n, k), stage.normal(dtype, *batch, n, n)
    b = stage.normal(dtype, *some_batch(data.draw, batch), k, n)
    alpha, beta = (some_scalar(data.draw, stage, dtype, batch) for _ in range(2))
    stored = poisoned_where_zero(c, beta, 2)
    factors = stage.put(op(poisoned_where_zero(a, alpha, 2), trans_a)), stage.put(op(b, trans_b))
    given_c = stage.put(stored)
    out = stage.some_out(dtype, c.shape, given_c)
    options = {"alpha": stage.put(alpha), "beta": stage.put(beta), "trans_a": trans_a}

    result = anyblas.gemmt(*factors, given_c, uplo=uplo, **options, trans_b=trans_b, out=out)

    added = per_item(beta, 2) * wide(c)
    expected = per_item(alpha, 2) * (wide(a) @ wide(b)) + added
    scale = abs(per_item(alpha, 2)) * (abs(wide(a)) @ abs(wide(b))) + abs(added)
    assert_updated(stage, result, out, stored, uplo, expected, scale=scale, operations=k)


@pytest.mark.slow_on_devices
@over_types()
@updates
@pytest.mark.parametrize(("n", "k"), [(333, 72), (150, 301), (9, 20_001)])
@pytest.mark.parametrize(
    "layout", [PACKED, Layout(transposed=True, shift=1)], ids=["packed", "shifted"]
)
def test_large_updates_are_exact(stage, dtype, name, n, k, layout):
    a, b, c = (stage.integers(dtype, *shape, most=1) for shape in ((n, k), (n, k), (n, n)))
    c, alpha = with_diagonal(c, 1), 1 + 2j if dtype.kind == "c" and name != "herk" else 2
    sums, routine = terms_of(name, exact(a), exact(b), alpha), getattr(anyblas, name)
    for uplo, trans in zip(("L", "U", None), ("N", flip_of(name), "N"), strict=True):
        stage = Stage(stage.kit)
        factors = [stage.put(op(x, trans), layout) for x in (a, b)[: 1 + ("2" in name)]]
        out, options = stage.put(c, layout), {"uplo": uplo, "trans": trans, "alpha": alpha}
        mask = in_triangle(n, uplo) if uplo else np.ones((n, n), bool)
        assert_equal(stage.collect(routine(*factors, **options)), only(sums, mask))
        routine(*factors, out, **options, beta=-1, out=out)
        assert_equal(stage.collect(out, out), np.where(mask, sums - exact(c), exact(c)))


@over_types(S, Z)
@updates
def test_a_mirrored_result_is_exactly_its_own_mirror_image(stage, dtype, name):
    factors = [stage.put(stage.normal(dtype, 150, 40)) for _ in range(1 + ("2" in name))]
    result = stage.get(getattr(anyblas, name)(*factors))
    assert_equal(result, op(result, flip_of(name)))


@over_types(C, Z)
@pytest.mark.parametrize(("name", "n"), list(product(["herk", "her2k"], [5, 100])))
def test_the_imaginary_diagonal_of_c_is_not_read(stage, dtype, name, n):
    a, c = stage.integers(dtype, n, 8), stage.integers(dtype, n, n)
    out = stage.put(with_diagonal(c, complex(1, np.nan)))
    getattr(anyblas, name)(*[stage.put(a)] * (1 + ("2" in name)), out, uplo="L", beta=1, out=out)
    assert_equal(stage.get(out).diagonal(), terms_of(name, a, a, 1).diagonal().real + 1)


@over_types(H, B)
@pytest.mark.parametrize("name", ["syrk", "syr2k"])
@pytest.mark.parametrize("k", [8, 200])
def test_sixteen_bit_updates_are_rounded_once(stage, dtype, name, k):
    a, b = (stage.integers(dtype, 40, k, most=12) for _ in range(2))
    factors = [stage.put(x) for x in (a, b)[: 1 + ("2" in name)]]
    for out_dtype in (dtype, S):
        result = getattr(anyblas, name)(*factors, out_dtype=out_dtype)
        assert result.dtype == out_dtype
        assert_equal(stage.get(result), terms_of(name, exact(a), exact(b), 1))


def test_gemmt_takes_int8(stage):
    a, b = (stage.random.integers(-128, 128, shape, np.int8) for shape in ((40, 50), (50, 40)))
    result = stage.collect(anyblas.gemmt(stage.put(a), stage.put(b), uplo="U"))
    assert result.dtype == np.int32
    assert_equal(result, np.triu(exact(a) @ exact(b)))
