import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import array_shapes

import anyblas
from anyblas._routines.transfers import assign
from tests.support.kits import open_kit
from tests.support.reference import TYPES, S, over_types
from tests.support.stage import Layout, Stage


@over_types(*TYPES, np.dtype(np.int8), np.dtype(np.int64))
@pytest.mark.parametrize("shape", [(), (0,), (5,), (3, 0), (2, 3, 4)])
def test_round_trip(stage, dtype, shape):
    values = stage.integers(dtype, *shape)
    for source in (values, values.T):
        there = anyblas.to_device(source, stage.kit.device)
        back = anyblas.to_host(there)
        assert stage.kit.owns(there)
        assert (back.dtype, back.shape, back.tobytes()) == (dtype, source.shape, source.tobytes())
        assert back.flags.f_contiguous == source.flags.f_contiguous
        assert not np.shares_memory(back, source)


def test_to_host_takes_any_strides(stage):
    values = stage.normal(np.dtype(float), 4, 5)
    back = anyblas.to_host(stage.put(values, Layout(step=-3, flipped=True, padding=1)))
    assert back.flags.c_contiguous
    assert np.array_equal(back, values)


def test_lists_numbers_and_other_devices_arrays_can_be_sent(accelerator):
    there = anyblas.to_device([[1, 2j]], accelerator)
    assert anyblas.to_device(there, "host").tolist() == [[1, 2j]]
    assert anyblas.to_host(anyblas.to_device(there, accelerator)).tolist() == [[1, 2j]]
    assert anyblas.to_host(anyblas.to_device(np.float32(2), accelerator)).dtype == np.float32


@given(st.data())
def test_to_host_fills_out(stage, data):
    stage, host = Stage(stage.kit, draw=data.draw), Stage(open_kit("host"), draw=data.draw)
    values = stage.normal(S, *data.draw(array_shapes(min_dims=0, min_side=0)))
    out = host.out(S, values.shape)
    found = host.collect(anyblas.to_host(stage.put(values), out=out), out)
    assert found.tolist() == values.tolist()


def test_far_apart_rows_come_back_right(stage):
    a = stage.normal(S, 3, 2, 200_000)
    for key in (np.s_[:, :, :5], np.s_[::-1, 1, 7], np.s_[::2, ::-1, ::70_000]):
        assert np.array_equal(anyblas.to_host(anyblas.to_device(a, stage.kit.device)[key]), a[key])


@pytest.mark.parametrize(
    ("out", "complaint"),
    [
        (np.zeros(3), "has type float64, but must have float32"),
        (np.zeros((2, 3), S), r"has shape \(2, 3\), but must have \(3,\)"),
        (np.broadcast_to(S.type(0), 3), "is read-only"),
        (np.ndarray(3, S, bytearray(4), strides=0), "overlaps itself"),
        (S.type(0), "is a number"),
    ],
)
def test_to_host_refuses_a_bad_out(stage, out, complaint):
    with pytest.raises((TypeError, ValueError), match=f"to_host: out {complaint}"):
        anyblas.to_host(stage.put(np.ones(3, S)), out=out)
    assert not out.any()


@pytest.mark.parametrize("dtype", ["float32", "complex64", "int32", "int64", "uint8", "int16"])
def test_assignment(accelerator, dtype):
    a = np.arange(12).reshape(3, 4).astype(dtype)
    x = anyblas.to_device(a, accelerator)
    a[0], a[:, ::-2], a[1:] = 7, np.array([1.5, 2]), a[:-1]
    assign(x[0], 7), assign(x[:, ::-2], np.array([1.5, 2])), assign(x[1:], x[:-1])
    with pytest.raises(ValueError, match="assignment: view has shape"):
        assign(x[0], x)
    with pytest.raises(TypeError, match="assignment: value has type float16"):
        assign(x[0], anyblas.to_device(np.ones(4, "e"), accelerator))
    assert anyblas.to_host(x).tolist() == a.tolist()
