"""The plan for work on each element of many short runs. See geam_short.cl."""

from typing import Literal

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.operand import Operand, Scalar
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._families.common.sizes import ceil_div, fitted_group_size

#: The runs from one of a thread's to its next.
_ABREAST = 32


def in_short_runs(
    work: Literal["COPY", "BLEND", "SCALE", "MULTIPLY"],
    out: Operand,
    x: Operand,
    y: Operand | None,
    target: Target,
    scalars: tuple[Scalar, Scalar] = (1, 1),
) -> list[Launch]:
    """Its launch, if that serves the runs along the last axis, which is the fastest of `out`."""
    tuning = _tuning.parameters(target, out.dtype, "geam_short")
    length, arrays = out.shape[-1], [each for each in scalars if isinstance(each, Operand)]
    if length > tuning["longest_unaligned"] or out.size < tuning["least_runs"] * length:
        return []
    is_packed = work != "MULTIPLY" and all(each.is_packed(-1) for each in (out, x, y) if each)
    if (is_packed and length > tuning["longest"]) or any(each.strides[-1] for each in arrays):
        return []
    batch, size = Batch(out.shape[:-1], out.dtype), fitted_group_size(tuning, target)
    arguments: Arguments = {
        "batch": batch,
        "length": length,
        "out": batch.memory(out),
        "x": batch.memory(x),
        "y": batch.memory(y),
        "alphas": batch.value(scalars[0]),
        "betas": batch.value(scalars[1]),
    }
    kernel = batch.kernel(
        "geam/geam_short.cl",
        GROUP_SIZE=size,
        ITEMS=tuning["items"],
        WORK=work,
        SCALARS_VARY=any(any(each.strides) for each in arrays),
    )
    threads = ceil_div(batch.count, _ABREAST * tuning["items"]) * _ABREAST * length
    return [Launch(kernel, ceil_div(threads, size), size, arguments)]
