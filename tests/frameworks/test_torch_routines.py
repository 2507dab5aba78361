"""Every routine under each of PyTorch's transforms."""

from functools import partial

import numpy as np
import pytest

import anyblas
from anyblas._transforms.invocation import Invocation
from tests.support.derivatives import (
    INDICES,
    WITHOUT_DERIVATIVES,
    cases_of,
    over_differentiable,
    over_routines,
)
from tests.support.kits import has_device

torch = pytest.importorskip("torch")
operators = pytest.importorskip("anyblas._transforms.torch.operators")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture(params=["cpu"] + ["cuda"] * (has_device("cuda") and torch.cuda.is_available()))
def tensor(request):
    return partial(torch.tensor, device=request.param)


def floating(function):
    return lambda *given: tuple(
        x for x in function(*given) if x.is_floating_point() or x.is_complex()
    )


def with_gradients(case, tensor):
    """The function, and its arguments. A step along rotm's flag would be a jump."""
    routine = floating(case.function(tensor))

    def function(*given):
        return case.determined(routine(*given))

    inputs = [tensor(case.arrays[name], requires_grad=True) for name in case.moved]
    if case.name != "rotm":
        return function, inputs
    flags = inputs[-1].detach()[..., :1]
    return lambda x, y, param: function(x, y, torch.cat([flags, param[..., 1:]], -1)), inputs


@over_differentiable
def test_first_derivatives(tensor, name, dtype):
    for case in cases_of(name, dtype):
        checks = {"check_forward_ad": True, "fast_mode": True}
        assert torch.autograd.gradcheck(*with_gradients(case, tensor), **checks), case.flags


@over_differentiable
def test_second_derivatives(tensor, name, dtype):
    for case in [*cases_of(name, dtype)][-2:]:
        checks = {"check_fwd_over_rev": True, "fast_mode": True}
        assert torch.autograd.gradgradcheck(*with_gradients(case, tensor), **checks), case.flags


@pytest.mark.slow
@over_differentiable
def test_derivatives_on_a_devices_kernels(accelerator, name, dtype):
    case = next(cases_of(name, dtype))
    with anyblas.use_device(accelerator):
        inputs = with_gradients(case, torch.tensor)
        assert torch.autograd.gradcheck(*inputs, check_forward_ad=True, fast_mode=True)


@over_routines()
def test_vmap(tensor, name, dtype):
    for case in cases_of(name, dtype):
        for mapped in [[*case.arrays], *([each] for each in case.arrays)]:
            function = case.function(tensor, mapped)
            given = [tensor(case.arrays[each]) for each in mapped]
            others = [
                x * 1.25 if each in case.moved and each != "param" else x
                for each, x in zip(mapped, given, strict=True)
            ]
            stacked = [torch.stack(pair, -1) for pair in zip(given, others, strict=True)]
            expected = zip(function(*given), function(*others), strict=True)
            found = torch.func.vmap(function, -1)(*stacked)
            torch.testing.assert_close(found, tuple(map(torch.stack, expected)))


def operator_call(case, tensor):
    """The operator that a call becomes, and its arguments."""
    operator, seen = operators.OPERATORS[case.name], []
    has_gradients = case.name not in WITHOUT_DERIVATIVES + INDICES

    class Watcher(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), named=None):
            if getattr(function, "namespace", None) == "anyblas":
                seen.append((function, arguments))
            return function(*arguments, **named or {})

    with Watcher():
        case.function(lambda x: tensor(x).to("meta"), ())()
    ((function, arguments),) = seen
    invocation, positions = operator.invocation_of(arguments)
    assert isinstance(invocation, Invocation)
    arguments = [*arguments]
    for name, position in zip(invocation.names, positions, strict=True):
        moves = has_gradients and name in case.moved
        arguments[position] = tensor(case.arrays[name], requires_grad=moves)
    return function, tuple(arguments)


@pytest.mark.slow
@over_routines()
def test_opcheck(tensor, name, dtype):
    torch.library.opcheck(*operator_call([*cases_of(name, dtype)][-1], tensor))


@pytest.mark.slow
@over_routines()
def test_compile(tensor, name, dtype):
    case = [*cases_of(name, dtype)][-1]
    torch.compiler.reset()
    function, inputs = case.function(tensor), [tensor(case.arrays[x]) for x in case.moved]
    compiled = torch.compile(function, fullgraph=True, dynamic=True, backend="aot_eager")
    torch.testing.assert_close(compiled(*inputs), function(*inputs))
    if name not in WITHOUT_DERIVATIVES + INDICES:
        inputs = [x.requires_grad_() for x in inputs]
        losses = [sum(abs(x).sum() for x in floating(f)(*inputs)) for f in (compiled, function)]
        torch.testing.assert_close(*(torch.autograd.grad(loss, inputs) for loss in losses))


@over_routines()
def test_meta_tensors_foresee_each_result(name, dtype):
    def turned(x):
        return torch.tensor(np.asarray(x, order="F"))

    for case in cases_of(name, dtype):
        real, meta = (case.function(f, ())() for f in (turned, lambda x: turned(x).to("meta")))
        assert [(x.shape, x.dtype, x.stride()) for x in real] == [
            (x.shape, x.dtype, x.stride()) for x in meta
        ]


@pytest.mark.parametrize("name", WITHOUT_DERIVATIVES)
def test_a_missing_derivative_is_refused_by_name(name):
    case = next(cases_of(name, np.dtype(float)))
    inputs = [torch.tensor(x, requires_grad=True) for x in case.arrays.values()]
    result = case.function(torch.tensor, [*case.arrays])(*inputs)[0]
    with pytest.raises(NotImplementedError, match=f"{name}: it has no derivative by"):
        result.sum().backward()
