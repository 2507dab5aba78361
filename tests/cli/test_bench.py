import json
from dataclasses import replace

import pytest

import anyblas
from anyblas._bench import cases
from tests.support.command import run


@pytest.fixture
def tiny_cases(monkeypatch):
    """One small case of each routine and type."""
    found = {
        (case.routine, case.letter, case.count > 1): case
        for case in cases.all_cases()
        if case.letter in "HSZ"
    }
    tiny = [
        replace(x, sizes=(30, 24, 56)[: len(x.sizes)], count=min(x.count, 3))
        for x in found.values()
    ]
    monkeypatch.setattr(cases, "all_cases", lambda: tiny)
    monkeypatch.setattr("anyblas._bench.runner._RUNS", 1)
    return tiny


@pytest.mark.parametrize("peer", ["installed", "own", "none"])
def test_bench_checks_and_times_every_routine(stage, peer, tiny_cases, tmp_path, monkeypatch):
    options, is_filtered = ["--interface"] * (peer == "own"), False
    if peer == "none":
        monkeypatch.setattr("anyblas._bench.runner.peer_for", lambda timer, own: None)
    if stage.kit.device == "opencl":  # A CPU's compiler takes long, and CLBlast's kernels longest.
        options += ["--type", "s"] + ["--routine", "dot"] * (peer == "installed")
        is_filtered = True
    result = run("bench", "--device", stage.kit.device, *options, "--json", tmp_path / "out.json")
    assert result.exit_code == 0, result.output
    rows = json.loads((tmp_path / "out.json").read_text())["cases"]
    assert len(rows) == len(tiny_cases) or (is_filtered and rows)
    assert all(row["correct"] and row["microseconds"] > 0 for row in rows)
    assert any(row["ratio"] for row in rows) == (peer != "none")


@pytest.mark.usefixtures("tiny_cases")
def test_bench_shifts_sizes_and_draws_its_results(tmp_path):
    pytest.importorskip("matplotlib")
    picture = tmp_path / "out.svg"
    result = run("bench", "--device", "host", "--routine", "axpy", "--shift", "--plot", picture)
    assert (result.exit_code, result.stdout.count("n=29")) == (0, 2)
    assert "2 cases: geometric mean" in picture.read_text(encoding="utf-8")


def test_no_shifted_size_is_round():
    core = cases.select_cases(["core"], None, None, small=False)
    assert len(core) == 406
    assert all(size & (size - 1) for case in core for size in cases.shifted(case).sizes)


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
        (["--plot", "picture.doc"], "--plot"),
        (["--overhead"], "--overhead needs a CUDA device"),
        (["--torch"], "--torch needs a CUDA device"),
    ],
)
def test_bench_refuses_bad_options(arguments, message):
    result = run("bench", "--device", "host", *arguments)
    assert result.exit_code == 1
    assert message in result.stderr
