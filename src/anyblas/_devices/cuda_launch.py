"""Launches CUDA kernels with as little host time as Python allows.

Everything that a launch needs is packed by one call into a buffer that belongs to the thread: a
CUlaunchConfig, the size of the kernel's arguments, and then those arguments.
"""

import ctypes
import struct
import threading
from dataclasses import dataclass
from functools import cache
from operator import itemgetter
from typing import Any

from anyblas._core.operand import Number
from anyblas._core.plan import Launch, Memory, Value
from anyblas._devices.cuda_driver import bare_function
from anyblas._devices.packing import PART_FORMATS, pack_words

_CONFIG_BYTES = 56
_ARGUMENTS_START = 64
_MOST_ARGUMENT_BYTES = 4096

#: A CUlaunchAttribute that lets a kernel start before the previous one ends. See dialect.h.
_EARLY_START = ctypes.create_string_buffer(struct.pack("=i4xi60x", 6, 1))


class _ThreadBuffers(threading.local):
    def __init__(self) -> None:
        packed = ctypes.create_string_buffer(_ARGUMENTS_START + _MOST_ARGUMENT_BYTES)
        start = ctypes.addressof(packed)
        # The launch's `extra` list: the arguments' buffer, then its size, then the end.
        extra = (ctypes.c_void_p * 5)(1, start + _ARGUMENTS_START, 2, start + _CONFIG_BYTES, 0)
        answer = (ctypes.c_uint64 * 1)()  # For what the driver returns through a pointer.
        self.buffers = packed, extra, answer


THREAD = _ThreadBuffers()


@cache
def launch_function() -> Any:
    return bare_function("cuLaunchKernelEx", *[ctypes.c_void_p] * 4)


@dataclass(frozen=True, slots=True)
class BoundLaunch:
    """A launch that lacks only what each call brings."""

    function: int
    #: Picks what `pack_into` takes from a list of the call's values, its stream and the constants.
    gather: Any
    pack_into: Any


class Binder:
    """Binds the launches of one plan, and collects their constants."""

    def __init__(self, slots: int) -> None:
        self._stream_index = slots
        self.constants: list[bytes] = []
        self._formats: list[str] = []
        self._indices: list[int] = []

    def bind(
        self, launch: Launch, function: int, groups: range, *, starts_early: bool
    ) -> BoundLaunch:
        self._formats, self._indices = [], []
        sizes = (len(groups), 1, 1, launch.group_size, 1, 1, launch.dynamic_local_bytes)
        self._constant(struct.pack("=7I4x", *sizes))
        self._variable("Q", self._stream_index)
        self._constant(struct.pack("=QI4x", ctypes.addressof(_EARLY_START), starts_early))
        self._constant(pack_words(8 + sum(map(_size_of, launch.arguments.values()))))
        self._constant(pack_words(groups.start))
        for argument in launch.arguments.values():
            if isinstance(argument, Value):
                self._memory(argument.memory)
                self._number(argument)
            elif isinstance(argument, Memory):
                self._memory(argument)
            else:
                self._constant(pack_words(argument))
        layout = struct.Struct("=" + "".join(self._formats))
        return BoundLaunch(function, itemgetter(*self._indices), layout.pack_into)

    def _memory(self, memory: Memory) -> None:
        if memory.slot is None:
            self._constant(pack_words(0))
        else:
            self._variable("Q", memory.slot)
        self._constant(pack_words(memory.layout))

    def _number(self, value: Value) -> None:
        part = PART_FORMATS[value.part_type]
        if isinstance(value.number, Number):
            self._variable(part, value.number.real_slot)
            self._variable(part, value.number.imaginary_slot)
        else:
            self._constant(struct.pack(f"=2{part}", value.number, 0))

    def _variable(self, code: str, index: int) -> None:
        self._formats.append(code)
        self._indices.append(index)

    def _constant(self, content: bytes) -> None:
        # Neighbouring constants become one, since packing costs by the item.
        if self._indices and self._indices[-1] > self._stream_index:
            content = self.constants.pop() + content
            del self._formats[-1], self._indices[-1]
        self.constants.append(content)
        self._variable(f"{len(content)}s", self._stream_index + len(self.constants))


def _size_of(argument: Any) -> int:
    if isinstance(argument, Value):
        return _size_of(argument.memory) + 2 * argument.part_type.itemsize
    if isinstance(argument, Memory):
        return 8 + _size_of(argument.layout)
    return len(pack_words(argument))
