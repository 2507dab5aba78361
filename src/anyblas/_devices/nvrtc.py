"""Compiles kernels for CUDA. This needs NVRTC, but no GPU and no driver."""

from contextlib import suppress
from functools import cache
from threading import Thread
from typing import Any

from cuda.bindings import nvrtc

from anyblas._core.errors import DeviceError
from anyblas._devices.cache import cached_binary


def compile_images(sources: list[str], architecture: str) -> list[bytes]:
    """They are compiled side by side."""
    done: dict[str, bytes] = {}

    def attempt(source: str) -> None:
        with suppress(DeviceError):  # It is raised again below, in the caller's thread.
            done[source] = compile_image(source, architecture)

    # An executor refuses threads that outlive the main one, and a ThreadPool fixes the program's
    # start method for processes.
    threads = [Thread(target=attempt, args=(source,)) for source in sources]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return [done.get(source) or compile_image(source, architecture) for source in sources]


def compile_image(source: str, architecture: str) -> bytes:
    """What the driver loads: a cubin, or PTX for a GPU that is newer than NVRTC."""
    target = _target_for(architecture)
    options = [f"--gpu-architecture={target}", "--std=c++17", "-default-device", "-w"]
    return cached_binary(
        lambda: _compile(source, options),
        source=source,
        options=" ".join(options),
        compiler=_version(),
        target=target,
    )


def _target_for(architecture: str) -> str:
    capability, known = int(architecture.removeprefix("sm_")), _known_capabilities()
    if capability in known:
        # Hopper's own instructions need the "a" target, which runs on exactly that architecture.
        return "sm_90a" if capability == 90 else architecture
    if capability < min(known):
        raise DeviceError(
            f"{_version()} needs a GPU of sm_{min(known)} or later, and this is {architecture}. "
            'The extra "cuda12" serves those from sm_50.'
        )
    return f"compute_{max(each for each in known if each < capability)}"


@cache
def _known_capabilities() -> list[int]:
    _version()  # It says so if NVRTC is missing.
    return list(nvrtc.nvrtcGetSupportedArchs()[1])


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
                f"{_version()} cannot compile a kernel with {options[0]}.\n{log[:-1].decode()}"
            )
        cubin = _fetch(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
        return cubin or _fetch(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _fetch(program: Any, size_of: Any, copy_out: Any) -> bytes:
    content = bytes(size_of(program)[1])
    if content:
        copy_out(program, content)
    return content
