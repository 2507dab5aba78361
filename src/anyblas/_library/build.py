"""Builds the C library with the system's compiler."""

import os
import shlex
import shutil
import subprocess
import sysconfig
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import anyblas
from anyblas._core.files import replace_file
from anyblas._devices.cache import cache_folder
from anyblas._library.sources import headers, source

_NAME = "libanyblas.so"


def _compiled(text: str, name: str) -> bytes:
    include = Path(sysconfig.get_path("include"))
    if not (include / "Python.h").is_file():
        raise ValueError(f"{include} has no Python.h. Install Python's headers, as python3-dev")
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if not shutil.which(compiler[0]):
        raise ValueError(f"there is no C compiler {compiler[0]}. Install one, or name it in CC")
    with TemporaryDirectory() as folder:
        built = Path(folder, name)
        command = [*compiler, "-O1", "-shared", "-fPIC", "-pthread"]
        # Python cannot be unloaded, and it holds addresses within the library.
        command += [f"-I{include}", f"-Wl,-soname,{name},-z,nodelete", "-xc", "-", "-ldl"]
        done = subprocess.run([*command, "-o", built], input=text, capture_output=True, text=True)
        if done.returncode:
            raise ValueError(f"{command[0]} failed:\n{done.stderr}")
        return built.read_bytes()


def build(folder: Path) -> None:
    """Fill the folder's lib and include/anyblas. Nothing is written unless the library compiles."""
    folder = folder.resolve()
    package = (
        f"prefix={folder}\n\nName: anyblas\nDescription: cuBLAS's and CLBlast's C functions\n"
        f"Version: {anyblas.__version__}\n"
        'Cflags: "-I${prefix}/include/anyblas"\n'
        'Libs: "-L${prefix}/lib" "-Wl,-rpath,${prefix}/lib" -lanyblas\n'
    )
    replace_file(folder / "lib" / _NAME, _compiled(source(is_preloaded=False), _NAME))
    replace_file(folder / "lib" / "pkgconfig" / "anyblas.pc", package.encode())
    for name, text in headers().items():
        replace_file(folder / "include" / "anyblas" / name, text.encode())


def preloaded_library() -> Path:
    """It is built once for each Python and each version, and kept with the compiled kernels."""
    text = source(is_preloaded=True)
    path = cache_folder().resolve() / f"preload-{sha256(text.encode()).hexdigest()[:16]}.so"
    if not path.is_file():
        replace_file(path, _compiled(text, path.name))
    return path
