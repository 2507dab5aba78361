"""`anyblas.torch.accelerate`, under PyTorch's modes and by its rules."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

import anyblas
from anyblas._core.memos import forget_memos
from tests.support.acceleration import device, forced, is_taken, takeover, torch  # noqa: F401

rules = pytest.importorskip("anyblas.torch._rules")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture
def a(device):  # noqa: F811
    x = torch.randn(5, 4, 4, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    return (x @ x.mT + torch.eye(4)).to(device)


def likelihood(a):
    factor = torch.linalg.cholesky(a)
    solved = torch.linalg.solve(a, a[..., :2].cos())
    return (solved.mT @ solved).sum() + factor.sum() + torch.linalg.eigvalsh(a).log().sum()


def kernels_of(name):
    return torch._C._dispatch_dump(f"aten::{name}")


def test_leaving_restores_everything_in_any_order(a):
    before = kernels_of("mm"), kernels_of("linalg_inv_ex")
    with forced(a.device.type, products=False) as outer:
        inner = forced(a.device.type)
        a[0].inverse() @ a[1]
        outer.undo()
        a.det()
        inner.undo()
        assert before == (kernels_of("mm"), kernels_of("linalg_inv_ex"))
    a.inverse()
    assert outer.report() == "anyblas took 1 of 1 calls.\n       1  inv                 taken"
    assert inner.report().startswith("anyblas took 3 of 3 calls.")


@pytest.mark.parametrize(
    "function",
    [
        lambda a: torch.linalg.inv(a),
        lambda a: torch.linalg.inv_ex(a, check_errors=True),
        lambda a: torch.linalg.solve(a, a),
        lambda a: torch.linalg.solve_ex(a, a, check_errors=True),
        lambda a: torch.linalg.lu_factor(a),
        lambda a: torch.linalg.lu_factor_ex(a, check_errors=True),
        lambda a: torch.linalg.cholesky(a),
        lambda a: torch.linalg.cholesky_ex(a, check_errors=True),
        lambda a: torch.cholesky(a),
        lambda a: torch.cholesky_inverse(a),
        lambda a: torch.linalg.lstsq(a, a, driver="gels"),
        lambda a: torch.linalg.svd(a / a),
        lambda a: torch.linalg.eigh(a / a),
    ],
)
@pytest.mark.parametrize("items", [slice(None), 3], ids=["batch", "one"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_failed_matrix_raises_pytorchs_error(a, function, items):
    def outcome():
        try:
            function(a[items])
        except RuntimeError as error:
            return type(error), str(error)

    a[3, 2] = a[3, :, 2] = 0
    expected = outcome()
    assert expected or a.is_cuda
    with forced(a.device.type) as acceleration:
        assert outcome() == expected
    assert is_taken(acceleration, r"\w+") or "a matrix failed" in acceleration.report()


def test_info_is_pytorchs(a):
    a[3, 2] = a[3, :, 2] = 0
    functions = torch.linalg.inv_ex, torch.linalg.cholesky_ex, torch.linalg.lu_factor_ex
    with forced(a.device.type):
        assert [each(a).info.tolist() for each in functions] == [[0, 0, 0, 3, 0]] * 3


def test_an_out_that_is_an_operand_is_left_to_pytorch(a):
    expected = a.inverse()
    with forced(a.device.type) as acceleration:
        torch.linalg.inv(a, out=a)
    torch.testing.assert_close(a, expected)
    assert "its out shares memory with an operand" in acceleration.report()


def test_inference_mode_and_threads(a):
    @torch.inference_mode()
    def work(scale):
        return likelihood(a * scale)

    expected = [*map(work, range(1, 17))]
    with forced(a.device.type) as acceleration, ThreadPoolExecutor(4) as pool:
        torch.testing.assert_close([*pool.map(work, range(1, 17))], expected)
    assert acceleration.report().startswith("anyblas took 64 of 64 calls.")


def test_autocast(a):
    a = (a * 4).round().float()
    with torch.autocast(a.device.type, torch.bfloat16):
        expected = a @ a, a.inverse()
        with forced(a.device.type) as acceleration:
            torch.testing.assert_close((a @ a, a.inverse()), expected)
    assert acceleration.report().startswith("anyblas took 2 of 2 calls.")


@pytest.mark.parametrize(
    "transform",
    [
        lambda f: torch.func.vmap(torch.func.grad(f)),
        lambda f: torch.func.hessian(f),
        lambda f: torch.compile(torch.func.grad(f), backend="aot_eager", fullgraph=True),
        pytest.param(lambda f: torch.compile(torch.func.grad(f)), marks=pytest.mark.slow),
        lambda f: torch.compile(torch.compiler.disable(f, recursive=False), backend="eager"),
    ],
    ids=["vmap", "hessian", "compile", "inductor", "graph-break"],
)
def test_transforms(a, transform):
    expected = transform(likelihood)(a)
    torch.compiler.reset()
    with forced(a.device.type) as acceleration:
        torch.testing.assert_close(transform(likelihood)(a), expected)
    assert all(is_taken(acceleration, name) for name in ("cholesky", "(lu_)?solve", "eigh"))


def test_cuda_graphs_and_tf32(a, monkeypatch):
    if not a.is_cuda:
        pytest.skip("they need a GPU")
    graph, x = torch.cuda.CUDAGraph(), torch.randn(2048, 2048, device="cuda")
    with forced("cuda"):
        torch.linalg.inv_ex(a)
        with torch.cuda.graph(graph):
            inverse = torch.linalg.inv_ex(a).inverse
        exact = x @ x
        monkeypatch.setattr(torch.backends.cuda.matmul, "fp32_precision", "tf32")
        assert 1e-5 < (x @ x - exact).norm() / exact.norm() < 1e-3
    a *= 2
    graph.replay()
    torch.testing.assert_close(inverse, a.inverse())


@pytest.mark.parametrize(
    ("model", "call", "reason"),
    [
        ("NVIDIA H100 80GB HBM3", ("inv", torch.float32, 1 << 18, 8, 8, 1), ""),
        ("NVIDIA H100 PCIe", ("inv", torch.float32, 10, 8, 8, 1), "so little work"),
        ("NVIDIA H100 PCIe", ("inv", torch.float32, 1, 9000, 9000, 1), "of its shape"),
        ("NVIDIA H100 PCIe", ("inv", torch.float16, 1 << 18, 8, 8, 1), "in float16"),
        ("NVIDIA H100 PCIe", ("qr", torch.float64, 1, 1000, 1000, 1), ""),
        ("NVIDIA H100 PCIe", ("lstsq", torch.float32, 1, 2_000_000, 64, 1), ""),
        ("NVIDIA H100 PCIe", ("qr", torch.float64, 1, 600, 2000, 1), "of its shape"),
        ("NVIDIA H100 PCIe", ("svd", torch.float32, 4096, 3, 60, 1), ""),
        ("Tesla T4", ("qr", torch.float64, 1, 1000, 1000, 1), "of its shape"),
        ("Tesla T4", ("qr", torch.float32, 1 << 18, 8, 8, 1), ""),
    ],
)
def test_rules(model, call, reason, monkeypatch):
    monkeypatch.setattr(rules, "model_of", lambda _: model)
    forget_memos()
    found = rules.why_slower(call[0], None, *call[1:])
    assert found.endswith(reason)
    assert bool(found) == bool(reason)


def test_rules_name_stand_ins_and_real_gains():
    for rule in rules.rules_for("H100"):
        assert {*rule["functions"]} <= {each.name for each in takeover.STAND_INS}
        assert rule["gain"] > 1


def test_a_call_that_no_rule_takes_is_pytorchs_own(a):
    expected = a @ a
    with takeover.Acceleration(takeover.Settings(a.device.type, False, False)) as acceleration:
        assert torch.equal(a @ a, expected)
    assert "1  bmm                 left to PyTorch: no gain is measured" in acceleration.report()


def test_a_device_that_fails_leaves_the_call_to_pytorch(a, monkeypatch):
    expected, failing = a.inverse(), mock.Mock(side_effect=anyblas.DeviceError("no NVRTC"))
    monkeypatch.setattr("anyblas.torch._solvers.matinv", failing)
    monkeypatch.setattr(
        "anyblas.torch._offers.why_slower", lambda name, *_: "" if name == "inv" else "no rule"
    )
    with takeover.Acceleration(takeover.Settings(a.device.type, False, False)) as acceleration:
        with pytest.warns(UserWarning, match="leaves inv to PyTorch: no NVRTC"):
            assert torch.equal(a.inverse(), expected)
        a.inverse()
    assert failing.call_count == 1
    assert "2  inv                 left to PyTorch: anyblas has failed" in acceleration.report()
    with forced(a.device.type), pytest.raises(anyblas.DeviceError, match="no NVRTC"):
        a.inverse()


def test_an_old_pytorch_is_refused(monkeypatch):
    monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion("2.9.1"))
    with pytest.raises(RuntimeError, match=r"needs PyTorch 2\.11"):
        forced("cpu")


def test_run_passes_on_a_scripts_arguments_and_status(tmp_path):
    (tmp_path / "beside.py").write_text("STATUS = 3")
    script = tmp_path / "script.py"
    script.write_text("import sys, beside; print(__name__, sys.argv[1:]); sys.exit(beside.STATUS)")
    command = [sys.executable, "-m", "anyblas", "run", "--products", script, "--force", "--help"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (3, "__main__ ['--force', '--help']\n")
    assert done.stderr.startswith("anyblas took ")
