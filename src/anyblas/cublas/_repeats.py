"""Repeats a C-style call that has been seen before, without its checks.

Most routines come down to one prepared call of the array interface. That is recorded under a key
with all that the checks and the body can depend on: the handle's settings, the integers, each
pointer's type, bounds and alignment, and which scalars are zero. So only the addresses and the
scalars' values are new.
"""

import ctypes
import numbers
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from anyblas._arrays import READERS
from anyblas._classic.pointers import Pointer, pointer_to
from anyblas._classic.views import RecordedRun, View, is_opencl
from anyblas._core.memos import CLEARERS
from anyblas._core.operand import PACK_BYTES
from anyblas._core.types import FLOAT32, FLOAT64, DType, is_complex, real_of
from anyblas._devices.device import HOST, Place
from anyblas._dispatch.selection import CHOICE
from anyblas.cublas._parameters import Array, Flag, Integer, Invocation, Kind, Number, Returned

_MOST_KNOWN = 4096
#: By the function's own key, and then the call's.
_KNOWN: "dict[tuple[Any, ...], _Known]" = {}
CLEARERS.append(_KNOWN.clear)
_NUMBERS = frozenset({float, complex, np.float32, np.float64, np.complex64, np.complex128})
_PARTS: dict[DType, Any] = {FLOAT32: ctypes.c_float, FLOAT64: ctypes.c_double}


@contextmanager
def working_on(place: Place) -> Iterator[None]:
    """A block in which arrays on the host are worked on that device."""
    token = CHOICE.set(place.name)
    try:
        yield
    finally:
        CHOICE.reset(token)


class _Replay(NamedTuple):
    run: Any
    values: list[Any]
    owners: list[Any]
    #: The slot of each view, its pointer's number, and the bytes from that to the view.
    views: list[tuple[int, int, int]]
    #: The slot of each scalar, and its number.
    scalars: list[tuple[int, int]]
    #: The pointers that lead to what is written.
    written: list[int]


class _Known(NamedTuple):
    #: Each scalar that is a value: its pointer's number, and what reads it.
    readers: list[tuple[int, Callable[[Any], Any]]]
    #: By which of those are zero.
    replays: dict[tuple[bool, ...], _Replay]


def _reader(dtype: DType, given: Any) -> Callable[[Any], Any]:
    """It gives the scalar as C would round it."""
    part = _PARTS[real_of(dtype)]
    if type(given) is int or type(given) in _NUMBERS:
        if is_complex(dtype):
            return lambda x: complex(part(x.real).value, part(x.imag).value)
        return lambda x: part(x).value
    if is_complex(dtype):
        return lambda address: complex(*(2 * part).from_address(address))
    return lambda address: part.from_address(address).value


class Repeats:
    """The calls of one function."""

    def __init__(self, kinds: Callable[[], dict[str, Kind]]) -> None:
        self._kinds = kinds

    @cached_property
    def _layout(self) -> tuple[int, Any, Any, list[tuple[int, bool]]]:
        """The count of arguments, how to take and pack the integers, and where the pointers are."""
        kinds = [*enumerate(self._kinds().values(), 1)]
        integers = [index for index, kind in kinds if isinstance(kind, Integer | Flag)]
        pointers = [(i, isinstance(kind, Number)) for i, kind in kinds if isinstance(kind, Array)]
        is_plain = len(integers) + len(pointers) == len(kinds) and len(integers) > 1
        pack = struct.Struct(f"{len(integers)}q").pack  # This refuses what only equals an integer.
        return len(kinds) + 1 if is_plain else -1, itemgetter(0, *integers), pack, pointers

    def _read(self, given: tuple[Any, ...]) -> tuple[Any, list[Any], list[Any]]:
        """The key, each pointer's address or scalar, and its library and owner if it has those."""
        _, take, pack, pointers = self._layout
        handle, *integers = take(given)
        state = handle._place, handle._stream, handle._pointer_mode, handle._math_mode
        key = [self, handle._is_open and not handle._nvidia, *state, pack(*integers)]
        values, owners = [], list[Any]()
        for index, is_scalar in pointers:
            value = given[index]
            kind, owner = type(value), None
            if kind in _NUMBERS or (is_scalar and kind is int):
                key.append(kind)
            elif kind is int:
                key.append(value % PACK_BYTES if value > 0 else value - 1)
            elif kind is Pointer:
                memory, dtype, value = value._memory, value.dtype, value.address
                key.append((dtype, value % PACK_BYTES, bool(value)))
                if memory:
                    key += memory.place, memory.unwritable, value - memory.start, memory.end - value
                    owner = memory.library, memory.owner
            elif value is None:
                key.append(None)
            else:
                form, value, held = READERS[kind](value)
                key.append(form)
                owner = form[0], held
            values.append(value)
            owners.append(owner)
        return tuple(key), values, owners

    def repeat(self, given: tuple[Any, ...]) -> bool:
        """Whether the call was known, and so has been made."""
        if len(given) != self._layout[0]:
            return False
        try:
            key, found, holders = self._read(given)
            readers, replays = _KNOWN[key]
            for number, read in readers:
                found[number] = read(found[number])
            run, values, owners, views, scalars, written = replays[
                tuple([not found[number] for number, _ in readers])
            ]
        except Exception:  # The full path says what is wrong, if anything is.
            return False
        values = values.copy()
        for slot, number, distance in views:
            values[slot] = found[number] + distance
        for slot, number in scalars:
            values[slot] = found[number]
        if given[0]._place is HOST:
            with working_on(HOST):
                run(owners, values, owners)
        else:
            run(owners, values, owners)
        for number in written:
            if holder := holders[number]:
                holder[0].note_write(holder[1])
        return True

    def learn(self, call: Invocation, arguments: dict[str, Any], runs: list[RecordedRun]) -> None:
        """Record a call that was one run, on the handle's device, of nothing but its arguments."""
        given, place, kinds = (*call.given.values(),), call.handle._place, self._kinds()
        if len(runs) != 1 or len(given) != self._layout[0] or is_opencl(place):
            return
        names = [name for name, kind in kinds.items() if isinstance(kind, Array)]
        run, taken, values, written = runs[0]
        views = {slot: x for slot, x in enumerate(taken) if isinstance(x, View)}
        if any(x.start.name not in names or x.start.place is not place for x in views.values()):
            return
        used = {view.start.name for view in views.values()}
        # What is returned, such as `info`, or is in a list, is more than that run's work.
        if any(isinstance(kinds[x], Returned) and x not in used for x in names):
            return
        if call.returned is not None or any(isinstance(x, list | tuple) for x in given):
            return
        by_value = [
            x for x in names if isinstance(kinds[x], Number) and not isinstance(arguments[x], View)
        ]
        if not all(self._is_readable(call, name, arguments[name]) for name in by_value):
            return

        key, found, _ = self._read(given)
        readers = [(names.index(x), _reader(arguments[x].dtype, call.given[x])) for x in by_value]
        slots = {x: [i for i, each in enumerate(taken) if each is arguments[x]] for x in by_value}
        # The body may have made something else of a scalar, and two may be one object.
        if len({*map(tuple, slots.values())} - {()}) < len(slots):
            return
        replay = _Replay(
            run,
            values,
            [
                (None, replace(views[slot].start, memory=None), None) if slot in views else None
                for slot in range(len(taken))
            ],
            [
                (slot, number := names.index(view.start.name), view.start.address - found[number])
                for slot, view in views.items()
            ],
            [(slot, names.index(name)) for name, own in slots.items() for slot in own],
            [names.index(name) for name in written],
        )
        if len(_KNOWN) >= _MOST_KNOWN:
            _KNOWN.clear()
        known = _KNOWN.setdefault(key, _Known(readers, {}))
        known.replays[tuple(not arguments[name] for name in by_value)] = replay

    @staticmethod
    def _is_readable(call: Invocation, name: str, value: Any) -> bool:
        given = call.given[name]
        if not isinstance(value, np.generic) or real_of(value.dtype) not in _PARTS:
            return False
        if isinstance(given, numbers.Number | np.generic):
            return type(given) in {int, *_NUMBERS}
        memory = pointer_to(given, name)._memory
        return not memory or memory.place is HOST
