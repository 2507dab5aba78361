import numpy as np
import pytest

import anyblas
from tests.support.kits import has_device

torch = pytest.importorskip("torch")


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


def test_a_tensor_that_requires_grad_is_refused_in_grad_mode_only(device):
    weight = torch.nn.Parameter(torch.ones(3, device=device))
    with torch.no_grad():
        assert anyblas.sum(weight).item() == 3
    with pytest.raises(ValueError, match="sum: x requires grad"):
        anyblas.sum(weight)


def test_tensors_without_plain_memory_are_refused():
    with pytest.raises(ValueError, match="sum: x is a tensor on meta"):
        anyblas.sum(torch.ones(3, device="meta"))
    with pytest.raises(ValueError, match="sum: x cannot be read"):
        anyblas.sum(torch.ones(3).to_sparse())
    with pytest.raises(TypeError, match=r"sum: x has type torch\.float8_e5m2"):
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
