"""How kernels that write each element of a matrix once cut it into tiles. See matrix_tiles.h."""

from typing import Any, NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.plan import Launch
from anyblas._core.records import record
from anyblas._core.target import Target
from anyblas._families.common.matrices import Matrix, Region
from anyblas._families.common.sizes import (
    bits_to_cover,
    ceil_div,
    fitted_group_size,
    group_constants,
)

#: From this many tiles down, folding a triangle leaves fewer groups than its whole square has.
_LEAST_FOLDED = 6


class TileGrid(NamedTuple):
    row_tiles: int
    column_tiles: int
    lane_bits: int
    layer_bits: int


@record
class TiledLaunch:
    batch: Batch
    groups: int
    grid: TileGrid
    constants: dict[str, Any]
    #: Whether a tile takes a whole group.
    is_full_size: bool
    is_folded: bool

    def is_crosswise(self, matrix: Matrix | None) -> bool:
        return bool(matrix and self.is_full_size and matrix.is_along_rows)

    def launch(self, file: str, arguments: Arguments, **constants: Any) -> list[Launch]:
        kernel = self.batch.kernel(file, **self.constants, **constants)
        arguments = {"batch": self.batch, "grid": self.grid, **arguments}
        return [Launch(kernel, self.groups, self.constants["GROUP_SIZE"], arguments)]


def tiled_launch(
    section: str, batch: Batch, region: Region, target: Target, *, is_triangle: bool = False
) -> TiledLaunch:
    tuning = _tuning.parameters(target, batch.dtype, section)
    group_size, rows, columns = fitted_group_size(tuning, target), tuning["rows"], tuning["columns"]
    lane_bits = bits_to_cover(ceil_div(region.rows, rows), tuning["lanes"])
    layer_bits = bits_to_cover(ceil_div(region.columns, columns), group_size // tuning["lanes"])
    height, width = rows << lane_bits, columns << layer_bits
    row_tiles, column_tiles = ceil_div(region.rows, height), ceil_div(region.columns, width)
    is_full_size = 1 << lane_bits + layer_bits == group_size
    # Two columns of tiles that are as far from either end need about one column's worth together.
    is_folded = is_triangle and is_full_size and row_tiles >= _LEAST_FOLDED
    if is_folded:
        row_tiles, column_tiles = (
            row_tiles + ceil_div(2 * width, height) + 1,
            ceil_div(column_tiles, 2),
        )
    shape = {"LANES": tuning["lanes"], "ROWS": rows, "COLUMNS": columns}
    return TiledLaunch(
        batch,
        ceil_div(batch.count * row_tiles * column_tiles << lane_bits + layer_bits, group_size),
        TileGrid(row_tiles, column_tiles, lane_bits, layer_bits),
        group_constants(tuning, target) | shape,
        is_full_size,
        is_folded,
    )
