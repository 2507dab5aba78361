"""Launches CUDA kernels with as little host time as Python allows.

All that a launch needs lies in one record: a CUlaunchConfig, the size of the kernel's arguments,
and then those arguments. Each thread has its own copy, in which a call fills only the blanks.
"""

import ctypes
import struct
import threading
from collections.abc import Sequence
from typing import Any

from cuda.bindings import driver

from anyblas._core.operand import Number
from anyblas._core.plan import Argument, Launch, Memory, TensorMap, Value
from anyblas._devices.cuda_driver import Context, bare_function, call, failure
from anyblas._devices.device import Program
from anyblas._devices.packing import PART_FORMATS, pack_words, table_words
from anyblas._devices.tensor_maps import TENSOR_MAP_BYTES, encoder

#: Where these lie in a record.
_STREAM, _SIZE, _ARGUMENTS = 32, 56, 64

#: A CUlaunchAttribute that lets a kernel start before the previous one ends. See dialect.h.
_EARLY_START = ctypes.create_string_buffer(struct.pack("=i4xi60x", 6, 1))


def bind(
    launch: Launch, function: int, groups: range, context: Context, *, starts_early: bool
) -> Program:
    """The launch of some of the groups. Scratch memory is a slot like any other."""
    record = _Record(launch, function, groups, starts_early)
    own = _ThreadCopy(record)
    encoders = [(place, each.slot, encoder(each, context)) for place, each in record.maps]
    launch_kernel, handle = bare_function("cuLaunchKernelEx"), ctypes.c_void_p.from_param(function)

    def launcher(values: list[Any], owners: Sequence[Any], stream: int) -> None:
        content, streams, blanks, config, extra = own.parts
        streams[0] = stream
        for view, index, slot in blanks:
            view[index] = values[slot]
        for place, slot, encode in encoders:
            content[place] = encode(values[slot])
        # The driver refuses a kernel of another context, which is quicker than to ask each time.
        if not own.had_context or launch_kernel(config, handle, None, extra):
            own.had_context = context.is_current()
            with context:
                if status := launch_kernel(config, handle, None, extra):
                    raise failure(status, "launching a kernel")

    return launcher


class _Record:
    """A launch's bytes, with zeros where each call has something of its own."""

    def __init__(self, launch: Launch, function: int, groups: range, starts_early: bool) -> None:
        sizes = len(groups), 1, 1, launch.group_size, 1, 1, launch.dynamic_local_bytes
        early = ctypes.addressof(_EARLY_START), starts_early
        self.content = bytearray(struct.pack("=7I12xQI12xq", *sizes, *early, groups.start))
        #: Each blank's format, its index among items of that format, and the slot that fills it.
        self.blanks: list[tuple[Any, int, int]] = []
        self.maps: list[tuple[slice, TensorMap]] = []
        self._has_tables = launch.listed_slot is not None

        # Tensor maps come first. They are aligned by their address, which only the driver knows.
        if any(isinstance(each, TensorMap) for each in launch.arguments.values()):
            self.content += bytes(call(driver.cuFuncGetParamInfo, function, 1) - 8)
        for argument in launch.arguments.values():
            self._add(argument)
        self.content[_SIZE:_ARGUMENTS] = pack_words(len(self.content) - _ARGUMENTS)

    def _add(self, argument: Argument) -> None:
        if isinstance(argument, Value):
            self._add(argument.memory)
            self._add_number(argument.number, PART_FORMATS[argument.part_type])
        elif isinstance(argument, Memory):
            self._add_blank("Q", argument.slot)
            if self._has_tables:
                self._add_blank("Q", argument.slot if argument.table else None)
                self._add(table_words(argument))
            self._add(argument.layout)
        elif isinstance(argument, TensorMap):
            start = len(self.content)
            self.maps.append((slice(start, start + TENSOR_MAP_BYTES), argument))
            self.content += bytes(TENSOR_MAP_BYTES)
        else:
            self.content += pack_words(argument)

    def _add_number(self, number: Number | int, part: str) -> None:
        if isinstance(number, Number):
            self._add_blank(part, number.real_slot)
            self._add_blank(part, number.imaginary_slot)
        else:
            self.content += struct.pack(f"=2{part}", number, 0)

    def _add_blank(self, code: str, slot: int | None) -> None:
        size = struct.calcsize(code)
        if slot is not None:
            self.blanks.append((code, len(self.content) // size, slot))
        self.content += bytes(size)


class _ThreadCopy(threading.local):
    def __init__(self, record: _Record) -> None:
        content = memoryview(bytearray(record.content))
        views = {code: content.cast(code) for code, _, _ in record.blanks}
        blanks = [(views[code], index, slot) for code, index, slot in record.blanks]
        first = ctypes.c_char.from_buffer(content)
        start = ctypes.addressof(first)
        # The launch's `extra` list: the arguments, then their size, then the end.
        extra = (ctypes.c_void_p * 5)(1, start + _ARGUMENTS, 2, start + _SIZE, 0)
        streams = content[_STREAM:].cast("Q")
        self.parts = content, streams, blanks, ctypes.byref(first), ctypes.byref(extra)
        #: Whether the device's context was the thread's when it last asked.
        self.had_context = False
