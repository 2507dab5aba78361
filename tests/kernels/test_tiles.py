"""Every tuned tile gives exact products at sizes around its own, whichever the planner prefers."""

from contextlib import contextmanager
from dataclasses import astuple, replace
from functools import partial
from itertools import product

import numpy as np
import pytest

import anyblas
from anyblas._core.types import product_types
from anyblas._devices import open_named
from anyblas._families.common.sizes import ceil_div
from anyblas._families.gemm.tiles import CpuTile, MmaTile, PortableTile, Tile, WgmmaTile
from anyblas._families.gemm.tilings import best_tiling
from tests.support.gpus import gpu, over_gpus, over_hoppers_tiles  # noqa: F401
from tests.support.kits import is_present, open_kit
from tests.support.plans import H100, planning_with
from tests.support.reference import C, D, H, S, Z, assert_equal, exact, op
from tests.support.stage import PACKED, Layout, Stage
from tests.support.structures import in_triangle, mirrored, times, triangular

slowly = partial(pytest.param, marks=pytest.mark.slow)


def tiles_for(target, dtypes):
    """Each tile, with the transposes that it is tried with."""
    kernels = PortableTile if target.kind == "gpu" else CpuTile, MmaTile, WgmmaTile
    for kernel, dtype, precision in product(kernels, dtypes, ("ieee", "tf32", "tf32x3", "3m")):
        for tile in kernel.tuned_for(target, dtype, precision):
            yield tile, ("NN", "NC", "TN", "CT")
    if target.kind == "cpu":  # Compiling is slow there, so a few stand in for a GPU's tiles.
        yield from ((tile, ("NN",)) for tile in PortableTile.tuned_for(target, S))
        yield PortableTile.tuned_for(target, Z)[-1], ("CT", "NC")
        yield PortableTile.tuned_for(target, H)[-1], ("TN",)


def every_tile(dtypes):
    for kind in filter(is_present, ("cuda", "opencl")):
        for tile, transposes in tiles_for(open_named(kind, "name").target, dtypes):
            size = "x".join(map(str, (*tile.size, tile.cluster, tile.stages)))
            label = f"{kind}-{tile.SECTION}-{tile.dtype}-{tile.precision}-{size}"
            yield pytest.param(kind, tile, transposes, id=label)


def over_tiles(*dtypes, kernel=Tile):
    chosen = [each for each in every_tile(dtypes) if isinstance(each.values[1], kernel)]
    return pytest.mark.parametrize(("kind", "tile", "transposes"), chosen)


@contextmanager
def only_this(tile, reuse=0, width=None):
    """Factors that are not aligned are copied, if each element is used `reuse` times."""

    def choose(tiles, *problem):
        assert astuple(tile) in map(astuple, tiles) or isinstance(tile, PortableTile | CpuTile)
        tiling = best_tiling([tile], *problem)
        columns = width and ceil_div(problem[0].n, width)
        return replace(tiling, width=width, column_tiles=columns) if width else tiling

    with (
        planning_with("gemm.planner.best_tiling", choose),
        planning_with("gemm.packing._PACKING_WORK", 0),
        planning_with("gemm.packing._REPACKING_WORK", 0),
        planning_with("gemm.packing._PACKING_REUSE", 0),
        planning_with("gemm.packing._REPACKING_REUSE", reuse),
        planning_with("gemm.planner.as_resident", lambda tiles, *_: tiles),
        planning_with("gemm.planner._untiled_product", lambda *_: []),
    ):
        yield


@over_tiles(H, S, D, C, Z, np.dtype(np.int8))
def test_tile(kind, tile, transposes):
    (tile_m, tile_n, tile_k), dtype = tile.size, tile.dtype
    problems = (
        ((tile_m, tile_n, tile_k), PACKED),
        ((2 * tile_m + 1, tile_n + 9, 11 * tile_k + 3), PACKED),
        ((tile_m + 3, 2 * tile_n - 1, tile_k + 1), Layout(shift=1)),
        ((tile_m - 1, tile_n + 3, 16), PACKED),
        ((3, 5, 3001), PACKED),
    )
    with only_this(tile):
        for ((m, n, k), layout), (trans_a, trans_b) in product(problems, transposes):
            stage = Stage(open_kit(kind))
            a, b = stage.integers(dtype, 2, m, k, most=1), stage.integers(dtype, k, n, most=1)
            c = stage.integers(product_types(dtype)[0], 2, m, n)
            operands = [stage.put(each, layout) for each in (op(a, trans_a), op(b, trans_b), c)]
            options = {"trans_a": trans_a, "trans_b": trans_b, "precision": tile.precision}
            beta = 2 * (trans_a == "N")
            result = anyblas.gemm(*operands, beta=beta, **options, out=operands[2])
            expected = exact(a) @ exact(b) + beta * c
            assert_equal(stage.collect(result, operands[2]), expected)


@over_tiles(H, S, D, np.dtype(np.int8), kernel=MmaTile)
@pytest.mark.parametrize("odd", [1, 4])
def test_tile_on_lines_that_start_anywhere(kind, tile, transposes, odd):
    (m, n, k), dtype, stage = tile.size, tile.dtype, Stage(open_kit(kind))
    a, b = (stage.integers(dtype, size + 3 * odd, 5 * k + odd, most=1) for size in (m, n))
    with only_this(tile, reuse=np.inf):
        for trans in ("N", "T") if dtype.kind == "f" else ("N",):
            left, right = (stage.put(op(x, trans).copy(), Layout(shift=odd)) for x in (a, b))
            result = anyblas.gemm(left, right, trans_a=trans, trans_b="NT"[trans == "N"])
            assert_equal(stage.get(result), exact(a) @ exact(b).T)
        if dtype.kind == "f":
            stored, dense = triangular(a[:, :1] * a[:, 0], "full", "L", None, unit=True)
            result = anyblas.trmm(*map(stage.put, (stored, a)), uplo="L", unit_diagonal=True)
            assert_equal(stage.get(result), exact(dense) @ exact(a))
            stored, dense = mirrored(a[:, :1] * a[:, 0], "U", "hemm")
            result = anyblas.hemm(stage.put(stored), stage.put(a[:, :3]), uplo="U")
            assert_equal(stage.get(result), exact(dense) @ exact(a[:, :3]))
        if dtype.kind == "f" and m == n:
            assert_equal(stage.get(anyblas.syrk(stage.put(a))), exact(a) @ exact(a).T)


@over_gpus(H100, others=())
@over_hoppers_tiles(H, S, np.dtype(np.int8))
@pytest.mark.parametrize("narrower", [slowly(16), 32, slowly(48)])
def test_tile_at_each_width(gpu, shape, narrower):  # noqa: F811
    dtype, m, width = shape.dtype, shape.height + 3, shape.size[1] - narrower
    problems = (width + 16, 72, PACKED), (width + 5, 40, Layout(shift=1)), (9, 40, PACKED)
    for (n, k, layout), trans in product(problems, "NT"):
        stage, options = Stage(gpu.kit), {"trans_b": trans, "precision": shape.precision}
        a, b = stage.integers(dtype, m, k, most=1), stage.integers(dtype, k, n, most=1)
        c = stage.integers(product_types(dtype)[0], *((m, n) if trans == "N" else (n,)))
        given = stage.put(a, PACKED), stage.put(op(b, trans), PACKED), stage.put(c, layout)
        out = stage.out(c.dtype, (m, n), layout)
        with only_this(shape, width=width):
            anyblas.gemm(*given, beta=2, **options, out=out)
        assert_equal(stage.collect(out, out), exact(a) @ exact(b) + 2 * exact(c))


@over_gpus(H100, others=())
@over_hoppers_tiles(H)
@pytest.mark.parametrize("past", [1, 65, *map(slowly, (7, 8, 15, 17, 63, 64))])
def test_tile_with_results_whose_rows_start_anywhere(gpu, shape, past):  # noqa: F811
    """An odd pitch gives 16 rows every place in a sector. The last tile has `past` columns."""
    m, n = 35, shape.size[1] + past
    a, b = gpu.integers(H, m, 24, most=1), gpu.integers(H, 24, n, most=1)
    out = gpu.out(H, (m, n), Layout(padding=1 + n % 2, shift=past % 4))
    with only_this(shape, width=shape.size[1]):
        anyblas.gemm(gpu.put(a, PACKED), gpu.put(b, PACKED), out=out)
    assert_equal(gpu.collect(out, out), exact(a) @ exact(b))


@pytest.mark.slow_on_devices
@over_tiles(H, S, D, C, Z)
def test_tile_with_triangles(kind, tile, transposes):
    dtype, precision, longest = tile.dtype, tile.precision, max(tile.height, tile.size[1])
    with only_this(tile):
        for n, k in ((2 * longest + 40, 16), (longest + 3, 9 * longest)):
            stage = Stage(open_kit(kind))
            a, b = stage.integers(dtype, 2, n, n, most=1), stage.integers(dtype, 2, n, k, most=1)
            # The transposes give a triangle's panel each of its two layouts, on each side.
            for uplo, (trans, side) in product("LU", ("NL", "CR", "CL", "NR")[: len(transposes)]):
                stored, dense = triangular(a, "full", uplo, None, unit=uplo == "U")
                options = {"uplo": uplo, "unit_diagonal": uplo == "U", "precision": precision}
                factor, other = exact(op(dense, trans)), b if side == "L" else b.mT
                operands = stage.put(stored, PACKED), stage.put(other, PACKED)
                result = anyblas.trmm(*operands, trans=trans, side=side, **options)
                assert_equal(stage.get(result), times(factor, other, side))
            if not isinstance(tile, WgmmaTile) and k < n // 4:
                stored, dense = mirrored(a, "L", "hemm")
                for side, other in (("L", b), ("R", b.mT)):
                    operands = stage.put(stored, PACKED), stage.put(other, PACKED)
                    result = anyblas.hemm(*operands, uplo="L", side=side, precision=precision)
                    assert_equal(stage.get(result), times(exact(dense), other, side))
            if tile.height != tile.size[1]:
                continue
            sums, given = exact(b) @ exact(b).mT, stage.put(b, PACKED)
            for uplo, beta in product(("L", "U", None), (0, 2)):
                c, options = stage.put(a, PACKED), {"uplo": uplo, "precision": precision}
                anyblas.syrk(given, c, beta=beta, **options, out=c)
                mask = in_triangle(n, uplo) if uplo else True
                assert_equal(stage.get(c), np.where(mask, sums + beta * exact(a), exact(a)))
