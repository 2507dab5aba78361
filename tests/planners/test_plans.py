"""Plans, checked without a device."""

import re

import pytest

import anyblas
from anyblas._core.arguments import Batch, Memory, TensorMap, Value
from anyblas._core.kernels import source_of
from tests.support.plans import (
    A100,
    CPU,
    H100,
    SMALL_GPU,
    Recorder,
    call_every_family,
    with_float64,
)
from tests.support.reference import B, D, H, S, Z, over_types

targets = pytest.mark.parametrize(
    "target", [A100, H100, SMALL_GPU, CPU], ids=lambda each: each.model
)


def declared_parameters(kernel):
    source = source_of(kernel).replace("\\\n", " ")
    parameters = re.search(rf"KERNEL[\s\w]*?\svoid {kernel.entry}\((.*?)\)", source, re.DOTALL)[1]
    if kernel.entry.startswith("gemm_"):  # These are empty unless a constant is defined.
        for macro, constant in (("BIN_PARAMETERS", "BINS"), ("SCALE_PARAMETERS", "B_INPUT")):
            source = f"#define {macro}\n" * (constant not in kernel.constants) + source
    while macro := re.search(r"\w+_PARAMETERS", parameters):
        parameters = parameters.replace(macro[0], re.search(rf"#define {macro[0]}(.*)", source)[1])
    return [re.findall(r"\w+", parameter) for parameter in parameters.split(",")]


def declared_fields(kernel, struct):
    body = re.search(rf"typedef struct {{([^{{}}]*)}} {struct};", source_of(kernel))[1]
    return tuple(re.findall(r"(\w+)[,;]", re.sub(r"//.*", "", body)))


@over_types()
@targets
def test_arguments_match_the_kernels_parameters(target, dtype):
    device = Recorder(with_float64(target))
    call_every_family(device, dtype)
    for launch in device.launches:
        first, *declared = declared_parameters(launch.kernel)
        assert first == ["int64", "first_group"]
        for name, argument in launch.arguments.items():
            *kind, declared_name = declared.pop(0)
            assert declared_name == name
            if isinstance(argument, Batch | tuple) and not isinstance(argument, TensorMap):
                assert kind[-1] == type(argument).__name__
            if isinstance(argument, tuple) and not isinstance(argument, TensorMap):
                assert declared_fields(launch.kernel, kind[-1]) == argument._fields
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
    # Only 16-bit factors gain from aligned copies.
    assert entries == ["geam_short"] * (2 if n % 2 and dtype != D else 0) + ["gemm_mma"]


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
        assert plan.workspace_bytes <= 1.01 * bands * n * S.itemsize
        assert sum(each.groups * each.group_size for each in plan.launches) <= 16 * bands * n


@pytest.mark.parametrize(("order", "is_huge"), [(1 << 16, False), (1 << 20, True)])
def test_offsets_widen_with_the_strides(order, is_huge):
    device = Recorder(H100)
    a, x = device.array(S, order, order), device.array(S, order)
    anyblas.trsv(a, anyblas.symv(anyblas.syr(x, a, uplo="L"), x, uplo="L"), uplo="U")
    widths = {dict(launch.kernel.constants).get("IS_HUGE") for launch in device.launches}
    assert widths - {None} == {is_huge}


def level3_calls(device, dtype, n, k):
    """Each call, in place where it can be, with its distinct operands."""
    a, c = (device.array(dtype, n, n) for _ in range(2))
    x, y = (device.array(dtype, n, k) for _ in range(2))
    yield lambda: anyblas.hemm(a, x, y, uplo="L", beta=1, out=y), (a, x, y)
    yield lambda: anyblas.herk(x, c, uplo="U", beta=1, out=c), (x, c)
    yield lambda: anyblas.her2k(x, y, c, beta=1, out=c), (x, y, c)
    yield lambda: anyblas.trmm(a, x, uplo="U", out=x), (a, x)
    yield lambda: anyblas.trsm(a, x, uplo="L", out=x), (a, x)


@over_types(B, S, Z)
@pytest.mark.parametrize(("n", "k"), [(2048, 2048), (4096, 16), (3072, 1280), (640, 64_000)])
@pytest.mark.parametrize("shortfall", [0, 1], ids=["even", "odd"])
def test_level3_workspace_is_within_the_operands(dtype, n, k, shortfall):
    # Odd sizes need packed copies. docs/arrays.md gives these bounds.
    device, allowance = Recorder(H100), 1 if not shortfall else 1.4 if dtype == B else 1.15
    for call, operands in level3_calls(device, dtype, n - shortfall, k - shortfall):
        call()
        size = sum(each.operand.distinct_bytes for each in operands)
        assert device.plans[-1].workspace_bytes <= allowance * size


def test_a_triangle_of_a_product_takes_about_half_the_groups():
    device = Recorder(H100)
    a = device.array(D, 8192, 8192)
    anyblas.gemm(a, a)
    anyblas.syrk(a)
    whole, half = device.launches
    assert half.groups <= 0.52 * whole.groups


def test_few_right_hand_sides_take_few_launches():
    device = Recorder(H100)
    anyblas.trsm(device.array(D, 8192, 8192), device.array(D, 8192, 16), uplo="U")
    assert [launch.kernel.entry for launch in device.launches] == ["axpy", "trsm_chained"]


@pytest.mark.parametrize("batch", [(4096,), (3, 5000)])
def test_vectors_that_share_a_symmetric_matrix_need_little_workspace(batch):
    device = Recorder(H100)
    anyblas.symv(device.array(S, 4096, 4096), device.array(S, *batch, 4096), uplo="L")
    assert device.plans[0].workspace_bytes <= 4096**2 * S.itemsize


def solver_calls(device, dtype, m, n):
    """Each call, with the bytes of its operands and results."""
    a, b, taus = device.array(dtype, m, n), device.array(dtype, m, 1), device.array(dtype, n)
    size = a.operand.distinct_bytes
    yield lambda: anyblas.geqrf(a), 2 * size
    yield lambda: anyblas.orgqr(a, taus), 2 * size
    yield lambda: anyblas.getrf(a), 2 * size
    yield lambda: anyblas.gels(a, b), size + b.operand.distinct_bytes
    if m == n:
        yield lambda: anyblas.gesv(a, b), size
        yield lambda: anyblas.posv(a, b, uplo="L"), size
        yield lambda: anyblas.potri(a, uplo="L"), 2 * size


@over_types(S, Z)
@pytest.mark.parametrize(("m", "n"), [(4099, 4099), (10**6, 5), (10**6, 70), (10**5, 300)])
def test_solvers_workspace_is_within_the_operands(dtype, m, n):
    device = Recorder(H100)
    for call, size in solver_calls(device, dtype, m, n):
        call()
        assert device.plans[-1].workspace_bytes <= 1.15 * size + (40 << 20)


@pytest.mark.parametrize("order", "CF")
def test_a_large_lu_takes_few_launches_and_copies_once(order):
    device = Recorder(H100)
    anyblas.getrf(device.array(D, 16384, 16384, order=order))
    entries = [launch.kernel.entry for launch in device.launches]
    assert len(entries) <= 1600
    assert sum(map(entries.count, ("copy", "rank_update", "laswp"))) == (1 if order == "C" else 2)


@over_types(S, Z)
@pytest.mark.parametrize("count", [1, 5, 200])
def test_groups_that_cooperate_can_all_be_resident(dtype, count):
    device = Recorder(A100)
    for rows in (3000, 27_000, 120_000):
        anyblas.getrf(device.array(dtype, count, rows, 70))
        anyblas.geqrf(device.array(dtype, count, rows, 70))
    for launch in device.launches:
        assert launch.cooperates == bool(launch.kernel.constants.get("COOPERATES"))
        assert not launch.cooperates or (launch.groups <= A100.units and not launch.starts_early)


def test_pivots_must_fit_int32():
    with pytest.raises(ValueError, match="getrf: a has 2147483648 rows"):
        anyblas.getrf(Recorder(H100).array(S, 2**31, 1))
