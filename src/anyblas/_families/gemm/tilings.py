"""How a matrix product is cut into tasks, as chosen by a model of its time."""

from collections.abc import Sequence
from math import ceil, gcd, inf

from anyblas._core.memos import memo
from anyblas._core.records import record
from anyblas._core.target import Target
from anyblas._core.types import DType, accumulator_of
from anyblas._families.common.sizes import ceil_div, round_up
from anyblas._families.gemm.factors import Triangular
from anyblas._families.gemm.tiles import WIDTH_STEP, Tile, WgmmaTile

#: Slices are no deeper than this, so that kernels can count their depth in 32 bits.
_DEEPEST_SLICE = 1 << 30
#: For the sake of accuracy, partial sums may take up to this share of the factors' size.
_ACCURACY_SHARE = 1 / 8
#: What a further launch costs, and the bytes that each unit moves in a nanosecond.
LAUNCH_NS = 3000
MEMORY_RATE, _CACHE_RATE = 22, 30
#: The same for TMA, whose reads the cache often serves to several units at once. A line that starts
#: on a multiple of fewer bytes costs so many times as much.
_FETCHING_RATE, _LINE_COSTS = 105, {128: 1, 64: 1.5, 32: 1.6, 16: 2.3}
#: The most tiles down a band. See gemm.h.
_WIDEST_BAND = 8
#: A triangular factor has at least this many bands, so that its tasks are nearly sorted by depth.
_FEWEST_BANDS = 8
#: A product is shallow if its other sizes are this many times its depth.
_SHALLOW = 32
#: Sizes within one such step share their bounds.
_GRAIN = 32
#: Keeps a bound below the time that it bounds, however either is rounded.
_ROUNDING_MARGIN = 1 - 1e-9


@record
class Sizes:
    """`count` products of m by k and k by n."""

    count: int
    m: int
    n: int
    k: int
    result_type: DType
    triangle: Triangular = Triangular.NOWHERE
    #: The bytes that the partial sums of slices may take.
    room: float = inf
    #: How many times as long the main loop takes, for the way in which the factors lie.
    slowdown: float = 1
    #: For TMA: the bytes on whose multiples each factor's lines start, from 16 to 128.
    alignments: tuple[int, int] = (128, 128)
    b_along_depth: bool = True
    #: Whether a tile may have less than its full width.
    may_narrow: bool = False


@record
class Tiling:
    """A tile, and how a batch of products is cut up for it. A cluster's tiles count as one."""

    tile: Tile
    #: The columns of each tile.
    width: int
    #: Those of a triangular result are folded into a rectangle.
    row_tiles: int
    column_tiles: int
    band: int
    slices: int
    slice_depth: int
    nanoseconds: float


def best_tiling(tiles: Sequence[Tile], sizes: Sizes, target: Target) -> Tiling:
    """The tiling that a simple model of the device expects to end first. Earlier tiles win ties."""
    model = _Model(sizes, tiles[0].dtype, target)
    # The model is too slow to try every tile in full, so those that cannot win are passed over.
    best, best_key = None, (inf, 0)
    floors = sizes.count, _floor(sizes.m), _floor(sizes.n), _floor(sizes.k)
    for least, index in _bounds((*tiles,), target, sizes.triangle, sizes.slowdown, *floors):
        if least > best_key[0]:
            break
        tiling = model.best_for(tiles[index], to_beat=best_key[0])
        if (tiling.nanoseconds, index) < best_key:
            best, best_key = tiling, (tiling.nanoseconds, index)
    assert best
    return best


def _floor(size: int) -> int:
    """Rounds down to one past a multiple of the grain, so that nearby sizes share their bounds."""
    return size if size <= _GRAIN else size - (size - 1) % _GRAIN


@memo
def _bounds(
    tiles: tuple[Tile, ...],
    target: Target,
    triangle: Triangular,
    slowdown: float,
    count: int,
    m: int,
    n: int,
    k: int,
) -> list[tuple[float, int]]:
    """For products at least so large, the least time and the index of each tile that applies."""
    dtype = tiles[0].dtype
    model = _Model(Sizes(count, m, n, k, dtype, triangle, inf, slowdown), dtype, target)
    return sorted(
        (model.least_time(tile), index)
        for index, tile in enumerate(tiles)
        if triangle is not Triangular.RESULT or tile.height == tile.size[1]
    )


class _Model:
    """The time of one product."""

    def __init__(self, sizes: Sizes, dtype: DType, target: Target) -> None:
        self._sizes, self._target, self._itemsize = sizes, target, dtype.itemsize
        m, n, k = sizes.m, sizes.n, max(sizes.k, 1)
        self._depth, self._units = k, target.units
        self._is_whole = sizes.triangle is Triangular.NOWHERE
        moved: float = m * k + n * k + m * n
        if not self._is_whole:
            moved -= {Triangular.A: m * k, Triangular.B: n * k}.get(sizes.triangle, m * n) / 2
        self._memory_time = sizes.count * moved * dtype.itemsize / (target.units * MEMORY_RATE)
        self._slice_bytes = sizes.count * m * n * accumulator_of(dtype).itemsize
        self._least_summing_time = self._summing_time(2)

    def least_time(self, tile: Tile) -> float:
        """What no slicing of this tile can beat."""
        _, _, groups, share = self._grid(tile, tile.size[1])
        load, startup = groups * share / self._units, tile.startup
        step = self._depth * self._sizes.slowdown * tile.step * tile.share_at(tile.narrowest)
        if load >= tile.resident:
            whole = load * (step + startup / tile.resident)
        else:
            whole = (load if load > 1 else 1) * step + startup
        sliced = load * step + startup + self._least_summing_time
        return self._beside_memory(whole if whole < sliced else sliced) * _ROUNDING_MARGIN

    def best_for(self, tile: Tile, to_beat: float = inf) -> Tiling:
        """Slicings that must take longer than `to_beat` are passed over."""
        sizes, k, units = self._sizes, self._depth, self._units
        _, _, groups, share = self._grid(tile, tile.size[1])
        fewest = _fewest_slices(tile, sizes, self._slice_bytes)
        most, step = sizes.room / self._slice_bytes, tile.size[2]
        best = inf, tile.size[1], 0, 0
        least_step = sizes.slowdown * tile.step * tile.share_at(tile.narrowest)
        evenly_shared = groups * share / units * k * least_step + tile.startup
        # No slicing, or as much as gives each unit a whole number of groups.
        tried = 0
        for filling in range(2 * tile.resident + 2):
            wanted = max(int(min(units * filling / (groups * share), most)), fewest)
            slice_depth = round_up(ceil_div(k, wanted), step)
            if slice_depth == tried:
                continue
            tried = slice_depth
            slices = ceil_div(k, slice_depth)
            summing = self._summing_time(slices) if slices > 1 else 0
            if (evenly_shared + summing) * _ROUNDING_MARGIN > min(best[0], to_beat):
                break
            # Slices that miss a triangular factor are done at once.
            busy_slices = 1 + (slices - 1) * share
            mean_depth = ceil(slice_depth * slices * share / busy_slices)
            width, pace = self._width_and_pace(tile, groups * busy_slices, mean_depth)
            time = tile.nanoseconds(ceil(groups * busy_slices / units), mean_depth * pace)
            time = self._beside_memory(max(time, tile.nanoseconds(1, slice_depth * pace)))
            if time + summing < best[0]:
                best = time + summing, width, slices, slice_depth
        time, width, slices, slice_depth = best
        row_tiles, column_tiles, _, _ = self._grid(tile, width)
        band = self._band(row_tiles, column_tiles)
        return Tiling(tile, width, row_tiles, column_tiles, band, slices, slice_depth, time)

    def _width_and_pace(self, tile: Tile, groups: float, depth: int) -> tuple[int, float]:
        """The best width for that many tiles, and how many times as long their main loop takes."""
        sizes, full = self._sizes, tile.size[1]
        if not isinstance(tile, WgmmaTile):
            return full, sizes.slowdown
        # The share of the units that each column of tiles keeps busy, over all the waves.
        columns = ceil_div(sizes.n, full)
        column_share = groups / columns / round_up(ceil(groups), self._units)

        def pace_at(width: int) -> float:
            fetching = ceil_div(sizes.n, width) * column_share * self._fetching_time(tile, width)
            return max(tile.share_at(width), fetching / tile.step)

        # Where memory sets the pace, narrower tiles only read a more often.
        load, full_pace = ceil(groups / self._units), pace_at(full)
        if not sizes.may_narrow or tile.nanoseconds(load, depth) <= self._memory_time:
            return full, full_pace
        filling = round_up(ceil_div(sizes.n, max(int(1 / column_share), columns)), WIDTH_STEP)
        width = max(filling, tile.narrowest)
        pace = pace_at(width)
        return (width, pace) if pace < full_pace else (full, full_pace)

    def _fetching_time(self, tile: Tile, width: int) -> float:
        """That in which the cache gives TMA a unit of a tile's depth, if every unit asks."""
        sizes, (a, b) = self._sizes, self._sizes.alignments
        rows, columns = min(tile.size[0], sizes.m), min(width, sizes.n)
        if not sizes.b_along_depth:  # It comes in whole squares, from wherever the tile starts.
            columns, b = tile.size[1], gcd(b, width * self._itemsize)
        lines = rows * _LINE_COSTS[a] + columns / tile.cluster * _LINE_COSTS[b]
        return lines * self._itemsize / _FETCHING_RATE

    def _grid(self, tile: Tile, width: int) -> tuple[int, int, int, float]:
        """Tiles down and across, the groups of a slice, and the mean share of depth in each."""
        sizes, share = self._sizes, 1.0
        row_tiles, column_tiles = -(-sizes.m // tile.height), -(-sizes.n // width)
        if self._is_whole:
            pass
        elif sizes.triangle is Triangular.RESULT:
            row_tiles, column_tiles = ceil_div(row_tiles, 2), row_tiles | 1
        else:
            lines = row_tiles if sizes.triangle is Triangular.A else column_tiles
            share = (lines + 1) / (2 * lines)
        return row_tiles, column_tiles, sizes.count * row_tiles * column_tiles * tile.cluster, share

    def _band(self, row_tiles: int, column_tiles: int) -> int:
        # Bands keep panels in the cache. Where b stays there anyway, writing in order is better.
        sizes, k = self._sizes, self._depth
        is_b_cached = sizes.n * k * self._itemsize <= self._target.cache_bytes // 4
        if is_b_cached and k * _SHALLOW <= min(sizes.m, sizes.n):
            return 1
        if self._is_whole:
            return _WIDEST_BAND
        lines = {Triangular.A: row_tiles, Triangular.B: column_tiles}.get(sizes.triangle)
        return max(1, min(lines // _FEWEST_BANDS, _WIDEST_BAND)) if lines else _WIDEST_BAND

    def _beside_memory(self, time: float) -> float:
        """Where memory sets the pace, the tile with time to spare is still a little ahead."""
        memory_time = self._memory_time
        return time if time >= memory_time else memory_time + (time - memory_time) / 20

    def _summing_time(self, slices: int) -> float:
        return LAUNCH_NS + slices * 2 * self._slice_bytes / (self._units * _CACHE_RATE)


def _fewest_slices(tile: Tile, sizes: Sizes, slice_bytes: int) -> int:
    """Those that keep a long sum accurate, as far as their partial sums are cheap."""
    fewest = ceil_div(max(sizes.k, 1), _DEEPEST_SLICE)
    if depth := tile.accurate_depth(sizes.result_type):
        factor_bytes = sizes.count * (sizes.m + sizes.n) * sizes.k * tile.dtype.itemsize
        affordable = int(min(sizes.room, _ACCURACY_SHARE * factor_bytes) / slice_bytes)
        return max(fewest, min(ceil_div(sizes.k, depth), affordable))
    return fewest
