import pytest

import anyblas

jax = pytest.importorskip("jax")


def test_an_out_is_refused():
    x = jax.numpy.ones(3)
    with pytest.raises(ValueError, match="copy: out is a JAX array, which is immutable"):
        anyblas.copy(x, out=x)


def test_a_tracer_is_refused():
    with pytest.raises(TypeError, match="sum: x is a JAX tracer"):
        jax.jit(anyblas.sum)(jax.numpy.ones(3))


def test_pending_work_is_waited_for_and_results_stay_on_the_device():
    a = jax.numpy.ones((1000, 1000), "float32")
    result = anyblas.sum(a @ a)
    assert result.devices() == a.devices()
    assert (result + 1).tolist() == [1_000_001] * 1000
