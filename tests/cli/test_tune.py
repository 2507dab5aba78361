"""The search, its file, and the processes in which candidates run."""

import json
import multiprocessing
import operator
import os
import time
from dataclasses import replace
from functools import partial
from itertools import chain, product
from unittest.mock import Mock

import pytest
from pebble.pool.process import TaskManager

import anyblas
from anyblas import _tuning
from anyblas._core.memos import forget_memos
from anyblas._devices import open_named
from anyblas._families.gemm.tiles import MmaTile
from anyblas._families.gemm.tilings import best_tiling
from anyblas._tools.bench.cases import TYPES, Case, all_cases
from anyblas._tools.tuner import rates, search, trials
from anyblas._tools.tuner.spaces import SPACES, Space
from anyblas._tools.workers import Failure, Workers
from anyblas._tuning import limits, saved
from tests.support.command import run
from tests.support.kits import has_device
from tests.support.plans import CPU, H100, SMALL_GPU, Recorder, planning_with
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
PACKS = Space("reduce", {"packs": (1, 2, 4, 8, 16, 32)}, (Case("probe", "dot", "S", (50_001,)),))


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("ANYBLAS_TUNING_FILE", str(tmp_path / "data" / "tuning.json"))
    saved.in_use.cache_clear()
    forget_memos()
    yield saved.saved_path()
    saved.in_use.cache_clear()
    forget_memos()


def write(file, text):
    file.parent.mkdir()
    file.write_text(text)


def test_format_1_is_used_for_its_own_device_and_types(file):
    write(file, FORMAT_1)
    assert _tuning.parameters(H100, B, "reduce") == _tuning.shipped(H100, B, "reduce") | {
        "packs": 16
    }
    for target, dtype in ((H100, D), (H100, S), (SMALL_GPU, B)):
        assert _tuning.parameters(target, dtype, "reduce") == _tuning.shipped(
            target, dtype, "reduce"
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
        found = [_tuning.parameters(H100, B, "reduce") for _ in range(2)]
    assert (len(caught), found) == (1, [_tuning.shipped(H100, B, "reduce")] * 2)
    with pytest.raises(ValueError, match=complaint):
        saved.write(H100, {})
    assert file.read_text() == text


@pytest.mark.parametrize(
    ("space", "parameters", "complaint"),
    [
        ("reduce", {"group_size": 48}, "reduce.float32.group_size is 48, but must be a power of"),
        ("reduce", {"packs": 0}, "packs is 0"),
        ("reduce", {"packs": "4"}, "packs is '4'"),
        ("reduce", {"packs": True}, "packs is True"),
        ("reduce", {"speed": 9}, "speed is not a parameter"),
        ("reduce", [], "is damaged"),
        ("solve", {"block": 64}, "block is 64"),
        ("gemm_tiled", {"tiles": []}, "tiles is incomplete"),
        ("gemm_tiled", {"tiles": [{"size": [8, 8], "rate": 1, "startup": 1}]}, "tiles.0.size is"),
        ("lu_team", {"classes": [{"order": 9, "team": [3, 1]}]}, "classes.0.team is"),
    ],
)
def test_a_file_with_a_right_checksum_and_a_bad_value_is_not_used(space, parameters, complaint):
    saved.write(H100, {"parameters": {space: {"float32": parameters}}})
    with pytest.warns(UserWarning, match=complaint):
        assert _tuning.parameters(H100, S, space) == _tuning.shipped(H100, S, space)


def test_all_that_the_search_can_save_is_within_the_limits():
    for space, target in product(SPACES, (H100, SMALL_GPU, CPU)):
        for letter in space.letters:
            shipped = _tuning.shipped(target, TYPES[letter], space.name)
            for path, values in space.knobs.items():
                for value in values:
                    for change in replace(space, knobs={path: (value,)}).neighbours(shipped):
                        assert not [*limits.complaints(change, space.name, space.name)]


def test_a_worker_does_nothing_more_after_a_failure():
    with Workers(1, seconds=60) as workers:
        works = [os.getpid, os.getpid, partial(operator.truediv, 1, 0), os.getpid]
        first, second, _, third = workers.map(operator.call, works)
    assert first == second != third


def test_workers_stop_at_any_moment_after_a_failure():
    for _ in range(3):
        with Workers(2, seconds=60) as workers:
            assert "ZeroDivisionError" in next(workers.map(partial(divmod, 1), [0] * 50)).reason
        assert not multiprocessing.active_children()


def test_a_crash_is_told_even_if_it_precedes_the_news_that_the_work_began(monkeypatch):
    record_start = TaskManager.task_start

    def record_late(*arguments):
        time.sleep(0.3)
        record_start(*arguments)

    monkeypatch.setattr(TaskManager, "task_start", record_late)
    works = [partial(os._exit, 3), partial(divmod, 1, 0), partial(os._exit, 3), partial(abs, -1)]
    with Workers(2, seconds=60) as workers:
        first, error, second, value = workers.map(operator.call, works)
    assert first == second == Failure("the process crashed")
    assert "ZeroDivisionError" in error.reason
    assert value == 1


def test_workers_serve_on_after_a_map_is_abandoned():
    with Workers(1, seconds=60) as workers:
        assert next(workers.map(abs, [-1, -2, -3])) == 1
        assert workers.do(partial(abs, -4)) == 4


@pytest.mark.slow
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
    assert _tuning.parameters(H100, S, "reduce")["packs"] == 16
    assert climbed(1, restart=True) == ({}, False, [4])


def test_each_family_has_knobs_that_exist_and_sizes_of_its_own():
    sizes = {(case.routine, case.sizes) for case in all_cases()}
    for space in SPACES:
        served = [
            [*space.neighbours(_tuning.shipped(target, TYPES[letter], space.name))]
            for target in (H100, SMALL_GPU, CPU)
            for letter in space.letters
            if search.serves(space, letter, target)
        ]
        assert any(served), space.name
        assert not sizes & {(probe.routine, probe.sizes) for probe in space.probes}


@pytest.mark.slow
def test_tune_saves_what_it_has_checked_and_timed(accelerator, file, monkeypatch):
    # No packs at all cannot work, so that candidate must fail without ending the search.
    space = Space("reduce", {"packs": (0, 8)}, PACKS.probes)
    monkeypatch.setattr("anyblas._tools.cli.tune.SPACES", [space])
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


@pytest.mark.slow
@pytest.mark.parametrize("space", SPACES, ids=lambda space: space.name)
def test_the_edge_cases_can_pass(space):
    for case in chain.from_iterable(map(space.edges, space.letters)):
        trials.check_case("host", case)


def test_a_routine_outside_the_benchmark_can_be_a_probe(accelerator):
    trials.check_case(accelerator, Case("probe", "potrf", "S", (9,), count=3))


def test_saved_tiles_hide_none_that_were_shipped_since():
    first, *others, newest = _tuning.shipped(H100, S, "gemm_mma")["tiles"]
    tuned = [first | {"stages": first["stages"] + 1}, *others]
    merged = _tuning.with_changes({"tiles": [first, *others, newest]}, {"tiles": tuned})
    assert merged["tiles"] == [*tuned, newest]


def test_a_saved_tile_that_gathers_is_taken_as_any_other(monkeypatch):
    entry = {"gathers": True, "size": [16, 64, 64], "part": [16, 16], "rate": 120, "startup": 1500}
    assert not [*limits.complaints({"tiles": [entry]}, "gemm_mma", "")]
    monkeypatch.setattr(_tuning, "parameters", lambda *_: {"tiles": [entry]})
    (tile,) = MmaTile.tuned_for(replace(H100, model="saved"), B)
    assert (tile.size, tile.part) == ((16, 64, 64), (16, 16))


def test_a_wrong_result_fails_its_check(monkeypatch):
    case = Case("probe", "scal", "S", (77,))
    trials.check_case("host", case)
    subject, _ = trials._subject("host", case)
    monkeypatch.setattr(subject, "problem", replace(subject.problem, run=lambda: None))
    with pytest.raises(ArithmeticError, match=r"differs from the host's by 3\.3e-01"):
        trials.check_case("host", case)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--family", "blas"], "--family is 'blas'"), (["--device", "host"], "runs no kernels")],
)
def test_tune_refuses_bad_options(accelerator, file, arguments, message):
    result = run("tune", "--device", accelerator, *arguments)
    assert (result.exit_code, message in result.stderr, file.exists()) == (1, True, False)


def test_measured_rates_choose_the_tile_and_the_kernel():
    def kernel_after(measured):
        workers = Mock(do=lambda work: measured(work.args[2]))
        search.Search("cuda", H100, restart=True).measure_rates("D", workers, lambda: True)
        saved.in_use.cache_clear()
        forget_memos()
        device = Recorder(H100)
        anyblas.gemm(*[device.array(D, 4096, 4096)] * 2)
        kernel = device.launches[0].kernel
        return kernel.entry, kernel.constants["TILE_M"], kernel.constants["TILE_N"]

    assert kernel_after(lambda name: 90.0 if "mma ieee 96x96" in name else 9.0) == (
        "gemm_mma",
        96,
        96,
    )
    assert kernel_after(lambda name: 9.0 if "tiled" in name else 2.0)[0] == "gemm_tiled"


@pytest.mark.slow
def test_each_tile_is_timed_alone(accelerator, monkeypatch):
    target, chosen = open_named(accelerator, "device").target, []
    monkeypatch.setattr(rates, "_PROBE", replace(rates._PROBE, sizes=(1024, 1280, 512)))

    def spy(*problem):
        chosen.append(best_tiling(*problem))
        return chosen[-1]

    for tile in [*rates.tiles_of(target, S)]:
        with planning_with("gemm.planner.best_tiling", spy):
            assert rates.rate_of(accelerator, "S", tile.name) > 0
        assert chosen[-1].tile.name == tile.name
