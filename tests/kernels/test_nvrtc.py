"""Every kernel family compiles for CUDA. This needs no GPU."""

from importlib.resources import files

import pytest

from anyblas._kernels import source_of
from tests.support.plans import A100, H100, Recorder, call_every_family
from tests.support.reference import TYPES, over_types


def kernels_for(target, *dtypes):
    device = Recorder(target)
    for dtype in dtypes:
        call_every_family(device, dtype)
    return {launch.kernel for launch in device.launches}


def test_the_sample_reaches_every_kernel_file():
    reached = {kernel.file for target in (A100, H100) for kernel in kernels_for(target, *TYPES)}
    present = {
        x.name for x in files("anyblas._kernels").iterdir() if x.name.endswith((".cl", ".cu"))
    }
    assert present - reached == {"spin.cl", "gemm_cpu.cl"}


@over_types()
@pytest.mark.parametrize("target", [A100, H100], ids=lambda each: each.architecture)
def test_kernels_compile(target, dtype):
    nvrtc = pytest.importorskip("anyblas._devices.nvrtc", reason="needs the extra cuda13 or cuda12")
    for kernel in kernels_for(target, dtype):
        assert kernel.entry.encode() in nvrtc.compile_cubin(source_of(kernel), target.architecture)
