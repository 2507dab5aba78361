import json
import sys
from ctypes.util import find_library
from dataclasses import replace
from itertools import product
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import anyblas
from anyblas._devices.device import HOST
from anyblas._tools.bench import (
    accelerated,
    cases,
    everyday,
    operators,
    rules,
    solvers,
    tables,
    wall,
)
from anyblas._tools.bench.peers.peer import NoPeerError
from anyblas._tools.bench.report import Measurement, Results, as_json
from tests.support.command import output_of, run
from tests.support.kits import has_device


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
    monkeypatch.setattr("anyblas._tools.bench.runner._RUNS", 1)
    return tiny


@pytest.mark.slow
@pytest.mark.parametrize("peer", ["installed", "own", "none"])
def test_bench_checks_and_times_every_routine(stage, peer, tiny_cases, tmp_path, monkeypatch):
    options, is_filtered = ["--interface"] * (peer == "own"), False
    if peer == "none":
        monkeypatch.setattr(
            "anyblas._tools.bench.runner.peer_for", Mock(side_effect=NoPeerError("it is out"))
        )
    if stage.kit.device == "opencl":  # A CPU's compiler takes long, and CLBlast's kernels longest.
        if peer == "installed" and not find_library("clblast"):
            pytest.skip("needs CLBlast")
        options += ["--type", "s"] + ["--routine", "dot"] * (peer == "installed")
        is_filtered = True
    result = run("bench", "--device", stage.kit.device, *options, "--json", tmp_path / "out.json")
    assert result.exit_code == 0, result.output
    rows = json.loads((tmp_path / "out.json").read_text())["cases"]
    assert len(rows) == len(tiny_cases) or (is_filtered and rows)
    assert all(row["correct"] and row["microseconds"] > 0 for row in rows)
    assert any(row["ratio"] for row in rows) == (peer != "none")
    assert ("no peer, since it is out" in result.stdout) == (peer == "none")


@pytest.mark.skipif(sys.platform != "linux" or not has_device("opencl"), reason="needs OpenCL")
def test_clblast_is_sought_on_the_library_path_and_its_failure_is_told(tmp_path, monkeypatch):
    (tmp_path / "libclblast.so.1").write_text("not a library")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=":")
    program = """
from anyblas._tools.bench.peers import clblast
try:
    clblast.load(None)
except Exception as error:
    print(error)
"""
    assert output_of(program).startswith(f"CLBlast cannot be loaded ({tmp_path}/libclblast.so.1")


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
    assert all(size & (size - 1) for case in core for size in cases.one_below(case).sizes)


@pytest.mark.usefixtures("tiny_cases")
def test_bench_fails_on_a_wrong_result(monkeypatch):
    monkeypatch.setattr(anyblas, "scal", lambda x, alpha, out: out)
    result = run("bench", "--device", "host", "--routine", "scal")
    assert (result.exit_code, result.stdout.count("WRONG")) == (1, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--group", "nothing"], "--group is 'nothing', but must be among core, everyday"),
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


@pytest.mark.parametrize("case", {x.routine: x for x in everyday.cases(0, on_host=True)}.values())
def test_each_everyday_kind_agrees_with_its_peer(case, monkeypatch):
    monkeypatch.setattr(wall, "_SETTLING_SECONDS", 0)
    sizes = tuple(min(size, 70 - 9 * position) for position, size in enumerate(case.sizes))
    assert everyday.measure(replace(case, sizes=sizes), HOST).correct


@pytest.mark.parametrize("case", {(x.group, x.routine): x for x in solvers.cases()}.values())
def test_each_solver_agrees_with_its_peer(case, monkeypatch):
    monkeypatch.setattr(wall, "_SETTLING_SECONDS", 0)
    if library := {"gradients": "torch", "jax": "jax"}.get(case.group.split("-")[1]):
        pytest.importorskip(library)
    small = replace(
        case,
        sizes=tuple(min(x, 40 - 9 * i) for i, x in enumerate(case.sizes)),
        count=min(case.count, 3),
    )
    assert solvers.measure(small, HOST).correct


@pytest.mark.parametrize("case", {x.routine: x for x in accelerated.cases()}.values(), ids=str)
def test_each_program_agrees_with_itself_unaccelerated(case, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(accelerated, "median_times", lambda *_: (1, 1))
    count = 100 if case.routine == "regression" else 3
    assert accelerated.measure(replace(case, sizes=(9, 9, 2), count=count), HOST).correct


@pytest.mark.parametrize(("name", "shown"), [("potrf", "cholesky"), ("gram", "gram")])
def test_a_routine_finds_its_group(name, shown, monkeypatch):
    for module in (solvers, everyday):
        monkeypatch.setattr(
            module, "measure", lambda x, _: Measurement(x, 1, 1, None, None, 0, True)
        )
    result = run("bench", "--device", "host", "--routine", name)
    assert (result.exit_code, f" {shown} " in result.stdout) == (0, True)


def test_the_page_of_times_is_made_from_the_results():
    docs = Path(__file__).parents[2] / "docs"
    results = json.loads((docs / "results.json").read_text(encoding="utf-8"))
    assert tables.page(results) == (docs / "times.md").read_text(encoding="utf-8")


def test_rules_that_are_merged_take_exactly_the_classes_that_gain():
    random = np.random.default_rng(0)
    cases = [
        {"routine": x.routine, "type": x.letter, "shape": x.shape, "ratio": random.uniform(0.9, 5)}
        for x in operators.cases()
    ]

    inside = 1, 5, 10, 20, 50, 100, 300, 1000, 5000, 1 << 21

    def taken(found):
        return {
            (name, dtype, rule.least_elements, sizes)
            for rule in found
            for name, dtype in product(rule.functions, rule.types)
            for sizes in product(*([x for x in inside if a <= x <= b] for a, b in rule[2:5]))
        }

    assert taken(rules.rules_from({"cases": cases})) == taken(rules._measured({"cases": cases}))


def test_a_rule_needs_a_gain_at_every_corner_and_all_larger_batches():
    def ratio(case):
        order = case.sizes[0]
        is_lost = order > 128 or (order == 2 and case.count < 10_000)
        return 1.1 if is_lost else 2.0 if case.letter == "S" else 1.5

    own = [x for x in operators.cases() if x.routine == "inv" and x.letter != "Z"]
    measured = [Measurement(x, 1, ratio(x), None, None, 0, True) for x in own]
    found = rules.rules_from(as_json(Results("cuda:0", "H100", "PyTorch", measured)))
    assert {x[:2] + x[-1:] for x in found} == {(("inv",), ("float32", "float64"), 1.5)}
    assert [(x.rows, x.columns, x.least_elements) for x in found] == [
        ((2, 8), (2, 8), 1 << 18),
        ((8, 32), (8, 32), 1 << 13),
        ((32, 128), (32, 128), 1 << 13),
    ]


def test_a_seed_decides_the_everyday_sizes():
    first, again, other = ([*everyday.cases(seed, on_host=False)] for seed in (1, 1, 2))
    assert first == again != other
