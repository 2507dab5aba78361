"""The launch in which a thread passes along each of many vectors. See tbsv_sweep.cl."""

from enum import IntEnum
from typing import NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.types import accumulator_of
from anyblas._families.common.matrices import Matrix
from anyblas._families.common.sizes import bits_to_cover, ceil_div, fitted_group_size

#: A loop is unrolled until it has about this many loads of the matrix in flight.
_LOADS = 32


class Pass(IntEnum):
    SUBSTITUTES = 0
    SWAPS = 1
    TRANSPOSE = 2


class Sweep(NamedTuple):
    order: int
    bands: int
    unit_diagonal: bool


def sweep(
    kind: Pass,
    out: Operand,
    matrix: Matrix,
    x: Operand,
    target: Target,
    *,
    pivots: Operand | None = None,
    unit_diagonal: bool = False,
) -> Launch | None:
    """The launch, if the matrix's lower bands are few enough."""
    batch, bands = Batch(out.shape[:-1], out.dtype), matrix.region.below
    tuning = _tuning.parameters(target, out.dtype, "tbsv_sweep")
    if (
        bands * out.dtype.itemsize > tuning["window_bytes"]
        or accumulator_of(out.dtype) != out.dtype
    ):
        return None
    size, held = fitted_group_size(tuning, target), 1 << bits_to_cover(bands, bands)
    arguments: Arguments = {
        "batch": batch,
        "sweep": Sweep(out.shape[-1], bands, unit_diagonal),
        "out": batch.memory(out),
        "a": matrix.memory(batch),
        "x": batch.memory(x),
        "pivots": batch.memory(pivots),
    }
    chunk = tuning["chunk_bytes"] // out.dtype.itemsize
    constants = {
        "PASS": kind,
        "BANDS": held,
        "CHUNK": chunk,
        "X_ALONG": x.is_along_rows,
        "OUT_ALONG": out.is_along_rows,
        "UNROLLED": max(1, min(_LOADS // held, 4)),
    }
    kernel = batch.kernel("trsv/tbsv_sweep.cl", GROUP_SIZE=size, **constants)
    return Launch(kernel, ceil_div(batch.count, size), size, arguments)
