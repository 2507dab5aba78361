"""Launches CUDA kernels with as little host time as Python allows.

All that a launch needs lies in one record: a CUlaunchConfig, the size of the kernel's arguments,
and then those arguments. A call copies the record's template, and fills only the blanks.
"""

import ctypes
import struct
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from cuda.bindings import driver

from anyblas._core.arguments import TensorMap
from anyblas._core.kernels import Kernel
from anyblas._core.plan import Launch
from anyblas._devices.cuda_arguments import pack
from anyblas._devices.cuda_driver import Context, bare_function, call, failure
from anyblas._devices.device import Program
from anyblas._devices.packing import PART_FORMATS, WORD_BYTES
from anyblas._devices.tensor_maps import encoded

MOST_GROUPS = 2**31 - 1
#: The grid, the group, the local bytes, the stream's blank and the attributes of a CUlaunchConfig.
#: Then the size of the arguments, and the first of them: the index of the first group.
_HEADER = struct.Struct("=7I12xQI4xqq")
#: Where these lie in a record, in bytes.
_STREAM, _SIZE, _ARGUMENTS = 32, 56, 64
_MOST_ARGUMENT_BYTES = 4096

#: A CUlaunchAttribute that lets a kernel start before the previous one ends. See dialect.h.
_EARLY_START = ctypes.create_string_buffer(struct.pack("=i4xi60x", 6, 1))
#: And one that holds a kernel back until all its groups can be resident.
_COOPERATIVE = ctypes.create_string_buffer(struct.pack("=i4xi60x", 2, 1))
#: The records that no call is filling. A call that takes one needs no lock.
_IDLE_RECORDS: list[tuple[Any, ...]] = []


class Function(NamedTuple):
    """A loaded kernel."""

    #: As ctypes passes it.
    handle: Any
    #: Where its second parameter starts among the arguments' bytes.
    second_offset: int


def function_in(module: Any, launch: Launch) -> Function:
    function = call(driver.cuModuleGetFunction, module, launch.kernel.entry.encode())
    limit = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    call(driver.cuFuncSetAttribute, function, limit, launch.dynamic_local_bytes)
    # Tensor maps come first. They are aligned by their address, which only the driver knows.
    has_maps = any(isinstance(each, TensorMap) for each in launch.arguments.values())
    offset = call(driver.cuFuncGetParamInfo, function, 1) if has_maps else WORD_BYTES
    return Function(ctypes.c_void_p.from_param(int(function)), offset)


def bind(
    launches: Sequence[Launch],
    functions: Mapping[Kernel, Function],
    context: Context,
    can_start_early: bool,
) -> Program:
    steps: list[tuple[Any, ...]] = []
    for position, launch in enumerate(launches):
        handle, offset = functions[launch.kernel]
        words, pointers, numbers, maps, starts = pack(launch, _ARGUMENTS + offset)
        # A graph takes a cooperative kernel's arguments only one by one.
        listed = tuple(starts) if launch.cooperates else None
        arguments = bytes(offset - WORD_BYTES) + words
        starts_early = can_start_early and position > 0 and launch.starts_early
        for first in range(0, launch.groups, MOST_GROUPS):
            template = _header(launch, first, starts_early, len(arguments)) + arguments
            steps.append((handle, slice(len(template)), template, pointers, numbers, maps, listed))
    launch_kernel, stream_word = bare_function("cuLaunchKernelEx"), _STREAM // WORD_BYTES
    attempt = context.attempt

    def run(values: list[Any], owners: Sequence[Any], stream: int) -> None:
        try:
            record = _IDLE_RECORDS.pop()
        except IndexError:
            record = _new_record()
        content, words, parts, config, extra, address = record
        for handle, start, template, pointers, numbers, maps, listed in steps:
            content[start] = template
            words[stream_word] = stream
            for index, slot in pointers:
                words[index] = values[slot]
            for code, index, slot in numbers:
                parts[code][index] = values[slot]
            for span, tensor in maps:
                content[span] = encoded(tensor, values[tensor.slot], context)
            if listed is None:
                status = attempt(launch_kernel, config, handle, None, extra)
            else:
                status = attempt(launch_kernel, config, handle, _addresses(address, listed), None)
            if status:
                raise failure(status, "launching a kernel")
        _IDLE_RECORDS.append(record)

    return run


def _header(launch: Launch, first_group: int, starts_early: bool, later_bytes: int) -> bytes:
    groups = min(launch.groups - first_group, MOST_GROUPS)
    sizes = groups, 1, 1, launch.group_size, 1, 1, launch.dynamic_local_bytes
    attribute = _COOPERATIVE if launch.cooperates else _EARLY_START
    attributes = ctypes.addressof(attribute), launch.cooperates or starts_early
    return _HEADER.pack(*sizes, *attributes, WORD_BYTES + later_bytes, first_group)


@cache
def _addresses(record: int, starts: tuple[int, ...]) -> Any:
    """The launch's `kernelParams` list."""
    addresses = record + _ARGUMENTS, *(record + each * WORD_BYTES for each in starts)
    return (ctypes.c_void_p * len(addresses))(*addresses)


def _new_record() -> tuple[Any, ...]:
    """Its bytes, words and scalars in each format, two of a launch's arguments, and its address."""
    content: Any = memoryview(bytearray(_ARGUMENTS + _MOST_ARGUMENT_BYTES))
    parts = {code: content.cast(code) for code in PART_FORMATS.values()}
    first = ctypes.c_char.from_buffer(content)
    start = ctypes.addressof(first)
    # The launch's `extra` list: the arguments, then their size, then the end.
    extra = (ctypes.c_void_p * 5)(1, start + _ARGUMENTS, 2, start + _SIZE, 0)
    return content, content.cast("Q"), parts, ctypes.byref(first), ctypes.byref(extra), start
