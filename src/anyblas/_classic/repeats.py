"""Repeats a C-style call that has been seen before, without its checks.

Most routines come down to one prepared call of the array interface. That is recorded under a key
with all that the checks and the body can depend on: the settings, the integers, each pointer's
type, bounds and alignment, and which scalars are zero. So only the addresses and the scalars'
values are new. An interface reads those as one list, in which each has its *number*.
"""

import ctypes
import struct
from collections.abc import Callable, Hashable
from dataclasses import replace
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from anyblas._classic.views import RecordedRun, View, is_opencl
from anyblas._core.memos import CLEARERS
from anyblas._core.types import FLOAT32, FLOAT64, DType, is_complex, real_of
from anyblas._devices.device import Place

#: The types of a scalar that is given as itself, besides `int`, which may be an address.
NUMBERS = frozenset({float, complex, np.float32, np.float64, np.complex64, np.complex128})
_PARTS: dict[DType, Any] = {FLOAT32: ctypes.c_float, FLOAT64: ctypes.c_double}
_MOST_KNOWN = 4096


class Replay(NamedTuple):
    run: Any
    values: list[Any]
    #: By slot. A view's owner has its start, with no reference to its memory.
    owners: list[Any]
    #: The slot of each view, its pointer's number, and the bytes from that to the view.
    views: list[tuple[int, int, int]]
    #: The slot of each scalar, and its number.
    scalars: list[tuple[int, int]]
    #: The pointers that lead to what is written.
    written: list[int]


class _Known(NamedTuple):
    #: Each scalar's number, and what reads it.
    readers: list[tuple[int, Callable[[Any], Any]]]
    #: By which of those are zero.
    replays: dict[tuple[bool, ...], Replay]


_KNOWN: dict[Hashable, _Known] = {}
CLEARERS.append(_KNOWN.clear)


def packer(positions: list[int]) -> Callable[[tuple[Any, ...]], bytes]:
    """Packs two or more integer arguments into a key. It raises for a float, even 1.0."""
    take, pack = itemgetter(*positions), struct.Struct(f"{len(positions)}q").pack
    return lambda given: pack(*take(given))


def recall(key: Hashable, found: list[Any]) -> tuple[Replay, list[Any]]:
    """The run, and the values for it. It raises KeyError for a call that is not known."""
    readers, replays = _KNOWN[key]
    for number, read in readers:
        found[number] = read(found[number])
    replay = replays[tuple([not found[number] for number, _ in readers])]
    values = replay.values.copy()
    for slot, number, distance in replay.views:
        values[slot] = found[number] + distance
    for slot, number in replay.scalars:
        values[slot] = found[number]
    return replay, values


def remember(
    key: Hashable,
    found: dict[str, Any],
    scalars: dict[str, tuple[Any, bool]],
    recorded: RecordedRun,
    place: Place,
) -> None:
    """Keep a run, if it was on that device and took nothing but the call's own arguments.

    `scalars` has what the body got for each, and whether the caller gave it by its address.
    """
    (run, taken, values, written), number_of = recorded, [*found].index
    starts = {slot: x.start for slot, x in enumerate(taken) if isinstance(x, View)}
    if any(start.name not in found or start.place is not place for start in starts.values()):
        return
    if any(real_of(value.dtype) not in _PARTS for value, _ in scalars.values()):
        return
    slots = {x: [i for i, each in enumerate(taken) if each is scalars[x][0]] for x in scalars}
    # The body may have made something else of a scalar, and two may be one object.
    if len({*map(tuple, slots.values())} - {()}) < len(slots):
        return

    owners: list[Any] = [None] * len(taken)
    for slot, start in starts.items():
        stream = None if is_opencl(place) else start.stream  # A queue is not to be kept alive.
        owners[slot] = None, replace(start, memory=None, stream=stream), None
    views = [(slot, number_of(x.name), x.address - found[x.name]) for slot, x in starts.items()]
    numbered = [(slot, number_of(name)) for name, own in slots.items() for slot in own]
    readers = [(number_of(name), _reader(x.dtype, far)) for name, (x, far) in scalars.items()]
    if len(_KNOWN) >= _MOST_KNOWN:
        _KNOWN.clear()
    zeros = tuple(not value for value, _ in scalars.values())
    replay = Replay(run, values, owners, views, numbered, [*map(number_of, written)])
    _KNOWN.setdefault(key, _Known(readers, {})).replays[zeros] = replay


def _reader(dtype: DType, is_address: bool) -> Callable[[Any], Any]:
    """It gives the scalar as C would round it."""
    part = _PARTS[real_of(dtype)]
    if not is_address:
        if is_complex(dtype):
            return lambda x: complex(part(x.real).value, part(x.imag).value)
        return lambda x: part(x).value
    if is_complex(dtype):
        return lambda address: complex(*(2 * part).from_address(address))
    return lambda address: part.from_address(address).value
