"""`anyblas devices`, `anyblas check` and `anyblas cache`."""

import subprocess
import sys

import pytest

import anyblas
from anyblas._core.kernels import source_of
from anyblas._devices import open_named
from anyblas._tools import check
from anyblas._tools.bench.cases import Case, all_cases
from anyblas._tools.tuner import trials
from tests.support.catalogue import WITH_KERNELS
from tests.support.command import run
from tests.support.kits import has_device
from tests.support.plans import H100, SMALL_GPU, Recorder, planned_as
from tests.support.reference import C, D, S, Z, over_types


def test_version():
    assert run("--version").stdout == f"anyblas {anyblas.__version__}\n"


def test_devices_lists_each_device():
    result = run("devices")
    assert result.exit_code == 0
    assert all(device.name in result.stdout for device in anyblas.devices())


def test_check_covers_every_family_in_the_devices_types():
    cases = check.cases_for(Recorder(SMALL_GPU))
    assert {x.routine for x in cases} == {x.routine for x in all_cases()} | {*WITH_KERNELS}
    assert {x.letter for x in cases} == set("HBSC")


@pytest.mark.slow_on_devices
@over_types(S, D, C, Z)
def test_check_passes_the_catalogues_cases(accelerator, dtype):
    for case in check.cases_for(Recorder(H100)):
        if isinstance(case, check.CatalogueCase) and case.dtype == dtype:
            check.check_case(accelerator, case)


@pytest.mark.parametrize(
    ("routine", "right", "wrong"),
    [
        ("asum", "xs[p].bits = load_pack(", "xs[p].bits = 2 * load_pack("),
        ("gemv", ": load_pack(row)", ": 2 * load_pack(row)"),
        (
            "gemv",
            "columns[j].bits = whole ? load_pack(",
            "columns[j].bits = whole ? 2 * load_pack(",
        ),
    ],
)
def test_check_finds_a_fault_in_a_main_loop(routine, right, wrong, monkeypatch):
    if not has_device("opencl"):
        pytest.skip("no opencl device")
    place = open_named("opencl", "name")
    cases = [x for x in check.cases_for(place) if (x.routine, x.letter) == (routine, "S")]
    monkeypatch.setattr(place, "_kernels", {})
    monkeypatch.setattr(
        "anyblas._devices.opencl.source_of", lambda kernel: source_of(kernel).replace(right, wrong)
    )
    with planned_as(place.target, "opencl"), pytest.raises(ArithmeticError):
        [trials.check_case("opencl", case) for case in cases]


def test_check_reports_what_passes_and_what_fails(accelerator, monkeypatch):
    cases = [Case("", "axpy", "S", (301,)), Case("", "axpy", "S", (3, 4))]
    monkeypatch.setattr("anyblas._tools.cli.devices.cases_for", lambda place: cases)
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
        "import numpy as np; from anyblas._tools.cli import app, cache\n"
        "cache.types_of = lambda place: [np.dtype('f4')]\n"
        f"app(['cache', 'fill', '--device', '{accelerator}'])"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    count = len([*tmp_path.iterdir()]) - 1
    assert count > 8
    assert f"{tmp_path}: {count} compiled kernels" in run("cache", "show").stdout
    assert ": 0 compiled kernels" in run("cache", "clear").stdout
    assert [each.name for each in tmp_path.iterdir()] == ["model.bin"]
