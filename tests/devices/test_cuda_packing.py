"""What the driver is handed, held against where the compiler has put each parameter."""

import ctypes
import struct
from collections import namedtuple

import pytest

import anyblas
from anyblas._core.arguments import Batch, Memory, TensorMap, Value
from anyblas._core.kernels import source_of
from anyblas._core.operand import Number, Operand, Table
from anyblas._core.plan import Launch
from anyblas._core.workspace import Workspace
from anyblas._families.level1.operations import Copy
from anyblas._families.planning import plan
from tests.support.plans import H100, Recorder, call_every_family
from tests.support.reference import H, S, Z, over_types

nvrtc = pytest.importorskip("anyblas._devices.nvrtc", reason="needs the extra cuda13 or cuda12")
cuda_launch = pytest.importorskip("anyblas._devices.cuda_launch")

STREAM = 0xABCDEF
#: Each slot's own value, which serves as an address and, exactly, as a number.
VALUES = [0x1000 * (slot + 1) for slot in range(32)]
Handed = namedtuple("Handed", "grid group local_bytes stream starts_early arguments")


class Context:
    def attempt(self, function, *arguments):
        return function(*arguments)


def parameter_spans(image, entry):
    """Each parameter's bytes among the arguments, from the attributes in a cubin's ELF section."""
    (table,), (count, names) = (
        struct.unpack_from("Q", image, 40),
        struct.unpack_from("2H", image, 60),
    )
    sections = [struct.unpack_from("I20xQQ", image, table + 64 * i) for i in range(count)]
    wanted, strings = f".nv.info.{entry}\0".encode(), sections[names][1]
    at, size = next(x[1:] for x in sections if image.startswith(wanted, strings + x[0]))
    spans, end = {}, at + size
    while at < end:
        form, attribute, length = struct.unpack_from("2BH", image, at)
        if attribute == 0x17:  # EIATTR_KPARAM_INFO
            ordinal, offset, bits = struct.unpack_from("4x2HI", image, at + 4)
            spans[ordinal] = slice(offset, offset + (bits >> 18))
        at += 4 + length * (form == 4)
    return [span for _, span in sorted(spans.items())]


def tensor_map(tensor, address, context=None):
    return struct.pack("q", address + tensor.offset) * 16


def handed(monkeypatch, launches, second_offset=8):
    """What a driver would receive when the launches run."""
    received = []

    def launch_kernel(config, function, parameters, extra):
        *sizes, stream, _, attributes = struct.unpack("=7I4xQQI", ctypes.string_at(config, 52))
        _, start, _, size, _ = extra._obj
        arguments = ctypes.string_at(start, ctypes.c_size_t.from_address(size).value)
        received.append(Handed(sizes[:3], sizes[3:6], sizes[6], stream, attributes, arguments))

    monkeypatch.setattr(cuda_launch, "bare_function", lambda name: launch_kernel)
    monkeypatch.setattr(cuda_launch, "encoded", tensor_map)
    functions = {each.kernel: cuda_launch.Function(None, second_offset) for each in launches}
    cuda_launch.bind(launches, functions, Context(), can_start_early=True)(VALUES, [], STREAM)
    return received


def words(*values):
    return struct.pack(f"{len(values)}q", *values)


def expected_parameters(argument, has_tables):
    match argument:
        case Memory(slot, itemsize, offset, strides, conjugated, batch_strides, table, curves):
            address = 0 if slot is None else VALUES[slot]
            listing = (address, table.offset, itemsize.bit_length() - 1) if table else (0, 0, -1)
            layout = offset, *strides, conjugated, *batch_strides, *curves
            return [words(address), words(*listing * has_tables, *layout)]
        case Value(memory, number, part_type):
            pointer, layout = expected_parameters(memory, has_tables)
            is_given = isinstance(number, Number)
            parts = (
                (VALUES[number.real_slot], VALUES[number.imaginary_slot])
                if is_given
                else (number, 0)
            )
            return [pointer, layout + struct.pack(f"2{part_type.char}", *parts)]
        case TensorMap():
            return [tensor_map(argument, VALUES[argument.slot])]
        case Batch(shape):
            return [words(argument.count, *shape, *[0] * has_tables)]
        case tuple():
            return [words(*argument)]
    return [words(argument)]


def check_launch(monkeypatch, launch):
    image = nvrtc.compile_image(source_of(launch.kernel), H100.architecture)
    spans = parameter_spans(image, launch.kernel.entry)
    (given,) = handed(monkeypatch, [launch], spans[1].start)
    expected = [words(0)]
    for argument in launch.arguments.values():
        expected += expected_parameters(argument, launch.has_tables)
    assert [given.arguments[span] for span in spans] == expected, launch.kernel.entry
    assert len(given.arguments) == spans[-1].stop
    sizes = [launch.groups, 1, 1], [launch.group_size, 1, 1], launch.dynamic_local_bytes
    assert given[:4] == (*sizes, STREAM)


@over_types(H, S, Z)
def test_each_argument_lies_where_its_kernel_reads_it(monkeypatch, dtype):
    device = Recorder(H100)
    call_every_family(device, dtype)
    for launch in {each.kernel.entry: each for each in device.launches}.values():
        check_launch(monkeypatch, launch)


def test_tables_of_pointers(monkeypatch):
    out, x = (Operand(slot, S, (9,), (4,)).listed(5, Table(16 * slot, 4)) for slot in (0, 1))
    (launch,) = plan([Copy(out=out, x=x)], H100, Workspace(2)).launches
    assert launch.has_tables
    check_launch(monkeypatch, launch)


def test_a_launch_too_long_for_the_grid_goes_in_parts(monkeypatch):
    device = Recorder(H100)
    anyblas.copy(device.array(S, 9))
    short, most = device.launches[0], cuda_launch.MOST_GROUPS
    long = Launch(short.kernel, most + 5, short.group_size, short.arguments)
    found = [
        (x.grid[0], x.starts_early, x.arguments[:8]) for x in handed(monkeypatch, [short, long])
    ]
    assert found == [(short.groups, 0, words(0)), (most, 1, words(0)), (5, 1, words(most))]
