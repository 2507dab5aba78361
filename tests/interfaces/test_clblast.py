"""Every function of the CLBlast interface, and its statuses."""

import numpy as np
import pytest

from anyblas import _tuning, clblast
from anyblas._core.memos import forget_memos
from anyblas._devices import open_named
from tests.support.clblast_calls import ROUTINES, Call, type_of
from tests.support.kits import has_device
from tests.support.reference import S

pytestmark = pytest.mark.skipif(not has_device("opencl"), reason="no opencl device")


@pytest.fixture
def queue():
    return open_named("opencl", "name").queue


def on_device(queue, values, dtype=np.float32):
    return pytest.importorskip("pyopencl.array").to_device(queue, np.array(values, dtype))


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=() if type_of(x) == S else pytest.mark.slow) for x in ROUTINES]
)
def test_routine(queue, name):
    seeds = range(12) if name[7] == "C" else (0, 7)
    for seed in (*seeds, *seeds):  # A repeated call takes a shorter path.
        Call(name, seed).check(getattr(clblast, name), queue)


def test_there_are_235_functions():
    assert (
        len(
            [
                x
                for name, x in vars(clblast).items()
                if name[0] == "C" and x.__doc__ and hasattr(x, "__code__")
            ]
        )
        == 235
    )


@pytest.mark.parametrize(
    ("name", "changes", "status"),
    [
        ("Sgemm", {"k": 0}, "InvalidDimension"),
        ("Sgemm", {"a_ld": 1, "b_offset": 1000}, "InvalidLeadDimA"),
        ("Sgemm", {"b_buffer": None, "c_ld": 1}, "InvalidMatrixB"),
        ("Sgemm", {"c_offset": 3}, "InsufficientMemoryC"),
        ("Sgemm", {"layout": 0}, "InvalidValue"),
        ("Sgemm", {"m": -1}, "InvalidValue"),
        ("Sgemm", {"alpha": 1j}, "InvalidValue"),
        ("Sspmv", {"ap_offset": 3}, "InsufficientMemoryA"),
        ("Sgemv", {"x_inc": 0}, "InvalidIncrementX"),
        ("Sgemv", {"y_buffer": np.zeros(99)}, "InvalidVectorY"),
        ("Sdot", {"dot_offset": 3}, "InsufficientMemoryScalar"),
        ("Sdot", {"dot_buffer": None}, "InvalidVectorScalar"),
        ("SaxpyBatched", {"batch_count": 0, "n": 0}, "InvalidBatchCount"),
        ("SaxpyBatched", {"y_offsets": [0, 1000, 40]}, "InsufficientMemoryY"),
        ("SaxpyBatched", {"alphas": [1]}, "InvalidValue"),
    ],
)
def test_refusal(queue, name, changes, status):
    with pytest.raises(clblast.CLBlastError, match=f"^CLBlast{name}: ") as caught:
        Call(f"CLBlast{name}", 0).run(getattr(clblast, f"CLBlast{name}"), queue, **changes)
    assert caught.value.status == getattr(clblast, f"CLBlast{status}")


def test_the_queue_comes_first():
    with pytest.raises(clblast.CLBlastError) as caught:
        clblast.CLBlastSscal(0, 1, None, 0, 0, None)
    assert caught.value.status == clblast.CLBlastInvalidCommandQueue == -36


def test_an_arrays_offset_type_and_events_count(queue):
    x = on_device(queue, range(6))
    clblast.CLBlastSscal(2, 10, x[1:5], 1, 2, queue)
    assert x.events
    assert x.get().tolist() == [0, 1, 20, 3, 40, 5]
    with pytest.raises(clblast.CLBlastError, match="has 4 elements"):
        clblast.CLBlastSscal(3, 10, x[1:5], 1, 2, queue)
    with pytest.raises(clblast.CLBlastError, match="has type float32, but must have complex64"):
        clblast.CLBlastCscal(1, 10, x, 0, 1, queue)


@pytest.mark.parametrize("offsets", [[0, 2, 4], [4, 0, 2]], ids=["even", "uneven"])
def test_each_item_has_its_own_scalar(queue, offsets):
    x, y = on_device(queue, [1, np.nan]), on_device(queue, np.zeros(6))
    clblast.CLBlastSaxpyBatched(1, [2, 0, 5], x, [0, 1, 0], 1, y, offsets, 1, 3, queue).wait()
    assert y.get()[offsets].tolist() == [2, 0, 5]


def test_a_window_that_does_not_fit_has_one_place(queue):
    image, out = on_device(queue, [1, 2]), on_device(queue, [9] * 4)
    clblast.CLBlastSim2col(1, 1, 2, 1, 3, 0, 0, 1, 1, 1, 1, image, 0, out, 0, queue)
    assert out.get().tolist() == [1, 2, 0, 9]


@pytest.mark.slow
def test_the_cache_can_be_filled_and_cleared(queue):
    clblast.CLBlastFillCache(queue.device)
    place, call = open_named("opencl", "name"), Call("CLBlastSaxpy", 0)
    call.check(clblast.CLBlastSaxpy, queue)
    assert place._kernels
    clblast.CLBlastClearCache()
    assert not place._kernels
    call.check(clblast.CLBlastSaxpy, queue)


def test_overridden_parameters_reach_the_kernel(queue, monkeypatch):
    def override(family, **values):
        names, numbers = [*values], [*values.values()]
        clblast.CLBlastOverrideParameters(queue.device, family, 32, len(names), names, numbers)

    monkeypatch.setattr(_tuning, "OVERRIDES", {})
    override("gemm_tiled", tile=16, depth=8, part=4, ignored=1)
    Call("CLBlastSgemm", 0).check(clblast.CLBlastSgemm, queue)
    kernels = open_named("opencl", "name")._kernels
    assert any(
        {("TILE_M", 16), ("TILE_K", 8), ("THREAD_M", 4)} <= x.constants.items() for x in kernels
    )
    forget_memos()

    accepted = dict(_tuning.OVERRIDES)
    with pytest.warns(UserWarning, match="no kernel Xgemm"):
        override("Xgemm", MWG=64)
    for family, values, status in (
        ("nothing", {}, clblast.CLBlastDatabaseError),
        ("reduce", {"packs": 2}, clblast.CLBlastMissingOverrideParameter),
        ("reduce", {"packs": 2, "group_size": 100}, clblast.CLBlastInvalidValue),
    ):
        with pytest.raises(clblast.CLBlastError) as caught:
            override(family, **values)
        assert caught.value.status == status
    assert accepted == _tuning.OVERRIDES


def test_im2col_takes_its_older_parameters_too(queue):
    call = Call("CLBlastSim2col", 0)
    call.parameters.remove("kernel_mode")
    call.check(clblast.CLBlastSim2col, queue)


def test_gemm_needs_no_temporary_buffer(queue):
    shape = clblast.CLBlastLayoutRowMajor, 111, 111, 900, 900, 900, *(0, 900) * 3
    assert clblast.CLBlastSGemmTempBufferSize(*shape, queue) == 0
    Call("CLBlastSgemm", 1).check(lambda *x: clblast.CLBlastSgemmWithTempBuffer(*x, None), queue)
