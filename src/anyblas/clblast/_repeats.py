"""What a CLBlast call is known by, when it is repeated. See _classic/repeats.py."""

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

from anyblas._classic.functions import marks_of
from anyblas._classic.pointers import Memory
from anyblas._classic.repeats import NUMBERS, packer, recall, remember
from anyblas._classic.views import Argument, RecordedRun
from anyblas._devices import backend


class _Layout(NamedTuple):
    length: int
    pack: Callable[[tuple[Any, ...]], bytes]
    #: The position of each buffer or scalar, and whether it is a buffer.
    others: dict[str, tuple[int, bool]]
    #: The modules for OpenCL's devices and arrays, which load its driver.
    devices: Any
    arrays: Any

    def read(self, given: tuple[Any, ...]) -> tuple[list[Any], list[Any], list[Any]]:
        """The key, each buffer's address or scalar, and each buffer's owner."""
        queue, values, owners = given[-1], [], list[Any]()
        key = [self.devices.device_in(queue.context, queue.device), type(queue), self.pack(given)]
        for index, is_buffer in self.others.values():
            value = given[index]
            form, value, owner = (
                self.arrays.read_any(value) if is_buffer else (type(value), value, None)
            )
            key.append(form)
            values.append(value)
            owners.append(owner)
        return key, values, owners


class Repeats:
    """The calls of one function."""

    def __init__(self, body: Callable[..., Any]) -> None:
        self._body = body

    @cached_property
    def _layout(self) -> _Layout | None:
        """None unless it takes only integers, buffers, scalars and last a queue."""
        types = {name: marks[-1] for name, marks in marks_of(self._body).items()}
        integers = [i for i, x in enumerate(types.values()) if x.startswith(("size_t", "CLBlast"))]
        others = {
            name: (i, kind == "cl_mem")
            for i, (name, kind) in enumerate(types.items())
            if kind in ("cl_mem", "{type}", "{real}")
        }
        if len(integers) + len(others) + 1 != len(types) or [*types][-1] != "queue":
            return None
        arrays = import_module("anyblas._arrays.pyopencl")
        return _Layout(len(types), packer(integers), others, backend("opencl"), arrays)

    def repeat(self, given: tuple[Any, ...]) -> Any:
        """If the call is known it is made, and this gives its event. Otherwise None."""
        try:
            if not (layout := self._layout) or len(given) != layout.length:
                return None
            key, found, holders = layout.read(given)
            replay, values = recall((self, *key), found)
        except Exception:  # The full path says what is wrong, if anything is.
            return None
        owners, place, queue = replay.owners.copy(), key[0], given[-1]
        for slot, number, _ in replay.views:
            holder, known = holders[number], owners[slot][1]
            # An Array has events, which the call must wait for and add to.
            is_bare = holder[1] is None
            memory = None if is_bare else Memory(place, layout.arrays.LIBRARY, holder, 0, 0)
            start = Argument(known.name, 0, known.dtype, place, memory, queue)
            owners[slot] = holder[0], start, None
        replay.run(owners, values, owners)
        return layout.devices.cl.enqueue_marker(queue)

    def learn(
        self, given: dict[str, Any], arguments: dict[str, Any], runs: list[RecordedRun]
    ) -> None:
        """Record a call whose whole work was one run."""
        if len(runs) != 1 or not (layout := self._layout):
            return
        scalars = {}
        for name, (_, is_buffer) in layout.others.items():
            if is_buffer:  # One that the routine leaves unused may be anything.
                is_readable = isinstance(getattr(arguments[name], "start", None), Argument)
            else:
                is_readable = type(given[name]) in {int, *NUMBERS}
                scalars[name] = arguments[name], False
            if not is_readable:
                return
        key, found, _ = layout.read((*given.values(),))
        by_name = dict(zip(layout.others, found, strict=True))
        remember((self, *key), by_name, scalars, runs[0], key[0])
