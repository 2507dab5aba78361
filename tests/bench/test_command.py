import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import anyblas
from anyblas._bench import cases
from anyblas._cli import app


def run(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments])


@pytest.fixture
def tiny_cases(monkeypatch):
    """One small case of each routine and type."""
    found = {
        (case.routine, case.letter, case.count > 1): case
        for case in cases.all_cases()
        if case.letter in "HSZ"
    }
    tiny = [
        replace(x, sizes=(40, 24, 56)[: len(x.sizes)], count=min(x.count, 3))
        for x in found.values()
    ]
    monkeypatch.setattr(cases, "all_cases", lambda: tiny)
    monkeypatch.setattr("anyblas._bench.runner._RUNS", 1)
    return tiny


def test_devices_lists_each_device():
    result = run("devices")
    assert result.exit_code == 0
    assert all(device.name in result.stdout for device in anyblas.devices())


@pytest.mark.parametrize("has_peer", [True, False])
def test_bench_checks_and_times_every_routine(stage, has_peer, tiny_cases, tmp_path, monkeypatch):
    filters = []
    if not has_peer:
        monkeypatch.setattr("anyblas._bench.runner.peer_for", lambda timer: None)
    elif stage.kit.device == "opencl":
        filters = ["--routine", "dot", "--type", "s"]  # CLBlast takes long to compile.
    result = run("bench", "--device", stage.kit.device, *filters, "--json", tmp_path / "out.json")
    assert result.exit_code == 0, result.output
    rows = json.loads((tmp_path / "out.json").read_text())["cases"]
    assert len(rows) == (1 if filters else len(tiny_cases))
    assert all(row["correct"] and row["microseconds"] > 0 for row in rows)


@pytest.mark.usefixtures("tiny_cases")
def test_bench_fails_on_a_wrong_result(monkeypatch):
    monkeypatch.setattr(anyblas, "scal", lambda x, alpha, out: out)
    result = run("bench", "--device", "host", "--routine", "scal")
    assert (result.exit_code, result.stdout.count("WRONG")) == (1, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--routine", "nothing"], "--routine is 'nothing', but must be among axpy"),
        (["--group", "gemm", "--routine", "axpy"], "no case passes"),
        (["--json", "/no/such/folder/out.json"], "not a folder"),
        (["--overhead"], "--overhead needs a CUDA device"),
        (["--torch"], "--torch needs a CUDA device"),
    ],
)
def test_bench_refuses_bad_options(arguments, message):
    result = run("bench", "--device", "host", *arguments)
    assert result.exit_code == 1
    assert message in result.stderr
