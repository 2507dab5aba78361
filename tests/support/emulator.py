"""A CUDA device that is emulated on the host, so that CUDA's own paths are tested with no GPU.

It has shuffles, cooperating groups, tensor cores and TMA. It shows that a kernel's logic is right,
and says nothing of a GPU's ordering of memory, or of its speed.
"""

import ctypes
import re
import shutil
import struct
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from anyblas._arrays import READERS
from anyblas._arrays.numpy import NumpyLibrary
from anyblas._core.kernels import FAMILIES_FOLDER, source_of
from anyblas._core.memos import forget_memos
from anyblas._core.target import cuda_capabilities
from anyblas._devices.cache import cached_binary
from anyblas._devices.cuda_arguments import pack
from anyblas._devices.device import Accelerator
from tests.support.kits import NumpyKit
from tests.support.plans import A100
from tests.support.stage import POISON, Stage

_HEADER = Path(__file__).with_suffix(".h").read_text()
_TENSOR_CORES = Path(__file__).with_name("tensor_cores.h").read_text()
_COMMAND = "g++ -std=c++20 -O1 -w -U_FORTIFY_SOURCE -fno-strict-aliasing -shared -fPIC -x c++ -"
#: What stands for each inline instruction, by how it starts.
_INSTRUCTIONS = {
    '"st.global': "*pointer = bits;",
    '"ld.volatile': "parcel.words[w] = from[w], parcel.words[w + 1] = from[w + 1];",
    '"rcp.approx': "rough = 1 / x;",
    '"cp.async.c': "*to = *from;",
    '"cvt.f32.f16': "x = __builtin_bit_cast(_Float16, bits);",
    '"cvt.rn.f16.f32': "bits = __builtin_bit_cast(ushort, (_Float16)x);",
    '"cvt.rn.bf16': "uint u = as_uint(x); rounded = x != x ? ~0 : u + 32767 + u / 65536 % 2 >> 16;",
}
_ENTRY = """
extern "C" void run(const char *bytes, int groups, int size, int together) {{
    emulator::launch({}, bytes, groups, size, together);
}}
"""


def _as_plain_cpp(source):
    def plain(match):
        return next((x for start, x in _INSTRUCTIONS.items() if match[1].startswith(start)), ";")

    for name, stand_in in (("ampere", _TENSOR_CORES), ("hopper", "")):
        text = FAMILIES_FOLDER.joinpath(f"gemm/{name}.cuh").read_text()
        source = source.replace(re.split(r"#include.*", text)[-1], stand_in)
    product = r'asm volatile\("{ .reg .pred adds.*?"memory"\);'
    source = re.sub(
        product, "emulator::wgmma<WIDTH / 2>(sums, a, b, adds);", source, flags=re.DOTALL
    )
    source = re.sub(r"DEVICE Parcel peek.*", r"\g<0> emulator::poll();", source)
    source = re.sub(r'asm volatile\("" : .*\)\)', "(void)0", source)
    return re.sub(r'asm(?: volatile)?\((".*?"[^;]*)\);', plain, source)


@cache
def _entry_of(kernel):
    source = _HEADER + _as_plain_cpp(source_of(kernel)) + _ENTRY.format(kernel.entry)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.so")

        def build():
            subprocess.run([*_COMMAND.split(), "-o", path], input=source.encode(), check=True)
            return path.read_bytes()

        keys = {"source": source, "options": _COMMAND, "compiler": "g++", "target": "emulator"}
        path.write_bytes(cached_binary(build, **keys))
        return ctypes.CDLL(path).run


class Emulator(Accelerator):
    name = "emulator"
    #: Its few units and small cache bring each change of method down to small sizes.
    target = replace(
        A100,
        model="emulator",
        capabilities=cuda_capabilities(70, "V100"),
        units=6,
        cache_bytes=1 << 19,
    )

    def load(self, plan):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(_entry_of, {each.kernel for each in plan.launches}))

        def run(values, owners, stream):
            for launch in plan.launches:
                content, pointers, numbers, maps, _ = pack(launch, 8)
                arguments = bytearray(8) + content
                for code, index, slot in [("Q", *each) for each in pointers] + numbers:
                    struct.pack_into(code, arguments, index * struct.calcsize(code), values[slot])
                for place, x in maps:
                    fields = values[x.slot] + x.offset, x.itemsize, *x.sizes, *x.strides, *x.box
                    struct.pack_into("10q", arguments, place.start, *fields, x.rounds_to_tf32)
                cluster = launch.kernel.constants.get("CLUSTER", 1)
                sizes = (
                    launch.groups,
                    launch.group_size,
                    launch.groups if launch.cooperates else cluster,
                )
                _entry_of(launch.kernel)(bytes(arguments), *sizes)

        return run

    def with_workspace(self, program, plan):
        def run(values, owners, stream):
            workspace = np.full(plan.workspace_bytes, POISON, np.uint8)
            program([*values, workspace.ctypes.data], owners, stream)

        return run

    def order(self, earlier, later):
        """All work is done by the time that it is launched."""

    download = finish = None


class Emulated(np.ndarray):
    """An array on the emulator."""


class EmulatedLibrary(NumpyLibrary):
    place = Emulator()

    def describe(self, form):
        return replace(super().describe(form), place=self.place)

    def allocator(self, shape, dtype, order, place):
        return lambda stream, first: np.empty(shape, dtype, order).view(Emulated)

    def hand_over(self, result, first):
        return result


READERS[Emulated] = EmulatedLibrary().read


class EmulatedKit(NumpyKit):
    device = "emulator"

    def __init__(self):
        if not shutil.which("g++"):
            pytest.skip("the emulator needs g++")

    def view(self, *layout):
        return super().view(*layout).view(Emulated)

    def owns(self, array):
        return isinstance(array, Emulated)


@contextmanager
def emulating(target):
    """A stage whose plans are those of that GPU, if it had few units."""
    forget_memos()
    try:
        with mock.patch.object(EmulatedLibrary.place, "target", replace(target, units=4)):
            yield Stage(EmulatedKit())
    finally:
        forget_memos()
