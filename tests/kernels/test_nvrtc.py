"""Every kernel family compiles for CUDA. This needs no GPU."""

from pathlib import Path

import numpy as np
import pytest

import anyblas
from anyblas._core.kernels import FAMILIES_FOLDER, kernel_of, source_of
from tests.support.plans import A100, H100, Recorder, call_every_family
from tests.support.reference import TYPES, S, over_types


def kernels_for(target, *dtypes):
    device = Recorder(target)
    for dtype in dtypes:
        call_every_family(device, dtype)
    return {launch.kernel for launch in device.launches}


def test_the_sample_reaches_every_kernel_file():
    reached = {kernel.file for target in (A100, H100) for kernel in kernels_for(target, *TYPES)}
    folder = Path(FAMILIES_FOLDER)
    present = {x.relative_to(folder).as_posix() for x in folder.rglob("*.c[lu]")}
    assert present - reached == {"common/spin.cl", "gemm/gemm_cpu.cl"}


def test_a_type_that_the_table_lacks_does_not_compile():
    nvrtc = pytest.importorskip("anyblas._devices.nvrtc", reason="needs the extra cuda13 or cuda12")
    device = Recorder(H100)
    anyblas.axpy(device.array(S, 9), device.array(S, 9))
    known = device.launches[0].kernel
    constants = {name: x for name, x in known.constants.items() if not name.startswith("OUTPUT")}
    unknown = kernel_of(known.file, known.entry, **constants, OUTPUT=np.dtype("datetime64"))
    with pytest.raises(anyblas.DeviceError, match="not in the table of types"):
        nvrtc.compile_image(source_of(unknown), "sm_90")


@pytest.mark.slow
@over_types()
@pytest.mark.parametrize("target", [A100, H100], ids=lambda each: each.architecture)
def test_kernels_compile(target, dtype):
    nvrtc = pytest.importorskip("anyblas._devices.nvrtc", reason="needs the extra cuda13 or cuda12")
    for kernel in kernels_for(target, dtype):
        assert kernel.entry.encode() in nvrtc.compile_image(source_of(kernel), target.architecture)
