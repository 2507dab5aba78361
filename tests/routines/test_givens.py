import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.linalg import blas

import anyblas
from tests.support.kits import smallest_number
from tests.support.reference import (
    B,
    C,
    D,
    H,
    S,
    Z,
    assert_close,
    assert_equal,
    batches,
    over_types,
    real,
    seeds,
    some_batch,
    wide,
)
from tests.support.stage import Stage


def check_rotg(results, a, b, dtype):
    a, b = np.broadcast_arrays(wide(a), wide(b))
    length = np.hypot(abs(a), abs(b))
    leader = a if dtype.kind == "c" else np.where(abs(a) > abs(b), a, b)
    r = leader / abs(leader) * length
    c, s, r_found = results
    assert_close(r_found, r, dtype, operations=4)
    assert_close(c, (a / r).real, real(dtype), operations=4)
    assert_close(s, np.conj(b / r), dtype, operations=4)


@over_types()
@given(data=st.data(), seed=seeds, batch=batches)
def test_rotg(kit, dtype, data, seed, batch):
    stage = Stage(kit, seed, data.draw)
    a, b = stage.normal(dtype, *batch), stage.normal(dtype, *some_batch(data.draw, batch))
    given_a, given_b = stage.put(a), stage.put(b)
    outs = (
        stage.some_out(real(dtype), batch),
        stage.some_out(dtype, batch),
        stage.some_out(dtype, batch, given_a),
    )
    check_rotg(stage.collect(anyblas.rotg(given_a, given_b, out=outs), outs), a, b, dtype)


@over_types()
def test_rotg_at_the_ends_of_the_range(stage, dtype):
    limits = ml_dtypes.finfo(real(dtype))
    huge, tiny = float(limits.max) / 8, smallest_number(stage.kit.device, dtype) * 64
    a = np.array([3 * huge, -3 * tiny, huge, tiny], dtype)
    b = np.array([-4 * huge, 4 * tiny, tiny, huge], dtype)
    check_rotg(stage.collect(anyblas.rotg(stage.put(a), stage.put(b))), a, b, dtype)


@over_types()
def test_rotg_with_zeros(stage, dtype):
    a, b = np.array([0, -2, 0], dtype), np.array([0, 0, -3], dtype)
    c, s, r = stage.collect(anyblas.rotg(stage.put(a), stage.put(b)))
    sign = -1 if dtype in (C, Z) else 1
    assert_equal(c, [1, 1, 0])
    assert_equal(s, [0, 0, sign])
    assert_equal(r, [0, -2, -3 * sign])


def test_rotg_takes_numbers(stage):
    assert anyblas.rotg(3, 4) == (0.6, 0.8, 5)
    assert anyblas.rotg(0, 2j) == (0, -1j, 2)
    assert anyblas.rotg(np.float32(3), 4)[2].dtype == S
    a = np.array([3, -12], S)
    check_rotg(stage.collect(anyblas.rotg(stage.put(a), 5)), a, 5, S)


def matrix_of(param):
    flag, h11, h21, h12, h22 = wide(param)
    return np.array(
        {
            -2: [[1, 0], [0, 1]],
            -1: [[h11, h12], [h21, h22]],
            0: [[1, h12], [h21, 1]],
            1: [[h11, 1], [-1, h22]],
        }[int(flag)]
    )


@over_types(H, B, S, D)
@given(data=st.data(), seed=seeds, batch=batches)
def test_rotmg(kit, dtype, data, seed, batch):
    stage = Stage(kit, seed, data.draw)
    spread = 1 if dtype == H else 12  # Wide enough to need rescaling, where the type allows.
    weights = (10 ** stage.random.uniform(-spread, spread, (2, *batch))).astype(dtype)
    operands = [np.asarray(each) for each in (*weights, *stage.normal(dtype, 2, *batch))]
    placed = [stage.put(each) for each in operands]
    outs = (*(stage.some_out(dtype, batch, each) for each in placed[:3]), None)
    results = stage.collect(anyblas.rotmg(*placed, out=outs), outs)

    tolerance = 16 * float(ml_dtypes.finfo(dtype).eps)
    assert [(each.dtype, each.shape) for each in results[2:]] == [
        (dtype, batch),
        (dtype, (*batch, 5)),
    ]
    for item in np.ndindex(batch):
        d1, d2, x1, y1 = (wide(each[item]) for each in operands)
        new_d1, new_d2, new_x1 = (wide(each[item]) for each in results[:3])
        h, weight = matrix_of(results[3][item]), np.diag([new_d1, new_d2])
        vector = np.array([x1, y1])
        assert np.all(abs(h @ vector - [new_x1, 0]) <= tolerance * (abs(h) @ abs(vector)))
        error = h.T @ weight @ h - np.diag([d1, d2])
        assert np.all(abs(error) <= tolerance * (abs(h.T) @ weight @ abs(h)))
        assert all(2.0**-24 <= each <= 2.0**24 for each in (new_d1, new_d2))


@pytest.mark.parametrize(
    ("operands", "expected"),
    [
        ((-1, 2, 3, 4), (0, 0, 0, [-1, 0, 0, 0, 0])),
        ((1, 2, 3, 0), (1, 2, 3, [-2, 7, 7, 7, 7])),
        ((1, -2, 1, 4), (0, 0, 0, [-1, 0, 0, 0, 0])),
        ((5, 5, 2, 1), (4, 4, 2.5, [0, 7, -0.5, 0.5, 7])),
        ((5, 5, 1, 2), (4, 4, 2.5, [1, 0.5, 7, 7, 0.5])),
        ((np.inf, 1, 1, 1), (np.inf, 1, 1, [0, 7, -1, 0, 7])),
    ],
)
def test_rotmg_cases_leave_implied_entries_alone(stage, operands, expected):
    outs = None, None, None, stage.put(np.full(5, 7.0))
    results = anyblas.rotmg(*(stage.put(np.array(each, D)) for each in operands), out=outs)
    for result, wanted in zip(stage.collect(results, outs), expected, strict=True):
        assert_equal(result, wanted)


@pytest.mark.parametrize("operands", [(2, 3, 4, 1), (2, 3, 1, 4), (2, 3, 1, 0)])
def test_rotmg_agrees_with_scipy(operands):
    np.testing.assert_allclose(anyblas.rotmg(*operands)[3], blas.drotmg(*operands), rtol=1e-15)
