import re

import numpy as np
import pytest

import anyblas
from tests.support.command import output_of
from tests.support.kits import has_device

torch = pytest.importorskip("torch")
forward_ad = pytest.importorskip("torch.autograd.forward_ad")
make_fx = pytest.importorskip("torch.fx.experimental.proxy_tensor").make_fx
FakeTensorMode = pytest.importorskip("torch._subclasses").FakeTensorMode
FlopCounterMode = pytest.importorskip("torch.utils.flop_counter").FlopCounterMode


@pytest.fixture(
    params=["cpu", "cuda"] if has_device("cuda") and torch.cuda.is_available() else ["cpu"]
)
def device(request):
    return request.param


def test_lazy_conjugates_and_negations_mean_their_values(device):
    z = torch.tensor([[1 + 2j, 3 - 1j], [2j, -4]], device=device)
    conjugated, negated = z.conj(), z.conj().imag
    assert conjugated.is_conj()
    assert negated.is_neg()
    assert torch.equal(anyblas.copy(conjugated), conjugated)
    assert torch.equal(anyblas.dotc(conjugated, z), (z * z).sum(-1))
    assert torch.equal(anyblas.gemv(conjugated, conjugated[0], trans="C"), z.T @ conjugated[0])
    assert torch.equal(anyblas.gemm(z, conjugated, conjugated, beta=1), z @ conjugated + conjugated)
    assert torch.equal(anyblas.sum(negated), negated.sum(-1))
    assert torch.equal(anyblas.scal(z, conjugated[0]), z * conjugated[0, :, None])
    assert torch.equal(anyblas.scal(z, negated[0]), z * negated[0, :, None])
    assert np.array_equal(anyblas.to_host(conjugated), conjugated.numpy(force=True))


def test_lazy_tensors_can_be_written(device):
    z = torch.tensor([1 + 2j, 3 - 1j], device=device)
    anyblas.axpy(torch.full_like(z, 1j), z.conj(), out=z.conj())
    assert z.tolist() == [1 + 1j, 3 - 2j]
    anyblas.copy(torch.tensor([5.0, 6.0], device=device), out=z.conj().imag)
    assert z.tolist() == [1 - 5j, 3 - 6j]


def test_a_write_bumps_the_version_and_a_read_does_not(device):
    x, y = torch.ones(3, device=device), torch.ones(3, device=device)
    anyblas.axpy(x, y, out=y)
    assert (x._version, y._version) == (0, 1)
    anyblas.swap(x, y)
    assert (x._version, y._version) == (1, 2)
    with torch.inference_mode():
        z = torch.ones(3, device=device)
        assert anyblas.scal(z, 2, out=z).tolist() == [2, 2, 2]


def test_a_transfer_refuses_a_tensor_that_requires_grad_in_grad_mode_only(device):
    weight = torch.nn.Parameter(torch.ones(3, device=device))
    with torch.no_grad():
        assert anyblas.to_host(weight).tolist() == [1, 1, 1]
    with pytest.raises(ValueError, match="to_host: x requires grad"):
        anyblas.to_host(weight)
    with pytest.raises(ValueError, match="sum: x holds an item that requires grad"):
        anyblas.sum([weight])


def test_tensors_without_plain_memory_are_refused():
    with pytest.raises(ValueError, match="to_host: x is a tensor on meta"):
        anyblas.to_host(torch.ones(3, device="meta"))
    with pytest.raises(ValueError, match="sum: x cannot be read"):
        anyblas.sum(torch.ones(3).to_sparse())
    with pytest.raises(TypeError, match=r"sum: x has type torch\.float8_e5m2fnuz"):
        anyblas.sum(torch.zeros(3, dtype=torch.float8_e5m2fnuz))
    with pytest.raises(TypeError, match="sum: x has type float8_e5m2, but must be"):
        anyblas.sum(torch.zeros(3, dtype=torch.float8_e5m2))


def test_out_dtype_may_be_torchs(device):
    a = torch.ones(2, 2, dtype=torch.bfloat16, device=device)
    assert anyblas.gemm(a, a, out_dtype=torch.float32).dtype == torch.float32


def test_the_result_is_of_the_first_operands_library():
    assert isinstance(anyblas.axpy(torch.ones(2).double(), np.ones(2)), torch.Tensor)
    assert isinstance(anyblas.axpy(np.ones(2), torch.ones(2).double()), np.ndarray)


def test_cpu_tensors_follow_use_device(accelerator):
    z = torch.tensor([1 + 2j, 3j])
    with anyblas.use_device(accelerator):
        doubled = anyblas.scal(z.conj(), 2)
        anyblas.scal(z, 1j, out=z.conj())
    assert (doubled.tolist(), z.tolist()) == ([2 - 4j, -6j], [-2 - 1j, -3])


def test_im2col_is_unfold(device):
    image = torch.randn(2, 3, 9, 11, device=device)
    window = {"kernel_size": (2, 3), "padding": 1, "stride": (2, 1), "dilation": 2}
    assert torch.equal(anyblas.im2col(image, **window), torch.nn.functional.unfold(image, **window))


@pytest.mark.parametrize("order", [5, 300])
def test_structured_matrices_may_be_lazy_conjugates(device, order):
    a = torch.randn(order, order, dtype=torch.complex128, device=device) / order
    a, x = (a + torch.eye(order, device=device)).conj(), a[0].conj()
    for call in (
        lambda a, x: anyblas.hemv(a, x, uplo="L"),
        lambda a, x: anyblas.trsv(a, x, uplo="U", trans="C"),
        lambda a, x: anyblas.her2(x, a[1], a, uplo="L", alpha=2j),
        lambda a, x: anyblas.trttp(a, uplo="U"),
        lambda a, x: anyblas.dgmm(a, x),
        lambda a, x: anyblas.im2col(a[None], kernel_size=2),
    ):
        torch.testing.assert_close(call(a, x), call(a.resolve_conj(), x.resolve_conj()))


def test_a_flag_that_could_change_is_refused():
    with pytest.raises(TypeError, match=r"im2col: stride is tensor\(1\), but must be an integer"):
        anyblas.im2col(torch.ones(1, 2, 2), kernel_size=1, stride=torch.tensor(1))


def thrice(v):
    """A transfer works on memory, which no transform can follow."""
    return torch.from_numpy(anyblas.to_host(anyblas.scal(v, 2))).to(v.device) + v


@pytest.mark.slow
def test_a_compiled_function_calls_anyblas_as_it_is(device):
    """In a new process, since Dynamo crashed only on calls that were not yet prepared."""
    program = f"""
import numpy as np, torch, anyblas
from anyblas import cublas

def work(x):
    product = anyblas.gemm(x, x, out=torch.empty_like(x))
    anyblas.axpy(x[0], product[1], out=product[1])
    cublas.cublasSscal(cublas.cublasCreate(), len(x), 2, product[2], 1)
    return product + anyblas.to_host(anyblas.scal(np.arange(3.0)[::-1], 2))[0]

for backend in ("eager", "aot_eager"):
    for order in (64, 5):
        x = torch.randint(9, (order, order), device="{device}").float()
        expected = x @ x
        expected[1] += x[0]
        expected[2] *= 2
        print(torch.equal(torch.compile(work, backend=backend)(x), expected + 4))
try:
    torch.compile(lambda x: anyblas.to_host(x), backend="eager", fullgraph=True)(x)
except Exception as error:
    print("anyblas" in str(error))
"""
    assert output_of(program).split() == ["True"] * 5


class Thrice(torch.nn.Module):
    def forward(self, v):
        return thrice(v)


def dual_of(function, v):
    with forward_ad.dual_level():
        return function(forward_ad.make_dual(v, torch.ones_like(v)))


def faked(function, v):
    with FakeTensorMode(allow_non_fake_inputs=True):
        return function(v)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize(
    ("name", "transformed"),
    [
        ("torch.jit.trace", lambda v: torch.jit.trace(thrice, v)),
        ("make_fx", lambda v: make_fx(thrice)(v)),
        ("make_fx", lambda v: make_fx(thrice, pre_dispatch=True)(v)),
        ("make_fx", lambda v: make_fx(thrice, tracing_mode="symbolic")(v)),
        ("torch.export", lambda v: torch.export.export(Thrice(), (v,))),
        ("torch.fx", lambda v: torch.fx.symbolic_trace(thrice)),
        ("FakeTensorMode", lambda v: faked(thrice, v)),
        ("forward_ad", lambda v: dual_of(thrice, v)),
        ("has a tangent", lambda v: dual_of(lambda dual: anyblas.scal(v, 2, out=dual), v)),
        ("forward_ad", lambda v: dual_of(lambda dual: anyblas.sum([dual]), v)),
        ("torch.func.jvp", lambda v: torch.func.jvp(thrice, (v,), (v,))),
        ("torch.func", lambda v: torch.func.vmap(thrice)(v[None])),
        ("torch.func", lambda v: torch.func.functionalize(thrice)(v)),
    ],
)
def test_a_transform_that_would_miss_the_work_is_refused_by_name(device, name, transformed):
    v = torch.ones(3, device=device)
    thrice(v)  # A call that is prepared must be refused too.
    with pytest.raises((TypeError, ValueError), match=f"(scal|sum|to_host): .*{name}"):
        transformed(v)


def test_modes_that_change_no_value_are_allowed(device):
    v = torch.ones(3, device=device)
    with forward_ad.dual_level(), FlopCounterMode(display=False):
        assert thrice(v).tolist() == [3, 3, 3]


def test_an_operator_of_the_users_own_can_be_traced(device):
    @torch.library.custom_op(f"tests::thrice_{device}", mutates_args=())
    def operator(v: torch.Tensor) -> torch.Tensor:
        return thrice(v)

    v = torch.ones(3, device=device)
    assert make_fx(lambda v: operator(v))(v)(2 * v).tolist() == [6, 6, 6]


@pytest.mark.slow
def test_a_dtensor_is_named():
    program = """
import torch, torch.distributed as dist, anyblas
from torch.distributed.tensor import DeviceMesh, distribute_tensor
from torch.testing._internal.distributed.fake_pg import FakeStore
dist.init_process_group("fake", store=FakeStore(), rank=0, world_size=1)
spread = distribute_tensor(torch.ones(3), DeviceMesh("cpu", [0]))
try:
    anyblas.sum(spread)
except ValueError as error:
    print(error, anyblas.sum(spread.to_local()))
"""
    assert re.match(r"sum: x is a DTensor.*to_local.* tensor\(3.\)", output_of(program))


def test_too_many_axes_are_named():
    assert anyblas.sum(torch.ones((1,) * 32 + (3,))).item() == 3
    for rank in (34, 70):
        with pytest.raises(ValueError, match=f"sum: x has {rank - 1} batch axes.*reshape"):
            anyblas.sum(torch.ones((1,) * rank))
    with pytest.raises(ValueError, match=r"to_host: x has 70 axes.*reshape"):
        anyblas.to_host(torch.ones((1,) * 70))


def test_to_host_fills_a_tensor(device):
    z, out = torch.tensor([1 + 2j, 3j], device=device), torch.zeros(2, dtype=torch.complex64)
    anyblas.to_host(z, out=out.conj())
    assert (out.tolist(), out._version) == ([1 - 2j, -3j], 1)
    assert anyblas.to_host(z.conj(), out=out.conj()).tolist() == [1 - 2j, -3j]


def test_a_pinned_tensor_may_change_once_it_is_uploaded(device):
    if device == "cpu":
        pytest.skip("pinning needs a GPU")
    x = torch.ones(1 << 20).pin_memory()
    for source in (x, x.numpy()):
        x.fill_(1)
        torch.cuda._sleep(50_000_000)
        there = anyblas.to_device(source, "cuda")
        x.fill_(2)
        assert (anyblas.to_host(there) == 1).all()
