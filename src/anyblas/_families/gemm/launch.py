"""The launch of a tiled product, once its tiling is chosen. See gemm.h."""

from typing import NamedTuple

from anyblas._core.arguments import Arguments
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.types import INT64, TYPE_NUMBERS, DType, name_of
from anyblas._families.common.epilogue import Epilogue
from anyblas._families.gemm.factors import Bins, Cut, Factors, Lines, Triangular
from anyblas._families.gemm.tiles import Tile, Variant, WgmmaTile
from anyblas._families.gemm.tilings import Tiling
from anyblas._families.gemm.tma import factor_map, panel_lines, result_map

#: With this many waves of groups, it does not matter how the first are spread.
_EARLY_WAVES = 4


class GemmWork(NamedTuple):
    depth: int
    slice_depth: int
    row_tiles: int
    column_tiles: int
    band: int
    a_packed: bool
    b_packed: bool
    leaves_partials: bool


def launch_of(
    tiling: Tiling,
    epilogue: Epilogue,
    output: DType,
    factors: Factors,
    lines: tuple[Lines, Lines],
    target: Target,
) -> Launch:
    tile, batch, a, b = tiling.tile, epilogue.batch, factors.a, factors.b
    a_lines, b_lines = lines
    groups = batch.count * tiling.slices * tiling.row_tiles * tiling.column_tiles * tile.cluster
    arguments = epilogue.arguments
    arguments["work"] = GemmWork(
        depth=a.shape[-1],
        slice_depth=tiling.slice_depth,
        row_tiles=tiling.row_tiles,
        column_tiles=tiling.column_tiles,
        band=tiling.band,
        a_packed=a_lines.is_packed,
        b_packed=b_lines.is_packed,
        leaves_partials=output != epilogue.out.dtype,
    )
    arguments["triangle"] = factors.triangle(max(1, target.units // tile.cluster))
    if isinstance(tile, WgmmaTile):  # Its groups stay on their units, and take task after task.
        groups = min(groups, target.units * tile.resident // tile.cluster * tile.cluster)
        arguments = _with_tensor_maps(arguments, tiling, epilogue, factors, lines)
    else:
        first_b = b if b.rank == a.rank else b.first_along(-3)
        arguments["a"], arguments["b"] = batch.memory(a), batch.memory(first_b)
    layout = (a_lines.along_depth, b_lines.along_depth), factors.place, factors.mirrored
    more, extras = _extras(tile, epilogue, factors)
    arguments |= more
    kernel = tile.kernel(Variant(len(batch.shape), output, *layout, (*extras.items(),)))
    return Launch(
        kernel,
        groups,
        tile.group_size,
        arguments,
        int(kernel.constants.get("LOCAL_BYTES", 0)),
        starts_early=tile.resident == 1 or groups >= _EARLY_WAVES * tile.resident * target.units,
    )


def _extras(tile: Tile, epilogue: Epilogue, factors: Factors) -> tuple[Arguments, dict[str, int]]:
    """The further arguments and constants of a product that has bins, scales or a bias."""
    a, b, c, batch = factors.a, factors.b, epilogue.c, epilogue.batch
    if binning := factors.binning:
        cut, ends = binning
        length, b_stride = (a.shape[-2], b.steps[-3]) if cut is Cut.ROWS else (a.shape[-1], 0)
        arguments: Arguments = {
            "bins": Bins(ends.shape[-1], length, b_stride),
            "ends": batch.memory(ends),
        }
        return arguments, {"BINS": int(cut), "HAS_LONG_ENDS": ends.dtype == INT64}
    has_bias = c is not None and c.strides[-2] == 0 and factors.place is Triangular.NOWHERE
    constants: dict[str, int] = {"HAS_BIAS": 1} if has_bias and isinstance(tile, WgmmaTile) else {}
    if not factors.scales:
        return {}, constants
    return factors.scales.arguments(batch), constants | {"B_INPUT": TYPE_NUMBERS[name_of(b.dtype)]}


def _with_tensor_maps(
    arguments: Arguments,
    tiling: Tiling,
    epilogue: Epilogue,
    factors: Factors,
    lines: tuple[Lines, Lines],
) -> Arguments:
    tile, rounds = tiling.tile, tiling.tile.precision == "tf32"
    a_panel, b_panel = (lines[0], tile.size[0], 1), (lines[1], tiling.width, tile.cluster)
    a_map, b_map = factor_map(factors.a, *a_panel, rounds), factor_map(factors.b, *b_panel, rounds)
    out_map = turned_map = result_map(epilogue)
    if out_map and epilogue.mirrored:
        turned_map = out_map._replace(box=out_map.box[::-1])
    return {  # A map that the kernel will not use must still be valid.
        "a_map": a_map,
        "b_map": b_map,
        "out_map": out_map or a_map,
        "turned_map": turned_map or a_map,
        **arguments,
        "tile_width": tiling.width,
        "fetched_lines": panel_lines(a_map, *a_panel) + panel_lines(b_map, *b_panel),
        "a_items": a_map.sizes[2] > 1,
        "b_items": b_map.sizes[2] > 1,
        "has_out_map": out_map is not None,
    }
