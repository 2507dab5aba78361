"""Valid calls with some arguments spoiled: a right answer or a clear error, and no stray write.

ANYBLAS_TEST_EXAMPLES also sets how many calls each of these tests makes.
"""

import inspect
import re
import warnings
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from random import Random

import numpy as np
import pytest
from hypothesis import settings

import anyblas
from anyblas import clblast, cublas
from anyblas.cublas import legacy
from tests.support import clblast_calls, cublas_calls
from tests.support.catalogue import ENTRIES, as_tuple, assert_agree, call_of, comparable
from tests.support.kits import has_device, has_float64, open_kit
from tests.support.reference import C, D, H, S, Z
from tests.support.stage import Layout, Stage

SEEDS = range(settings().max_examples)
ODDITIES = [
    *(None, True, 0, 1, 2, -1, 7, -(2**31), 2**63, -(2**70), 10**400),
    *(0.5, float("nan"), float("inf"), 1e300, 1j, np.float32(2), np.int64(1), np.bool_(True)),
    *("", "x", "L", "u", "R", "T", "c", "3m", "float32", b"L"),
    *([], [1], [[1], [1, 2]], (1, 2), (None,), {}, object(), float, slice(1)),
]
#: The array interface would make results of these sizes. A C function must see that they overrun.
LARGE = [2**31 - 1, 2**31, 2**61]


def spoiled_array(x, random):
    shape = list(x.shape)
    if shape:
        shape[random.randrange(len(shape))] = random.choice([0, 1, 2, 6])
    return random.choice(
        [
            lambda: np.resize(x, shape),
            lambda: x[None],
            lambda: np.stack([x] * 2),
            lambda: x.reshape(-1),
            lambda: np.ones((), x.dtype),
            lambda: x.real.astype(random.choice([H, D, C, "i1", "i4", "i8", "?"])),
        ]
    )()


@contextmanager
def noting(name, given):
    try:
        with np.errstate(all="ignore"):
            yield
    except Exception as error:
        with np.printoptions(threshold=0, edgeitems=1, linewidth=1000):
            error.add_note(f"{name} was given {given}")
        raise


def spoiled_call(name, seed):
    random = Random(f"{name} {seed}")
    routine, operands, options = call_of(name, S, random.choice([(), (2,)]), 3, seed)
    given = inspect.signature(routine).bind(*operands, **options).arguments
    results = as_tuple(routine(*map(np.copy, operands), **options))
    if results and random.random() < 0.5:
        outs = tuple(np.zeros_like(each) for each in results)
        given["out"] = outs if len(outs) > 1 else outs[0]
    for key in random.choices([*inspect.signature(routine).parameters], k=random.choice([1, 1, 2])):
        is_array = isinstance(given.get(key), np.ndarray) and random.random() < 0.7
        given[key] = spoiled_array(given[key], random) if is_array else random.choice(ODDITIES)
    return routine, given, random


def outcome_of(routine, given, stage, layout):
    """The results on the host, or None if the call is refused."""

    def placed(x):
        if isinstance(x, tuple):
            return tuple(map(placed, x))
        return stage.put(x, layout()) if isinstance(x, np.ndarray) else x

    given = {key: placed(x) for key, x in given.items()}
    try:
        results = as_tuple(routine(**given))
    except (TypeError, ValueError) as error:
        complaint = str(error)
    else:
        stage.assert_unchanged(but=results or given.values())
        return comparable(routine, results or given.values())
    assert complaint.startswith(f"{routine.__name__}: "), complaint
    stage.assert_unchanged()
    return None


@pytest.mark.slow_on_devices
@pytest.mark.parametrize("name", sorted(ENTRIES))
def test_array_interface(stage, name):
    for seed in SEEDS:
        routine, given, random = spoiled_call(name, seed)

        def layout(random=random):
            return Layout(step=random.choice([1, 1, -2]), shift=random.randrange(3))

        with noting(name, given):
            found = outcome_of(routine, given, Stage(stage.kit), layout)
            expected = outcome_of(routine, given, Stage(open_kit("host")), Layout)
            # Only lists make a difference, since they are on the host.
            if not any(isinstance(x, list | tuple) for key, x in given.items() if key != "out"):
                assert (found is None) == (expected is None)
            for pair in zip(found or (), expected, strict=False) if expected else ():
                assert_agree(*pair)


def spoiled_value(x, random):
    """Never an integer for a pointer, since a bare address is the caller's word."""
    if isinstance(x, list) and isinstance(x[0], np.ndarray):
        return random.choice([x[:-1], [], [*x[:-1], spoiled_value(x[-1], random)], None, "x"])
    if isinstance(x, np.ndarray):
        return random.choice([x[: len(x) // 2], x[:-1], x[:0], x.real.astype("i2"), None, "x", 0.5])
    if isinstance(x, tuple):  # One value for each group, which C passes by a pointer.
        return random.choice([x[:-1], (), (*x[:-1], spoiled_value(x[-1], random)), None, "x"])
    if x is None:
        return random.choice(["x", 0.5, [], np.zeros(0, S)])
    is_near = isinstance(x, int) and random.random() < 0.5
    return random.choice([x - 1, x + 1, 2 * x, -x, *LARGE] if is_near else ODDITIES)


def spoiled(arguments, name, seed):
    random, changed = Random(f"{name} {seed}"), {}
    for key in random.choices([*arguments], k=random.choice([1, 1, 2])):
        changed[key] = spoiled_value(arguments[key], random)
    return arguments | changed


def c_outcome(function, given, device, on_host=()):
    """What each array holds afterwards, or None if the call is refused."""
    stage, arrays = Stage(open_kit(device)), []

    def placed(x):
        if isinstance(x, list):
            return [*map(placed, x)]
        if isinstance(x, np.ndarray):
            arrays.append(x := stage.put(np.ascontiguousarray(x)))
        return x

    arguments = {key: deepcopy(x) if key in on_host else placed(x) for key, x in given.items()}
    try:
        function(**arguments)
    except (cublas.CublasError, clblast.CLBlastError) as error:
        complaint = str(error)
    else:
        stage.assert_unchanged(but=arrays)
        return [*map(stage.get, arrays)]
    assert re.match(r"(cublas|CLBlast)\w+: \S", complaint), complaint
    stage.assert_unchanged(but=[arguments.get("info")])
    return None


@pytest.mark.parametrize("name", cublas_calls.ROUTINES)
def test_cublas(stage, name):
    device, function = stage.kit.device, getattr(cublas, name)
    if device == "opencl" and cublas_calls.type_of(name) != S:
        pytest.skip("one type stands for all on OpenCL")
    for seed in SEEDS:
        call = cublas_calls.call_of(name, seed % 4)
        given = spoiled(call.arguments, name, seed)
        is_double = any(getattr(x, "dtype", S) in (D, Z) for x in given.values())
        if is_double and not has_float64(device):
            continue
        with noting(name, given):
            found, expected = (
                c_outcome(partial(function, cublas.cublasCreate(x)), given, x, call.by_mode)
                for x in (device, "host")
            )
            assert (found is None) == (expected is None)
            for pair in zip(found or (), expected or (), strict=True):
                assert_agree(*pair)


@pytest.mark.parametrize("name", sorted(set(cublas_calls.ROUTINES) & set(vars(legacy))))
def test_legacy(name):
    def raising(**given):
        with warnings.catch_warnings(record=True) as caught, anyblas.use_device("host"):
            warnings.simplefilter("always")
            getattr(legacy, name)(**given)
        if status := legacy.cublasGetError():
            raise cublas.CublasError(status, str(caught[-1].message))

    for seed in SEEDS:
        arguments = cublas_calls.legacy_call_of(name, seed).arguments
        with noting(name, given := spoiled(arguments, name, seed)):
            c_outcome(raising, given, "host")


@pytest.mark.skipif(not has_device("opencl"), reason="no opencl device")
@pytest.mark.parametrize(
    "name", [x for x in clblast_calls.ROUTINES if clblast_calls.type_of(x) == S]
)
def test_clblast(name):
    function = partial(getattr(clblast, name), queue=open_kit("opencl").upload(np.ones(1)).queue)
    for seed in SEEDS:
        call = clblast_calls.Call(name, seed % 4)
        arguments = {key: call.arguments[key] for key in call.parameters}
        with noting(name, given := spoiled(arguments, name, seed)):
            c_outcome(function, given, "opencl")
