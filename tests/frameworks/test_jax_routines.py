"""Every routine under each of JAX's transforms."""

from functools import partial

import numpy as np
import pytest

from tests.support.derivatives import (
    WITHOUT_DERIVATIVES,
    cases_of,
    over_differentiable,
    over_routines,
)
from tests.support.kits import is_present, open_kit

jax = pytest.importorskip("jax")
check_grads = pytest.importorskip("jax.test_util").check_grads
jnp = jax.numpy


@pytest.fixture(params=[*filter(is_present, ("jax_cpu", "jax_gpu"))])
def array(request):
    open_kit(request.param)
    return partial(jax.device_put, device=jax.devices(request.param.removeprefix("jax_"))[0])


def assert_close(found, expected):
    assert [(x.shape, x.dtype) for x in found] == [(x.shape, x.dtype) for x in expected]
    for pair in zip(found, expected, strict=True):
        np.testing.assert_allclose(*pair, rtol=1e-11, atol=1e-11)


def with_gradients(case, array):
    """The function, and its arguments. A step along rotm's flag would be a jump."""
    routine, inputs = case.function(array), [array(case.arrays[name]) for name in case.moved]

    def function(*given):
        given = [*map(jnp.asarray, given)]
        if case.name == "rotm":
            given[-1] = given[-1].at[..., 0].set(inputs[-1][..., 0])
        return case.determined([x for x in routine(*given) if jnp.issubdtype(x.dtype, jnp.inexact)])

    return jax.jit(function), inputs


@over_routines()
def test_jit_vmap_and_scan(array, name, dtype):
    case = [*cases_of(name, dtype)][-1]
    function, expected = case.function(array, [*case.arrays]), case.on_host()
    given = [*map(array, case.arrays.values())]
    twice = [jnp.stack([x, x]) for x in given]

    @jax.jit
    def transformed(given, twice):
        scanned = jax.lax.scan(lambda _, each: (None, function(*each)), None, twice)[1]
        last_mapped = jax.vmap(partial(function, *given[:-1]))(twice[-1])
        return function(*given), scanned, jax.vmap(function)(*twice), last_mapped

    plain, *stacks = transformed(given, twice)
    plain, expected, *stacks = map(case.without_phases, (plain, expected, *stacks))
    assert_close(plain, expected)
    for found in stacks:
        assert_close(found, [np.stack([x, x]) for x in expected])


@pytest.mark.slow
@over_differentiable
def test_derivatives_to_second_order(array, name, dtype):
    check_grads(*with_gradients([*cases_of(name, dtype)][-1], array), order=2)


@pytest.mark.parametrize("name", ["gemm", "her2k", "tbsv", "trsm", "potrf", "gesv", "nrm2"])
def test_first_derivatives(array, name):
    check_grads(*with_gradients([*cases_of(name, np.dtype(complex))][-1], array), order=1)


@pytest.mark.parametrize("name", WITHOUT_DERIVATIVES)
def test_a_missing_derivative_is_refused_by_name(array, name):
    case = next(cases_of(name, np.dtype(float)))
    function = case.function(array, [*case.arrays])
    with pytest.raises(NotImplementedError, match=f"{name}: it has no derivative by"):
        jax.grad(lambda *given: function(*given)[0].sum())(*map(array, case.arrays.values()))
