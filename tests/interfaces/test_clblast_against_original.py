"""The same calls, valid and invalid, through anyblas and through the installed CLBlast."""

import ctypes
import ctypes.util
import re
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from anyblas import clblast
from anyblas._devices import open_named
from tests.support.clblast_calls import ROUTINES, Call
from tests.support.kits import has_device
from tests.support.reference import H, real

NOT_IMPLEMENTED = clblast.CLBlastNotImplemented, clblast.CLBlastNoHalfPrecision
#: The arguments that CLBlast checks wrongly or not at all. docs/porting.md lists them.
UNCHECKED = (
    r".*gemmBatched [ab]_ld|.*(im2col|col2im|convgemm) \w+_offset|"
    r".*StridedBatched \w+_(ld|offset)|.*[sht]bmv k|.*t[rbp]mv x_offset|.*had z_\w+"
)


@pytest.fixture(scope="module")
def device():
    if not (has_device("opencl") and ctypes.util.find_library("clblast")):
        pytest.skip("needs an OpenCL device and CLBlast")
    return open_named("opencl", "name")


def original(name, call):
    """CLBlast's function, called as anyblas's is."""
    library = ctypes.CDLL(ctypes.util.find_library("clblast"))
    function = getattr(library, name)

    def translated(key, value):
        if key.endswith("_buffer"):
            return ctypes.c_void_p(value and value.int_ptr)
        if isinstance(value, list):
            array = np.array(value, np.uint64 if key.endswith("offsets") else call.dtype)
            return array.ctypes.data_as(ctypes.c_void_p)
        if key not in ("alpha", "beta", "cos", "sin"):
            return ctypes.c_size_t(value)
        if call.dtype == H:
            return ctypes.c_uint16(int(np.float16(value).view(np.uint16)))
        part = np.ctypeslib.as_ctypes_type(real(call.dtype))
        pair = type("Pair", (ctypes.Structure,), {"_fields_": (("re", part), ("im", part))})
        return pair(value.real, value.imag) if isinstance(value, complex) else part(value)

    def run(*arguments):
        *values, queue = arguments
        values = [translated(*pair) for pair in zip(call.parameters, values, strict=True)]
        if status := function(*values, ctypes.byref(ctypes.c_void_p(queue.int_ptr)), None):
            raise clblast.CLBlastError(status, name)
        return SimpleNamespace(wait=queue.finish)

    return run


def status_of(function, call, queue, **changes):
    try:
        call.run(function, queue, **changes)
    except clblast.CLBlastError as error:
        return error.status
    return clblast.CLBlastSuccess


def bad_values(name, key):
    if re.fullmatch(UNCHECKED, f"{name} {key}"):
        return []
    if key in ("m", "n", "k", "batch_count", "channels") or key.endswith(("_inc", "_ld")):
        return [0]
    return [1000] if key.endswith("_offset") else []


def valid_calls(name):
    """Calls that keep clear of the faults of CLBlast 1.5, which docs/porting.md lists."""
    is_index = name.startswith("CLBlasti")
    calls = [Call(name, seed, gaps=(0,) if is_index else (2, 5, 1), slack=2) for seed in range(12)]
    return [each for each in calls if not is_index or each.arguments["x_inc"] == 1]


@pytest.mark.parametrize("name", ROUTINES)
def test_both_give_the_same_results_and_statuses(device, name):
    if device.target.kind == "cpu" and name not in ("CLBlastSaxpy", "CLBlastSspr"):
        pytest.skip("CLBlast takes long to compile on a CPU")
    calls, queue = valid_calls(name), device.queue
    both = getattr(clblast, name), original(name, calls[0])
    if status_of(both[1], calls[0], queue) in NOT_IMPLEMENTED:
        pytest.skip("CLBlast lacks it")
    for key in calls[0].parameters:
        for value in bad_values(name, key):
            ours, theirs = (status_of(each, calls[0], queue, **{key: value}) for each in both)
            assert (key, ours) == (key, theirs)
    is_signed_complex = re.fullmatch("CLBlasti[CZ]m(ax|in)", name)
    for call, function in product(calls, both[:1] if is_signed_complex else both):
        call.check(function, queue)
