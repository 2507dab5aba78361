"""Launches CUDA kernels with as little host time as Python allows.

Everything that a launch needs is packed by one call into a buffer that belongs to the thread: a
CUlaunchConfig, the size of the kernel's arguments, and then those arguments.
"""

import ctypes
import struct
import threading
from collections.abc import Callable
from operator import itemgetter
from typing import Any

from anyblas._core.operand import Number
from anyblas._core.plan import Argument, Launch, Memory, Value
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
        self.buffers = packed, ctypes.byref(packed), ctypes.byref(extra)


_THREAD = _ThreadBuffers()

#: Takes a call's values, its scratch memory's address and its stream. Returns the driver's status.
Launcher = Callable[[list[Any], int, int], int]


def bind(
    launch: Launch, function: int, groups: range, slots: int, *, starts_early: bool
) -> Launcher:
    """The launch of some of the groups, for calls that bring a value for each of `slots` slots."""
    layout = _Layout(stream_index=slots + 1)
    sizes = (len(groups), 1, 1, launch.group_size, 1, 1, launch.dynamic_local_bytes)
    layout.constant(struct.pack("=7I4x", *sizes))
    layout.variable("Q", layout.stream_index)
    layout.constant(struct.pack("=QI4x", ctypes.addressof(_EARLY_START), starts_early))
    layout.constant(pack_words(8 + sum(map(_size_of, launch.arguments.values()))))
    layout.constant(pack_words(groups.start))
    for argument in launch.arguments.values():
        layout.argument(argument)

    pack_into, gather = (
        struct.Struct("=" + "".join(layout.formats)).pack_into,
        itemgetter(*layout.indices),
    )
    constants, handle = layout.constants, ctypes.c_void_p(function)
    launch_kernel = bare_function("cuLaunchKernelEx")

    def launcher(values: list[Any], scratch: int, stream: int) -> int:
        packed, config, extra = _THREAD.buffers
        pack_into(packed, 0, *gather([*values, scratch, stream, *constants]))
        status: int = launch_kernel(config, handle, None, extra)
        return status

    return launcher


class _Layout:
    """A struct's format, and each item's index among a call's values, stream and the constants."""

    def __init__(self, stream_index: int) -> None:
        self.stream_index = stream_index
        self.formats: list[str] = []
        self.indices: list[int] = []
        self.constants: list[bytes] = []

    def argument(self, argument: Argument) -> None:
        if isinstance(argument, Value):
            self._memory(argument.memory)
            self._number(argument)
        elif isinstance(argument, Memory):
            self._memory(argument)
        else:
            self.constant(pack_words(argument))

    def _memory(self, memory: Memory) -> None:
        if memory.slot is None:
            self.constant(pack_words(0))
        else:
            self.variable("Q", memory.slot)
        self.constant(pack_words(memory.layout))

    def _number(self, value: Value) -> None:
        part = PART_FORMATS[value.part_type]
        if isinstance(value.number, Number):
            self.variable(part, value.number.real_slot)
            self.variable(part, value.number.imaginary_slot)
        else:
            self.constant(struct.pack(f"=2{part}", value.number, 0))

    def variable(self, code: str, index: int) -> None:
        self.formats.append(code)
        self.indices.append(index)

    def constant(self, content: bytes) -> None:
        # Neighbouring constants become one, since packing costs by the item.
        if self.indices and self.indices[-1] > self.stream_index:
            content = self.constants.pop() + content
            del self.formats[-1], self.indices[-1]
        self.constants.append(content)
        self.variable(f"{len(content)}s", self.stream_index + len(self.constants))


def _size_of(argument: Argument) -> int:
    if isinstance(argument, Value):
        return _size_of(argument.memory) + 2 * argument.part_type.itemsize
    if isinstance(argument, Memory):
        return 8 + _size_of(argument.layout)
    return len(pack_words(argument))
