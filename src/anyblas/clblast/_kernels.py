"""Control of the compiled kernels, and of their parameters."""

import operator
from collections.abc import Sequence
from typing import Annotated, Any
from warnings import warn

from anyblas import _tuning
from anyblas._classic.functions import returning
from anyblas._core.memos import forget_memos
from anyblas._core.types import COMPLEX64, COMPLEX128, FLOAT16, FLOAT32, FLOAT64
from anyblas._devices import backend
from anyblas._routines.warming import types_of, warm
from anyblas._tuning.saved import key_of
from anyblas.clblast import _enums as enums
from anyblas.clblast._errors import RefusalError, reported

Device = Annotated[Any, "cl_device_id"]
_succeeds = returning(enums.CLBlastSuccess)

_TYPES = dict(
    zip(enums.CLBlastPrecision, (FLOAT16, FLOAT32, FLOAT64, COMPLEX64, COMPLEX128), strict=True)
)
#: The parameters of each family that can be set. Each is a power of two, within these bounds.
_GROUP, _FEW = (1, 1024), (1, 16)
_FAMILIES = {
    "elementwise": {"group_size": _GROUP, "packs": _FEW},
    "reduce": {"group_size": _GROUP, "packs": _FEW},
    "gemv_columns": {"group_size": _GROUP, "loads": _FEW},
    "gemv_rows": {"group_size": _GROUP, "rows": _FEW},
    "gemm_tiled": {"tile": (16, 128), "depth": (8, 32), "part": (4, 8)},
}
_CLBLAST_FAMILIES = {
    *("Xaxpy", "Xdot", "Xgemv", "XgemvFast", "XgemvFastRot", "Xger", "Xtrsv", "Xgemm", "Xconvgemm"),
    *("XgemmDirect", "Copy", "Pad", "Transpose", "Padtranspose", "Invert", "KernelSelection"),
    *("GemmRoutine", "TrsvRoutine"),
}


def _place_of(device: Any) -> Any:
    opencl = backend("opencl")
    if not isinstance(device, opencl.cl.Device):
        raise RefusalError("InvalidValue", f"device is {device!r}, but must be PyOpenCL's")
    return opencl.device_in(opencl.cl.Context([device]), device)


@_succeeds
def CLBlastClearCache() -> None:
    """Drop the OpenCL kernels that this process holds. The folder of compiled ones is kept."""
    with reported("CLBlastClearCache"):
        forget_memos()
        for place in backend("opencl").open_devices():
            place.forget_kernels()


@_succeeds
def CLBlastFillCache(device: Device) -> None:
    """Compile the commonest kernels for a PyOpenCL device, in each type that it has."""
    with reported("CLBlastFillCache"):
        place = _place_of(device)
        for dtype in set(types_of(place)) & {*_TYPES.values()}:
            warm(place, dtype)


@_succeeds
def CLBlastOverrideParameters(
    device: Device,
    kernel_name: Annotated[str, "const char *"],
    precision: Annotated[int, "CLBlastPrecision"],
    num_parameters: Annotated[int, "size_t"],
    parameters_names: Annotated[Sequence[str], "const char **"],
    parameters_values: Annotated[Sequence[int], "const size_t *"],
) -> None:
    """Set all the parameters of one of anyblas's kernel families, for a device and a precision.

    docs/porting.md lists them. The name of one of CLBlast's families warns, and changes nothing.
    """
    with reported("CLBlastOverrideParameters"):
        key, dtype = key_of(_place_of(device).target), _TYPES[enums.CLBlastPrecision(precision)]
        families = ", ".join(_FAMILIES)
        if kernel_name in _CLBLAST_FAMILIES:
            warn(f"anyblas has no kernel {kernel_name}. Its own are {families}", stacklevel=2)
            return
        if kernel_name not in _FAMILIES:
            raise RefusalError("DatabaseError", f"kernel_name must be one of {families}")
        pairs = zip(
            parameters_names[:num_parameters], parameters_values[:num_parameters], strict=True
        )
        _tuning.OVERRIDES[key, kernel_name, dtype] = _checked(kernel_name, dict(pairs))
        if kernel_name == "gemm_tiled":  # These kernels would otherwise take its products.
            _tuning.OVERRIDES[key, "gemm_cpu", dtype] = {"tiles": []}
            _tuning.OVERRIDES[key, "gemm_narrow", dtype] = {"largest": 0, "shallow": 0}
            _tuning.OVERRIDES[key, "gemm_deep", dtype] = {"largest": 0}
        forget_memos()


def _checked(family: str, given: dict[str, int]) -> dict[str, Any]:
    values = {}
    for name, (least, most) in _FAMILIES[family].items():
        if name not in given:
            raise RefusalError("MissingOverrideParameter", f"{family} also needs {name}")
        values[name] = value = operator.index(given[name])
        if not least <= value <= most or value & (value - 1):
            raise ValueError(
                f"{name} is {value}, but must be a power of two from {least} to {most}"
            )
    if family != "gemm_tiled":
        return values
    tile, depth, part = values.values()
    if (tile // part) ** 2 < max(tile, depth):
        raise ValueError("(tile / part)^2 threads must be at least as many as tile and as depth")
    return {"tiles": [{"size": [tile, tile, depth], "part": [part, part], "rate": 1, "startup": 1}]}
