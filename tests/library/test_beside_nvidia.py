"""Programs that use NVIDIA's own libraries give the same results under `anyblas run`."""

import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.kits import has_device

pytestmark = pytest.mark.skipif(not has_device("cuda"), reason="no cuda device")
RUN = sys.executable, "-m", "anyblas", "run"

CUPY = """
import cupy
a, b = (cupy.random.RandomState(0).rand(1 << 16, 16, n) for n in (16, 1))
print("solve", abs(cupy.linalg.solve(a + 4 * cupy.eye(16), b)).sum())
"""
TORCH = """
import torch
torch.manual_seed(0)
torch.set_default_device("cuda")
torch.set_default_dtype(torch.float64)
a = torch.randn(1 << 15, 16, 16) + 8 * torch.eye(16)
print("cuBLAS", float(torch.linalg.solve(a, a[:, 0]).abs().sum()))
print("cuSOLVER", float(torch.linalg.eigvalsh(torch.randn(600, 600)).abs().sum()))
print("cuBLASLt", float(torch.nn.Linear(256, 256)(torch.randn(64, 256)).detach().abs().sum()))
"""


def sums_and_report(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return {x[0]: float(x[1]) for x in map(str.split, done.stdout.splitlines())}, done.stderr


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_a_program_from_nvcc(tmp_path):
    source, program = Path(__file__).parents[2] / "examples" / "unchanged.c", tmp_path / "unchanged"
    subprocess.run(["nvcc", source, "-lcublas", "-o", program], check=True)
    expected, _ = sums_and_report(program)
    large = {"Dgbmv_v2", "Dsbmv_v2", "DgetrfBatched", "Dsyrk_v2"}
    for flags, taken in (((), large), (["--force"], large | {"Dgemm_v2", "Daxpy_v2", "Dasum_v2"})):
        found, report = sums_and_report(*RUN, *flags, program)
        assert found == pytest.approx(expected, rel=1e-10)
        assert {*re.findall(r"cublas(\w+) +taken", report)} == taken


@pytest.mark.parametrize(
    ("library", "text"), [("cupy", CUPY), ("torch", TORCH)], ids=["cupy", "torch"]
)
def test_a_script(library, text, tmp_path):
    if not find_spec(library):
        pytest.skip(f"needs {library}")
    (script := tmp_path / "script.py").write_text(text)
    expected, _ = sums_and_report(sys.executable, script)
    found, report = sums_and_report(*RUN, script)
    assert found == pytest.approx(expected, rel=1e-10)
    assert re.search(r"anyblas took [1-9]", report)
