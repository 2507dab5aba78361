"""Overlapping and misaligned operands, and scalars of other types."""

import numpy as np
import pytest

import anyblas
from anyblas._core.memos import forget_memos
from anyblas._core.types import SCALAR_TYPES
from anyblas._dispatch import planning
from tests.support.reference import C, D, S, Z, assert_equal, over_types


def views_of(stage, values):
    """A function that gives the device's version of any NumPy view of `values`."""
    memory = stage.kit.upload(values.reshape(-1).view(np.uint8))

    def there(view):
        offset = view.ctypes.data - values.ctypes.data
        return stage.kit.view(memory, view.dtype, view.shape, view.strides, offset)

    return there


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (np.s_[:-1], np.s_[1:]),
        (np.s_[1:], np.s_[:-1]),
        (np.s_[::-1], np.s_[:]),
        (np.s_[::2], np.s_[:5000]),
    ],
)
def test_an_out_that_overlaps_an_input(stage, source, target):
    v = stage.integers(S, 10_000, most=50)
    there, expected = views_of(stage, v), v.copy()
    anyblas.axpy(there(v[source]), there(v[target]), alpha=2, out=there(v[target]))
    expected[target] += 2 * v[source]
    assert_equal(stage.get(there(v)), expected)


def test_products_in_place_of_their_factors(stage):
    a = stage.integers(S, 80, 80)
    there = views_of(stage, a)
    anyblas.gemm(there(a), there(a), there(a.T), beta=1, out=there(a))
    squared = a @ a + a.T
    assert_equal(stage.get(there(a)), squared)
    anyblas.gemv(there(a), there(a[0]), out=there(a[0]))
    assert_equal(stage.get(there(a))[0], squared @ squared[0])


def test_a_scalar_inside_its_out(stage):
    v = np.arange(2, 5000, dtype=S)
    there = views_of(stage, v)
    anyblas.scal(there(v), there(v[0, ...]), out=there(v))
    assert_equal(stage.get(there(v)), 2 * v)


def test_rot_may_exchange_its_operands(stage):
    v = stage.integers(S, 2, 3000)
    there = views_of(stage, v)
    anyblas.rot(there(v[0]), there(v[1]), 2, 3, out=(there(v[1]), there(v[0])))
    assert_equal(stage.get(there(v)), [2 * v[1] - 3 * v[0], 2 * v[0] + 3 * v[1]])


def test_a_vector_may_be_swapped_with_itself(stage):
    v = stage.integers(S, 100)
    there = views_of(stage, v)
    anyblas.swap(there(v), there(v))
    assert_equal(stage.get(there(v)), v)


def test_disjoint_blocks_of_one_matrix_cost_no_copy(stage, monkeypatch):
    lowered, lower = [], planning.lower
    monkeypatch.setattr(planning, "lower", lambda *x: lowered.extend(lower(*x)) or lowered)
    forget_memos()
    a = stage.integers(S, 40, 40)
    there, expected = views_of(stage, a), a.copy()
    panel, rest = there(a[8:, :8]), there(a[8:, 8:])
    anyblas.gemm(panel, panel, rest, alpha=-1, beta=1, trans_b="T", out=rest)
    expected[8:, 8:] -= a[8:, :8] @ a[8:, :8].T
    assert len(lowered) == 1
    assert_equal(stage.get(there(a)), expected)


@over_types(S, Z)
def test_elements_at_odd_addresses(stage, dtype):
    records = np.zeros(50, [("tag", "u1"), ("x", dtype), ("y", dtype)])
    records["tag"], records["x"], records["y"] = 9, *stage.integers(dtype, 2, 50)
    there = views_of(stage, records)
    anyblas.axpy(there(records["x"]), there(records["y"]), alpha=2, out=there(records["y"]))
    assert_equal(stage.get(there(records["y"])), 2 * records["x"] + records["y"])
    assert_equal(stage.get(there(records["tag"])), records["tag"])


@over_types(S, D, C, Z)
def test_scalars_of_any_type_convert(stage, dtype):
    x = stage.integers(dtype, 3, 5)
    for scalar_type in SCALAR_TYPES:
        if scalar_type.kind == "c" and dtype.kind != "c":
            continue
        alpha = np.array({"u": [1, 0, 200], "c": [1j, 0, -3]}.get(scalar_type.kind, [1, 0, -3]))
        alpha = alpha.astype(scalar_type)
        result = anyblas.scal(stage.put(x), stage.put(alpha))
        assert_equal(stage.get(result), alpha.astype(dtype)[:, None] * x)
