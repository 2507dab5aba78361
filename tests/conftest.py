import os
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.emulator import EmulatedKit
from tests.support.kits import KITS, has_device, has_float64, is_present, open_kit
from tests.support.stage import Stage

# PoCL would compile each kernel a second time, for its exact launch.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
os.environ.pop("ANYBLAS_DEVICE", None)
os.environ["ANYBLAS_TUNING_FILE"] = str(Path(__file__).with_name("no-such-tuning.json"))

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("ANYBLAS_TEST_EXAMPLES", "25")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

NO_KERNELS = (
    "NO KERNEL WAS TESTED: there is no OpenCL or CUDA device. Install an OpenCL driver "
    "(pocl-opencl-icd on Debian and Ubuntu, pocl from Homebrew or conda-forge) and run again."
)


def pytest_addoption(parser):
    parser.addoption(
        "--require",
        default="",
        help=f"Kits that must be present and not skipped, separated by commas: {', '.join(KITS)}.",
    )


def pytest_configure(config):
    for name in filter(None, config.getoption("require").split(",")):
        if name not in KITS or not is_present(name):
            raise pytest.UsageError(f"--require names {name}, which is not present")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each type costs a compilation of each kernel, so on a device only float32 is quick."""
    for item in items:
        given = getattr(getattr(item, "callspec", None), "params", {})
        kits = [given.get(name) for name in ("kit", "stage", "any_stage", "accelerator", "kind")]
        is_on_device = any(isinstance(x, str) and KITS.get(x, ("host",))[0] != "host" for x in kits)
        is_on_device = is_on_device or given.get("any_stage") == "emulator"
        dtype = given.get("dtype", getattr(given.get("tile"), "dtype", "float32"))
        if is_on_device and (dtype != "float32" or item.get_closest_marker("slow_on_devices")):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """A test is skipped if it needs double precision of an OpenCL device that has none."""
    try:
        return (yield)
    except Exception as error:
        causes = getattr(error, "exceptions", [error])  # Hypothesis may group several.
        refusals = [re.search(r"has no (float64|complex128)", str(x)) for x in causes]
        if all(refusals) and not has_float64("opencl"):
            pytest.skip("the OpenCL device has no float64")
        raise


def pytest_terminal_summary(terminalreporter):
    terminalreporter.line(f"Kits present: {', '.join(filter(is_present, KITS))}")
    if not (has_device("opencl") or has_device("cuda")):
        terminalreporter.section("KERNELS SKIPPED", red=True, bold=True)
        terminalreporter.line(NO_KERNELS, red=True, bold=True)


@pytest.fixture(params=list(filter(is_present, KITS)))
def kit(request):
    """Every array library on every device that is present."""
    return open_kit(request.param)


@pytest.fixture(params=list(filter(is_present, ("host", "opencl", "cuda"))))
def stage(request):
    """Every device that is present, with the arrays that anyblas itself makes there."""
    return Stage(open_kit(request.param))


@pytest.fixture(params=[*filter(is_present, ("host", "opencl", "cuda")), "emulator"])
def any_stage(request):
    """The same, and the emulation of CUDA."""
    return Stage(EmulatedKit() if request.param == "emulator" else open_kit(request.param))


@pytest.fixture(params=["opencl", "cuda"])
def accelerator(request):
    """The name of each kind of device that runs kernels."""
    if not has_device(request.param):
        pytest.skip(f"no {request.param} device")
    return request.param
