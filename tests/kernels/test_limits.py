"""The shipped tuning fits small devices. The kernels are built for them, but not run."""

from dataclasses import replace
from itertools import product

import pytest

import anyblas
from anyblas._core.kernels import source_of
from anyblas._devices import open_named
from tests.support.kits import has_device
from tests.support.plans import CPU, SMALL_GPU, Recorder, call_every_family, with_float64
from tests.support.reference import D, H, S, Z

WITHOUT_FLOAT64 = "#undef cl_khr_fp64\n#define double forbidden\n"
#: Large groups with little local memory, as in NVIDIA's OpenCL and in Intel's.
WIDE_GPUS = [
    replace(with_float64(SMALL_GPU), model=f"{size}KB", max_group_size=1024, local_bytes=size << 10)
    for size in (32, 48)
]


@pytest.mark.slow
@pytest.mark.skipif(not has_device("opencl"), reason="no opencl device")
@pytest.mark.parametrize(
    ("target", "dtype"),
    [
        (SMALL_GPU, H),
        (SMALL_GPU, S),
        (with_float64(SMALL_GPU), Z),
        (CPU, Z),
        *product(WIDE_GPUS, (D, Z)),
    ],
    ids=lambda each: getattr(each, "model", str(each)),
)
def test_every_kernel_fits(target, dtype):
    cl, place = pytest.importorskip("pyopencl"), open_named("opencl", "name")
    device, programs = Recorder(target), {}
    call_every_family(device, dtype)
    if dtype != H:
        anyblas.getrf(device.array(dtype, 600, 600))
        anyblas.geqrf(device.array(dtype, 600, 600))
        anyblas.potrf(device.array(dtype, 600, 600), uplo="L")
    for launch in device.launches:
        source = WITHOUT_FLOAT64 * (not target.has_type(Z)) + source_of(launch.kernel)
        if source not in programs:
            programs[source] = cl.Program(place.context, source).build("-w", cache_dir=False)
        kernel = cl.Kernel(programs[source], launch.kernel.entry)
        taken = kernel.get_work_group_info(cl.kernel_work_group_info.LOCAL_MEM_SIZE, place.hardware)
        assert taken <= target.local_bytes, launch.kernel
        assert launch.group_size <= target.max_group_size, launch.kernel


def test_float64_is_refused_where_there_is_none():
    with pytest.raises(anyblas.DeviceError, match="has no float64"):
        anyblas.nrm2(Recorder(SMALL_GPU).array(D, 5))
