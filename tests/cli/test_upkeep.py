"""`anyblas devices`, `anyblas check` and `anyblas cache`."""

import subprocess
import sys

import anyblas
from anyblas._bench.cases import Case, all_cases
from anyblas._tune import self_test, unbenchmarked
from tests.support.command import run
from tests.support.plans import H100, SMALL_GPU, Recorder


def test_version():
    assert run("--version").stdout == f"anyblas {anyblas.__version__}\n"


def test_devices_lists_each_device():
    result = run("devices")
    assert result.exit_code == 0
    assert all(device.name in result.stdout for device in anyblas.devices())


def test_check_covers_every_family_in_the_devices_types():
    cases = self_test.cases_for(Recorder(SMALL_GPU))
    assert {x.routine for x in cases} == {x.routine for x in all_cases()} | {
        *unbenchmarked.ROUTINES
    }
    assert {x.letter for x in cases} == set("HBSC")


def test_check_passes_the_routines_outside_the_benchmark(accelerator):
    for case in self_test.cases_for(Recorder(H100)):
        if case.routine in unbenchmarked.ROUTINES:
            unbenchmarked.check_case(accelerator, case)


def test_check_reports_what_passes_and_what_fails(accelerator, monkeypatch):
    cases = [Case("", "axpy", "S", (301,)), Case("", "axpy", "S", (3, 4))]
    monkeypatch.setattr(self_test, "cases_for", lambda place: cases)
    result = run("check", "--device", accelerator, "--jobs", 1)
    assert result.exit_code == 1
    for part in (f"Device: {accelerator}:0", "numpy", "FAILED axpy S n=3 k=4", "1 cases passed"):
        assert part in result.stdout
    result = run("check", "--device", accelerator, "--jobs", 1, "--seconds", 0)
    assert (result.exit_code, "1 were not reached" in result.stdout) == (0, True)


def test_the_cache_is_filled_shown_and_cleared(accelerator, tmp_path, monkeypatch):
    monkeypatch.setenv("ANYBLAS_CACHE_DIR", str(tmp_path))
    (tmp_path / "model.bin").write_text("someone else's")
    # A new process has no kernels in memory. One type stands for all.
    program = (
        "import numpy as np; from anyblas._cli import app, cache\n"
        "cache.types_of = lambda place: [np.dtype('f4')]\n"
        f"app(['cache', 'fill', '--device', '{accelerator}'])"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    count = len([*tmp_path.iterdir()]) - 1
    assert count > 8
    assert f"{tmp_path}: {count} compiled kernels" in run("cache", "show").stdout
    assert ": 0 compiled kernels" in run("cache", "clear").stdout
    assert [each.name for each in tmp_path.iterdir()] == ["model.bin"]
