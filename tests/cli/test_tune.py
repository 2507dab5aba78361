"""The search, its file, and the processes in which candidates run."""

import json
import operator
import os
import time
from dataclasses import replace
from functools import partial
from itertools import chain

import pytest

from anyblas import _tuning
from anyblas._bench.cases import TYPES, Case, all_cases
from anyblas._tune import search, trials
from anyblas._tune.families import FAMILIES, Family
from anyblas._tune.workers import Failure, Workers
from anyblas._tuning import saved
from tests.support.command import run
from tests.support.kits import has_device
from tests.support.plans import CPU, H100, SMALL_GPU
from tests.support.reference import B, D, S

#: As the first release wrote it. Every later one must read it whole.
FORMAT_1 = """{
 "format": 1,
 "checksum": "ca66990ea29083d6cdb1570d6127159f09c65b5ad96190bb17e9e35f0620ebd3",
 "devices": {"cuda, H100, 132 units": {
  "anyblas": "0.1.0",
  "parameters": {"reduce": {"float16": {"packs": 16}, "float64": {}}},
  "trials": {"reduce float16": {"{}": 9.5, "{\\"packs\\": 16}": 8.0, "{\\"packs\\": 1}": "crashed"}}
 }}
}"""
PACKS = Family("reduce", {"packs": (1, 2, 4, 8, 16, 32)}, (Case("probe", "dot", "S", (50_001,)),))


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("ANYBLAS_TUNING_FILE", str(tmp_path / "data" / "tuning.json"))
    saved.in_use.cache_clear()
    yield saved.saved_path()
    saved.in_use.cache_clear()


def write(file, text):
    file.parent.mkdir()
    file.write_text(text)


def test_format_1_is_used_for_its_own_device_and_types(file):
    write(file, FORMAT_1)
    assert _tuning.parameters(H100, "reduce", B) == _tuning.shipped(H100, "reduce", B) | {
        "packs": 16
    }
    for target, dtype in ((H100, D), (H100, S), (SMALL_GPU, B)):
        assert _tuning.parameters(target, "reduce", dtype) == _tuning.shipped(
            target, "reduce", dtype
        )


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (FORMAT_1[:-40], "damaged"),
        (FORMAT_1.replace('{"packs": 16}', '{"packs": 0}'), "damaged"),
        ("[]", "damaged"),
        ("", "damaged"),
        ('{"format": 2}', "newer"),
    ],
)
def test_a_bad_file_gives_one_warning_and_the_defaults_and_is_kept(file, text, complaint):
    write(file, text)
    with pytest.warns(UserWarning, match=complaint) as caught:
        found = [_tuning.parameters(H100, "reduce", B) for _ in range(2)]
    assert (len(caught), found) == (1, [_tuning.shipped(H100, "reduce", B)] * 2)
    with pytest.raises(ValueError, match=complaint):
        saved.write(H100, {})
    assert file.read_text() == text


def test_workers_outlive_an_error_a_crash_and_a_hang():
    with Workers(1, seconds=60) as workers:
        assert "ZeroDivisionError" in workers.do(partial(operator.truediv, 1, 0)).reason
        assert workers.do(partial(os._exit, 3)) == Failure("the process crashed")
        assert [*workers.map(abs, [-1, -2])] == [1, 2]
    with Workers(1, seconds=0.1) as workers:
        assert "no answer" in workers.do(partial(time.sleep, 600)).reason


class Pretend:
    """Workers on whose device more packs are faster, but 32 are wrong for small sizes."""

    def __init__(self):
        self.timed = []

    def do(self, work):
        (trial,) = work.args
        packs = trial.parameters.get("packs", 4)
        if work.func is trials.microseconds:
            self.timed.append(packs)
            return 100 / packs
        is_wrong = packs == 2 or (packs == 32 and trial.cases[0].sizes[0] < 1000)
        return Failure("wrong") if is_wrong else None

    def map(self, function, items):
        return (self.do(partial(function, item)) for item in items)


def climbed(most_timed, *, restart=False):
    workers, found = Pretend(), search.Search("cuda", H100, restart=restart)
    climb = found.climb(PACKS, "S")
    list(found.steps([climb], workers, lambda: len(workers.timed) < most_timed))
    return climb.best, climb.is_done, workers.timed


def test_the_search_takes_only_right_candidates_and_resumes_where_it_stopped():
    assert climbed(3) == ({"packs": 8}, False, [4, 8, 16])
    assert climbed(99) == ({"packs": 16}, True, [32])
    assert climbed(99) == ({"packs": 16}, True, [])
    assert _tuning.parameters(H100, "reduce", S)["packs"] == 16
    assert climbed(1, restart=True) == ({}, False, [4])


def test_each_family_has_knobs_that_exist_and_sizes_of_its_own():
    sizes = {(case.routine, case.sizes) for case in all_cases()}
    for family in FAMILIES:
        served = [
            [*family.neighbours(_tuning.shipped(target, family.name, TYPES[letter]))]
            for target in (H100, SMALL_GPU, CPU)
            for letter in family.letters
            if search.serves(family, letter, target)
        ]
        assert any(served), family.name
        assert not sizes & {(probe.routine, probe.sizes) for probe in family.probes}


def test_tune_saves_what_it_has_checked_and_timed(accelerator, file, monkeypatch):
    # No packs at all cannot work, so that candidate must fail without ending the search.
    family = Family("reduce", {"packs": (0, 8)}, PACKS.probes)
    monkeypatch.setattr("anyblas._cli.tune.FAMILIES", [family])
    result = run("tune", "--device", accelerator, "--type", "s", "--jobs", 1)
    assert (result.exit_code, "The search is complete" in result.stdout) == (0, True)
    (entry,) = json.loads(file.read_text())["devices"].values()
    tried = entry["trials"]["reduce float32"]
    assert min(tried["{}"], tried['{"packs": 8}']) > 0
    assert "Error" in tried['{"packs": 0}']


def test_probes_are_made_on_the_queue_that_is_timed():
    if not has_device("opencl"):
        pytest.skip("no opencl device")
    subject, _ = trials._subject("opencl", Case("probe", "scal", "S", (77,)))
    assert subject.problem.written[0].queue == trials._stopwatch("opencl").timer.queue


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_the_edge_cases_can_pass(family):
    for case in chain.from_iterable(map(family.edges, family.letters)):
        trials.check_case("host", case)


def test_a_wrong_result_fails_its_check(monkeypatch):
    case = Case("probe", "scal", "S", (77,))
    trials.check_case("host", case)
    subject, _ = trials._subject("host", case)
    monkeypatch.setattr(subject, "problem", replace(subject.problem, run=lambda: None))
    with pytest.raises(ArithmeticError, match=r"differs from the host's by 3\.3e-01"):
        trials.check_case("host", case)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--family", "gemm"], "--family is 'gemm'"), (["--device", "host"], "runs no kernels")],
)
def test_tune_refuses_bad_options(accelerator, file, arguments, message):
    result = run("tune", "--device", accelerator, *arguments)
    assert (result.exit_code, message in result.stderr, file.exists()) == (1, True, False)
