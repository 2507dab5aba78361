"""Plans, checked without a device."""

import re

import pytest

import anyblas
from anyblas._core.plan import Memory, Value
from anyblas._kernels import source_of
from tests.support.plans import A100, H100, SMALL_GPU, Recorder, call_every_family
from tests.support.reference import B, D, H, S, over_types

targets = pytest.mark.parametrize("target", [A100, H100, SMALL_GPU], ids=lambda each: each.model)


def declared_parameters(kernel):
    source = source_of(kernel).replace("\\\n", " ")
    parameters = re.search(rf"KERNEL[\s\w]*?\svoid {kernel.entry}\((.*?)\)", source, re.DOTALL)[1]
    while macro := re.search(r"\w+_PARAMETERS", parameters):
        parameters = parameters.replace(macro[0], re.search(rf"#define {macro[0]}(.*)", source)[1])
    return [re.findall(r"\w+", parameter) for parameter in parameters.split(",")]


@over_types()
@targets
def test_arguments_match_the_kernels_parameters(target, dtype):
    device = Recorder(target)
    call_every_family(device, dtype)
    for launch in device.launches:
        first, *declared = declared_parameters(launch.kernel)
        assert first == ["int64", "first_group"]
        for name, argument in launch.arguments.items():
            assert declared.pop(0)[-1] == name
            if isinstance(argument, Memory | Value):
                kinds = ("Layout", "Matrix") if isinstance(argument, Memory) else ("Scalar",)
                assert declared.pop(0)[0] in kinds
        assert not declared
        assert launch.group_size <= target.max_group_size
        assert launch.dynamic_local_bytes <= target.local_bytes


@over_types(H, B, D)
@pytest.mark.parametrize("n", [1024, 1023])
def test_tensor_cores_take_large_products_even_if_unaligned(dtype, n):
    device = Recorder(A100)
    anyblas.gemm(device.array(dtype, n, n), device.array(dtype, n, n))
    entries = [
        launch.kernel.entry for launch in device.launches if launch.kernel.entry != "sum_slices"
    ]
    assert entries == ["copy"] * (2 if n % 2 else 0) + ["gemm_mma"]


def test_a_long_sum_is_sliced_to_fill_the_device():
    device = Recorder(H100)
    a = device.array(S, 32, 1 << 20)
    anyblas.gemm(a, a, trans_b="T")
    product, summing = device.launches
    assert product.groups >= H100.units
    assert summing.kernel.entry == "sum_slices"


def test_a_plan_serves_every_value_of_a_scalar():
    device = Recorder(H100)
    x = device.array(S, 100)
    for alpha in (0, 1, 2.5):
        anyblas.axpy(x, x, alpha=alpha, out=x)
    assert len(device.launches) == 1


def test_a_batch_of_small_problems_is_one_launch():
    device = Recorder(H100)
    a, x = device.array(S, 100_000, 12, 12), device.array(S, 100_000, 12)
    for routine in (anyblas.symv, anyblas.trmv, anyblas.trsv, anyblas.sbmv, anyblas.tbsv):
        routine(a, x, uplo="L")
    anyblas.syr(x, a, uplo="L")
    assert [len(plan.launches) for plan in device.plans] == [1] * 6


@pytest.mark.parametrize("bands", [2, 200])
@pytest.mark.parametrize("order", "CF")
def test_band_work_is_in_proportion_to_the_band(bands, order):
    device, n = Recorder(H100), 1 << 24
    a, x = device.array(S, bands, n, order=order), device.array(S, n)
    anyblas.sbmv(a, x, uplo="L")
    anyblas.tbsv(a, x, uplo="L")
    for plan in device.plans:
        assert len(plan.launches) <= 2
        assert plan.scratch_bytes <= 1.01 * bands * n * S.itemsize
        assert sum(each.groups * each.group_size for each in plan.launches) <= 16 * bands * n


@pytest.mark.parametrize(("order", "is_huge"), [(1 << 16, False), (1 << 20, True)])
def test_offsets_widen_with_the_strides(order, is_huge):
    device = Recorder(H100)
    a, x = device.array(S, order, order), device.array(S, order)
    anyblas.trsv(a, anyblas.symv(anyblas.syr(x, a, uplo="L"), x, uplo="L"), uplo="U")
    widths = {dict(launch.kernel.constants).get("IS_HUGE") for launch in device.launches}
    assert widths - {None} == {is_huge}
