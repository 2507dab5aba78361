"""All that is left to do in a call whose arguments have been seen in the same forms before."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from anyblas._core.operand import Scratch
from anyblas._core.operations import Operation
from anyblas._devices.device import HOST, Accelerator, Program
from anyblas._dispatch.call import Call
from anyblas._dispatch.hazards import Hazards, Meetings, Overlaps
from anyblas._dispatch.lowering import lower
from anyblas._dispatch.selection import chosen_device
from anyblas._dispatch.staging import run_elsewhere, with_uploads


class PreparedCall:
    """Holds no array and no address. `run` is the hot path of the whole library."""

    def __init__(
        self,
        call: Call,
        operation: Operation,
        repeats: set[int],
        again: Callable[[Sequence[Any]], Any],
    ) -> None:
        """The slots in `repeats` hold the same object as the last.

        `again` calls the same routine, with the same flags, on other arguments.
        """
        self._call, self._again = call, again
        signature, self._place = call.signature, call.first.place
        self._checks = call.checks
        self._padding = (0,) * (signature.scratch_slot - len(signature.parameters))
        self._allocations = [
            (
                array.operand.slot,
                array.library.allocator(
                    array.operand.shape, array.operand.dtype, order, self._place
                ),
                array.library.read,
            )
            for array, order in call.allocated
        ]
        self._hand_over = call.first.library.hand_over
        self._first_result = len(signature.parameters) - signature.results
        self._result_count = signature.results
        self._write_notes = [
            (array.operand.slot, array.library.note_write)
            for array in call.written
            if array.library.NOTES_WRITES
        ]

        leader = call.written[0] if call.written else call.first
        self._leader_slot, self._stream_of = leader.operand.slot, leader.library.stream
        self._guests = [
            (array.operand.slot, array.library)
            for array in (*call.arrays.values(), *(array for array, _ in call.allocated))
            if array.library is not leader.library or array.library.ORDERS_EACH_ARRAY
        ]

        hazards = Hazards(call, operation)
        self._windows = hazards.windows
        self._overlaps = lru_cache(maxsize=16)(hazards.overlaps)
        self._program = cache(lambda overlaps: _build(call, operation, overlaps))
        self._program_for = lru_cache(maxsize=16)(lambda met: self._program(self._overlaps(met)))

        #: Takes the arguments, a new list of their addresses and numbers, and one of their owners.
        self.run = self._run_on_device
        if self._place is HOST:
            self.run = self._run_from_host
        elif any(array.place is HOST for array in call.arrays.values()):
            self.run = self._upload_scalars
        elif signature.results == 1 and not (self._allocations or self._guests):
            self.run = self._shortcut({*repeats, len(signature.parameters) - 1})

    def _shortcut(self, same: set[int]) -> Callable[..., Any]:
        """`_run_on_device` for one library and a given `out`, where each microsecond shows.

        It serves while no two arrays meet but those in the slots that hold the `same` one.
        """
        padding, checks = self._padding, self._checks
        stream_of, place = self._stream_of, self._place
        note_write = self._write_notes[0][1] if self._write_notes else None
        in_place = tuple((x[0], 0) for x in self._windows if same.issuperset(x[1:3]))
        windows = [x[1:] for x in self._windows if not same.issuperset(x[1:3])]
        program: Program | None = None

        def run(arguments: Any, values: list[Any], owners: list[Any]) -> Any:
            nonlocal program
            for out, other, low, high in windows:
                if low < values[other] - values[out] < high:
                    return self._run_on_device(arguments, values, owners)
            values += padding
            for check in checks:
                check(values)
            program = program or self._program_for(in_place)
            program(values, owners, stream_of(owners[-1], place))
            if note_write:
                note_write(owners[-1])
            return arguments[-1]

        return run

    def _run_on_device(self, arguments: Any, values: list[Any], owners: list[Any]) -> Any:
        values += self._padding
        for check in self._checks:
            check(values)
        program, place = self._program_for(self._meetings(values)), self._place
        stream = self._stream_of(owners[self._leader_slot], place)
        if self._allocations:
            arguments = self._allocate(arguments, values, owners, stream)
        if self._guests:
            for slot, library in self._guests:
                library.acquire(owners[slot], place, stream)
            program(values, owners, stream)
            for slot, library in self._guests:
                library.release(owners[slot], place, stream)
        else:
            program(values, owners, stream)
        return self._finish(arguments, owners)

    def _run_from_host(self, arguments: Any, values: list[Any], owners: list[Any]) -> Any:
        place = chosen_device()
        values += self._padding
        for check in self._checks:
            check(values)
        overlaps = self._overlaps(self._meetings(values))
        results = self._allocate(arguments, values, owners, None)
        if isinstance(place, Accelerator):
            run_elsewhere(self._call, self._again, arguments, values, place)
        else:
            self._program(overlaps)(values, owners, None)
        return self._finish(results, owners)

    def _upload_scalars(self, arguments: Any, values: list[Any], owners: list[Any]) -> Any:
        assert isinstance(self._place, Accelerator)
        if any(x.place is HOST and x.operand.rank for x in self._call.arrays.values()):
            self._place.refuse_capture(self._stream_of(owners[self._leader_slot], self._place))
        return self._again(with_uploads(self._call, arguments, values, self._place))

    def _meetings(self, values: list[Any]) -> Meetings:
        meetings: Meetings = ()
        for pair, out, other, low, high in self._windows:
            if low < values[other] - values[out] < high:
                meetings += ((pair, values[other] - values[out]),)
        return meetings

    def _allocate(
        self, arguments: Sequence[Any], values: list[Any], owners: list[Any], stream: Any
    ) -> list[Any]:
        arguments = list(arguments)
        for slot, allocate, read in self._allocations:
            arguments[slot] = allocate(stream)
            _, values[slot], owners[slot] = read(arguments[slot])
        return arguments

    def _finish(self, arguments: Any, owners: Sequence[Any]) -> Any:
        for slot, note_write in self._write_notes:
            note_write(owners[slot])
        for slot, _, _ in self._allocations:
            arguments[slot] = self._hand_over(arguments[slot])
        if self._result_count == 1:
            return arguments[-1]
        return tuple(arguments[self._first_result :]) or None


def _build(call: Call, operation: Operation, overlaps: Overlaps) -> Program:
    place, scratch = call.first.place, Scratch(call.signature.scratch_slot)
    steps = lower(operation, dict(overlaps), call.scalar_types, scratch)
    # Each side is imported on first use, which keeps SciPy and the tuning tables out of start-up.
    program: Program
    if isinstance(place, Accelerator):
        program = place.load(import_module("anyblas._planners").plan(steps, place.target, scratch))
    else:
        program = import_module("anyblas._host").load(steps, scratch)
    return program
