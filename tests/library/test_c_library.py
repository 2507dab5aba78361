"""Programs in C and Fortran, linked to the library or run under it.

ANYBLAS_TEST_PYTHON names another Python, such as one with an installed wheel, to build it with.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.kits import has_device

pytestmark = [
    pytest.mark.skipif(
        not (shutil.which("cc") and shutil.which("pkg-config")), reason="needs cc and pkg-config"
    ),
    pytest.mark.xdist_group("library"),
]
needs_opencl = pytest.mark.skipif(
    not (has_device("opencl") and Path("/usr/include/clblast_c.h").exists()),
    reason="needs an OpenCL device, and its and CLBlast's headers",
)
PYTHON = os.environ.get("ANYBLAS_TEST_PYTHON", sys.executable)
ANYBLAS = PYTHON, "-m", "anyblas"
PROGRAMS = Path(__file__).with_name("programs")
PAGE = (Path(__file__).parents[2] / "docs" / "porting.md").read_text(encoding="utf-8")
CUBLAS, CLBLAST = re.findall(r"```c\n(.*?)```.*?Both print `(.*?)`", PAGE, re.DOTALL)


def run(*command, status=0, given=None, **variables):
    options = {"input": given, "env": os.environ | variables, "timeout": 300}
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout.strip(), done.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    found = tmp_path_factory.mktemp("the library")
    run(*ANYBLAS, "library", found)
    return found


@pytest.fixture
def compiled(folder, tmp_path):
    path = {"PKG_CONFIG_PATH": str(folder / "lib" / "pkgconfig")}
    ours = shlex.split(run("pkg-config", "--cflags", "--libs", "anyblas", **path)[0])

    def compile_it(source, *flags, compiler="cc", links=True, name="program"):
        """`source` is a file of `programs`, or else the text of one."""
        text = source if "\n" in source else (PROGRAMS / source).read_text()
        language = {"cc": "c", "g++": "c++", "gfortran": "f95"}[compiler]
        command = compiler, f"-x{language}", "-", "-o", tmp_path / name, "-Wall"
        assert "cublas" not in run(*command, *ours * links, *flags, given=text)[1]
        return tmp_path / name

    return compile_it


def test_the_manuals_cublas_program(compiled):
    assert run(compiled(CUBLAS[0])) == (CUBLAS[1], "")


@pytest.mark.parametrize("compiler", ["cc", pytest.param("g++", marks=pytest.mark.slow)])
def test_threads_batches_and_failures(compiled, compiler):
    # The program's own Python settings must not reach the library's.
    output, errors = run(compiled("everyday.c", "-pthread", compiler=compiler), PYTHONHOME="/")
    assert output == "CUBLAS_STATUS_NOT_INITIALIZED 13000"
    assert [line.split(":")[0] for line in errors.splitlines()] == ["anyblas"] * 5


def test_the_legacy_interface(compiled):
    output, errors = run(compiled("legacy.c"))
    assert output == "-3 78 3 6 7"
    assert "cublasZtrsv: uplo is '?'" in errors


@pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")
def test_fortran(compiled):
    assert run(compiled("product.f90", "-ffree-form", compiler="gfortran")) == ("5.0", "")


def test_dlopen(compiled, folder):
    command = compiled("opened.c", "-ldl", links=False), folder / "lib" / "libanyblas.so"
    assert run(*command, ANYBLAS_DEVICE="host") == ("25 25", "")


@pytest.mark.parametrize("kind", ["CDLL", "PyDLL"], ids=["without the GIL", "with it"])
def test_within_python(folder, kind):
    program = f"""
import ctypes, sys
library, x = ctypes.{kind}(sys.argv[1]), (ctypes.c_float * 3)(1, -5, 2)
print(library.cublasIsamax(3, x, 1), "anyblas" in sys.modules)
"""
    command = PYTHON, "-c", program, folder / "lib" / "libanyblas.so"
    assert run(*command, ANYBLAS_DEVICE="host") == ("2 True", "")


@pytest.mark.parametrize("device", ["cuda:99", "opencl"])
def test_a_device_that_cannot_be_used_is_a_status(compiled, device):
    program = (
        "#include <cublas_v2.h>\nint main(void) { cublasHandle_t h; return cublasCreate(&h); }"
    )
    errors = run(compiled(program), status=1, ANYBLAS_DEVICE=device)[1]
    assert (errors.startswith("anyblas: "), errors.count("\n")) == (True, 1)


@needs_opencl
def test_clblast_programs_that_are_linked(compiled):
    flags = "-lOpenCL", "-DCL_TARGET_OPENCL_VERSION=120"
    assert run(compiled(CLBLAST[0], *flags))[0] == CLBLAST[1]
    assert run(compiled("batches.c", *flags), status=7)[0] == "-18 6 -1008 0"


@needs_opencl
def test_an_unchanged_clblast_binary(compiled):
    program = compiled("batches.c", "-lclblast", "-lOpenCL", "-w", links=False)
    output, errors = run(*ANYBLAS, "run", "--force", program, status=7)
    assert output == "-18 6 -1008 0"
    assert "anyblas took 3 of 3 calls" in errors


def test_calls_stay_the_vendors_where_there_is_no_gpu(compiled, folder):
    vendor = compiled("vendor.c", "-shared", "-fPIC", "-w", links=False, name="libvendor.so")
    program = compiled("band.c", f"-I{folder}/include/anyblas", "-xnone", vendor, links=False)
    assert run(program)[0] == "0 -1 0 -1 1 -1"
    # The vendor's pointers are a GPU's, so with none to open the host must not stand in.
    output, errors = run(*ANYBLAS, "run", program, ANYBLAS_DEVICE="host", CUDA_VISIBLE_DEVICES="")
    assert output == "0 -1 0 -1 1 -1"
    assert "a call is left to the vendor" in errors


ON_THE_HOST = """
import ctypes, sys
from anyblas._core.errors import DeviceMemoryError
from anyblas._devices.device import HOST
from anyblas._dispatch import prepared
from anyblas._library import preloaded

def fail(*arguments):
    raise DeviceMemoryError("no workspace")

preloaded.current_gpu = lambda: HOST
if sys.argv[2] == "False":
    prepared.load_on_host = fail
ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL).main()
"""


@pytest.mark.parametrize("has_memory", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_large_call_is_taken_if_it_can_be(compiled, folder, tmp_path, has_memory):
    shared = "-shared", "-fPIC", "-w", f"-I{folder}/include/anyblas"
    vendor = compiled("vendor.c", *shared, links=False, name="libvendor.so")
    program = compiled("band.c", *shared, "-xnone", vendor, links=False)
    (script := tmp_path / "script.py").write_text(ON_THE_HOST)
    output, errors = run(*ANYBLAS, "run", script, program, str(has_memory))
    assert output == f"0 -1 0 {6 if has_memory else -1} 1 -1"
    taken = r"took 1 of 3 .*\n +1 +cublasStbmv_v2 +taken\n +2 +cublasStbmv_v2 +left"
    assert re.search(taken if has_memory else "left to the vendor: .*no workspace", errors)


def test_a_script_can_find_itself_from_another_folder(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"import os; os.chdir({str(tmp_path)!r}); print(os.path.isabs(__file__))")
    assert run(*ANYBLAS, "run", os.path.relpath(script))[0] == "True"


def test_run_refuses_what_is_no_program():
    assert "is not a program" in run(*ANYBLAS, "run", "no-such-program", status=1)[1]


def test_a_script_is_still_the_main_module_after_its_last_line(tmp_path):
    (script := tmp_path / "script.py").write_text("""
import atexit, pickle
class Settings: pass
atexit.register(lambda: print(type(pickle.loads(pickle.dumps(Settings()))) is Settings))
""")
    assert run(*ANYBLAS, "run", script)[0] == "True"


def test_interrupts_stay_the_programs(compiled):
    program = """#include <cublas.h>
#include <signal.h>
int main(void) {
    float x = 1;
    signal(SIGINT, SIG_DFL);
    return cublasIsamax(1, &x, 1) && raise(SIGINT);
}
"""
    run(compiled(program), status=-signal.SIGINT, ANYBLAS_DEVICE="host")


def test_a_call_that_an_interrupt_ends_is_no_success(folder):
    program = """
import ctypes, sys
from unittest import mock
from anyblas._library import entries
library = ctypes.CDLL(sys.argv[1])
print(library.cublasInit())
with mock.patch.object(entries, "_status_of", side_effect=KeyboardInterrupt):
    print(library.cublasCreate_v2(None))
"""
    command = PYTHON, "-c", program, folder / "lib" / "libanyblas.so"
    assert run(*command, ANYBLAS_DEVICE="host")[0].split() == ["0", "1"]


def test_a_missing_compiler_is_named(tmp_path):
    assert "no C compiler nocc" in run(*ANYBLAS, "library", tmp_path, status=1, CC="nocc")[1]
