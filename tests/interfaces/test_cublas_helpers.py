"""Handles, pointers, transfers, the logger, and the errors of both cuBLAS interfaces."""

import ctypes.util
import pickle
from unittest import mock

import numpy as np
import pytest

import anyblas
from anyblas import cublas
from anyblas._core.memos import forget_memos
from anyblas.cublas import legacy
from anyblas.cublas._logger import LOGGER
from tests.support.kits import has_device, is_present, open_kit
from tests.support.reference import D, S, assert_equal

N = cublas.CUBLAS_OP_N


@pytest.fixture
def host():
    return cublas.cublasCreate("host")


@pytest.fixture
def device(stage):
    """The name of each device, as the one that the interfaces default to."""
    with anyblas.use_device(stage.kit.device):
        yield stage.kit.device


def refusal(function, *arguments, **named):
    with pytest.raises(cublas.CublasError) as caught:
        function(*arguments, **named)
    return caught.value.status.name.removeprefix("CUBLAS_STATUS_"), str(caught.value)


def test_a_closed_handle_is_refused_first(host):
    cublas.cublasDestroy(host)
    for handle in (host, None):
        assert refusal(cublas.cublasSscal, handle, "n", 1, None, 1)[0] == "NOT_INITIALIZED"
        assert refusal(cublas.cublasDestroy, handle)[0] == "NOT_INITIALIZED"


def test_an_error_has_its_c_status_and_survives_pickling():
    error = pickle.loads(pickle.dumps(cublas.CublasError(7, "cublasSgemm: why")))
    assert (error.status, str(error)) == (7, "cublasSgemm: why (CUBLAS_STATUS_INVALID_VALUE)")


def test_the_version_is_that_of_the_properties(host):
    major, minor, patch = map(cublas.cublasGetProperty, range(3))
    assert cublas.cublasGetVersion(host) == 10_000 * major + 100 * minor + patch
    assert legacy.cublasGetVersion() == cublas.cublasGetVersion(host)
    assert refusal(cublas.cublasGetProperty, 3)[0] == "INVALID_VALUE"


@pytest.mark.parametrize(("setting", "mode"), [("Pointer", 1), ("Atomics", 1), ("Math", 3 | 16)])
def test_a_mode_is_kept_unless_it_is_bad(host, setting, mode):
    put, get = (getattr(cublas, f"cublas{verb}{setting}Mode") for verb in ("Set", "Get"))
    assert get(host) == 0
    put(host, mode)
    assert refusal(put, host, 32)[0] == "INVALID_VALUE"
    assert get(host) == mode


def test_a_stream_is_kept(host):
    assert cublas.cublasGetStream(host) == 0
    cublas.cublasSetStream(host, 1234)
    assert refusal(cublas.cublasSetStream, host, "fast")[0] == "INVALID_VALUE"
    assert cublas.cublasGetStream(host) == 1234


@pytest.mark.skipif(not has_device("opencl"), reason="no opencl device")
def test_work_goes_to_the_handles_queue():
    cl, kit = pytest.importorskip("pyopencl"), open_kit("opencl")
    handle, x = cublas.cublasCreate("opencl"), kit.upload(np.ones(4, S))
    queue = cl.CommandQueue(x.context)
    cublas.cublasSetStream(handle, queue)
    cublas.cublasSscal(handle, 4, 3, x, 1)
    assert x.events[-1].command_queue == queue
    assert_equal(kit.download(x), np.full(4, 3, S))


@pytest.mark.skipif(not is_present("torch_gpu"), reason="needs PyTorch on CUDA")
def test_work_and_its_device_scalars_wait_in_the_handles_stream():
    torch = pytest.importorskip("torch")
    handle, stream = cublas.cublasCreate("cuda"), torch.cuda.Stream()
    x, alpha = torch.ones(4, device="cuda"), torch.ones(1, device="cuda")
    cublas.cublasSetPointerMode(handle, cublas.CUBLAS_POINTER_MODE_DEVICE)
    cublas.cublasSscal(handle, 4, alpha, x, 1)
    torch.cuda.synchronize()
    cublas.cublasSetStream(handle, stream)
    with torch.cuda.stream(stream):
        torch.cuda._sleep(100_000_000)
        alpha.fill_(3)
    cublas.cublasSscal(handle, 4, alpha, x, 1)
    found = np.zeros(4, S)
    cublas.cublasGetVectorAsync(4, 4, x, 1, found, 1, stream)
    assert_equal(found, np.full(4, 3, S))


def test_a_pointer_counts_elements_and_knows_its_bounds(host):
    x = np.arange(6, dtype=D)
    start = cublas.pointer(x)
    assert int(start + 2) == int(cublas.pointer(x, np.uint8) + 16) == x[2:].ctypes.data
    assert 3 + start - 3 == start
    assert cublas.cublasDasum(host, 2, start + 3, 2) == 8
    assert cublas.cublasDasum(host, 2, x.ctypes.data + 8, 1) == 3
    assert cublas.cublasDzasum(host, 1, cublas.pointer(x, complex) + 2, 1) == 9
    assert "x has 6 elements" in refusal(cublas.cublasDasum, host, 2, start + 4, 2)[1]
    assert "from -1" in refusal(cublas.cublasDasum, host, 2, start - 1, 2)[1]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"A": np.ones(3, S)}, "A has 3 elements, but the call needs those from 0 to 3"),
        ({"A": np.ones(4, D)}, "A has type float64, but must have float32"),
        ({"A": np.ones(8, S)[::2]}, "must be contiguous"),
        ({"A": [1.0] * 4}, "must be an array, a pointer or an address"),
        ({"B": None}, "B is null"),
        ({"lda": 1}, "A has a leading dimension of 1, but needs at least 2"),
        ({"m": -1}, "m is -1"),
        ({"m": 2**31}, "must be an integer of 32 bits"),
        ({"transa": "N"}, "must be one of CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C"),
        ({"alpha": 1j}, "must be real"),
        ({"beta": None}, "beta is null"),
    ],
)
def test_a_bad_argument_is_named_and_nothing_is_written(host, change, complaint):
    a, c = np.ones(4, S), np.zeros(4, S)
    valid = {"transa": N, "transb": N, "alpha": 1, "beta": 1, "A": a, "B": a, "C": c}
    valid |= dict.fromkeys(("m", "n", "k", "lda", "ldb", "ldc"), 2)
    status, message = refusal(cublas.cublasSgemm, host, **valid | change)
    assert (status, c.any()) == ("INVALID_VALUE", False)
    assert message.startswith("cublasSgemm: ")
    assert complaint in message


def test_a_generic_function_needs_a_type_that_cublas_has(host):
    x = np.ones(1, S)
    assert "no array shows" in refusal(cublas.cublasXasum, host, 1, x.ctypes.data, 1)[1]
    assert refusal(cublas.cublasXasum, host, 1, x.astype("f2"), 1)[0] == "NOT_SUPPORTED"


def test_a_missing_library_or_symbol_is_named():
    status, message = refusal(cublas.cublasCreate, library="/no/such/libcublas.so")
    assert (status, "/no/such/libcublas.so cannot be loaded" in message) == (
        "NOT_INITIALIZED",
        True,
    )
    other = ctypes.util.find_library("m")
    if other and has_device("cuda"):
        message = refusal(cublas.cublasCreate, library=other)[1]
        assert "neither cublasCreate_v2 nor cublasCreate" in message


@pytest.mark.parametrize("interface", [cublas, legacy], ids=["v2", "legacy"])
@pytest.mark.parametrize("suffix", ["", "Async"])
def test_transfers_follow_their_steps(device, interface, suffix):
    def transfer(name, *arguments):
        assert not getattr(interface, f"cublas{name}{suffix}")(*arguments, *[None] * bool(suffix))

    source, found = np.arange(1, 13, dtype=D), np.zeros(12, D)
    memory = cublas.cudaMalloc(20 * 8)
    transfer("SetVector", 3, 8, source, 2, memory, 5)
    transfer("GetVector", 3, 8, memory, 5, found, 3)
    assert found.tolist() == [1, 0, 0, 3, 0, 0, 5, 0, 0, 0, 0, 0]
    transfer("SetMatrix", 2, 3, 8, source, 4, memory + 8, 6)
    transfer("GetMatrix", 2, 3, 8, memory + 8, 6, found, 3)
    assert found.tolist() == [1, 2, 0, 5, 6, 0, 9, 10, 0, 0, 0, 0]
    assert refusal(cublas.cublasSetVector, 3, 8, source, 0, memory, 1)[0] == "INVALID_VALUE"
    assert refusal(cublas.cublasSetVector, 3, 8, source, 1, memory, 10)[0] == "INVALID_VALUE"
    cublas.cudaFree(memory)


def test_allocated_memory_serves_routines_and_is_freed_once(device):
    first, second, found = cublas.cudaMalloc(12), cublas.cudaMalloc(12), np.zeros(3, S)
    cublas.cudaMemcpy(first, np.array([1, 2, 3], S), 12, cublas.cudaMemcpyHostToDevice)
    cublas.cudaMemcpy(second, first, 12, cublas.cudaMemcpyDeviceToDevice)
    cublas.cublasSaxpy(cublas.cublasCreate(), 2, 10, cublas.pointer(first, S) + 1, 1, second, 1)
    cublas.cudaMemcpy(found, second, 12, cublas.cudaMemcpyDeviceToHost)
    assert found.tolist() == [21, 32, 3]
    for each in (first, second, None):
        cublas.cudaFree(each)
    assert refusal(cublas.cudaFree, first)[0] == "INVALID_VALUE"


def test_the_log_goes_wherever_it_is_sent(host, tmp_path, capsys, monkeypatch):
    for name, value in vars(LOGGER).copy().items():
        monkeypatch.setattr(LOGGER, name, value)
    messages, x = [], np.ones(3, S)
    cublas.cublasLoggerConfigure(1, 1, 0, tmp_path / "log")
    cublas.cublasSetLoggerCallback(messages.append)
    assert cublas.cublasGetLoggerCallback() == messages.append
    cublas.cublasSscal(host, 3, 2, x, 1)
    cublas.cublasLoggerConfigure(0, 0, 0, None)
    cublas.cublasSscal(host, 3, 2, x, 1)
    line = f"cublasSscal(handle={host!r}, n=3, alpha=2, x=<float32 (3,)>, incx=1)\n"
    assert messages == [line] == [capsys.readouterr().out] == [(tmp_path / "log").read_text()]
    assert refusal(cublas.cublasLoggerConfigure, 1, 0, 0, tmp_path)[0] == "INVALID_VALUE"


@pytest.mark.parametrize("interface", [cublas, legacy], ids=["v2", "legacy"])
def test_xerbla_prints_and_goes_on(interface, capsys):
    interface.cublasXerbla("SGEMM", 8)
    assert "SGEMM  parameter number 8 had an illegal value" in capsys.readouterr().out


def test_a_legacy_call_warns_and_keeps_its_status_until_the_next(device):
    assert legacy.cublasInit() == legacy.cublasSetKernelStream(None) == 0
    x = legacy.cublasAlloc(4, 4)
    assert legacy.cublasSetVector(4, 4, np.ones(4, S), 1, x, 1) == 0
    with pytest.warns(RuntimeWarning, match="cublasSasum: x has 4 elements"):
        assert legacy.cublasSasum(5, x, 1) == 0
    assert (legacy.cublasGetError(), legacy.cublasGetError()) == (7, 0)
    with pytest.warns(RuntimeWarning, match="must be positive"):
        assert legacy.cublasAlloc(0, 4) is None
    assert (legacy.cublasSasum(4, x, 1), legacy.cublasGetError()) == (4, 0)
    assert legacy.cublasFree(x) == legacy.cublasFree(None) == legacy.cublasShutdown() == 0


@pytest.mark.parametrize(
    ("setting", "good", "bad"),
    [
        ("SmCountTarget", 64, -1),
        ("EmulationStrategy", 2, 3),
        ("EmulationSpecialValuesSupport", 3, -1),
        ("FixedPointEmulationMantissaControl", 1, 2),
        ("FixedPointEmulationMaxMantissaBitCount", 55, -1),
        ("FixedPointEmulationMantissaBitOffset", -8, 0.5),
        ("FixedPointEmulationMantissaBitCountPointer", 4096, "here"),
    ],
)
def test_a_hint_is_kept_unless_it_is_bad(host, setting, good, bad):
    put, get = (getattr(cublas, f"cublas{verb}{setting}") for verb in ("Set", "Get"))
    assert put(host, good) == cublas.CUBLAS_STATUS_SUCCESS
    assert refusal(put, host, bad)[0] == "INVALID_VALUE"
    assert get(host) == good


def test_workspaces_and_the_names_of_statuses(host):
    assert cublas.cublasSetWorkspace(host, 512, 1 << 20) == 0
    assert refusal(cublas.cublasSetWorkspace, host, 520, 8)[0] == "INVALID_VALUE"
    assert cublas.cublasGetStatusName(7) == "CUBLAS_STATUS_INVALID_VALUE"
    meanings = {*map(cublas.cublasGetStatusString, [*cublas.cublasStatus_t, 99])}
    assert len(meanings) == len(cublas.cublasStatus_t) + 1


def test_the_emulation_settings_choose_ozaki(host, monkeypatch):
    def precision(dtype, multiply=cublas.cublasXgemm, *more):
        a = np.ones(1, dtype)
        with mock.patch.object(anyblas, "gemm") as gemm:
            multiply(
                host,
                N,
                N,
                1,
                1,
                1,
                1,
                a,
                *more[:1],
                1,
                a,
                *more[:1],
                1,
                0,
                a,
                *more[:1],
                1,
                *more[1:],
            )
        return gemm.call_args.kwargs["precision"]

    forget_memos()
    assert precision(D, cublas.cublasGemmEx, cublas.CUDA_R_64F, 79, 999) == "ozaki"
    cublas.cublasSetMathMode(host, cublas.CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH | 3)
    assert (precision(D), precision(S)) == ("ozaki", "tf32")
    monkeypatch.setenv("CUBLAS_EMULATE_DOUBLE_PRECISION", "1")
    assert cublas.cublasGetMathMode(cublas.cublasCreate("host")) == 8


@pytest.mark.usefixtures("device")
def test_the_runtimes_streams_and_copies():
    stream = cublas.cudaStreamCreateWithFlags(cublas.cudaStreamNonBlocking)
    handle, found = cublas.cublasCreate(), np.ones(4, S)
    x = cublas.pointer(cublas.cudaMalloc(16), S)
    statuses = [
        cublas.cudaMemset(x, 0, 16),
        cublas.cudaDeviceSynchronize(),
        cublas.cublasSetStream(handle, stream),
        cublas.cudaMemcpyAsync(x + 1, found, 8, cublas.cudaMemcpyHostToDevice, stream),
        cublas.cublasSscal(handle, 4, 3, x, 1),
        cublas.cudaMemcpyAsync(found, x, 16, cublas.cudaMemcpyDeviceToHost, stream),
        cublas.cudaStreamSynchronize(stream),
        cublas.cudaStreamDestroy(stream),
        cublas.cudaFree(x),
        cublas.cudaDeviceReset(),
    ]
    assert (found.tolist(), {*statuses}) == ([0, 3, 3, 0], {cublas.cudaSuccess})
    assert refusal(cublas.cudaStreamDestroy, stream)[0] == "INVALID_VALUE"
