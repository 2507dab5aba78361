"""A call's three steps, each taken without the next."""

import inspect

import numpy as np
import pytest

import anyblas
from anyblas._arrays import READERS
from anyblas._arrays.library import Description
from anyblas._devices import open_named
from anyblas._dispatch.planning import plan_call
from anyblas._dispatch.routine import ROUTINES
from anyblas._tools.catalogue import ENTRIES
from tests.support.catalogue import as_tuple, call_of
from tests.support.plans import H100
from tests.support.reference import S


def inferred(name, *operands, **keywords):
    routine = ROUTINES[name]
    bound = inspect.signature(getattr(anyblas, name)).bind(*operands, **keywords)
    bound.apply_defaults()
    given = {
        key: Description.without_memory(x.shape, x.dtype) if hasattr(x, "shape") else float
        for key, x in bound.arguments.items()
        if key in routine.signature.parameters and x is not None
    }
    return routine.infer(given, **{key: bound.arguments[key] for key in routine.flag_names})


@pytest.mark.parametrize("name", ENTRIES)
def test_inference_foresees_each_result(name):
    routine, operands, keywords = call_of(name, S, batch=(2, 3))
    call, _ = inferred(name, *operands, **keywords)
    results = as_tuple(routine(*operands, **keywords))
    foreseen = [(each.shape, each.dtype, each.strides) for each in call.results]
    assert foreseen == [(each.shape, each.dtype, each.strides) for each in results]


def test_inference_refuses_as_a_call_does():
    a = np.ones((3, 4), S)
    with pytest.raises(ValueError, match=r"gemm: b has shape \(3, 4\), but must"):
        inferred("gemm", a, a)


def test_a_plan_states_its_workspace_for_arrays_too_large_to_exist():
    a = np.broadcast_to(np.ones((), S), (32, 1 << 40))
    plan = plan_call(*inferred("gemm", a, a, trans_b="T"), H100)
    assert 0 < plan.workspace_bytes < 1 << 30


def test_a_plan_runs_on_the_memory_that_it_is_given(accelerator):
    place, x = open_named(accelerator, "device"), np.arange(300_000, dtype=S) % 3
    plan = plan_call(*inferred("asum", x), place.target)
    assert plan.workspace_bytes
    workspace = np.full(plan.workspace_bytes, 255, np.uint8)
    slots = {0: x, 1: np.zeros((), S), plan.workspace_slot: workspace}
    slots = {slot: anyblas.to_device(each, accelerator) for slot, each in slots.items()}
    given = map(slots.get, range(plan.workspace_slot + 1))
    forms, addresses, owners = zip(*(READERS[type(each)](each) for each in given), strict=True)
    stream = forms[0][0].stream(owners[0], place)
    place.load(plan)([*addresses], owners, stream)
    place.finish(stream)
    assert anyblas.to_host(slots[1]) == 300_000
    assert (anyblas.to_host(slots[plan.workspace_slot]) != workspace).any()
