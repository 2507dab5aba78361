"""The text of the C library, and of its headers."""

import json
import re
import sys
import sysconfig
import tomllib
from collections.abc import Iterable, Iterator
from enum import IntEnum
from importlib.resources import files
from pathlib import Path
from types import ModuleType

from anyblas import clblast, cublas
from anyblas._library.declarations import RUNTIME_PREFIX, Declaration, Interface, declarations

_CUDA_TYPES = """\
#include <stddef.h>
#include <stdint.h>

typedef struct __attribute__((aligned(8))) { float x, y; } cuComplex, cuFloatComplex;
typedef struct __attribute__((aligned(16))) { double x, y; } cuDoubleComplex;
typedef struct { unsigned short bits; } __half;
typedef struct { unsigned short bits; } __nv_bfloat16;
typedef struct CUstream_st *cudaStream_t;
typedef struct cublasContext *cublasHandle_t;
typedef void (*cublasLogCallback)(const char *message);

static inline cuComplex make_cuComplex(float x, float y) { cuComplex z = {x, y}; return z; }
static inline cuDoubleComplex make_cuDoubleComplex(double x, double y) {
    cuDoubleComplex z = {x, y};
    return z;
}
static inline float cuCrealf(cuComplex z) { return z.x; }
static inline float cuCimagf(cuComplex z) { return z.y; }
static inline double cuCreal(cuDoubleComplex z) { return z.x; }
static inline double cuCimag(cuDoubleComplex z) { return z.y; }
"""
#: These are passed as OpenCL's own are, so the library is built without its headers.
_OPENCL_TYPES = """\
typedef void *cl_mem, *cl_command_queue, *cl_event, *cl_device_id;
typedef unsigned short cl_half;
typedef cuComplex cl_float2;
typedef cuDoubleComplex cl_double2;
"""
#: NVIDIA's takes the address of any pointer in C++.
_TYPED_MALLOC = f"""\
#ifdef __cplusplus
extern "C++" template <typename T>
cudaError_t {RUNTIME_PREFIX}cudaMalloc(T **devPtr, size_t size) {{
    return {RUNTIME_PREFIX}cudaMalloc((void **)devPtr, size);
}}
#endif"""
#: What a function returns where Python gives no status.
_FAILURES = {Interface.RUNTIME: "cudaErrorUnknown", Interface.CLBLAST: "CLBlastUnknownError"}


def _own(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _enums(module: ModuleType) -> Iterator[str]:
    members: dict[str, list[str]] = {}
    for name, value in vars(module).items():
        if isinstance(value, int) and not name.startswith("_"):
            enum = type(value).__name__ if isinstance(value, IntEnum) else "cublasGemmAlgo_t"
            members.setdefault(enum, []).append(f"    {name} = {int(value)}")
    for enum, lines in members.items():
        yield "typedef enum {{\n{}\n}} {};".format(",\n".join(lines), enum)


def _of(*interfaces: Interface) -> list[Declaration]:
    return [each for each in declarations().values() if each.interface in interfaces]


def _header(includes: str, lines: Iterable[str]) -> str:
    opening, closing = (f"#ifdef __cplusplus\n{each}\n#endif" for each in ('extern "C" {', "}"))
    start = "/* Made by `anyblas library`. */\n#pragma once"
    return "\n".join([start, includes, opening, *lines, closing, ""])


def _prototypes(interface: Interface) -> list[str]:
    return [f"{each};" for each in _of(interface)]


def headers() -> dict[str, str]:
    """By file name."""
    types = [*_enums(cublas), "typedef cudaDataType cudaDataType_t;"]
    without_v2 = [
        f"#define {each.symbol.replace('_v2', '')} {each.symbol}"
        for each in _of(Interface.CUBLAS)
        if "_v2" in each.symbol
    ]
    without_prefix = [
        f"#define {each.symbol.removeprefix(RUNTIME_PREFIX)} {each.symbol}"
        for each in _of(Interface.RUNTIME)
    ]
    api = '#include "cublas_api.h"'
    return {
        "cublas_api.h": _header(_CUDA_TYPES, types + _prototypes(Interface.CUBLAS)),
        "cublas_v2.h": _header(api, without_v2),
        "cublas.h": _header(
            api, ["#define cublasStatus cublasStatus_t", *_prototypes(Interface.LEGACY)]
        ),
        "cuda_runtime.h": _header(
            api, _prototypes(Interface.RUNTIME) + without_prefix + [_TYPED_MALLOC]
        ),
        "clblast_c.h": _header(
            "#include <CL/opencl.h>", [*_enums(clblast), *_prototypes(Interface.CLBLAST)]
        ),
    }


def _words(declaration: Declaration) -> str:
    words = [
        f"WORD({'&' * bool(each.dtype and not each.is_pointer)}{each.name})"
        for each in declaration.parameters
    ]
    has_value = declaration.value and declaration.value.type != "void"
    return f"int64_t words[] = {{{', '.join([*words, 'WORD(&result)' if has_value else '0'])}}};"


def _failure(declaration: Declaration) -> str:
    return _FAILURES.get(declaration.interface, "CUBLAS_STATUS_NOT_INITIALIZED")


def _linked(declaration: Declaration) -> list[str]:
    call, value = f"call_python(&function, words, {_failure(declaration)});", declaration.value
    if not value:
        return [_words(declaration), f"return {call}"]
    if value.type == "void":
        return [_words(declaration), call]
    first = '""' if value.type == "const char *" else "{0}"
    return [f"{value} = {first};", _words(declaration), call, "return result;"]


def _preloaded(declaration: Declaration, gains: str) -> list[str]:
    has_handle = int(declaration.interface is Interface.CUBLAS)
    arguments = ", ".join(each.name for each in declaration.parameters)
    failure = _failure(declaration)
    return [
        _words(declaration),
        f"const int status = offer(&function, {gains}, {has_handle}, words, {failure});",
        "if (status != DECLINED) return status;",
        f"__typeof__(&{declaration.symbol}) theirs = vendors(&function);",
        f"return theirs ? theirs({arguments}) : missing(&function, {failure});",
    ]


def _offered() -> Iterator[tuple[Declaration, str]]:
    """Each routine, and where it gains. CLBlast's releases differ in im2col's parameters."""
    offers = tomllib.loads(_own("offers.toml"))
    for each in _of(Interface.CUBLAS, Interface.CLBLAST):
        name = getattr(each.function, "body", each.function).__name__
        if hasattr(each.function, "body") and name not in ("im2col", "GemmTempBufferSize"):
            rules = offers[each.interface.name].items()
            yield each, next((gains for names, gains in rules if re.fullmatch(names, name)), "0")


def source(*, is_preloaded: bool) -> str:
    """A preloaded library has only the routines, so handles and all else stay the vendor's."""
    paths = [str(Path(each).resolve()) for each in sys.path[not sys.flags.safe_path :] if each]
    setup = (
        f"(lambda path: path.extend(x for x in {paths!a} if x not in path))(__import__('sys').path)"
    )
    library = Path(sysconfig.get_config_var("LIBDIR"), sysconfig.get_config_var("INSTSONAME"))
    texts = {"LIBRARY": str(library), "EXECUTABLE": sys.executable, "SETUP": setup}
    lines = [
        f"#define PYTHON_{name} {json.dumps(x, ensure_ascii=False)}" for name, x in texts.items()
    ]
    lines += (
        f"#define IS_PRELOADED {int(is_preloaded)}",
        _own("embed.h"),
        _CUDA_TYPES,
        _OPENCL_TYPES,
    )
    lines += *_enums(cublas), *_enums(clblast)
    if is_preloaded:
        lines.append(_own("preload.h"))
        bodies = [(each, _preloaded(each, gains)) for each, gains in _offered()]
    else:
        bodies = [(each, _linked(each)) for each in declarations().values()]
    for declaration, body in bodies:
        statements = [f'static Function function = {{"{declaration.symbol}"}};', *body]
        lines.append("\n    ".join([f"{declaration} {{", *statements]) + "\n}")
    return "\n".join(lines) + "\n"
