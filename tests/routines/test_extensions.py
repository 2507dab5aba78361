from itertools import product

import numpy as np
from hypothesis import assume, given, strategies as st

import anyblas
from tests.support.reference import (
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
from tests.support.structures import as_stored, in_triangle, only, uplos

matrices = given(data=st.data(), seed=seeds, batch=batches, m=sizes(140), n=sizes(140))


@over_types()
@matrices
def test_geam(kit, dtype, data, seed, batch, m, n):
    stage = Stage(kit, seed, data.draw)
    trans_a, trans_b, has_b = data.draw(st.tuples(transposes, transposes, st.booleans()))
    a, b = stage.normal(dtype, 2, *batch, m, n)
    alpha = some_scalar(data.draw, stage, dtype, batch)
    beta = some_scalar(data.draw, stage, dtype, batch) if has_b else 0
    given_a = stage.put(op(poisoned_where_zero(a, alpha, 2), trans_a))
    given_b = stage.put(op(poisoned_where_zero(b, beta, 2), trans_b)) if has_b else None
    out = stage.some_out(dtype, a.shape, given_b if has_b else given_a)
    scalars = {"alpha": stage.put(alpha), "beta": stage.put(beta)}
    result = anyblas.geam(given_a, given_b, **scalars, trans_a=trans_a, trans_b=trans_b, out=out)
    terms = per_item(alpha, 2) * wide(a), per_item(beta, 2) * wide(b)
    assert_close(stage.collect(result, out), sum(terms), dtype, scale=sum(map(abs, terms)))


@over_types()
def test_every_mix_of_orders(stage, dtype):
    a, b, x = *stage.integers(dtype, 2, 150, 131), stage.integers(dtype, 131)
    for layouts in product((Layout(), Layout(transposed=True)), repeat=3):
        operands, out = (
            (stage.put(a, layouts[0]), stage.put(b, layouts[1])),
            stage.out(dtype, a.shape, layouts[2]),
        )
        assert_equal(stage.get(anyblas.geam(*operands, out=out)), a + b)
        assert_equal(stage.get(anyblas.copy(operands[0], out=out)), a)
        assert_equal(stage.get(anyblas.dgmm(operands[0], stage.put(x), side="R", out=out)), a * x)


@over_types()
@matrices
def test_dgmm(kit, dtype, data, seed, batch, m, n):
    stage, side = Stage(kit, seed, data.draw), data.draw(st.sampled_from("LR"))
    a = stage.normal(dtype, *batch, m, n)
    x = stage.normal(dtype, *some_batch(data.draw, batch), m if side == "L" else n)
    given_a = stage.put(a)
    out = stage.some_out(dtype, a.shape, given_a)
    result = anyblas.dgmm(given_a, stage.put(x), side=side, out=out)
    factors = wide(x)[..., :, None] if side == "L" else wide(x)[..., None, :]
    assert_close(stage.collect(result, out), wide(a) * factors, dtype)


@over_types()
@given(data=st.data(), seed=seeds, batch=batches, n=sizes(140), uplo=uplos)
def test_packing_and_unpacking(kit, dtype, data, seed, batch, n, uplo):
    stage, inside = Stage(kit, seed, data.draw), in_triangle(n, uplo)
    a = stage.normal(dtype, *batch, n, n)
    packed = as_stored(a, "packed", uplo)
    out = stage.some_out(dtype, packed.shape)
    result = anyblas.trttp(stage.put(as_stored(a, "full", uplo)), uplo=uplo, out=out)
    assert_equal(stage.collect(result, out), packed)

    stage = Stage(kit, seed, data.draw)
    out = stage.some_out(dtype, a.shape)
    result = anyblas.tpttr(stage.put(packed), uplo=uplo, out=out)
    expected = only(a, inside)
    if out is not None:
        expected[..., ~inside] = np.frombuffer(b"\xff" * dtype.itemsize, dtype)
    assert stage.collect(result, out).tobytes() == expected.tobytes()


def pairs(least, most):
    return st.tuples(st.integers(least, most), st.integers(least, most))


@over_types()
@given(
    data=st.data(),
    seed=seeds,
    batch=batches,
    channels=st.integers(0, 3),
    size=pairs(1, 12),
    window=st.tuples(pairs(1, 3), pairs(0, 2), pairs(1, 3), pairs(1, 2)),
)
def test_im2col(kit, dtype, data, seed, batch, channels, size, window):
    stage, (taps, padding, stride, dilation) = Stage(kit, seed, data.draw), window
    spans = np.add(size, 2 * np.array(padding)) - (np.array(taps) - 1) * dilation - 1
    assume(spans.min() >= 0)
    places, image = spans // stride + 1, stage.normal(dtype, *batch, channels, *size)
    expected = np.zeros((*batch, channels, *taps, *places), dtype)
    for u, v, row, column in np.ndindex(*taps, *places):
        i, j = np.array([row, column]) * stride + np.array([u, v]) * dilation - padding
        if 0 <= i < size[0] and 0 <= j < size[1]:
            expected[..., u, v, row, column] = image[..., i, j]
    expected = expected.reshape(*batch, channels * taps[0] * taps[1], int(places.prod()))

    out = stage.some_out(dtype, expected.shape)
    result = anyblas.im2col(
        stage.put(image),
        kernel_size=list(taps),
        padding=padding,
        stride=stride,
        dilation=dilation,
        out=out,
    )
    assert_equal(stage.collect(result, out), expected)
