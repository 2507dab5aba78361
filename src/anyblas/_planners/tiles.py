"""The tiles of the matrix product kernels, and the choice among them."""

from collections.abc import Iterator
from dataclasses import dataclass

from anyblas import _tuning
from anyblas._core.plan import Target
from anyblas._core.types import DType, accumulator_of
from anyblas._planners.arguments import ceil_div, pack_length, round_up

#: Slices are no deeper than this, so that kernels can count their depth in 32 bits.
_DEEPEST_SLICE = 1 << 30
#: What a further launch costs, and the bytes that each unit moves in a nanosecond.
_LAUNCH_NS = 2000
_MEMORY_RATE, _CACHE_RATE = 22, 30


@dataclass(frozen=True)
class Tile:
    """One configuration of a kernel family. default.toml explains the fields."""

    family: str
    dtype: DType
    size: tuple[int, int, int]
    part: tuple[int, int]
    resident: int
    rate: float
    startup: float
    alone: float = 1
    stages: int = 2

    @property
    def group_size(self) -> int:
        parts = (self.size[0] // self.part[0]) * (self.size[1] // self.part[1])
        return parts if self.family == "gemm_tiled" else 32 * parts

    def nanoseconds(self, groups: int, depth: int) -> float:
        """How long one unit takes over that many groups."""
        waves, rest = divmod(groups, self.resident)
        load: float = groups
        if rest:  # Fewer groups hide less of each other's waiting.
            load += (1 / self.alone - 1) * (self.resident - rest) / (self.resident - 1)
        looping = load * self.size[0] * self.size[1] * depth / self.rate
        return looping + (waves + bool(rest)) * self.startup

    def local_bytes(self, a_along_depth: bool, b_along_depth: bool) -> int:
        m, n, k = self.size
        itemsize, value_size = self.dtype.itemsize, accumulator_of(self.dtype).itemsize
        if self.family == "gemm_tiled":
            return self.stages * k * ((m + n) * value_size + 32)

        def panel(outer: int, along_depth: bool) -> int:
            if along_depth:
                return outer * (k + max(4, pack_length(self.dtype))) * itemsize
            return k * (outer * itemsize + (16 if itemsize == 2 else 32))

        ring = self.stages * (panel(m, a_along_depth) + panel(n, b_along_depth))
        slabs = self.group_size // 32 * 16 * (self.part[1] + 8) * value_size
        return max(ring, slabs)

    def constants(self, a_along_depth: bool, b_along_depth: bool) -> dict[str, int]:
        constants = dict(zip(("TILE_M", "TILE_N", "TILE_K"), self.size, strict=True)) | {
            "GROUP_SIZE": self.group_size,
            "RESIDENT_GROUPS": self.resident,
            "A_ALONG_DEPTH": a_along_depth,
            "B_ALONG_DEPTH": b_along_depth,
        }
        if self.family == "gemm_tiled":
            return constants | {"THREAD_M": self.part[0], "THREAD_N": self.part[1]}
        return constants | {
            "WARP_M": self.part[0],
            "WARP_N": self.part[1],
            "STAGES": self.stages,
            "LOCAL_BYTES": self.local_bytes(a_along_depth, b_along_depth),
        }


@dataclass(frozen=True)
class Tiling:
    """A tile, and how a batch of products is cut up for it."""

    tile: Tile
    row_tiles: int
    column_tiles: int
    slices: int
    slice_depth: int
    nanoseconds: float


def tiles_for(target: Target, family: str, dtype: DType) -> list[Tile]:
    """The family's tuned tiles that fit the device."""
    tiles = [
        Tile(family, dtype, **entry | {"size": tuple(entry["size"]), "part": tuple(entry["part"])})
        for entry in _tuning.parameters(target, family, dtype)["tiles"]
    ]
    return [
        tile
        for tile in tiles
        if tile.group_size <= target.max_group_size
        and max(tile.local_bytes(along, along) for along in (True, False)) <= target.local_bytes
    ]


def best_tiling(tiles: list[Tile], count: int, m: int, n: int, k: int, target: Target) -> Tiling:
    """The tiling of `count` products that a simple model of the device expects to end first."""
    tilings = (each for tile in tiles for each in _tilings(tile, count, m, n, k, target.units))
    return min(tilings, key=lambda tiling: tiling.nanoseconds)


def _tilings(tile: Tile, count: int, m: int, n: int, k: int, units: int) -> Iterator[Tiling]:
    tile_m, tile_n, tile_k = tile.size
    row_tiles, column_tiles, k = ceil_div(m, tile_m), ceil_div(n, tile_n), max(k, 1)
    tiles = count * row_tiles * column_tiles
    memory_time = count * ((m + n) * k + m * n) * tile.dtype.itemsize / (units * _MEMORY_RATE)
    partial_bytes = 2 * count * m * n * accumulator_of(tile.dtype).itemsize
    # No slicing, or as much as gives each unit a whole number of groups.
    loads = range(2 * tile.resident + 1)
    for wanted in sorted(
        {max(units * load // tiles, ceil_div(k, _DEEPEST_SLICE)) for load in loads}
    ):
        slice_depth = round_up(ceil_div(k, wanted), tile_k)
        slices = ceil_div(k, slice_depth)
        time = tile.nanoseconds(ceil_div(tiles * slices, units), slice_depth)
        # Where memory sets the pace, the tile with time to spare is still a little ahead.
        time = max(time, memory_time + (time - memory_time) / 20)
        if slices > 1:
            time += _LAUNCH_NS + slices * partial_bytes / (units * _CACHE_RATE)
        yield Tiling(tile, row_tiles, column_tiles, slices, slice_depth, time)
