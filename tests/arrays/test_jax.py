import pytest

import anyblas
from tests.support.command import output_of

jax = pytest.importorskip("jax")


def test_an_out_is_refused():
    x = jax.numpy.ones(3)
    with pytest.raises(ValueError, match="copy: out is a JAX array, which is immutable"):
        anyblas.copy(x, out=x)


def test_a_transfer_refuses_a_tracer():
    with pytest.raises(TypeError, match="to_host: x is a JAX tracer"):
        jax.jit(anyblas.to_host)(jax.numpy.ones(3))


def test_pending_work_is_waited_for_and_results_stay_on_the_device():
    a = jax.numpy.ones((1000, 1000), "float32")
    result = anyblas.sum(a @ a)
    assert result.devices() == a.devices()
    assert (result + 1).tolist() == [1_000_001] * 1000


def test_a_result_is_on_its_operands_cpu(monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--xla_force_host_platform_device_count=2")
    program = """
import jax, numpy as np, anyblas
x = jax.device_put(np.eye(2, dtype="f"), jax.devices("cpu")[1])
print([each.devices() == x.devices() for each in (anyblas.sum(x), *anyblas.matinv(x))])
"""
    assert output_of(program) == "[True, True, True]\n"
