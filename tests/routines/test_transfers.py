import numpy as np
import pytest

import anyblas
from tests.support.reference import TYPES, over_types
from tests.support.stage import Layout


@over_types(*TYPES, np.dtype(np.int8), np.dtype(np.int64))
@pytest.mark.parametrize("shape", [(), (0,), (5,), (3, 0), (2, 3, 4)])
def test_round_trip(stage, dtype, shape):
    values = stage.integers(dtype, *shape)
    for given in (values, values.T):
        there = anyblas.to_device(given, stage.kit.device)
        back = anyblas.to_host(there)
        assert stage.kit.owns(there)
        assert (back.dtype, back.shape, back.tobytes()) == (dtype, given.shape, given.tobytes())
        assert back.flags.f_contiguous == given.flags.f_contiguous
        assert not np.shares_memory(back, given)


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
