"""Turns a launch's arguments into the parameters of an OpenCL kernel."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from anyblas._core.arguments import Argument, Memory, TensorMap, Value
from anyblas._core.operand import Number
from anyblas._core.plan import Launch, Plan
from anyblas._devices.packing import PART_FORMATS, pack_words, table_words, words_of

#: An address is a buffer's handle times this, plus an offset, so that overlaps can be computed.
BUFFER_SPAN = 1 << 64
#: What stands for a slot, among the buffers, for that of the tables.
TABLES = -1


class Parameter(NamedTuple):
    #: Takes a call's values, and its slots' buffers. Gives a buffer or None, or else bytes.
    make: Callable[[Sequence[Any], dict[int, Any]], Any]
    is_buffer: bool = False


def segment_sizes(plan: Plan) -> list[int]:
    """The bytes of each buffer of the workspace."""
    whole, last = divmod(plan.workspace_bytes, plan.segment_bytes or plan.workspace_bytes + 1)
    return [plan.segment_bytes or 0] * whole + ([last] if last else [])


def in_segments(plan: Plan) -> Sequence[Launch]:
    """The launches, with a slot for each segment of the workspace."""
    sizes = segment_sizes(plan)
    if len(sizes) <= 1:
        return plan.launches

    def moved(argument: Any) -> Any:
        if isinstance(argument, Value):
            return replace(argument, memory=moved(argument.memory))
        if not (isinstance(argument, Memory) and argument.slot == plan.workspace_slot):
            return argument
        length = sizes[0] // argument.itemsize
        segment = min(argument.offset // length, len(sizes) - 1)  # An empty view may be at the end.
        offset = argument.offset - segment * length
        return replace(argument, slot=plan.workspace_slot + segment, offset=offset)

    return [
        replace(launch, arguments={name: moved(x) for name, x in launch.arguments.items()})
        for launch in plan.launches
    ]


def parameters_of(launch: Launch) -> list[Parameter]:
    """All after the first."""
    has_tables = launch.has_tables
    parameters = [_buffer(TABLES)] if has_tables else []
    for argument in launch.arguments.values():
        parameters += _of_argument(argument, has_tables)
    return parameters


def _buffer(slot: int | None) -> Parameter:
    return Parameter(lambda values, buffers: None if slot is None else buffers[slot], True)


def _of_argument(argument: Argument, has_tables: bool) -> list[Parameter]:
    if isinstance(argument, Memory):
        return [_buffer(argument.slot), _layout(argument, has_tables)]
    if not isinstance(argument, Value):
        assert not isinstance(argument, TensorMap)
        words = pack_words(*words_of(argument, has_tables))
        return [Parameter(lambda values, buffers: words)]

    layout = _layout(argument.memory, has_tables).make
    number, pack = argument.number, struct.Struct(f"=2{PART_FORMATS[argument.part_type]}").pack

    def scalar(values: Sequence[Any], buffers: dict[int, Any]) -> Any:
        if isinstance(number, Number):
            parts = pack(values[number.real_slot], values[number.imaginary_slot])
        else:
            parts = pack(number, 0)
        return layout(values, buffers) + parts

    return [_buffer(argument.memory.slot), Parameter(scalar)]


def _layout(memory: Memory, has_tables: bool) -> Parameter:
    slot, offset, rest = memory.slot, memory.offset, pack_words(*memory.words[1:])
    table = pack_words(0, *table_words(memory)) if has_tables else b""
    pack = struct.Struct(f"={len(table)}sq{len(rest)}s").pack

    def layout(values: Sequence[Any], buffers: dict[int, Any]) -> bytes:
        # A kernel takes a whole buffer, so the array's start in it joins the layout's offset.
        start = 0 if slot is None else values[slot] % BUFFER_SPAN // memory.itemsize
        return pack(table, offset + start, rest)

    return Parameter(layout)
