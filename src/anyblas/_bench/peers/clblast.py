"""CLBlast's C interface, with whatever parameters it ships for the device."""

import ctypes
import ctypes.util
from collections.abc import Callable
from typing import Any

import numpy as np

from anyblas._bench.cases import Case
from anyblas._bench.peers.peer import Peer, capitalised, classic_name
from anyblas._bench.problem import Flag, Problem
from anyblas._bench.timers import OpenclTimer

#: Each kind of flag's first value, and its letters in the order of its enum.
_ENUMS = {"trans": (111, "NTC"), "uplo": (121, "UL"), "diag": (131, "NU"), "side": (141, "LR")}
_COLUMN_MAJOR = 102


class Clblast(Peer):
    name = "CLBlast, untuned"

    def __init__(self, library: ctypes.CDLL, queue: Any) -> None:
        self._library, self._queue = library, ctypes.c_void_p(queue.int_ptr)

    def bind(self, case: Case, problem: Problem) -> Callable[[], object] | None:
        name = classic_name(case, problem)
        name = f"i{name[1:].capitalize()}" if problem.name == "iamax" else capitalised(name)
        function = getattr(self._library, f"CLBlast{name}", None)
        # It would sum half precision in half precision, which is another problem.
        if function is None or case.letter == "H":
            return None
        if name in ("iCamax", "iZamax"):  # Before version 1.6 these look at the real parts alone.
            return None
        arguments = list(problem.arguments)
        if problem.result is not None:
            # It wants room for a complex result, even where it writes a real one.
            self._result = type(problem.result)(problem.result.queue, 2, problem.result.dtype)
            arguments.insert(1, self._result)
        layout = [] if case.group == "level1" else [_COLUMN_MAJOR]
        translated = [*layout, *(part for each in arguments for part in _translated(each))]

        def run() -> Any:
            return function(*translated, ctypes.byref(self._queue), None)

        return None if run() else run  # It declares routines and types that it lacks.

    def result(self, problem: Problem) -> Any:
        values = self._result.get()
        return values.view("u4")[0] if problem.name == "iamax" else values[0]


def _translated(argument: Any) -> list[Any]:
    if isinstance(argument, Flag):
        first, letters = _ENUMS[argument.kind]
        return [first + letters.index(argument.letter)]
    if isinstance(argument, int):
        return [ctypes.c_size_t(argument)]
    if isinstance(argument, np.complexfloating):
        part = np.ctypeslib.as_ctypes_type(argument.real.dtype)
        pair = type("Pair", (ctypes.Structure,), {"_fields_": (("re", part), ("im", part))})
        return [pair(argument.real, argument.imag)]
    if isinstance(argument, np.generic):
        return [np.ctypeslib.as_ctypes(np.asarray(argument))]
    offset = argument.offset // argument.dtype.itemsize
    return [ctypes.c_void_p(argument.base_data.int_ptr), ctypes.c_size_t(offset)]


def load(timer: OpenclTimer) -> Peer | None:
    path = ctypes.util.find_library("clblast")
    return Clblast(ctypes.CDLL(path), timer.queue) if path else None
