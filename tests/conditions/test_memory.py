"""Memory that runs out, and arrays that the caller drops while work on them is queued."""

import gc

import numpy as np
import pytest

import anyblas
from tests.support.reference import S


def test_a_result_that_cannot_fit_is_a_clear_error(stage):
    device = stage.kit.device
    x = anyblas.to_device(np.ones(1 << 22, S), device)
    with pytest.raises(
        MemoryError if device == "host" else anyblas.DeviceError, match=r"(?i)alloc"
    ):
        anyblas.ger(x, x)  # 64 TiB
    assert anyblas.to_host(anyblas.dot(x, x)) == 1 << 22


def test_temporaries_and_host_arrays_may_go_right_after_the_call(accelerator):
    a, results = anyblas.to_device(np.ones((8, 300, 300), S), accelerator), []
    for step in range(50):
        scalars = np.full(8, step, S)
        results.append(anyblas.gemv(anyblas.geam(a, a), anyblas.sum(a), alpha=scalars))
        scalars[:] = np.nan
        del scalars
        gc.collect(0)
        anyblas.scal(a, np.nan)  # This may get the memory of what was dropped.
    for step, result in enumerate(results):
        assert (anyblas.to_host(result) == step * 2 * 300 * 300).all()
