"""Measures the rate of each of gemm's tiles, by which the planner chooses a tile and a kernel."""

from collections.abc import Iterator
from dataclasses import replace

import anyblas
from anyblas._core.target import Target
from anyblas._core.types import DType
from anyblas._devices import open_named
from anyblas._devices.device import HOST, Accelerator
from anyblas._families.common.sizes import ceil_div
from anyblas._families.gemm.tiles import RATES, MmaTile, Tile, WgmmaTile, portable_tiles
from anyblas._families.gemm.tilings import Sizes, best_tiling
from anyblas._tools.bench.cases import TYPES, Case, shrunk
from anyblas._tools.tuner import trials

#: Its lines are aligned, and it gives each unit several waves of the largest tile.
_PROBE = Case("probe", "gemm", "S", (3584, 4864, 1536), "TN")


def tiles_of(target: Target, dtype: DType) -> Iterator[Tile]:
    yield from portable_tiles(target, dtype)
    yield from MmaTile.tuned_for(target, dtype)
    yield from WgmmaTile.tuned_for(target, dtype)


def rate_of(device: str, letter: str, name: str) -> float:
    """A worker's job. The tile is made the planner's choice by a rate that no other comes near."""
    place, dtype = open_named(device, "device"), TYPES[letter]
    assert isinstance(place, Accelerator)
    target, case = place.target, replace(_PROBE, letter=letter)
    tiles = {tile.name: tile for tile in tiles_of(target, dtype)}
    case = shrunk(shrunk(case)) if target.kind == "cpu" else case
    rates = dict.fromkeys(tiles, 1e-9) | {name: tiles[name].rate}
    with anyblas.use_device(HOST), trials.overridden(target, RATES, dtype, {"rates": rates}):
        nanoseconds = 1000 * trials.checked_microseconds(device, case)
    return _rate(tiles[name], case, nanoseconds, target)


def _rate(tile: Tile, case: Case, nanoseconds: float, target: Target) -> float:
    """That at which the model of `Tile.nanoseconds` gives that time."""
    (m, n, k), (tile_m, tile_n, _) = case.sizes, tile.size
    groups = ceil_div(ceil_div(m, tile_m) * ceil_div(n, tile_n), target.units)
    width = best_tiling([tile], Sizes(1, n, m, k, case.dtype, may_narrow=True), target).width
    starting = min(ceil_div(groups, tile.resident) * tile.startup, nanoseconds / 2)
    return groups * tile_m * tile_n * k * tile.share_at(width) / (nanoseconds - starting)
