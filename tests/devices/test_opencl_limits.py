"""Plans keep within each kernel's largest work-group, and the device's largest allocation."""

from dataclasses import replace

import numpy as np
import pytest

import anyblas
from anyblas._core.errors import DeviceMemoryError
from anyblas._core.workspace import Workspace
from anyblas._devices import open_named
from tests.support.catalogue import assert_as_on_host, call_of, results_on
from tests.support.kits import has_device
from tests.support.plans import SMALL_GPU, Recorder, call_every_family, planned_as, with_float64
from tests.support.reference import S, over_types

pytestmark = pytest.mark.skipif(not has_device("opencl"), reason="no opencl device")


@pytest.fixture
def place():
    return open_named("opencl", "name")


@pytest.fixture
def enqueued(monkeypatch):
    """The size of the groups in each launch."""
    cl, sizes = pytest.importorskip("pyopencl"), []
    enqueue = cl.enqueue_nd_range_kernel

    def record(queue, kernel, threads, group, *rest):
        sizes.append(group[0])
        return enqueue(queue, kernel, threads, group, *rest)

    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", record)
    return sizes


@pytest.mark.slow
@pytest.mark.parametrize("name", ["axpy", "dot", "gemv", "symv", "syr2", "gemm", "syrk"])
def test_a_kernel_with_smaller_groups_is_planned_again(place, name, enqueued, monkeypatch):
    monkeypatch.setattr(place, "largest_group", lambda kernel: 48)
    call = call_of(name, S, order=70)
    with planned_as(SMALL_GPU, "opencl"):
        assert_as_on_host(results_on("opencl", *call), call)
    assert 0 < max(enqueued) <= 48


@over_types()
@pytest.mark.parametrize("limit", [32, 48, 100, 192])
def test_every_family_can_be_planned_for_small_groups(dtype, limit):
    device = Recorder(replace(with_float64(SMALL_GPU), max_group_size=limit))
    call_every_family(device, dtype)
    assert max(launch.group_size for launch in device.launches) <= limit


def test_a_limit_that_no_plan_meets_is_a_clear_error(place, monkeypatch):
    monkeypatch.setattr(place, "largest_group", lambda kernel: 4)
    with (
        planned_as(SMALL_GPU, "opencl"),
        pytest.raises(anyblas.DeviceError, match="gemm_tiled in groups of at most 4"),
    ):
        results_on("opencl", *call_of("gemm", S, order=70))


def test_no_temporary_lies_in_two_segments():
    workspace = Workspace(0, largest_allocation=1100)
    extents = [workspace.dense((size,), S).extent for size in (100, 150, 64, 256)]
    assert extents == [(0, 400), (1024, 1624), (1792, 2048), (2048, 3072)]


@pytest.mark.parametrize("name", ["gels", "gesv", "geqrf", "matinv", "symm", "syr2k", "trmm"])
def test_workspace_memory_comes_in_allocations_that_the_device_allows(place, name, monkeypatch):
    limit, sizes, allocate = 150 * 160 * S.itemsize, [], place._new_buffer
    monkeypatch.setattr(place, "_retained", None)
    monkeypatch.setattr(place, "_new_buffer", lambda size: sizes.append(size) or allocate(size))
    routine, operands, options = call_of(name, S, (3,), order=150)
    if name == "trmm":
        operands[1] = operands[0].copy()
    call = routine, operands, options
    with planned_as(replace(place.target, largest_allocation=limit), "opencl"):
        there = [anyblas.to_device(each, "opencl") for each in operands]
        in_place = {"out": there[1]} if name == "trmm" else {}
        results = routine(*there, **options, **in_place)
        assert_as_on_host(results if isinstance(results, tuple) else [results], call)
    assert limit / 8 < max(sizes) <= limit


def test_a_temporary_that_cannot_be_split_names_the_limit(place):
    with (
        planned_as(replace(place.target, largest_allocation=4096), "opencl"),
        pytest.raises(DeviceMemoryError, match="allocates at most 4,096 at once"),
    ):
        results_on("opencl", *call_of("gels", S, order=150))


def test_a_result_beyond_the_limit_names_it(place):
    x = anyblas.to_device(np.ones(1 << 23, S), "opencl")
    with pytest.raises(DeviceMemoryError, match=f"at most {place.target.largest_allocation:,} at"):
        anyblas.ger(x, x)
