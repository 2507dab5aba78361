"""Compiles kernels for CUDA. This needs NVRTC, but no GPU and no driver."""

from contextlib import suppress
from functools import cache
from threading import Thread
from typing import Any

from cuda.bindings import nvrtc

from anyblas._core.errors import DeviceError
from anyblas._devices.cache import cached_binary


def compile_cubins(sources: list[str], architecture: str) -> list[bytes]:
    """They are compiled side by side."""
    done: dict[str, bytes] = {}

    def attempt(source: str) -> None:
        with suppress(DeviceError):  # It is raised again below, in the caller's thread.
            done[source] = compile_cubin(source, architecture)

    # An executor refuses threads that outlive the main one, and a ThreadPool fixes the program's
    # start method for processes.
    threads = [Thread(target=attempt, args=(source,)) for source in sources]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return [done.get(source) or compile_cubin(source, architecture) for source in sources]


def compile_cubin(source: str, architecture: str) -> bytes:
    # Hopper's own instructions need the "a" target, which runs on exactly that architecture.
    target = "sm_90a" if architecture == "sm_90" else architecture
    options = [f"--gpu-architecture={target}", "--std=c++17", "-default-device", "-w"]
    return cached_binary(
        lambda: _compile(source, options),
        source=source,
        options=" ".join(options),
        compiler=_version(),
        target=target,
    )


@cache
def _version() -> str:
    try:
        _, major, minor = nvrtc.nvrtcVersion()
    except RuntimeError as error:
        raise DeviceError(
            f'NVRTC cannot be loaded ({error}). Install the extra "cuda13" or "cuda12".'
        ) from error
    return f"NVRTC {major}.{minor}"


def _compile(source: str, options: list[str]) -> bytes:
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"anyblas.cu", 0, [], [])
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [x.encode() for x in options])
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            log = _fetch(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
            raise DeviceError(
                f"{_version()} cannot compile a kernel with {options[0]}. If it does not know this "
                f"GPU, install the other of the extras cuda12 and cuda13.\n{log[:-1].decode()}"
            )
        return _fetch(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _fetch(program: Any, size_of: Any, copy_out: Any) -> bytes:
    content = bytes(size_of(program)[1])
    copy_out(program, content)
    return content
