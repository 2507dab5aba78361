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

from cuda.bindings import driver

from anyblas._core.operand import Number
from anyblas._core.plan import Argument, Launch, Memory, TensorMap, Value
from anyblas._devices.cuda_driver import Context, bare_function, call, failure
from anyblas._devices.packing import PART_FORMATS, pack_words, table_words
from anyblas._devices.tensor_maps import TENSOR_MAP_BYTES, encoder

_CONFIG_BYTES = 56
_ARGUMENTS_START = 64
_TABLE_BYTES = 24
_MOST_ARGUMENT_BYTES = 4096

#: A CUlaunchAttribute that lets a kernel start before the previous one ends. See dialect.h.
_EARLY_START = ctypes.create_string_buffer(struct.pack("=i4xi60x", 6, 1))


class _ThreadBuffers(threading.local):
    def __init__(self) -> None:
        packed = ctypes.create_string_buffer(_ARGUMENTS_START + _MOST_ARGUMENT_BYTES)
        start = ctypes.addressof(packed)
        # The launch's `extra` list: the arguments' buffer, then its size, then the end.
        extra = (ctypes.c_void_p * 5)(1, start + _ARGUMENTS_START, 2, start + _CONFIG_BYTES, 0)
        context = (ctypes.c_void_p * 1)()
        self.buffers = packed, ctypes.byref(packed), ctypes.byref(extra), context


_THREAD = _ThreadBuffers()

#: Takes a call's values, its owners, its stream and its scratch memory's address.
Launcher = Callable[..., None]


def bind(
    launch: Launch,
    function: int,
    groups: range,
    slots: int,
    context: Context,
    *,
    starts_early: bool,
) -> Launcher:
    """The launch of some of the groups, for calls that bring a value for each of `slots` slots."""
    tensors = [each for each in launch.arguments.values() if isinstance(each, TensorMap)]
    # Tensor maps come first. Their alignment is that of an address, which only the driver knows.
    padding = call(driver.cuFuncGetParamInfo, function, 1) - 8 if tensors else 0
    has_tables = launch.listed_slot is not None
    layout = _Layout(stream_index=slots + 1, tensor_maps=len(tensors), has_tables=has_tables)
    sizes = (len(groups), 1, 1, launch.group_size, 1, 1, launch.dynamic_local_bytes)
    layout.constant(struct.pack("=7I4x", *sizes))
    layout.variable("Q", layout.stream_index)
    layout.constant(struct.pack("=QI4x", ctypes.addressof(_EARLY_START), starts_early))
    table_bytes = _TABLE_BYTES * len(launch.memories) if has_tables else 0
    size = 8 + padding + table_bytes + sum(map(_size_of, launch.arguments.values()))
    layout.constant(pack_words(size))
    layout.constant(pack_words(groups.start) + bytes(padding))
    for argument in launch.arguments.values():
        layout.argument(argument)

    pack_into = struct.Struct("=" + "".join(layout.formats)).pack_into
    # pack_into first takes the buffer and an offset, which come last among the sources.
    gather, constants = itemgetter(-1, -2, *layout.indices), layout.constants
    launch_kernel, handle = bare_function("cuLaunchKernelEx"), ctypes.c_void_p(function)
    encoders = [(each.slot, encoder(each)) for each in tensors]

    get_context, wanted_context = bare_function("cuCtxGetCurrent"), context.handle

    def launcher(values: list[Any], owners: object, stream: int, scratch: int = 0) -> None:
        packed, config, extra, current = _THREAD.buffers
        get_context(current)
        if current[0] != wanted_context:
            with context:
                return launcher(values, owners, stream, scratch)
        sources: list[Any] = [*values, scratch, stream, *constants, 0, packed]
        for slot, encode in encoders:
            sources.insert(-2, encode(sources[slot]))
        pack_into(*gather(sources))
        if status := launch_kernel(config, handle, None, extra):
            raise failure(status, "launching a kernel")
        return None

    return launcher


class _Layout:
    """A struct's format, and each item's index among the values, stream, constants and maps."""

    def __init__(self, stream_index: int, tensor_maps: int, has_tables: bool) -> None:
        self._has_tables = has_tables
        self._next_map = -tensor_maps - 2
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
        elif isinstance(argument, TensorMap):
            self.variable(f"{TENSOR_MAP_BYTES}s", self._next_map)
            self._next_map += 1
        else:
            self.constant(pack_words(argument))

    def _memory(self, memory: Memory) -> None:
        self._address(memory.slot)
        if self._has_tables:
            self._address(memory.slot if memory.table else None)
            self.constant(pack_words(table_words(memory)))
        self.constant(pack_words(memory.layout))

    def _address(self, slot: int | None) -> None:
        if slot is None:
            self.constant(pack_words(0))
        else:
            self.variable("Q", slot)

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
    return TENSOR_MAP_BYTES if isinstance(argument, TensorMap) else len(pack_words(argument))
