"""The plan for swapping rows as pivots say. See laswp.cl."""

from typing import NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.common.sizes import bits_to_cover, ceil_div, fitted_group_size
from anyblas._families.level1.operations import Copy
from anyblas._families.planning import Steps

#: A group moves at least this many elements for each of its threads.
_PERMUTED_PER_THREAD = 16
#: Tiles grow wider still, as long as they leave so many for each unit.
_GROUPS_PER_UNIT = 16


class SwapTiles(NamedTuple):
    rows: int
    columns: int
    swaps: int
    row_bits: int
    tile_columns: int
    along_rows: bool
    lane_bits: int


def permuted(
    out: Operand,
    x: Operand | None,
    pivots: Operand,
    first_row: int,
    target: Target,
    workspace: Workspace,
    *,
    inverts: bool = False,
) -> Steps:
    """out = x with its rows swapped as the pivots say. Without x it is the identity's."""
    batch, (rows, columns) = Batch(out.shape[:-2], out.dtype), out.shape[-2:]
    tuning = _tuning.parameters(target, out.dtype, "laswp")
    size = fitted_group_size(tuning, target)
    swaps, along_rows = pivots.shape[-1], out.is_along_rows
    row_bits = bits_to_cover(rows, size)
    # A tile is wide enough that moving it costs more than following its rows.
    width = max(_PERMUTED_PER_THREAD * size >> row_bits, 1 << bits_to_cover(swaps // 4, size))
    tiles = batch.count * ceil_div(rows, 1 << row_bits) * ceil_div(columns, width)
    width *= max(1, min(tiles // (_GROUPS_PER_UNIT * target.units), swaps // (4 * width)))
    lane_bits = bits_to_cover(columns, min(size, width, 32)) if along_rows else row_bits
    with workspace.scope():
        if x and x.is_view_of(out):
            copy = workspace.like(x)
            yield Copy(out=copy, x=x)
            x = copy
        yield Launch(
            batch.kernel("lu/laswp.cl", GROUP_SIZE=size, LOADS=tuning["loads"]),
            batch.count * ceil_div(rows, 1 << row_bits) * ceil_div(columns, width),
            size,
            {
                "batch": batch,
                "tiles": SwapTiles(rows, columns, swaps, row_bits, width, along_rows, lane_bits),
                "out": batch.memory(out),
                "x": batch.memory(x),
                "pivots": batch.memory(pivots),
                "first_row": first_row,
                "inverts": inverts,
            },
        )
