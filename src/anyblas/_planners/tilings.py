"""How a matrix product is cut into tasks, as chosen by a model of its time."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, inf

from anyblas._core.plan import Target
from anyblas._core.types import accumulator_of
from anyblas._planners.arguments import ceil_div, round_up
from anyblas._planners.factors import Triangular
from anyblas._planners.tiles import Tile

#: Slices are no deeper than this, so that kernels can count their depth in 32 bits.
_DEEPEST_SLICE = 1 << 30
#: What a further launch costs, and the bytes that each unit moves in a nanosecond.
_LAUNCH_NS = 2000
_MEMORY_RATE, _CACHE_RATE = 22, 30
#: The most tiles down a band. See gemm.h.
_WIDEST_BAND = 8
#: A triangular factor has at least this many bands, so that its tasks are nearly sorted by depth.
_FEWEST_BANDS = 8
#: A product is shallow if its other sizes are this many times its depth.
_SHALLOW = 32


@dataclass(frozen=True)
class Sizes:
    """`count` products of m by k and k by n."""

    count: int
    m: int
    n: int
    k: int
    triangle: Triangular = Triangular.NOWHERE
    #: The bytes that the partial sums of slices may take.
    room: float = inf


@dataclass(frozen=True)
class Tiling:
    """A tile, and how a batch of products is cut up for it. A cluster's tiles count as one."""

    tile: Tile
    #: Those of a triangular result are folded into a rectangle.
    row_tiles: int
    column_tiles: int
    band: int
    slices: int
    slice_depth: int
    nanoseconds: float


def best_tiling(tiles: list[Tile], sizes: Sizes, target: Target) -> Tiling:
    """The tiling that a simple model of the device expects to end first."""
    if sizes.triangle is Triangular.RESULT:
        tiles = [tile for tile in tiles if tile.height == tile.size[1]]
    tilings = (each for tile in tiles for each in _tilings(tile, sizes, target))
    return min(tilings, key=lambda tiling: tiling.nanoseconds)


def _tilings(tile: Tile, sizes: Sizes, target: Target) -> Iterator[Tiling]:
    count, m, n, k, units = sizes.count, sizes.m, sizes.n, max(sizes.k, 1), target.units
    row_tiles, column_tiles = ceil_div(m, tile.height), ceil_div(n, tile.size[1])
    elements = {Triangular.A: m * k, Triangular.B: n * k, Triangular.RESULT: m * n}
    moved = sum(elements.values()) - elements.get(sizes.triangle, 0) / 2
    memory_time = count * moved * tile.dtype.itemsize / (units * _MEMORY_RATE)
    slice_bytes = count * m * n * accumulator_of(tile.dtype).itemsize
    if sizes.triangle is Triangular.RESULT:
        row_tiles, column_tiles = ceil_div(row_tiles, 2), row_tiles | 1
    groups = count * row_tiles * column_tiles * tile.cluster

    # The share of the depth that a tile sums, on average.
    lines = {Triangular.A: row_tiles, Triangular.B: column_tiles}.get(sizes.triangle)
    share = (lines + 1) / (2 * lines) if lines else 1
    band = max(1, min(lines // _FEWEST_BANDS, _WIDEST_BAND)) if lines else _WIDEST_BAND
    # Bands keep panels in the cache. Where b stays there anyway, it is better to write in order.
    if k * _SHALLOW <= min(m, n) and n * k * tile.dtype.itemsize <= target.cache_bytes // 4:
        band = 1

    # No slicing, or as much as gives each unit a whole number of groups.
    loads, fewest = range(2 * tile.resident + 2), ceil_div(k, _DEEPEST_SLICE)
    counts = {min(units * load / (groups * share), sizes.room / slice_bytes) for load in loads}
    for wanted in sorted({max(int(each), fewest) for each in counts}):
        slice_depth = round_up(ceil_div(k, wanted), tile.size[2])
        slices = ceil_div(k, slice_depth)
        # Slices that miss a triangular factor are done at once.
        busy_slices = 1 + (slices - 1) * share
        mean_depth = ceil(slice_depth * slices * share / busy_slices)
        time = tile.nanoseconds(ceil(groups * busy_slices / units), mean_depth)
        time = max(time, tile.nanoseconds(1, slice_depth))
        # Where memory sets the pace, the tile with time to spare is still a little ahead.
        time = max(time, memory_time + (time - memory_time) / 20)
        if slices > 1:
            time += _LAUNCH_NS + slices * 2 * slice_bytes / (units * _CACHE_RATE)
        yield Tiling(tile, row_tiles, column_tiles, band, slices, slice_depth, time)
