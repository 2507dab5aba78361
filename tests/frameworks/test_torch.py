"""PyTorch's modes, one by one and together."""

import io
from functools import partial

import numpy as np
import pytest

import anyblas
from anyblas._dispatch.routine import Routine
from tests.support.command import output_of
from tests.support.kits import has_device

torch = pytest.importorskip("torch")
make_fx = pytest.importorskip("torch.fx.experimental.proxy_tensor").make_fx
FakeTensorMode = pytest.importorskip("torch._subclasses").FakeTensorMode
checkpoint = pytest.importorskip("torch.utils.checkpoint").checkpoint
CompileCounterWithBackend = pytest.importorskip("torch._dynamo.testing").CompileCounterWithBackend
func, assert_close = torch.func, torch.testing.assert_close
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture(params=["cpu"] + ["cuda"] * (has_device("cuda") and torch.cuda.is_available()))
def normal(request):
    torch.manual_seed(0)
    torch.compiler.reset()
    return partial(torch.randn, dtype=torch.float64, device=request.param)


def ours(x):
    factor, _ = anyblas.potrf(anyblas.syrk(x, alpha=0.5), uplo="L")
    return anyblas.trsm(factor, x[..., :1].sin(), uplo="L").square().sum()


def theirs(x):
    factor = torch.linalg.cholesky(x @ x.mT / 2)
    return torch.linalg.solve_triangular(factor, x[..., :1].sin(), upper=False).square().sum()


def gradient(function, x):
    x = x.detach().requires_grad_()
    return torch.autograd.grad(function(x), x)[0]


class Model(torch.nn.Module):
    def forward(self, x):
        return ours(x)


TRANSFORMS = {
    "grad": func.grad,
    "jacrev": func.jacrev,
    "jacfwd": func.jacfwd,
    "hessian": func.hessian,
    "forward over forward": lambda f: func.jacfwd(func.jacfwd(f)),
    "reverse over forward": lambda f: func.jacrev(func.jacfwd(f)),
    "reverse over reverse": lambda f: func.jacrev(func.grad(f)),
    "vmap of grad": lambda f: lambda x: func.vmap(func.grad(f))(torch.stack([x, x + 1])),
    "grad of vmap": lambda f: func.grad(lambda x: func.vmap(f)(torch.stack([x, x + 1])).sum()),
    "functionalize": func.functionalize,
    "make_fx": lambda f: lambda x: gradient(make_fx(f)(2 * x), x),
    "symbolic make_fx": lambda f: lambda x: make_fx(f, tracing_mode="symbolic")(x[:2, :4])(x),
    "jit.trace": lambda f: lambda x: gradient(torch.jit.trace(f, 2 * x), x),
    "checkpoint": lambda f: partial(gradient, partial(checkpoint, f, use_reentrant=False)),
    "vectorize": lambda f: partial(torch.autograd.functional.hessian, f, vectorize=True),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform_gives_what_it_gives_of_pytorchs_own(normal, name):
    x = normal(3, 5)
    assert_close(TRANSFORMS[name](ours)(x), TRANSFORMS[name](theirs)(x))


def test_a_constant_call_works_within_a_transform(normal):
    x = normal(3, 5)
    assert_close(func.grad(lambda y: y * ours(x))(x[0, 0]), theirs(x))


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_is_dynamic_and_differentiable(normal, strict):
    shapes = ({0: torch.export.Dim("batch")},)
    program = torch.export.export(Model(), (normal(2, 3, 5),), dynamic_shapes=shapes, strict=strict)
    torch.export.save(program, file := io.BytesIO())
    x, loaded = normal(7, 3, 5), torch.export.load(io.BytesIO(file.getvalue())).module()
    assert_close(gradient(loaded, x), gradient(theirs, x))


def test_fake_tensors(normal):
    with FakeTensorMode() as mode:
        x = normal(7, 3, 5, requires_grad=True)
        ours(x).backward()
        assert x.grad.shape == x.shape
        with pytest.raises(ValueError, match=r"gemm: b has shape \(7, 3, 5\), but must"):
            anyblas.gemm(x, x)
    assert anyblas.sum(mode.from_tensor(normal(2, 3))).shape == (2,)


def test_one_graph_serves_every_size(normal):
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(ours, fullgraph=True, dynamic=True, backend=counter)
    for shape in ((2, 3, 5), (7, 4, 9), (3, 6, 11)):
        x = normal(shape)
        assert_close(gradient(compiled, x), gradient(theirs, x))
    assert counter.frame_count == 1


def updating(x, y, lu):
    anyblas.axpy(x, y, alpha=2, out=y)
    anyblas.syr(x[0], y, uplo="L", out=y)
    _, pivots, _ = anyblas.getrf(y, out=(lu, None, None))
    anyblas.swap(x[0], y[1])
    return pivots + 1


@pytest.mark.parametrize("backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.slow)])
def test_out_is_written_under_compile(normal, backend):
    given = [normal(4, 4) for _ in range(3)]
    copies = [x.clone() for x in given]
    compiled = torch.compile(updating, fullgraph=True, dynamic=True, backend=backend)
    assert_close([compiled(*given), *given], [updating(*copies), *copies])


@pytest.mark.slow
def test_inductor_and_its_graphs(normal):
    compiled = torch.compile(ours, fullgraph=True, mode="reduce-overhead")
    for _ in range(4):  # The third call is the first replay.
        x = normal(300, 3, 5)
        assert_close(gradient(compiled, x), gradient(theirs, x))
    x = normal(300, 5, 3).mT
    assert_close(torch.compile(func.grad(ours), fullgraph=True)(x), gradient(theirs, x))


@pytest.mark.slow
def test_compile_may_be_the_first_to_meet_anyblas():
    program = """
import torch, anyblas
solve = torch.compile(lambda a: anyblas.linalg.solve(a, a), fullgraph=True, backend="aot_eager")
print(solve(2 * torch.eye(2)).tolist())
"""
    assert output_of(program) == "[[1.0, 0.0], [0.0, 1.0]]\n"


def test_backward_stays_on_a_side_stream(normal):
    x = normal(300, 3, 5)
    if not x.is_cuda:
        pytest.skip("streams need a GPU")
    expected, side = gradient(theirs, x), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        late = torch.zeros_like(x)
        torch.cuda._sleep(50_000_000)
        assert_close(gradient(ours, late.copy_(x)), expected)


def test_out_under_vmap(normal):
    x, out = normal(2, 3), normal(2, 3)
    func.vmap(lambda x, out: anyblas.scal(x, 2, out=out))(x, out)
    assert_close(out, 2 * x)
    with pytest.raises(ValueError, match="scal: out is written, so vmap must map it too"):
        func.vmap(lambda x: anyblas.scal(x, 2, out=out[0]))(x)
    with pytest.raises(ValueError, match=r"gemm: a has shape \(3,\), but must be a matrix"):
        func.vmap(lambda x: anyblas.gemm(x, x))(x)


def test_out_with_a_gradient_is_refused_and_nothing_is_written(normal):
    x, out = normal(3, requires_grad=True), normal(3)
    before = out.clone()
    for call in (lambda: anyblas.copy(x, out=out), lambda: anyblas.swap(out, x)):
        with pytest.raises(
            ValueError, match="it would write to an argument, and one requires grad"
        ):
            call()
    assert torch.equal(out, before)


def test_a_changed_operand_is_noticed_and_a_changed_product_is_no_matter(normal):
    a = normal(3, 3, requires_grad=True)
    assert_close(
        gradient(lambda a: anyblas.gemm(a, a).relu_().sum(), a),
        gradient(lambda a: (a @ a).relu().sum(), a),
    )
    b = normal(3, 3)
    product = anyblas.gemm(a, b)
    anyblas.scal(b, 2, out=b)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()


def test_what_is_not_read_has_a_zero_gradient(normal):
    a, b = normal(3, 3) + 3 * torch.eye(3).to(normal(())), normal(3, 2)
    poisoned = torch.where(torch.ones_like(a).tril(-1) == 1, a, torch.nan)
    for routine in (anyblas.trsm, anyblas.trmm):
        found = gradient(lambda a, f=routine: f(a, b, uplo="L", unit_diagonal=True).sum(), poisoned)
        assert torch.equal(found, found.tril(-1))
    found = gradient(lambda b: anyblas.gemm(poisoned, b, b, alpha=0, beta=2).sum(), b)
    assert torch.equal(found, torch.full_like(b, 2))


def test_operands_and_scalars_may_be_of_other_kinds():
    x = torch.ones(2, dtype=torch.float64, requires_grad=True)
    anyblas.gemv([[1, 2], [3, 4]], x, np.arange(2.0)[::-1], beta=np.float32(2)).sum().backward()
    assert x.grad.tolist() == [4, 6]
    with pytest.raises(TypeError, match="gemv: a is a number"):
        anyblas.gemv(2, x)


def test_a_scalar_on_the_host_gets_its_gradient_there(normal):
    x, alpha = normal(3), torch.tensor(2.0, requires_grad=True)
    anyblas.scal(x, alpha).sum().backward()
    assert_close(alpha.grad, x.sum().float().cpu())


@pytest.mark.parametrize("out_dtype", [None, torch.float32, "float32", np.float32])
def test_16_bit_factors(normal, out_dtype):
    a, b = (normal(4, 4).round().bfloat16() for _ in range(2))
    for transform in (gradient, lambda f, x: func.grad(f)(x)):
        found = transform(lambda a: anyblas.gemm(a, b, out_dtype=out_dtype).sum(), a)
        assert torch.equal(found, gradient(lambda a: (a @ b).sum(), a))


def test_autocast_casts_only_factors_that_differ(normal):
    weight, x = normal(4, 4).round().float(), normal(4, 4).round().bfloat16()
    compiled = torch.compile(lambda a, b: anyblas.gemm(a, b), fullgraph=True, backend="aot_eager")
    with torch.autocast(x.device.type, torch.bfloat16):
        for product in (anyblas.gemm, compiled):
            assert_close(product(x, weight), x @ weight)
            assert_close(
                gradient(lambda w, f=product: f(x, w).sum(), weight),
                gradient(lambda w: (x @ w).sum(), weight),
            )
            assert product(weight, weight).dtype == torch.float32
        with pytest.raises(TypeError, match="Nothing is promoted"):
            anyblas.gemm(x, weight.double())
    with pytest.raises(TypeError, match="Nothing is promoted"):
        anyblas.gemm(x, weight)


@pytest.fixture
def backward_calls(monkeypatch):
    """Gives the routines that a result's backward pass calls, each with its largest result."""

    def calls_of(result):
        calls, run = [], Routine.run

        def recording(routine, *given, **named):
            found = run(routine, *given, **named)
            calls.append((routine.signature.name, found.numel()))
            return found

        monkeypatch.setattr(Routine, "run", recording)
        result.sum().backward()
        monkeypatch.undo()
        return calls

    return calls_of


def test_backward_passes_use_the_structure(normal, backward_calls):
    a, b = normal(5, 5, requires_grad=True), normal(5, 2, requires_grad=True)
    assert backward_calls(anyblas.syrk(b)) == [("symm", 10)]
    assert backward_calls(anyblas.trsm(a, b, uplo="L")) == [("trsm", 10), ("gemmt", 25)]
    # A shared matrix's gradient is one product, and not one for each item.
    assert backward_calls(anyblas.gemm(normal(100, 1, 5), a)) == [("gemm", 25)]
    band, x = normal(2, 1 << 20, requires_grad=True), normal(1 << 20)
    assert backward_calls(anyblas.sbmv(band, x, uplo="L")) == []
    assert_close(band.grad[0], x)


def test_a_bias(normal):
    given = [normal(*shape, requires_grad=True) for shape in ((2, 3, 4), (4, 5), (5,))]

    def layer(x, weights, bias):
        return anyblas.gemm(x, weights, bias, beta=2)

    assert torch.autograd.gradcheck(layer, given, check_forward_ad=True, check_batched_grad=False)
    biases = normal(7, 5)
    found = func.vmap(layer, (None, None, 0))(*given[:2], biases)
    torch.testing.assert_close(found, given[0] @ given[1] + 2 * biases[:, None, None])


@pytest.mark.parametrize("compiled", [False, True])
def test_float8_and_its_scales(normal, compiled):
    kinds = torch.float8_e4m3fn, torch.float8_e5m2, torch.float32, torch.float32
    shapes = (3, 2), (4, 2), (3, 1), ()
    given = [
        normal(x).sign().to(kind).requires_grad_() for x, kind in zip(shapes, kinds, strict=True)
    ]

    def ours(a, b, rows, one):
        return anyblas.gemm(a, b, trans_b="T", scale_a=rows, scale_b=one, out_dtype=torch.bfloat16)

    def theirs(a, b, rows, one):
        return (a.float() @ b.float().T * rows * one).bfloat16()

    def with_gradients(result):
        return [x.float() for x in (result, *torch.autograd.grad(result.square().sum(), given))]

    ours = torch.compile(ours, fullgraph=True, backend="aot_eager") if compiled else ours
    torch.testing.assert_close(with_gradients(ours(*given)), with_gradients(theirs(*given)))
