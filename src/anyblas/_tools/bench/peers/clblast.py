"""CLBlast's C interface, with whatever parameters it ships for the device."""

import ctypes
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import pyopencl as cl

from anyblas import clblast
from anyblas._tools.bench.cases import Case
from anyblas._tools.bench.peers.peer import NoPeerError, Peer, capitalised, classic_name
from anyblas._tools.bench.problem import Flag, Problem
from anyblas._tools.bench.timers import OpenclTimer

#: Each kind of flag's first value, and its letters in the order of its enum.
_ENUMS = {"trans": (111, "NTC"), "uplo": (121, "UL"), "diag": (131, "NU"), "side": (141, "LR")}
#: The system's loader looks for it, since ctypes.util.find_library misses LD_LIBRARY_PATH.
_FILE_NAMES = {"darwin": "libclblast.dylib", "win32": "clblast.dll"}


class Clblast(Peer):
    """`library` has the functions. `call` takes one of them and its arguments up to the queue."""

    def __init__(self, name: str, library: Any, call: Callable[[Any, list[Any]], Any]) -> None:
        self.name, self._library, self._call = name, library, call

    def bind(self, case: Case, problem: Problem) -> Callable[[], object] | None:
        name = classic_name(case, problem)
        name = f"i{name[1:].capitalize()}" if problem.name == "iamax" else capitalised(name)
        given = list(problem.arguments)
        function = getattr(self._library, f"CLBlast{name}", None)
        # It would sum half precision in half precision, which is another problem.
        if function is None or case.letter == "H":
            return None
        if name in ("iCamax", "iZamax"):  # Before version 1.6 these look at the real parts alone.
            return None
        if problem.result is not None:
            # It wants room for a complex result, even where it writes a real one.
            self._result = type(problem.result)(problem.result.queue, 2, problem.result.dtype)
            given.insert(1, self._result)
        layout = [] if case.group == "level1" else [clblast.CLBlastLayoutColMajor]
        arguments = [*layout, *(part for each in given for part in _translated(each))]
        run = partial(self._call, function, arguments)
        return None if isinstance(status := run(), int) and status else run  # It lacks some types.

    def result(self, problem: Problem) -> Any:
        values = self._result.get()
        return values.view("u4")[0] if problem.name == "iamax" else values[0]


def _translated(argument: Any) -> list[Any]:
    if isinstance(argument, Flag):
        first, letters = _ENUMS[argument.kind]
        return [first + letters.index(argument.letter)]
    if not hasattr(argument, "base_data"):
        return [argument]
    return [argument.base_data, argument.offset // argument.dtype.itemsize]


@cache
def _pair_of(part: Any) -> Any:
    return type("Pair", (ctypes.Structure,), {"_fields_": (("re", part), ("im", part))})


def _for_c(argument: Any) -> Any:
    if isinstance(argument, int):
        return ctypes.c_size_t(argument)
    if isinstance(argument, np.complexfloating):
        pair = _pair_of(np.ctypeslib.as_ctypes_type(argument.real.dtype))
        return pair(argument.real, argument.imag)
    if isinstance(argument, np.generic):
        return np.ctypeslib.as_ctypes(np.asarray(argument))
    return ctypes.c_void_p(argument.int_ptr)


def load(timer: OpenclTimer) -> Peer:
    def call(function: Any, arguments: list[Any]) -> Any:
        # PyOpenCL's arrays need an event from each call, and on a timed queue that has a cost.
        queue, event = _for_c(timer.queue), ctypes.c_void_p()
        status = function(*map(_for_c, arguments), ctypes.byref(queue), ctypes.byref(event))
        return status or cl.Event.from_int_ptr(event.value, retain=False)

    try:
        library = ctypes.CDLL(_FILE_NAMES.get(sys.platform, "libclblast.so.1"))
    except OSError as error:
        raise NoPeerError(f"CLBlast cannot be loaded ({error})") from error
    return Clblast("CLBlast, untuned", library, call)


def load_interface(timer: OpenclTimer) -> Peer:
    return Clblast("anyblas.clblast", clblast, lambda function, x: function(*x, timer.queue))
