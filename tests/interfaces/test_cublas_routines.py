"""Every routine of the cuBLAS interfaces, by every name."""

import inspect

import numpy as np
import pytest

import anyblas
from anyblas import cublas
from anyblas.cublas import legacy
from tests.support.cublas_calls import (
    COMPLEX_INT8,
    INT8,
    PRODUCTS,
    ROUTINES,
    ROUTINES_64,
    call_of,
    legacy_call_of,
    type_of,
)
from tests.support.kits import is_present, open_kit
from tests.support.reference import B, H, S

GENERIC = sorted(
    name for name in vars(cublas) if name.startswith("cublasX") and name != "cublasXerbla"
)
SEEDS = range(12)


@pytest.mark.parametrize("name", ROUTINES)
def test_routine(stage, name):
    device = stage.kit.device
    # A CPU's compiler is slow, and the types share all of the interface's code.
    if device == "opencl" and type_of(name) not in (S, None) and not is_present("cuda"):
        pytest.skip("one type stands for all on a CPU's OpenCL")
    handle, function = cublas.cublasCreate(device), getattr(cublas, name)
    assert getattr(cublas, f"{name}_v2", function) is function
    for seed in SEEDS if device != "opencl" else SEEDS[:4]:
        call = call_of(name, seed)
        on_device = 0 if call.stays_on_host else seed // 2 % 2
        cublas.cublasSetPointerMode(handle, on_device)
        for _ in range(2):  # The second time it is known, and takes the short path.
            call.check(function, handle, stage.kit, on_device=on_device)


@pytest.mark.parametrize("name", ROUTINES_64)
def test_the_form_with_64_bits(name):
    call_of(name, 1).check(getattr(cublas, name), cublas.cublasCreate("host"), open_kit("host"))


def test_only_those_forms_take_64_bits():
    handle, x, far = cublas.cublasCreate("host"), np.ones(1, S), 1 << 40
    assert cublas.cublasSscal_v2_64(handle, 1, 2, x, far) == cublas.CUBLAS_STATUS_SUCCESS
    with pytest.raises(cublas.CublasError, match="must be an integer of 32 bits"):
        cublas.cublasSscal(handle, 1, 2, x, far)
    assert x == 2


@pytest.mark.parametrize("method", ["16F", "16BF", "TF32"])
def test_the_fast_compute_types_take_narrow_factors(stage, method):
    handle = cublas.cublasCreate(stage.kit.device)
    for seed, (factors, _, compute) in enumerate(PRODUCTS):
        if factors in (H, B, INT8, COMPLEX_INT8) and compute not in (64, 72):
            call = call_of("cublasGemmStridedBatchedEx", seed)
            call.arguments["computeType"] = getattr(cublas, f"CUBLAS_COMPUTE_32F_FAST_{method}")
            call.check(cublas.cublasGemmStridedBatchedEx, handle, stage.kit)


@pytest.mark.parametrize("name", ["cublasSgemm", "cublasSnrm2", "cublasSgetrfBatched"])
def test_any_kind_of_array_is_a_pointer(kit, name):
    class Typed:
        """The kit, with whole arrays of any type."""

        def upload(self, values):
            raw = kit.upload(np.ascontiguousarray(values).view(np.uint8).reshape(-1))
            return kit.view(raw, values.dtype, values.shape, values.copy().strides, 0)

        def download(self, array):
            return array if isinstance(array, np.ndarray) else kit.download(array)

    handle, call = cublas.cublasCreate(kit.device), call_of(name, 0)
    if kit.is_mutable or name == "cublasSnrm2":
        call.check(getattr(cublas, name), handle, Typed())
    else:
        with pytest.raises(cublas.CublasError, match="immutable"):
            call.check(getattr(cublas, name), handle, Typed())


@pytest.mark.parametrize("name", ["cublasSgemv", "cublasIsamax", "cublasSgemmBatched"])
def test_host_arrays_are_worked_on_the_handles_device(accelerator, name, monkeypatch):
    monkeypatch.setattr("anyblas._host.load", None)
    call = call_of(name, 5)
    call.check(getattr(cublas, name), cublas.cublasCreate(accelerator), open_kit("host"))


@pytest.mark.parametrize("name", GENERIC)
def test_generic_function(name):
    family = name.removeprefix("cublasX")
    typed = [each for each in ROUTINES if getattr(cublas, each).body.__name__ == family]
    assert typed
    for each in typed:
        call_of(each, 1).check(getattr(cublas, name), cublas.cublasCreate("host"), open_kit("host"))


@pytest.mark.parametrize("name", sorted(set(ROUTINES) & set(vars(legacy))))
def test_legacy_function(name):
    for seed in range(3):
        with anyblas.use_device("host"):
            legacy_call_of(name, seed).check(getattr(legacy, name), None, open_kit("host"))
        assert legacy.cublasGetError() == 0


def test_every_function_is_there_with_its_help():
    public = {
        name: x for name, x in vars(cublas).items() if inspect.isfunction(x) and name[0] != "_"
    }
    of_v2 = {name.replace("_v2", "") for name in public if name.startswith("cublas")} - {*GENERIC}
    assert len(of_v2) == 539
    assert all(each.__doc__ for each in public.values())
    assert list(inspect.signature(legacy.cublasZdotc).parameters) == ["n", "x", "incx", "y", "incy"]


def test_a_null_pointer_is_refused_whatever_its_increment():
    with pytest.raises(cublas.CublasError, match="x is null"):
        cublas.cublasSaxpy(cublas.cublasCreate("host"), 3, 1, None, -2, np.ones(3, S), 1)


@pytest.mark.parametrize(
    "name", ["cublasSgemmEx", "cublasCgemmEx", "cublasCsyrkEx", "cublasUint8gemmBias"]
)
def test_bytes_that_overrun_are_refused_before_a_copy_is_allocated(name):
    function, handle = getattr(cublas, name), cublas.cublasCreate("host")
    for seed in SEEDS:
        given = call_of(name, seed).arguments
        # No system has the memory to widen factors of this size.
        given |= dict.fromkeys(given.keys() & {"m", "n", "k", "lda", "ldb", "ldc"}, 1 << 28)
        with pytest.raises(cublas.CublasError, match=r"elements, but .*INVALID_VALUE"):
            function(handle, **given)
