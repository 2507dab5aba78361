"""The same calls, valid and invalid, through anyblas's handle and through NVIDIA's library."""

import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from anyblas import cublas
from tests.support.cublas_calls import FLAGS, ROUTINES, ROUTINES_64, SYNONYMS, call_of
from tests.support.kits import has_device, open_kit

DATA_TYPES = 0, 1, 2, 3, 4, 5, 7, 10, 14
COMPUTE_TYPES = 64, 65, 68, 69, 70, 72, 74, 75, 77
#: The first letters of the types that change together.
ALIKE = "ABdxy"
#: The differences that docs/porting.md lists: a function, a change, and the two statuses.
DELIBERATE = (
    r"cublas.gemv \('(trans', [37]|incy', 0)\) 7 0",
    r"cublas\w+gemv\w*Batched \('(trans', [37]|([mn]|batchCount)', -1|inc[xy]', 0)\) 7 (0|13)",
    r"cublasGemm(Strided)?BatchedEx \('batchCount', -1\) 7 (0|13)",
    r"cublasGemm\w*Ex \((2, [02]|3, 0|7, 4|14, (0|14)), 7[457]\) 0 15",
    r"cublasGemmGroupedBatchedEx \((0, 0, 7[45]|(2|14), (0, 6[89]|\2, 69)|2, 2, 6[45])\) 0 15",
    r"cublasRotgEx \((4, 4, 4|5, 5, 5)\) 0 15",
    r"cublas.getrsBatched \('batchSize', (-1|0)\) \([07], .*\) \(13, .*\)",
    r"cublasC(sy|he)rk(3m)?Ex (\(7, 4\) 0 15|\(4, \d+\) 15 0|\('k', 0\) 0 15)",
)


@pytest.fixture(scope="module")
def handles():
    if not has_device("cuda"):
        pytest.skip("no cuda device")
    try:
        return cublas.cublasCreate("cuda"), cublas.cublasCreate(library="nvidia")
    except cublas.CublasError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("name", ROUTINES + ROUTINES_64)
def test_both_give_the_same_results(handles, name):
    for seed in range(12):
        call = call_of(name, seed)
        on_device = 0 if call.stays_on_host else seed // 2 % 2
        is_ours_alone = "rk" in name and call.arguments.get("Atype") == cublas.CUDA_C_8I
        is_ours_alone |= call.arguments.get("abType") in (cublas.CUDA_C_32F, cublas.CUDA_C_64F)
        for handle in handles[: 2 - is_ours_alone]:
            cublas.cublasSetPointerMode(handle, on_device)
            call.check(getattr(cublas, name), handle, open_kit("cuda"), on_device=on_device)


def bad_values(name):
    """Values that are wrong or at the edge, and that lead no library out of its arrays."""
    if SYNONYMS.get(name, name) in FLAGS or name == "transc":
        return [3 if name.startswith("trans") else 2, 7]
    if re.fullmatch("[mnk]|k[lu]|nrhs|batch.*", name):
        return [-1, 0]
    if name.startswith("ld"):
        return [0, 1]
    if name.startswith("inc"):
        return [0, -1]
    return [-2, 0, 23, 50, 99, 115, 116] if name == "algo" else []


def type_changes(call):
    """Every combination of types for an Ex function, on memory that is large enough for any."""
    keys = [key for key in call.arguments if key.lower().endswith("type")]
    groups = [[key for key in keys if key[0] in ALIKE], *([x] for x in keys if x[0] not in ALIKE)]
    groups = [*filter(None, groups)]
    choices = [COMPUTE_TYPES if each == ["computeType"] else DATA_TYPES for each in groups]
    arrays = {}
    for key, value in call.arguments.items():
        if keys and isinstance(value, list | np.ndarray):
            zeros = open_kit("host" if key in call.by_mode else "cuda").upload(
                np.zeros(4096, np.uint8)
            )
            untyped = replace(cublas.pointer(zeros), dtype=None)
            arrays[key] = [untyped] * len(value) if isinstance(value, list) else untyped
    scalars = {key: 1 for key in ("alpha", "beta", "batchCount") if key in call.arguments}
    scalars |= {key: (1, 1) for key in ("alpha_array", "beta_array") if key in call.arguments}
    for codes in product(*choices) if keys else ():
        types = {key: code for group, code in zip(groups, codes, strict=True) for key in group}
        yield codes, arrays | scalars | types


def changes(call):
    for key, given in call.arguments.items():
        for value in bad_values(key.removesuffix("_array")):
            yield (key, value), {key: (given[0], value) if isinstance(given, tuple) else value}
    yield from type_changes(call)


def outcome(function, handle, call, change):
    """The status, and any `info` on the host."""
    kept = {key: x for key, x in call.arguments.items() if key not in change}
    placed = replace(call, arguments=kept).placed(open_kit("cuda")) | change
    if placed.get("info", 0) is None:
        placed["info"] = np.full(1, 77, np.int32)
    try:
        function(handle, **placed)
        status = 0
    except cublas.CublasError as error:
        status = int(error.status)
    info = placed.get("info")
    return (status, int(info[0])) if isinstance(info, np.ndarray) else status


@pytest.mark.parametrize("name", ROUTINES)
def test_both_give_the_same_statuses(handles, name):
    call, differences = call_of(name, 0), []
    for handle in handles:
        cublas.cublasSetPointerMode(handle, cublas.CUBLAS_POINTER_MODE_HOST)
    for label, change in changes(call):
        ours, theirs = (outcome(getattr(cublas, name), x, call, change) for x in handles)
        difference = f"{name} {label} {ours} {theirs}"
        if ours != theirs and not any(re.fullmatch(each, difference) for each in DELIBERATE):
            differences.append(difference)
    assert not differences, str(differences)


def test_both_refuse_to_invert_more_than_32_rows(handles):
    call, kit = call_of("cublasSmatinvBatched", 0), open_kit("cuda")
    change = {name: [kit.upload(np.eye(33, dtype=np.float32))] for name in ("A", "Ainv")}
    change |= {"n": 33, "lda": 33, "lda_inv": 33, "batchSize": 1}
    assert [outcome(cublas.cublasSmatinvBatched, x, call, change) for x in handles] == [7, 7]
