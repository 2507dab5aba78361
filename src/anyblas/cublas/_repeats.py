"""What a cuBLAS call is known by, when it is repeated. See _classic/repeats.py."""

import ctypes
import numbers
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from anyblas._arrays import READERS
from anyblas._classic.pointers import Pointer, pointer_to
from anyblas._classic.repeats import NUMBERS, packer, recall, remember
from anyblas._classic.views import RecordedRun, View, is_opencl
from anyblas._core.operand import PACK_BYTES
from anyblas._devices.device import HOST, Place
from anyblas._dispatch.selection import CHOICE
from anyblas.cublas._parameters import (
    Array,
    Flag,
    HostStatus,
    Integer,
    Invocation,
    Kind,
    Number,
    Returned,
)


@contextmanager
def working_on(place: Place) -> Iterator[None]:
    """A block in which arrays on the host are worked on that device."""
    token = CHOICE.set(place.name)
    try:
        yield
    finally:
        CHOICE.reset(token)


class Repeats:
    """The calls of one function."""

    def __init__(self, kinds: Callable[[], dict[str, Kind]]) -> None:
        self._kinds = kinds

    @cached_property
    def _layout(self) -> tuple[int, Any, list[tuple[int, bool]]]:
        """The count of arguments, the integers' packer, and where the pointers are."""
        kinds = [*enumerate(self._kinds().values(), 1)]
        integers = [index for index, kind in kinds if isinstance(kind, Integer | Flag)]
        pointers = [(i, isinstance(kind, Number)) for i, kind in kinds if isinstance(kind, Array)]
        is_plain = len(integers) + len(pointers) == len(kinds) and len(integers) > 1
        return (len(kinds) + 1, packer(integers), pointers) if is_plain else (-1, None, [])

    @cached_property
    def _statuses(self) -> list[int]:
        """The numbers of the pointers that lead to a HostStatus."""
        arrays = [kind for kind in self._kinds().values() if isinstance(kind, Array)]
        return [number for number, kind in enumerate(arrays) if isinstance(kind, HostStatus)]

    def _read(self, given: tuple[Any, ...]) -> tuple[Any, list[Any], list[Any]]:
        """The key, each pointer's address or scalar, and its library and owner if it has those."""
        (_, pack, pointers), handle = self._layout, given[0]
        state = handle._place, handle._stream, handle._pointer_mode, handle._math_mode
        key = [self, handle._is_open and not handle._nvidia, *state, pack(given)]
        values, owners = [], list[Any]()
        for index, is_scalar in pointers:
            value = given[index]
            kind, owner = type(value), None
            if kind in NUMBERS or (is_scalar and kind is int):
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
            (run, _, owners, _, _, written), values = recall(key, found)
        except Exception:  # The full path says what is wrong, if anything is.
            return False
        if given[0]._place is HOST:
            with working_on(HOST):
                run(owners, values, owners)
        else:
            run(owners, values, owners)
        for number in self._statuses:
            ctypes.c_int.from_address(found[number]).value = 0
        for number in written:
            if holder := holders[number]:
                holder[0].note_write(holder[1])
        return True

    def learn(self, call: Invocation, arguments: dict[str, Any], runs: list[RecordedRun]) -> None:
        """Record a call whose whole work was one run."""
        given, place, kinds = (*call.given.values(),), call.handle._place, self._kinds()
        if len(runs) != 1 or len(given) != self._layout[0] or is_opencl(place):
            return
        names = [name for name, kind in kinds.items() if isinstance(kind, Array)]
        used = {x.start.name for x in runs[0].arguments if isinstance(x, View)}
        used |= {names[number] for number in self._statuses}
        # What is returned, or is in a list, is more than that run's work.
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
        scalars = {x: (arguments[x], type(call.given[x]) not in {int, *NUMBERS}) for x in by_value}
        remember(key, dict(zip(names, found, strict=True)), scalars, runs[0], place)

    @staticmethod
    def _is_readable(call: Invocation, name: str, value: Any) -> bool:
        given = call.given[name]
        if not isinstance(value, np.generic):
            return False
        if isinstance(given, numbers.Number | np.generic):
            return type(given) in {int, *NUMBERS}
        memory = pointer_to(given, name)._memory
        return not memory or memory.place is HOST
