"""Every tuned tile gives exact products at sizes around its own, whichever the planner prefers."""

from dataclasses import replace
from itertools import product

import pytest

import anyblas
from anyblas._devices import open_named
from anyblas._planners.tiles import best_tiling, tiles_for
from tests.support.kits import is_present, open_kit
from tests.support.plans import planning_with
from tests.support.reference import C, D, H, S, Z, assert_equal, op
from tests.support.stage import PACKED, Stage


def every_tile():
    for kind in filter(is_present, ("cuda", "opencl")):
        target = open_named(kind, "name").target
        families = ["gemm_tiled", "gemm_mma"] if target.cuda_capability >= 80 else ["gemm_tiled"]
        # Compiling is slow on a CPU, so there one type and one layout stand in for a GPU's tiles.
        on_gpu = target.kind == "gpu"
        for family, dtype in product(families, (H, S, D, C, Z) if on_gpu else (S,)):
            for tile in tiles_for(replace(target, kind="gpu"), family, dtype):
                name = f"{kind}-{family}-{dtype}-{'x'.join(map(str, tile.size))}"
                yield pytest.param(
                    kind, tile, ("NN", "NC", "TN", "CT") if on_gpu else ("NN",), id=name
                )


@pytest.mark.parametrize(("kind", "tile", "transposes"), list(every_tile()))
def test_tile(kind, tile, transposes):
    def only_this_tile(tiles, *problem):
        return best_tiling([tile], *problem)

    tile_m, tile_n, tile_k = tile.size
    shapes = (tile_m, tile_n, tile_k), (2 * tile_m + 1, tile_n + 9, 7 * tile_k + 3), (3, 5, 3001)
    with planning_with("matrix_product.best_tiling", only_this_tile):
        for (m, n, k), (trans_a, trans_b) in product(shapes, transposes):
            stage = Stage(open_kit(kind))
            a, b, c = (
                stage.integers(tile.dtype, *each, most=1) for each in ((m, k), (k, n), (m, n))
            )
            operands = [stage.put(each, PACKED) for each in (op(a, trans_a), op(b, trans_b), c)]
            flags = {"trans_a": trans_a, "trans_b": trans_b}
            result = anyblas.gemm(*operands, beta=2, **flags, out=operands[2])
            wider = Z if tile.dtype.kind == "c" else D
            expected = a.astype(wider) @ b.astype(wider) + 2 * c
            assert_equal(stage.collect(result, operands[2]), expected)
