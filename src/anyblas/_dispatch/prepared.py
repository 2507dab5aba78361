"""All that is left to do in a call whose arguments have been seen in the same forms before."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

from anyblas._arrays.library import Allocator, Library
from anyblas._core.operation import Operation
from anyblas._devices.device import HOST, Accelerator, Program, Stream
from anyblas._dispatch.call import Call
from anyblas._dispatch.hazards import Hazards, Meetings, Overlaps
from anyblas._dispatch.offload import run_elsewhere, with_uploads
from anyblas._dispatch.planning import load_on_device, load_on_host
from anyblas._dispatch.selection import chosen_device

#: Takes a call's arguments, a new list of their addresses and numbers, and one of their owners.
Run: TypeAlias = Callable[[Any, list[Any], list[Any]], Any]


class PreparedCall:
    """Holds no array and no address. Its runner is the hot path of the whole library."""

    def __init__(
        self,
        call: Call,
        operation: Operation,
        libraries: dict[int, Library],
        repeats: set[int],
        again: Callable[[Sequence[Any]], Any],
    ) -> None:
        """`libraries` is by slot. The slots in `repeats` hold the same object as the last.

        `again` calls the same routine, with the same flags, on other arguments.
        """
        self._call, self._operation, self._repeats, self._again = call, operation, repeats, again
        signature, place = call.signature, call.first.place
        self._checks = call.checks
        self._padding = (0,) * (signature.workspace_slot - len(signature.parameters))

        first_library = libraries[call.first.operand.slot]
        maker = first_library.library_of_results(place)
        self._hand_over, self._locate = first_library.hand_over, maker.locate
        self._allocators: list[tuple[int, Allocator]] = []
        for array, order in call.allocated:
            new = array.operand
            self._allocators.append((new.slot, maker.allocator(new.shape, new.dtype, order, place)))
            libraries[new.slot] = maker
        written = [array.operand.slot for array in call.written]
        self._write_notes = [
            (slot, libraries[slot].note_write) for slot in written if libraries[slot].NOTES_WRITES
        ]

        #: The work goes on the stream of this array.
        self._leader_slot = written[0] if written else call.first.operand.slot
        self._leader = leader = libraries[self._leader_slot]
        #: The arrays whose own work may be on other streams.
        self._foreign = [
            (slot, library)
            for slot, library in libraries.items()
            if library is not leader or library.ORDERS_EACH_ARRAY
        ]
        self._hazards = Hazards(call, operation)
        self._programs: dict[Overlaps, Program] = {}

    def runner(self) -> Run:
        call, place = self._call, self._call.first.place
        if not isinstance(place, Accelerator):
            return self._run_from_host
        if HOST in [array.place for array in call.arrays.values()]:
            return partial(self._upload_scalars, place)
        if call.signature.results != 1 or self._foreign:
            return partial(self._run_on_device, place)
        return self._run_to_new(place) if self._allocators else self._run_to_given(place)

    def _run_to_new(self, place: Accelerator) -> Run:
        """`_run_on_device` for one library and one new result, where each microsecond shows."""
        padding, checks, stream_of = self._padding, self._checks, self._leader.stream
        ((slot, allocate),), locate, leader = self._allocators, self._locate, self._leader_slot
        # Loaded now, so that `run` does not keep this object alive for the collector to scan.
        program = self._program(frozenset())

        def run(arguments: Any, values: list[Any], owners: list[Any]) -> Any:
            values += padding
            for check in checks:
                check(values)
            stream = stream_of(owners[leader], place)
            result = allocate(stream, arguments[0])
            values[slot], owners[slot] = locate(result)
            program(values, owners, stream)
            return result

        return run

    def _run_to_given(self, place: Accelerator) -> Run:
        """The same for a given `out`. It falls back if an input overlaps that, without being it."""
        padding, checks, stream_of = self._padding, self._checks, self._leader.stream
        note_write = self._write_notes[0][1] if self._write_notes else None
        in_place: Meetings = ()
        windows, same = [], {*self._repeats, self._leader_slot}
        for pair, out, other, low, high in self._hazards.windows:
            if out in same and other in same:
                in_place += ((pair, 0),)
            else:
                windows.append((out, other, low, high))
        program: Program | None = None

        def run(arguments: Any, values: list[Any], owners: list[Any]) -> Any:
            nonlocal program
            for out, other, low, high in windows:
                if low < values[other] - values[out] < high:
                    return self._run_on_device(place, arguments, values, owners)
            values += padding
            for check in checks:
                check(values)
            program = program or self._program(self._hazards.overlaps(in_place))
            program(values, owners, stream_of(owners[-1], place))
            if note_write:
                note_write(owners[-1])
            return arguments[-1]

        return run

    def _run_on_device(
        self, place: Accelerator, arguments: Any, values: list[Any], owners: list[Any]
    ) -> Any:
        self._check(values)
        program = self._program(self._hazards.overlaps_at(values))
        stream = self._leader.stream(owners[self._leader_slot], place)
        if self._allocators:
            arguments = self._allocate(arguments, values, owners, stream)
        for slot, library in self._foreign:
            library.acquire(owners[slot], place, stream)
        program(values, owners, stream)
        for slot, library in self._foreign:
            library.release(owners[slot], place, stream)
        return self._finish(arguments, owners)

    def _run_from_host(self, arguments: Any, values: list[Any], owners: list[Any]) -> Any:
        place = chosen_device()
        self._check(values)
        overlaps = self._hazards.overlaps_at(values)
        results = self._allocate(arguments, values, owners, None)
        if isinstance(place, Accelerator):
            run_elsewhere(self._call, self._again, arguments, values, place)
        else:
            self._program(overlaps)(values, owners, None)
        return self._finish(results, owners)

    def _upload_scalars(
        self, place: Accelerator, arguments: Any, values: list[Any], owners: list[Any]
    ) -> Any:
        self._check(values)
        if any(x.place is HOST and x.operand.rank for x in self._call.arrays.values()):
            place.refuse_capture(self._leader.stream(owners[self._leader_slot], place))
        return self._again(with_uploads(self._call, arguments, values, place))

    def _program(self, overlaps: Overlaps) -> Program:
        if program := self._programs.get(overlaps):
            return program
        call, place = self._call, self._call.first.place
        if isinstance(place, Accelerator):
            program = load_on_device(call, self._operation, overlaps, place, self._leader)
        else:
            program = load_on_host(call, self._operation, overlaps)
        return self._programs.setdefault(overlaps, program)

    def _check(self, values: list[Any]) -> None:
        values += self._padding
        for check in self._checks:
            check(values)

    def _allocate(
        self, arguments: Sequence[Any], values: list[Any], owners: list[Any], stream: Stream
    ) -> list[Any]:
        arguments = list(arguments)
        for slot, allocate in self._allocators:
            arguments[slot] = allocate(stream, arguments[0])
            values[slot], owners[slot] = self._locate(arguments[slot])
        return arguments

    def _finish(self, arguments: Any, owners: Sequence[Any]) -> Any:
        for slot, note_write in self._write_notes:
            note_write(owners[slot])
        for slot, _ in self._allocators:
            arguments[slot] = self._hand_over(arguments[slot], arguments[0])
        count = self._call.signature.results
        return arguments[-1] if count == 1 else tuple(arguments[len(arguments) - count :]) or None
