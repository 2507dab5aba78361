"""JAX's transforms, one by one and together."""

from functools import partial

import numpy as np
import pytest

import anyblas
from tests.support.command import output_of
from tests.support.kits import is_present, open_kit

jax = pytest.importorskip("jax")
jsp = pytest.importorskip("jax.scipy")
jnp, assert_close = jax.numpy, partial(np.testing.assert_allclose, rtol=1e-9, atol=1e-9)


@pytest.fixture(params=[*filter(is_present, ("jax_cpu", "jax_gpu"))])
def normal(request):
    open_kit(request.param)
    random = np.random.default_rng(0)
    with jax.default_device(jax.devices(request.param.removeprefix("jax_"))[0]):
        yield lambda *shape: jnp.asarray(random.standard_normal(shape))


def ours(x):
    factor, _ = anyblas.potrf(anyblas.syrk(x, alpha=0.5), uplo="L")
    return (anyblas.trsm(factor, jnp.sin(x[..., :1]), uplo="L") ** 2).sum()


def theirs(x):
    factor = jnp.linalg.cholesky(x @ x.mT / 2)
    return (jsp.linalg.solve_triangular(factor, jnp.sin(x[..., :1]), lower=True) ** 2).sum()


def scanned(function, unroll=1):
    def step(x, _):
        return x * (1 + function(x) / 100), None

    return lambda x: jax.lax.scan(step, x, length=6, unroll=unroll)[0].sum()


TRANSFORMS = {
    "grad": jax.grad,
    "jacfwd": jax.jacfwd,
    "hessian": lambda f: jax.jit(jax.hessian(f)),
    "forward over forward": lambda f: jax.jit(jax.jacfwd(jax.jacfwd(f))),
    "reverse over forward": lambda f: jax.jit(jax.jacrev(jax.jacfwd(f))),
    "vmap of grad": lambda f: lambda x: jax.vmap(jax.grad(f))(jnp.stack([x, x + 1])),
    "grad of vmap of jit": lambda f: jax.grad(
        lambda x: jax.vmap(jax.jit(f))(jnp.stack([x, x + 1])).sum()
    ),
    "grad of scan": lambda f: jax.grad(scanned(f)),
    "unrolled scan": lambda f: jax.jit(scanned(f, unroll=True)),
    "checkpoint": lambda f: jax.grad(jax.checkpoint(f)),
    "linearize": lambda f: lambda x: jax.linearize(f, x)[1](x + 1),
    "cond": lambda f: jax.grad(lambda x: jax.lax.cond(x[0, 0] < 9, f, jnp.sum, x)),
    "without jit": lambda f: jax.disable_jit()(jax.grad(f)),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform_gives_what_it_gives_of_jaxs_own(normal, name):
    x, transformed = normal(3, 5), TRANSFORMS[name](ours)
    for given in (x, x + 1):  # On a GPU the second call replays a command buffer.
        assert_close(transformed(given), TRANSFORMS[name](theirs)(given))


def test_a_linear_routine_can_be_transposed(normal):
    a, x = normal(4, 4) + 5 * jnp.eye(4), normal(4)
    assert_close(jax.linear_transpose(partial(anyblas.gemv, a), x)(x)[0], a.T @ x)
    solution, _ = jsp.sparse.linalg.gmres(partial(anyblas.gemv, a), x, tol=1e-12)
    assert_close(a @ solution, x)
    with pytest.raises(TypeError, match="matinv: it is not linear in a"):
        jax.linear_transpose(lambda a: anyblas.matinv(a)[0], a)(a)


def test_reverse_mode_runs_the_rule_as_it_is_written(normal):
    traced = str(jax.make_jaxpr(jax.grad(lambda x: anyblas.syrk(x).sum()))(normal(5, 2)))
    assert (traced.count("Invocation("), traced.count("name='symm'")) == (2, 1)


def test_bad_arguments_are_refused_while_tracing(normal):
    x = normal(3, 2)
    with pytest.raises(ValueError, match=r"gemm: b has shape \(3, 2\), but must"):
        jax.jit(anyblas.gemm)(x, x)
    with pytest.raises(TypeError, match="copy: it would write to an argument"):
        jax.jit(lambda x: anyblas.copy(x, out=np.empty((3, 2))))(x)
    with pytest.raises(TypeError, match="gemv: beta must be 0 or None without y"):
        jax.jit(lambda x: anyblas.gemv(x, x[0], beta=2))(x)


def test_other_types_and_kinds_of_argument(normal):
    x = normal(2, 2).round().astype(jnp.bfloat16)
    found = jax.grad(lambda x: anyblas.gemm(x, x, alpha=2, out_dtype=jnp.float32).sum())(x)
    assert (found == jax.grad(lambda x: (2 * x @ x).sum())(x)).all()
    assert jax.jit(lambda x: anyblas.gemv([[1, 2]], x))(jnp.ones(2)).tolist() == [3]
    assert jax.jit(anyblas.gemm)(jnp.ones((2, 0)), jnp.ones((0, 1))).tolist() == [[0], [0]]
    with jax.enable_x64(False):
        index = jax.jit(anyblas.iamax)(jnp.arange(3.0))
        assert (index.dtype, index.item()) == (np.int32, 2)


def test_the_chosen_device_is_part_of_what_is_traced(accelerator):
    x = jax.device_put(np.eye(3, 5, dtype="f") + 1, jax.devices("cpu")[0])
    with anyblas.use_device(accelerator):
        assert f"{accelerator}:0" in str(jax.make_jaxpr(ours)(x))
        np.testing.assert_allclose(jax.grad(ours)(x), jax.grad(theirs)(x), atol=1e-5)


def test_an_eager_call_does_not_wait_for_the_gpu(normal):
    a = normal(8192, 8192) if jnp.ones(1).device.platform == "gpu" else pytest.skip("needs a GPU")
    anyblas.sum(a @ a).block_until_ready()
    pending = a
    for _ in range(20):
        pending = pending @ a
    result = anyblas.sum(pending)
    assert not result.is_ready()


@pytest.mark.slow
def test_shard_map_and_sharded_arrays(monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--xla_force_host_platform_device_count=2")
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    program = """
import jax, numpy as np, anyblas
from jax.sharding import Mesh, NamedSharding, PartitionSpec as P
mesh = Mesh(jax.devices(), "rows")
x, w = np.arange(12.0).reshape(4, 3), np.arange(6.0).reshape(3, 2)

def gradients(product):
    mapped = jax.shard_map(product, mesh=mesh, in_specs=(P("rows"), P()), out_specs=P("rows"))
    return jax.jit(jax.grad(lambda x, w: (mapped(x, w) ** 2).sum(), (0, 1)))(x, w)

pairs = zip(gradients(anyblas.gemm), gradients(jax.numpy.matmul))
print([np.array_equal(*pair) for pair in pairs])
for each in (mesh, jax.make_mesh((2,), ("rows",))):
    spread = jax.device_put(x, NamedSharding(each, P("rows")))
    print(np.array_equal(anyblas.gemm(spread, spread, trans_a="T"), x.T @ x))
"""
    assert output_of(program).split() == ["[True,", "True]", "True", "True"]


def test_float8_with_scales_and_a_bias(normal):
    a, b = (
        jnp.sign(normal(3, 2)).astype("float8_e4m3fn"),
        jnp.sign(normal(2, 4)).astype("float8_e5m2"),
    )
    given = a, b, jnp.sign(normal(3, 1)).astype("float32"), jnp.sign(normal(4)).astype("float32")

    def ours(a, b, rows, bias):
        return (anyblas.gemm(a, b, bias, beta=1, scale_a=rows) ** 2).sum()

    def theirs(a, b, rows, bias):
        return ((a.astype("float32") @ b.astype("float32") * rows + bias) ** 2).sum()

    found, expected = (jax.jit(jax.grad(f, (0, 1, 2, 3)))(*given) for f in (ours, theirs))
    for pair in zip(found, expected, strict=True):
        assert_close(*(np.asarray(x.astype("float32")) for x in pair))
    assert_close(ours(*given), theirs(*given))
