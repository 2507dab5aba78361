"""anyblas.linalg has the gradients that each library's own functions have."""

import numpy as np
import pytest

import anyblas
from anyblas import linalg
from tests.support.kits import open_kit
from tests.support.reference import D, Z, over_types
from tests.support.stage import Stage


def hermitian(a):
    return a @ a.mT.conj()


def squares(results):
    return tuple((x * x.conj()).real for x in results)


def polar(u, s, vh):
    return u @ vh, s


#: Each takes a namespace like numpy.linalg, and an array of that shape.
CALLS = {
    "solve": ((2, 3, 3), lambda space, a: space.solve(a, a[:, :, :2] ** 2)),
    "inv": ((2, 3, 3), lambda space, a: space.inv(a)),
    "det": ((2, 3, 3), lambda space, a: space.det(a)),
    "slogdet": ((2, 3, 3), lambda space, a: space.slogdet(a)),
    "qr": ((2, 4, 3), lambda space, a: space.qr(a)),
    "eigh": ((2, 3, 4), lambda space, a: squares(space.eigh(hermitian(a)))),
    "eigvalsh": ((2, 3, 3), lambda space, a: space.eigvalsh(a + a.mT.conj(), UPLO="U")),
    "svd": ((2, 4, 3), lambda space, a: polar(*space.svd(a, full_matrices=False))),
    "svdvals": ((2, 3, 4), lambda space, a: space.svdvals(a)),
    "pinv": ((2, 3, 4), lambda space, a: space.pinv(a)),
    "lstsq": ((4, 3), lambda space, a: space.lstsq(a, a[:, :2] ** 2)[0]),
    "complete qr": ((3, 3), lambda space, a: space.qr(a, mode="complete")),
}
over_calls = pytest.mark.parametrize(
    "name", [*CALLS, "cholesky", "upper cholesky", "singular det", "eigh alone"]
)


def call_and_operand(name, dtype):
    stage = Stage(open_kit("host"))
    if "cholesky" in name:
        a = hermitian(stage.normal(dtype, 2, 3, 5))
        return lambda space, a: space.cholesky(a, upper="upper" in name), a
    if name == "eigh alone":
        return lambda space, a: squares(space.eigh(a)), hermitian(stage.normal(dtype, 3, 4))
    if name == "singular det":
        return CALLS["det"][1], np.array([[1, 2, 3], [2, 4, 6], [1, 0, 5]], dtype)
    return CALLS[name][1], stage.normal(dtype, *CALLS[name][0])


def loss(results):
    results = results if isinstance(results, tuple) else (results,)
    return sum((abs(x + 1 + 2j) ** 2 * (1 + x.real)).sum() for x in results)


@over_types(D, Z)
@over_calls
def test_pytorchs_gradients(name, dtype):
    torch = pytest.importorskip("torch")
    call, a = call_and_operand(name, dtype)
    found, expected = (
        torch.func.grad(lambda a, space=space: loss(call(space, a)))(torch.tensor(a))
        for space in (linalg, torch.linalg)
    )
    if name == "singular det":  # PyTorch's own is zero at an exact singularity, in some versions.
        expected = torch.func.grad(lambda a: loss(a[0] @ torch.linalg.cross(a[1], a[2])))(
            torch.tensor(a)
        )
    torch.testing.assert_close(found, expected)


@over_types(D, Z)
@over_calls
def test_jaxs_gradients(name, dtype):
    jax = pytest.importorskip("jax")
    call, a = call_and_operand(name, dtype)
    found, expected = (
        jax.jit(jax.grad(lambda a, space=space: loss(call(space, a))))(a)
        for space in (linalg, jax.numpy.linalg)
    )
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9)


@over_types(D, Z)
@pytest.mark.parametrize(
    ("shape", "function"),
    [
        ((2, 3, 3), linalg.det),
        ((2, 3, 3), linalg.slogdet),
        ((4, 2), linalg.qr),
        ((2, 4), linalg.qr),
        ((4, 2), lambda a: linalg.qr(a, "r")),
        ((3, 4), lambda a: linalg.eigvalsh(hermitian(a))),
        ((3, 3), lambda a: anyblas.heev(a, uplo="U", vectors=False)[0]),
        ((2, 4), linalg.svdvals),
        ((2, 4), lambda a: polar(*linalg.svd(a, False))),
        ((4, 2), lambda a: hermitian(linalg.svd(a).U[:, 2:])),
        ((2, 4), lambda a: hermitian(linalg.svd(a).Vh[2:].mT)),
        ((4, 2), lambda a: linalg.pinv(hermitian(a), 1e-4)),
        ((4, 2), lambda a: linalg.lstsq(hermitian(a), a**2, 1e-4)[0]),
        ((4, 2), lambda a: linalg.lstsq(a, a[:, 0] ** 2)[1]),
        ((3, 4), lambda a: linalg.cholesky(hermitian(a))),
    ],
)
def test_derivatives_to_second_order(dtype, shape, function):
    torch = pytest.importorskip("torch")
    a = torch.tensor(Stage(open_kit("host")).normal(dtype, *shape), requires_grad=True)
    assert torch.autograd.gradcheck(function, a, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, a, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize("diagonal", [(1e-200, 1e-200), (1e200, 1e200), (1e200, 1e-200), (0, 3)])
def test_cofactors_have_a_wider_range_than_the_determinant(diagonal):
    torch = pytest.importorskip("torch")
    a = torch.tensor(diagonal, dtype=torch.float64).diag()
    found = torch.func.grad(linalg.det)(a).numpy()
    np.testing.assert_allclose(found, np.diag(diagonal[::-1]), atol=1e-14 * (0 in diagonal))


def test_a_check_under_a_transform_says_why_it_is_refused():
    torch = pytest.importorskip("torch")
    with pytest.raises(ValueError, match="inv: check=True needs values"):
        torch.vmap(lambda a: linalg.inv(a, check=True))(torch.ones(2, 1, 1))
