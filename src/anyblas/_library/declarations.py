"""Each C function's declaration, read from its Python function's annotations."""

import inspect
import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple, get_type_hints

from anyblas import clblast, cublas
from anyblas._core.types import DType, real_of
from anyblas.cublas import _parameters as kinds, legacy
from anyblas.cublas._grouped import PerGroup
from anyblas.cublas._handles import Handle

#: With this in front, the functions of the CUDA runtime never displace NVIDIA's own.
RUNTIME_PREFIX = "anyblas_"
_CUBLAS_TYPES = {
    "float16": "__half",
    "bfloat16": "__nv_bfloat16",
    "float32": "float",
    "float64": "double",
    "complex64": "cuComplex",
    "complex128": "cuDoubleComplex",
    "uint8": "unsigned char",
    "int32": "int",
    "int64": "int64_t",
}
_CLBLAST_TYPES = _CUBLAS_TYPES | {
    "float16": "cl_half",
    "complex64": "cl_float2",
    "complex128": "cl_double2",
}
#: A routine writes its last array, unless it has a result. These write the arrays that are named.
_WRITTEN = {
    "swap|rotm?|real_rot|SwapEx|RotEx|RotmEx": "x y",
    "getrfBatched": "A P info",
    "getriBatched": "C info",
    "getrsBatched": "Barray",
    "matinvBatched": "Ainv info",
    "geqrfBatched": "Aarray TauArray",
    "gelsBatched": "Aarray Carray devInfoArray",
}


class Interface(Enum):
    CUBLAS = auto()
    LEGACY = auto()
    RUNTIME = auto()
    CLBLAST = auto()


_STATUSES = {Interface.RUNTIME: "cudaError_t", Interface.CLBLAST: "CLBlastStatusCode"}


class Parameter(NamedTuple):
    type: str
    name: str
    #: The type of a floating scalar that is passed by value, or of those in a host's array.
    dtype: DType | None = None
    #: Whether it gets what the Python function returns.
    is_result: bool = False
    #: Whether an integer in its place would be taken for the scalar that it points to.
    is_scalar_pointer: bool = False

    @property
    def is_pointer(self) -> bool:
        return self.type.endswith("*") or self.type in ("cudaStream_t", "cublasLogCallback")

    def __str__(self) -> str:
        return f"{self.type}{'' if self.type.endswith('*') else ' '}{self.name}"


class Declaration(NamedTuple):
    interface: Interface
    symbol: str
    function: Any
    parameters: list[Parameter]
    #: What it returns in place of a status, if anything.
    value: Parameter | None = None

    @property
    def returned(self) -> str:
        return self.value.type if self.value else _STATUSES.get(self.interface, "cublasStatus_t")

    def __str__(self) -> str:
        parameters = ", ".join(map(str, self.parameters)) or "void"
        return f"{Parameter(self.returned, self.symbol)}({parameters})"


def _pointed_to(kind: kinds.Array, dtype: DType) -> DType | None:
    """None where that depends on another argument."""
    try:
        return kind.typing(kinds.Invocation(Handle.__new__(Handle), dtype, {}))
    except KeyError:
        return None


def _written(function: Any) -> list[str]:
    for bodies, names in _WRITTEN.items():
        if re.fullmatch(bodies, function.body.__name__):
            return names.split()
    own = function.kinds()
    arrays = [name for name, kind in own.items() if type(kind) in (kinds.Array, kinds.Arrays)]
    return [] if "result" in own else arrays[-1:]


def _of_kind(name: str, kind: kinds.Kind, function: Any) -> Parameter:
    match kind:
        case PerGroup(kind=kinds.Number() as each):
            return _of_kind(name, each, function)._replace(is_scalar_pointer=False)
        case PerGroup(kind=each):
            return Parameter(f"const {_of_kind(name, each, function).type} *", name)
        case kinds.Flag():
            return Parameter(kind.enum.__name__, name)
        case kinds.Enum():
            return Parameter(kind.c_name, name)
        case kinds.Integer():
            wide = "long long" if name.startswith("stride") else "int64_t"
            return Parameter(wide if kind.bits == 64 else "int", name)
    assert isinstance(kind, kinds.Array)
    dtype, is_scalar = _pointed_to(kind, function.dtype), isinstance(kind, kinds.Number)
    is_cell = isinstance(kind, kinds.ByMode) and not is_scalar
    is_written = name in _written(function) or (is_cell and "n" not in function.kinds())
    is_written |= isinstance(kind, kinds.Returned)
    element = "const " * (not is_written) + (_CUBLAS_TYPES[dtype.name] if dtype else "void")
    stars = " *const *" if isinstance(kind, kinds.Arrays) else " *"
    return Parameter(element + stars, name, is_scalar_pointer=is_scalar)


def _cublas_routine(symbol: str, function: Any) -> Declaration:
    parameters = [_of_kind(name, kind, function) for name, kind in function.kinds().items()]
    handle = Parameter("cublasHandle_t", "handle")
    return Declaration(Interface.CUBLAS, symbol, function, [handle, *parameters])


def _legacy_routine(symbol: str, function: Any) -> Declaration:
    """Flags are letters, scalars are passed by value, and the result is returned."""
    v2 = function.v2

    def by_value(name: str) -> Parameter:
        dtype = _pointed_to(v2.kinds()[name], v2.dtype)
        assert dtype
        return Parameter(_CUBLAS_TYPES[dtype.name], name, dtype)

    def parameter(name: str) -> Parameter:
        kind = v2.kinds()[name]
        if isinstance(kind, kinds.Flag):
            return Parameter("char", name)
        is_value = isinstance(kind, kinds.Number) and name != "y1"
        if is_value or (name == "b" and v2.dtype.kind == "c"):
            return by_value(name)
        found = _of_kind(name, kind, v2)
        is_in_place = symbol.endswith("trmm") and name == "B"
        return found._replace(type=found.type.removeprefix("const ")) if is_in_place else found

    parameters = [*map(parameter, inspect.signature(function).parameters)]
    value = by_value("result") if "result" in v2.kinds() else Parameter("void", "result")
    return Declaration(Interface.LEGACY, symbol, function, parameters, value)


def _annotated(interface: Interface, symbol: str, function: Any, source: Any) -> Declaration:
    """From the strings among the annotations of `source`. A result's may name its parameter."""
    hints, dtype = get_type_hints(source, include_extras=True), getattr(function, "dtype", None)
    plain = {int: "int64_t" if symbol.endswith("_64") else "int", Handle: "cublasHandle_t"}
    plain[Handle | None] = plain[Handle]  # type: ignore[index]
    types = {"type": dtype, "real": real_of(dtype)} if dtype else {}
    result = getattr(hints.pop("return"), "__metadata__", [""])[-1]
    parameters = []
    for name, hint in hints.items():
        if text := hint.__metadata__[-1] if hasattr(hint, "__metadata__") else plain.get(hint):
            own = next((each for key, each in types.items() if f"{{{key}}}" in text), None)
            text = re.sub(r"{\w+}", _CLBLAST_TYPES[own.name], text) if own else text
            parameters.append(Parameter(text, name, own))

    if dtype and not result:
        after = [each.name for each in parameters].index("queue") + 1
        parameters.insert(after, Parameter("cl_event *", "event", is_result=True))
    elif named := re.fullmatch(r"(.*\*)(\w+)", result):
        position = 0 if interface is Interface.RUNTIME else len(parameters)
        parameters.insert(position, Parameter(named[1], named[2], is_result=True))
    elif result:
        return Declaration(interface, symbol, function, parameters, Parameter(result, "result"))
    return Declaration(interface, symbol, function, parameters)


def _functions(module: Any, prefixes: tuple[str, ...]) -> dict[str, Callable[..., Any]]:
    return {
        name: each
        for name, each in vars(module).items()
        if inspect.isfunction(each) and name.startswith(prefixes)
    }


def with_v2(name: str) -> str:
    """The symbol that a name of cublas_v2.h stands for."""
    stem = name.removesuffix("_64")
    return f"{stem}_v2{name.removeprefix(stem)}" if hasattr(cublas, f"{stem}_v2") else name


def _declarations() -> Iterator[Declaration]:
    v2 = _functions(cublas, ("cublas", "cuda"))
    for name, function in v2.items():
        if name.startswith("cuda"):
            yield _annotated(Interface.RUNTIME, RUNTIME_PREFIX + name, function, function)
        elif with_v2(name) != name or (name.startswith("cublasX") and name != "cublasXerbla"):
            continue
        elif hasattr(function, "body"):
            yield _cublas_routine(name, function)
        else:
            yield _annotated(Interface.CUBLAS, name, function, function)
    for name, function in _functions(legacy, ("cublas",)).items():
        if name in v2 and with_v2(name) == name:  # Both headers share it.
            continue
        if hasattr(function, "v2"):
            yield _legacy_routine(name, function)
        else:
            yield _annotated(Interface.LEGACY, name, function, function)
    for name, function in _functions(clblast, ("CLBlast",)).items():
        yield _annotated(Interface.CLBLAST, name, function, getattr(function, "body", function))


@cache
def declarations() -> dict[str, Declaration]:
    """By symbol."""
    return {each.symbol: each for each in _declarations()}
