"""PyTorch's own samples and error inputs, for each function that `accelerate` takes over."""

import re
from functools import cache

import pytest

from tests.support.acceleration import device, forced, is_taken, torch  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore")

#: PyTorch's name for each function, and that of the stand-in which it must reach.
FUNCTIONS = {
    **{
        f"linalg.{name}": name
        for name in (
            *("solve", "inv", "det", "slogdet", "cholesky", "solve_triangular", "lu_factor"),
            *("lu_solve", "qr", "householder_product", "lstsq", "eigh", "svd"),
        )
    },
    **{f"linalg.{name}_ex": name for name in ("solve", "inv", "cholesky", "lu_factor")},
    **{
        name: name
        for name in (
            *("cholesky", "cholesky_solve", "cholesky_inverse", "lu_solve", "geqrf", "ormqr"),
            *("qr", "svd", "bmm", "baddbmm", "mm", "addmm", "mv", "addmv"),
        )
    },
    "linalg.lu": "lu_factor",
    "linalg.eigvalsh": "eigh",
    "linalg.svdvals": "svd",
    "linalg.pinv": "svd",
    "lu": "lu_factor",
    "logdet": "slogdet",
    "matmul": "bmm",
    "triangular_solve": "solve_triangular",
}
over_functions = pytest.mark.parametrize("name", FUNCTIONS)
over_types = pytest.mark.parametrize(
    "kind",
    ["complex128", *(pytest.param(x, marks=pytest.mark.slow) for x in ("float32", "float64"))],
)


@cache
def info_of(name):
    from torch.testing._internal.common_methods_invocations import op_db

    return next(each for each in op_db if each.name == name and not each.variant_test_name)


def samples_of(name, device, kind, **options):  # noqa: F811
    torch.manual_seed(0)
    return [*info_of(name).sample_inputs(device, getattr(torch, kind), **options)]


def call(name, sample, **more):
    results = info_of(name).op(sample.input, *sample.args, **sample.kwargs, **more)
    return (results,) if isinstance(results, torch.Tensor) else tuple(results)


def with_lapacks_pivots(name, sample):
    """cuBLAS sizes a complex pivot by its modulus, so then the CPU's results are the reference."""
    is_pivoted = FUNCTIONS[name] == "lu_factor" and sample.kwargs.get("pivot", True)
    if not (is_pivoted and sample.input.is_complex()):
        return sample
    given = sample.input.detach().cpu().requires_grad_(sample.input.requires_grad)
    return type(sample)(given, args=sample.args, kwargs=sample.kwargs)


def determined(name, results):
    """What does not depend on the signs of vectors, nor on how a basis is completed."""
    if name.endswith("eigh"):
        w, v = results
        return w, v * w[..., None, :] @ v.mH
    if not name.endswith("svd"):
        return results
    u, s, vh = results
    count, vh = s.shape[-1], vh.mH if name == "svd" else vh
    return s, u[..., :count] * s[..., None, :] @ vh.clone()[..., :count, :]  # See derivatives.


def assert_agree(found, expected, kind):
    """The samples' condition numbers reach some thousands."""
    share = 2e4 * torch.finfo(getattr(torch, kind)).eps
    for ours, each in zip(found, expected, strict=True):
        theirs = each if each is None else each.to(ours.device)
        if theirs is None or not theirs.numel() or not theirs.dtype.is_signed:
            torch.testing.assert_close(ours, theirs)
            continue
        largest = float(theirs.detach().nan_to_num(0, 0, 0).abs().max())
        allowed = (
            share * max(largest, 1) if theirs.is_floating_point() or theirs.is_complex() else 0
        )
        torch.testing.assert_close(ours, theirs, rtol=0, atol=allowed, equal_nan=True)


def layout(x):
    return (
        x.dtype,
        x.shape,
        x.numel() and [n > 1 and step for n, step in zip(x.shape, x.stride(), strict=True)],
    )


@over_functions
@over_types
def test_results_and_their_strides(device, name, kind):  # noqa: F811
    samples = samples_of(name, device, kind)
    expected = [call(name, each) for each in samples]
    with forced(device) as acceleration:
        found = [call(name, each) for each in samples]
    assert is_taken(acceleration, FUNCTIONS[name])
    assert "refuses" not in acceleration.report()
    for sample, ours, theirs in zip(samples, found, expected, strict=True):
        assert [*map(layout, ours)] == [*map(layout, theirs)]
        reference = call(name, with_lapacks_pivots(name, sample))
        assert_agree(determined(name, ours), determined(name, reference), kind)


@over_functions
@over_types
@pytest.mark.parametrize("out", ["empty", "strided"])
def test_out(device, name, kind, out):  # noqa: F811
    if not info_of(name).supports_out:
        pytest.skip("it has no out")

    def new_outs(results):
        if out == "empty":
            return [x.new_empty(0) for x in results]
        return [x.new_full((*x.shape, 2), 7)[..., 0] for x in results]

    for sample in samples_of(name, device, kind):
        results = [x.to(device) for x in call(name, with_lapacks_pivots(name, sample))]
        found, expected = new_outs(results), new_outs(results)
        try:
            call(name, sample, out=expected[0] if len(results) == 1 else tuple(expected))
        except RuntimeError:  # Some of PyTorch's kernels take no strides.
            assert out == "strided"
            continue
        with forced(device):
            call(name, sample, out=found[0] if len(results) == 1 else tuple(found))
        assert [*map(layout, found)] == [*map(layout, expected)]
        assert_agree(determined(name, found), determined(name, results), kind)


def derivatives(name, sample):
    """The gradients of a sum of the results, and its tangent."""
    given = [sample.input, *sample.args]
    moved = [i for i, x in enumerate(given) if isinstance(x, torch.Tensor) and x.requires_grad]

    def loss(*tensors):
        arguments = (dict(enumerate(given)) | dict(zip(moved, tensors, strict=True))).values()
        results = info_of(name).op(*arguments, **sample.kwargs)
        results = sample.output_process_fn_grad(results) if name == "linalg.lstsq" else results
        results = determined(name, (results,) if isinstance(results, torch.Tensor) else results)
        floating = [x for x in results if x.is_floating_point() or x.is_complex()]
        return sum((x + 1).abs().square().sum() for x in floating)

    leaves = tuple(given[i] for i in moved)
    gradients = torch.autograd.grad(loss(*leaves), leaves, allow_unused=True)
    # In PyTorch 2.11, forward mode cannot take a view of its own complex Vh on CUDA.
    is_broken = name == "svd" and sample.input.is_cuda and sample.input.is_complex()
    if is_broken or not info_of(name).supports_forward_ad:
        return gradients
    return *gradients, torch.func.jvp(loss, leaves, tuple(x.detach().cos() for x in leaves))[1]


@over_functions
@over_types
def test_derivatives(device, name, kind):  # noqa: F811
    if not info_of(name).supports_autograd:
        pytest.skip("it has no derivative")
    for sample in samples_of(name, device, kind, requires_grad=True):
        expected = derivatives(name, with_lapacks_pivots(name, sample))
        with forced(device) as acceleration:
            assert_agree(derivatives(name, sample), expected, kind)
        assert "refuses" not in acceleration.report()


@over_functions
def test_error_inputs(device, name):  # noqa: F811
    info = info_of(name)
    for each in info.error_inputs(device) if info.error_inputs_func else ():
        with forced(device), pytest.raises(each.error_type, match=each.error_regex):
            call(name, each.sample_input)


def spoiled(x):
    yield from (x[..., :-1], x[..., :-1, :], x[0], x[0, 0], x.expand(2, *x.shape), x[:2])
    yield from (x.to(torch.float16), x.to(torch.int32), x.to(torch.float32), x * 0)


@over_functions
def test_what_pytorch_refuses_is_refused_in_its_words(device, name):  # noqa: F811
    if device == "cuda" and name.endswith("lu_solve"):
        pytest.skip("PyTorch's kernel follows spoiled pivots out of the matrix")
    samples = samples_of(name, device, "float64")
    sample = max(samples, key=lambda x: (x.input.dim() == 3) * x.input.numel() + x.input.dim())
    given, op = [sample.input, *sample.args], info_of(name).op
    for position, x in enumerate(given):
        if not isinstance(x, torch.Tensor) or x.dim() < 2 or not x.numel():
            continue
        for each in spoiled(x):
            arguments = [*given[:position], each, *given[position + 1 :]]
            if not (each.any() or each.is_floating_point()):
                continue  # Only the CPU's kernel checks the range of pivots.
            try:
                op(*arguments, **sample.kwargs)
            except (RuntimeError, IndexError) as error:
                message = re.escape(str(error).splitlines()[0])
                with forced(device), pytest.raises(type(error), match=message):
                    op(*arguments, **sample.kwargs)
