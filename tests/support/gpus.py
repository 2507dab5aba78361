"""Runs the plans of each kind of NVIDIA GPU: on the emulator, and on an H100 where there is one."""

from contextlib import contextmanager
from unittest import mock

import pytest

from anyblas._core.memos import forget_memos
from anyblas._core.target import Capability
from anyblas._devices import open_named
from anyblas._dispatch import planning
from tests.support.emulator import emulating
from tests.support.kits import has_device, is_present, open_kit
from tests.support.stage import Stage


@contextmanager
def planned_for(target):
    """Hopper has all the others' instructions, and more shared memory."""
    if Capability.WGMMA not in open_named("cuda", "device").target.capabilities:
        pytest.skip("only Hopper runs every GPU's plans")
    plan_call = planning.plan_call
    forget_memos()
    try:
        with mock.patch.object(
            planning, "plan_call", lambda x, y, _, z: plan_call(x, y, target, z)
        ):
            yield Stage(open_kit("cuda"))
    finally:
        forget_memos()


@pytest.fixture
def gpu(request):
    """A stage. See `over_gpus`."""
    kind, target = request.param
    if target is None:
        yield Stage(open_kit(kind))
        return
    with emulating(target) if kind == "emulator" else planned_for(target) as stage:
        yield stage


def over_gpus(*targets, others=("host", "opencl")):
    """Gives `gpu` for each of those, and for the other devices that are present."""
    kinds = ["emulator"] + ["cuda"] * has_device("cuda")
    chosen = [(kind, None) for kind in others if is_present(kind)]
    chosen += [(kind, target) for kind in kinds for target in targets]
    names = [f"{kind}-{target.model}" if target else kind for kind, target in chosen]
    return pytest.mark.parametrize("gpu", chosen, ids=names, indirect=True)
