"""The products' plans and kernels for GPUs other than the one that they were tuned on."""

from itertools import product

import numpy as np
import pytest

import anyblas
from anyblas._core.kernels import source_of
from anyblas._core.target import Capability, cuda_capabilities
from anyblas._core.types import INT8
from anyblas._families.gemm.tiles import MmaTile
from tests.support.gpus import gpu, over_gpus  # noqa: F401
from tests.support.plans import (
    A100,
    H20,
    H100,
    OTHER_GPUS,
    RTX_4090,
    T4,
    Recorder,
    call_every_family,
    planning_with,
)
from tests.support.reference import TYPES, B, D, H, S, assert_equal, exact, op
from tests.support.stage import PACKED, Layout

over_targets = pytest.mark.parametrize("target", OTHER_GPUS, ids=lambda each: each.model)


def kernel_for(target, dtype, precision="ieee", order=4096):
    device = Recorder(target)
    anyblas.gemm(*[device.array(dtype, order, order)] * 2, precision=precision)
    return next(x.kernel for x in device.launches if x.kernel.entry.startswith("gemm"))


@over_targets
def test_the_groups_that_a_plan_counts_on_fit(target):
    device = Recorder(target)
    for dtype in TYPES:
        call_every_family(device, dtype)
    for launch in device.launches:
        assert launch.dynamic_local_bytes <= target.local_bytes
        if launch.kernel.entry == "gemm_mma" and not launch.kernel.constants["MIRRORED"]:
            resident = launch.kernel.constants["RESIDENT_GROUPS"]
            assert resident * launch.dynamic_local_bytes <= target.unit_local_bytes


@pytest.mark.parametrize(
    ("target", "dtype", "precision", "entry"),
    [
        (T4, H, "ieee", "gemm_mma"),
        (T4, INT8, "ieee", "gemm_mma"),
        (T4, B, "ieee", "gemm_tiled"),
        (T4, D, "ieee", "gemm_tiled"),
        (T4, S, "tf32", "gemm_tiled"),
        (RTX_4090, S, "tf32", "gemm_mma"),
        (RTX_4090, S, "tf32x3", "gemm_tiled"),
        (A100, S, "tf32x3", "gemm_mma"),
        (A100, S, "ieee", "gemm_tiled"),
        (H20, S, "ieee", "gemm_tiled"),
        (H20, S, "tf32", "gemm_wgmma"),
        (H100, S, "ieee", "gemm_mma"),
    ],
    ids=lambda each: getattr(each, "model", str(each)),
)
def test_which_kernel_serves(target, dtype, precision, entry):
    assert kernel_for(target, dtype, precision).entry == entry


def test_a_geforce_keeps_two_groups_on_a_unit():
    assert kernel_for(RTX_4090, H).constants["RESIDENT_GROUPS"] >= 2


@pytest.mark.parametrize(
    ("model", "has_fast_float64", "has_tensor_cores"),
    [
        ("NVIDIA H100 80GB HBM3", True, True),
        ("NVIDIA GH200 480GB", True, True),
        ("NVIDIA A100-SXM4-40GB", True, True),
        ("NVIDIA H20", False, True),
        ("NVIDIA RTX A1000", False, True),
        ("Tesla T4", False, True),
        ("NVIDIA GeForce GTX 1660", False, False),
    ],
)
def test_what_a_name_tells(model, has_fast_float64, has_tensor_cores):
    found = cuda_capabilities(75, model)
    assert (Capability.FAST_FLOAT64 in found, Capability.MMA in found) == (
        has_fast_float64,
        has_tensor_cores,
    )


@pytest.mark.slow
@over_targets
def test_products_compile(target):
    nvrtc = pytest.importorskip("anyblas._devices.nvrtc", reason="needs the extra cuda13 or cuda12")
    for dtype, precision in ((H, "ieee"), (INT8, "ieee"), (S, "tf32"), (S, "tf32x3"), (D, "ieee")):
        kernel = kernel_for(target, dtype, precision)
        assert kernel.entry.encode() in nvrtc.compile_image(source_of(kernel), target.architecture)


def assert_exact_products(stage, dtype, precision, sizes):
    m, n, k = sizes
    a, b = stage.integers(dtype, m, k), stage.integers(dtype, k, n)
    with planning_with("gemm.packing._PACKING_WORK", 0):
        for layout, (trans_a, trans_b) in product((PACKED, Layout(shift=1)), ("NT", "TN")):
            left, right = stage.put(op(a, trans_a), layout), stage.put(op(b, trans_b), layout)
            flags = {"trans_a": trans_a, "trans_b": trans_b, "precision": precision}
            assert_equal(stage.collect(anyblas.gemm(left, right, **flags)), exact(a) @ exact(b))


@over_gpus(T4, RTX_4090, H100, others=())
@pytest.mark.parametrize("kind", [H, pytest.param(INT8, marks=pytest.mark.slow)], ids=str)
def test_tensor_cores(gpu, kind):  # noqa: F811
    assert_exact_products(gpu, kind, "ieee", (70, 133, 201))


@pytest.mark.slow
@over_gpus(T4, RTX_4090, A100, others=())
def test_every_tile(gpu, request):  # noqa: F811
    target = request.node.callspec.params["gpu"][1]
    for dtype, precision in ((H, "ieee"), (INT8, "ieee"), (S, "tf32"), (S, "tf32x3")):
        for tile in MmaTile.tuned_for(target, dtype, precision):
            with planning_with("gemm.planner.as_resident", lambda *_, tile=tile: [tile]):
                sizes = tile.size[0] + 35, tile.size[1] + 37, 3 * tile.size[2] + 1
                assert_exact_products(gpu, dtype, precision, sizes)


@over_gpus(A100, others=())
@pytest.mark.parametrize(
    ("precision", "least", "most"), [("tf32", 1e-4, 5e-4), ("tf32x3", 0, 5e-7)]
)
def test_tf32_before_hopper(gpu, precision, least, most):  # noqa: F811
    a, b = gpu.normal(S, 2, 70, 300)
    with planning_with("gemm.packing._PACKING_WORK", 0):
        found = gpu.get(anyblas.gemm(gpu.put(a), gpu.put(b), trans_b="T", precision=precision))
    expected = exact(a) @ exact(b).T
    assert least < np.linalg.norm(found - expected) / np.linalg.norm(expected) < most
