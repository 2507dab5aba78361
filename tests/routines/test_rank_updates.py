import numpy as np
import pytest
from hypothesis import given, strategies as st

import anyblas
from tests.support.reference import (
    S,
    Z,
    assert_close,
    assert_equal,
    batches,
    over_types,
    per_item,
    poisoned_where_zero,
    real,
    seeds,
    sizes,
    some_batch,
    some_scalar,
    wide,
)
from tests.support.stage import Stage
from tests.support.structures import as_stored, in_triangle, uplos


def outer(alpha, x, y):
    return per_item(alpha, 2) * wide(x)[..., :, None] * wide(y)[..., None, :]


@over_types()
@given(data=st.data(), seed=seeds, batch=batches, m=sizes(140), n=sizes(140), has_a=st.booleans())
def test_general(kit, dtype, data, seed, batch, m, n, has_a):
    stage = Stage(kit, seed, data.draw)
    name = data.draw(st.sampled_from(["geru", "gerc"] if dtype.kind == "c" else ["ger", "gerc"]))
    x, y = stage.normal(dtype, *batch, m), stage.normal(dtype, *some_batch(data.draw, batch), n)
    a, alpha = (
        stage.normal(dtype, *some_batch(data.draw, batch), m, n),
        some_scalar(data.draw, stage, dtype, batch),
    )
    vectors = [stage.put(poisoned_where_zero(each, alpha, 1)) for each in (x, y)]
    given_a = stage.put(a) if has_a else None
    out = stage.some_out(dtype, (*batch, m, n), given_a)
    result = getattr(anyblas, name)(*vectors, given_a, alpha=stage.put(alpha), out=out)
    terms = outer(alpha, x, y.conj() if name == "gerc" else y), wide(a) * has_a
    assert_close(stage.collect(result, out), sum(terms), dtype, scale=sum(map(abs, terms)))


@over_types()
@pytest.mark.parametrize("rank", [1, 2])
@pytest.mark.parametrize("packed", [False, True], ids=["full", "packed"])
@given(data=st.data(), seed=seeds, batch=batches, n=sizes(140), uplo=uplos, has_a=st.booleans())
def test_symmetric_and_hermitian(kit, dtype, rank, packed, data, seed, batch, n, uplo, has_a):
    stage, hermitian = Stage(kit, seed, data.draw), data.draw(st.booleans())
    name = (("syr", "spr"), ("her", "hpr"))[hermitian][packed] + "2" * (rank - 1)
    x = stage.normal(dtype, *batch, n)
    y = stage.normal(dtype, *batch, n) if rank == 2 else x
    a = stage.normal(dtype, *some_batch(data.draw, batch), n, n) * has_a
    alpha = some_scalar(data.draw, stage, real(dtype) if hermitian and rank == 1 else dtype, batch)
    vectors = [stage.put(poisoned_where_zero(each, alpha, 1)) for each in (x, y)[:rank]]
    given_a = stage.put(as_stored(a, "packed", uplo) if packed else a) if has_a else None
    out = stage.some_out(dtype, (*batch, *((n * (n + 1) // 2,) if packed else (n, n))), given_a)

    result = getattr(anyblas, name)(*vectors, given_a, uplo=uplo, alpha=stage.put(alpha), out=out)

    term = outer(alpha, x, y.conj() if hermitian else y)
    terms = wide(a), term, (rank - 1) * (term.mT.conj() if hermitian else term.mT)
    expected, scale = sum(terms), sum(map(abs, terms))
    made_real = np.eye(n, dtype=bool) & (per_item(alpha, 2) != 0) & hermitian
    expected, result = np.where(made_real, expected.real, expected), stage.collect(result, out)
    if packed:
        expected, scale = (as_stored(each, "packed", uplo) for each in (expected, scale))
        assert_close(result, expected, dtype, scale=scale)
        return
    inside = in_triangle(n, uplo)
    assert_close(result[..., inside], expected[..., inside], dtype, scale=scale[..., inside])
    assert not np.where(made_real, wide(result).imag, 0).any()
    rest = result[..., ~inside]
    if out is None or out is given_a:
        assert_equal(rest, np.broadcast_to(a, result.shape)[..., ~inside])
    else:
        assert rest.tobytes() == b"\xff" * rest.nbytes


@pytest.mark.parametrize("order", [3, 100])
def test_a_hermitian_diagonal_ignores_its_imaginary_part(stage, order):
    a = np.zeros((order, order), Z)
    np.fill_diagonal(a, complex(1, np.nan))
    result = anyblas.her(stage.put(np.full(order, 2j)), stage.put(a), uplo="U")
    assert_equal(stage.collect(result).diagonal(), np.full(order, 5))


@over_types(S, Z)
@pytest.mark.parametrize("order", [384, 397, 449, 530])
def test_each_element_of_a_large_triangle_is_updated_once(stage, dtype, order):
    x, a = stage.integers(dtype, order), stage.integers(dtype, order, order)
    for uplo in "LU":
        out = stage.put(a)
        anyblas.syr(stage.put(x), out, uplo=uplo, out=out)
        expected = a + np.outer(x, x) * in_triangle(order, uplo)
        assert_equal(stage.get(out), expected)
        assert_equal(stage.get(anyblas.trttp(out, uplo=uplo)), as_stored(expected, "packed", uplo))
