"""A CUDA device that is emulated on the host, so that CUDA's own paths are tested with no GPU.

It has shuffles and cooperating groups, but no tensor cores. It shows that a kernel's logic is
right, and says nothing of a GPU's ordering of memory, or of its speed.
"""

import ctypes
import re
import shutil
import struct
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from anyblas._arrays import READERS
from anyblas._arrays.numpy import NumpyLibrary
from anyblas._core.kernels import source_of
from anyblas._core.target import cuda_capabilities
from anyblas._devices.cache import cached_binary
from anyblas._devices.cuda_arguments import pack
from anyblas._devices.device import Accelerator
from tests.support.kits import NumpyKit
from tests.support.plans import A100
from tests.support.stage import POISON

_HEADER = Path(__file__).with_suffix(".h").read_text()
_COMMAND = "g++ -std=c++20 -O1 -w -U_FORTIFY_SOURCE -fno-strict-aliasing -shared -fPIC -x c++ -"
#: What stands for each inline instruction, by how it starts.
_INSTRUCTIONS = {'"st.global': "*pointer = bits;", '"cp.async.c': "*to = *from;"}
_ENTRY = """
extern "C" void run(const char *bytes, int groups, int size, bool together) {{
    emulator::launch({}, bytes, groups, size, together);
}}
"""


def _as_plain_cpp(source):
    def plain(match):
        return next((x for start, x in _INSTRUCTIONS.items() if match[1].startswith(start)), ";")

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
        A100, model="emulator", capabilities=cuda_capabilities(70), units=6, cache_bytes=1 << 19
    )

    def load(self, plan):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(_entry_of, {each.kernel for each in plan.launches}))

        def run(values, owners, stream):
            for launch in plan.launches:
                content, pointers, numbers, _ = pack(launch, 8)
                arguments = bytearray(8) + content
                for code, index, slot in [("Q", *each) for each in pointers] + numbers:
                    struct.pack_into(code, arguments, index * struct.calcsize(code), values[slot])
                sizes = launch.groups, launch.group_size, launch.cooperates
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
