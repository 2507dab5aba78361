"""Turns a launch's arguments into the parameters of an OpenCL kernel."""

import struct
from collections.abc import Callable, Sequence
from typing import Any

from anyblas._core.operand import Number
from anyblas._core.plan import Argument, Launch, Memory, TensorMap, Value
from anyblas._devices.packing import PART_FORMATS, pack_words, table_words

#: An address is a buffer's handle times this, plus an offset, so that overlaps can be computed.
BUFFER_SPAN = 1 << 64
#: What stands for a slot, among the buffers, for that of the tables.
TABLES = -1

#: Makes one kernel parameter from a call's values, and its slots' buffers.
_Maker = Callable[[Sequence[Any], dict[int, Any]], Any]


def makers_for(launch: Launch) -> list[_Maker]:
    """One for each parameter after the first."""
    has_tables = launch.listed_slot is not None
    makers: list[_Maker] = [lambda values, buffers: buffers[TABLES]] if has_tables else []
    for argument in launch.arguments.values():
        makers += _makers_of(argument, has_tables)
    return makers


def _makers_of(argument: Argument, has_tables: bool) -> list[_Maker]:
    if isinstance(argument, Memory):
        return _memory_makers(argument, has_tables)
    if not isinstance(argument, Value):
        assert not isinstance(argument, TensorMap)
        words = pack_words(argument)
        return [lambda values, buffers: words]

    pointer, layout = _memory_makers(argument.memory, has_tables)
    number, pack = argument.number, struct.Struct(f"=2{PART_FORMATS[argument.part_type]}").pack

    def scalar(values: Sequence[Any], buffers: dict[int, Any]) -> Any:
        if isinstance(number, Number):
            parts = pack(values[number.real_slot], values[number.imaginary_slot])
        else:
            parts = pack(number, 0)
        return layout(values, buffers) + parts

    return [pointer, scalar]


def _memory_makers(memory: Memory, has_tables: bool) -> list[_Maker]:
    slot, offset, rest = memory.slot, memory.layout[0], pack_words(memory.layout[1:])

    def layout(values: Sequence[Any], buffers: dict[int, Any]) -> bytes:
        # A kernel takes a whole buffer, so the array's start in it joins the layout's offset.
        start = 0 if slot is None else values[slot] % BUFFER_SPAN // memory.itemsize
        words = pack_words(offset + start) + rest
        return pack_words((0, *table_words(memory))) + words if has_tables else words

    return [lambda values, buffers: None if slot is None else buffers[slot], layout]
