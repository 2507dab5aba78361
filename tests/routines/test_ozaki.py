"""`precision="ozaki"`, at sizes where it would not pay, against exact arithmetic."""

from fractions import Fraction
from unittest import mock

import numpy as np
import pytest

import anyblas
from anyblas import _tuning
from anyblas._families.gemm.ozaki import Emulation
from tests.support.gpus import gpu, over_gpus  # noqa: F401
from tests.support.plans import CPU, H100, RTX_4090, Recorder, planning_with
from tests.support.reference import D, S, Z, assert_close, assert_equal, op, wide
from tests.support.stage import Layout
from tests.support.structures import in_triangle, mirrored

pytestmark = [
    pytest.mark.parametrize("kind", [D, Z], ids=str),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]
everywhere = over_gpus(H100, others=("opencl",))
DEPTH = 261


@pytest.fixture
def always():
    """It is used wherever it applies, in blocks of 24 by 40 or so."""
    parameters = _tuning.parameters

    def small_blocks(target, dtype, *sections):
        small = {"rows": 24, "plane_bytes": 40 * DEPTH * (30 if dtype == Z else 14)}
        return small if sections == ("ozaki",) else parameters(target, dtype, *sections)

    with (
        planning_with("gemm.ozaki._is_faster", lambda *_: True),
        mock.patch.object(_tuning, "parameters", small_blocks),
    ):
        yield


def is_emulated(stage, a, b):
    """Whether each item is. Then nothing writes its product, once the emulation is left out."""
    with planning_with("gemm.planner.Emulation.emulate", lambda _: []):
        found = stage.get(anyblas.gemm(stage.put(a), stage.put(b), precision="ozaki"))
    return (~found.any(axis=(-2, -1))).tolist()


def assert_within_the_ieee_bound(found, a, b):
    exactly = np.vectorize(Fraction, otypes=[object])
    (a_re, a_im), (b_re, b_im) = ((exactly(x.real), exactly(x.imag)) for x in (a, b))
    real, imaginary = a_re @ b_re, 0
    if found.dtype == Z:
        real, imaginary = real - a_im @ b_im, a_re @ b_im + a_im @ b_re
    squared_error = (exactly(found.real) - real) ** 2 + (exactly(found.imag) - imaginary) ** 2
    bound = a.shape[-1] * exactly(abs(a) @ abs(b)) / 2**53
    assert (squared_error <= bound**2).all()


@everywhere
@pytest.mark.usefixtures("always")
def test_hard_entries(gpu, kind):  # noqa: F811
    a, b = gpu.normal(kind, 8, 3, DEPTH), gpu.normal(kind, 8, DEPTH, 4)
    a[1], b[1] = a[1] * [[2.0**-400], [3e7], [2.0**450]], b[1] * [2.0**400, 1e-9, 1, 2.0**-500]
    a[2, :, 130:260], b[2, 130:260] = -a[2, :, :130], b[2, :130] * (1 + 2e-16)  # It cancels.
    a[3], b[3] = abs(a[3]) * 0 + 1 - 2e-8, abs(b[3]) * 0 - 1 + 2e-8  # Each sum is at its largest.
    a[4, 1], b[4, :, 2] = 0, 0
    spread = 2.0 ** gpu.random.integers(-300, 300, DEPTH)
    a[5], b[5] = a[5] * spread, b[5] / spread[:, None]
    a[6, 2, 7], b[6, 7] = 1e9, 0  # What is left of that row is small beside its norm.
    a[7] *= 2.0**-1000
    b[7] *= 2.0**900
    assert is_emulated(gpu, a, b) == [True] * 5 + [False] * 3
    found = gpu.collect(anyblas.gemm(gpu.put(a), gpu.put(b), precision="ozaki"))
    assert_within_the_ieee_bound(found, a, b)


@everywhere
@pytest.mark.usefixtures("always")
def test_the_worst_that_the_guard_passes(gpu, kind):  # noqa: F811
    """One large entry coarsens a row, whose other roundings then all go the same way."""
    a, b = np.ones((24, 2, DEPTH), kind), np.ones((24, DEPTH, 2), kind)
    a[:, :, 0], b[:, 0] = 2.0 ** np.arange(24)[:, None], 0
    a[:, :, 1:] += 2.0 ** (np.arange(24) - 54)[:, None, None] * 0.99
    passed = is_emulated(gpu, a, b)
    assert passed[0] > passed[-1]
    found = gpu.get(anyblas.gemm(gpu.put(a), gpu.put(b), precision="ozaki"))
    assert_within_the_ieee_bound(found, a, b)


@everywhere
@pytest.mark.usefixtures("always")
def test_inf_and_nan_reach_only_their_own_lines(gpu, kind):  # noqa: F811
    a, b = gpu.integers(kind, 3, 30, DEPTH, most=9), gpu.integers(kind, 3, DEPTH, 50, most=9)
    a[0, 29, 5], b[1, 9, 49], a[1, 0] = np.inf, np.nan, 0
    assert is_emulated(gpu, a, b) == [False, False, True]
    found = gpu.get(anyblas.gemm(gpu.put(a), gpu.put(b), precision="ozaki"))
    expected = np.einsum("bik,bkj->bij", a, b)
    assert_equal(np.isfinite(found), np.isfinite(expected))
    np.testing.assert_allclose(found[np.isfinite(found)], expected[np.isfinite(found)], 0, 1e-13)


@everywhere
@pytest.mark.usefixtures("always")
@pytest.mark.parametrize("trans", ["NN", "CT"])
def test_blocks_layouts_and_scalars(gpu, kind, trans):  # noqa: F811
    a, b, c = (
        gpu.normal(kind, 3, 51, DEPTH),
        gpu.normal(kind, DEPTH, 45),
        gpu.normal(kind, 3, 51, 45),
    )
    alpha, beta = np.array([2, 0, -1], kind), np.array([0, 3, 1], kind)
    product = wide(a) @ wide(b)
    expected = alpha[:, None, None] * product + beta[:, None, None] * wide(c)
    scale = 2 * abs(wide(a)) @ abs(wide(b)) + 3 * abs(wide(c))
    a[1] = c[0] = np.nan
    given = [gpu.put(x, Layout(shift=1)) for x in (op(a, trans[0]), op(b, trans[1]), c)]
    flags = {"trans_a": trans[0], "trans_b": trans[1], "precision": "ozaki"}
    out = anyblas.gemm(*given, alpha=gpu.put(alpha), beta=gpu.put(beta), **flags, out=given[2])
    assert_close(gpu.collect(out, out), expected, kind, scale=scale)


@over_gpus(others=("opencl", "cuda"))
@pytest.mark.usefixtures("always")
@pytest.mark.parametrize("uplo", ["L", "U", None])
def test_the_rest_of_level_3(gpu, kind, uplo):  # noqa: F811
    (a, b), c = gpu.normal(kind, 2, 70, DEPTH), gpu.normal(kind, 70, 70)
    c.flat[::71] = c.real.flat[::71]
    inside, flags = in_triangle(70, uplo) if uplo else True, {"precision": "ozaki", "uplo": uplo}
    gram, cross = (wide(a) @ wide(x).conj().T for x in (a, b))
    with mock.patch.object(
        Emulation, "emulate", autospec=True, side_effect=Emulation.emulate
    ) as spy:
        for routine, factors, sums in (
            (anyblas.herk, [a], gram),
            (anyblas.her2k, [a, b], cross + cross.conj().T),
        ):
            found = gpu.get(routine(*map(gpu.put, (*factors, c)), alpha=2, beta=3, **flags))
            assert_close(found, np.where(inside, 2 * sums + 3 * c, c), kind, scale=4.0 * DEPTH)
        stored, dense = mirrored(gpu.normal(kind, DEPTH, DEPTH), uplo or "L", "hemm")
        found = anyblas.hemm(gpu.put(stored), gpu.put(a.T), uplo=uplo or "L", precision="ozaki")
        assert_close(gpu.get(found), wide(dense) @ wide(a.T), kind, scale=2.0 * DEPTH)
    assert spy.call_count == 3


def test_where_it_is_used_and_its_workspace(kind):
    def plan_of(target, order, dtype=kind):
        device = Recorder(target)
        anyblas.gemm(*[device.array(dtype, order, order) for _ in "ab"], precision="ozaki")
        return device.plans[0]

    def is_used(*problem):
        return any("ozaki" in each.kernel.entry for each in plan_of(*problem).launches)

    assert all([is_used(H100, 8192), is_used(H100, 16384), is_used(RTX_4090, 1024)])
    assert not any([is_used(H100, 1024), is_used(CPU, 8192), is_used(H100, 8192, S)])
    assert all(plan_of(H100, order).workspace_bytes < 5 << 30 for order in (8192, 40_000))
