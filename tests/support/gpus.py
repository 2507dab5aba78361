"""Runs the plans of each kind of NVIDIA GPU: on the emulator, and on an H100 where there is one."""

from contextlib import contextmanager
from itertools import chain
from unittest import mock

import pytest

from anyblas._core.memos import forget_memos
from anyblas._core.target import Capability
from anyblas._devices import open_named
from anyblas._dispatch import planning
from anyblas._families.gemm.tiles import WgmmaTile
from tests.support.emulator import emulating
from tests.support.kits import has_device, is_present, open_kit
from tests.support.plans import H100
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


def over_hoppers_tiles(*dtypes):
    """Gives `shape`. Only the first type's first and last are quick tests."""
    tiles = [
        WgmmaTile.tuned_for(H100, x, way) for x in dtypes for way in ("ieee", "tf32", "tf32x3")
    ]
    quick = tiles[0][0], tiles[0][-1]
    chosen = [
        pytest.param(x, id=f"{x.dtype} {x.name}", marks=[pytest.mark.slow] * (x not in quick))
        for x in chain(*tiles)
    ]
    return pytest.mark.parametrize("shape", chosen)
