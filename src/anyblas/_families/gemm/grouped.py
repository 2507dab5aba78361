"""Plans for gemm_grouped and its gradient, whose sizes only the device knows. See gemm_bins.h."""

from collections.abc import Sequence
from dataclasses import replace

from anyblas._core.arguments import Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.memos import memo
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.common.epilogue import Epilogue
from anyblas._families.common.sizes import ceil_div
from anyblas._families.factorisation.blocks import cleared
from anyblas._families.gemm.factors import Binning, Cut, Factors
from anyblas._families.gemm.launch import launch_of
from anyblas._families.gemm.operations import GroupedProduct, GroupedSums
from anyblas._families.gemm.packing import Packer
from anyblas._families.gemm.planner import prepared, tiling_of
from anyblas._families.gemm.tiles import CpuTile, PortableTile, Tile
from anyblas._families.gemm.tilings import Sizes
from anyblas._families.planning import Step, planner


@planner
def plan_grouped_product(
    product: GroupedProduct, target: Target, workspace: Workspace
) -> list[Step]:
    product = collapse_batch(product, product.out.rank - 2)
    out, a, binning = product.out, product.a, Binning(Cut.ROWS, product.ends)
    epilogue = Epilogue(Batch(out.shape[:-2], a.dtype), out, product.alpha)
    return _plan(epilogue, Factors(a, product.b.transposed(), binning=binning), target, workspace)


@planner
def plan_grouped_sums(sums: GroupedSums, target: Target, workspace: Workspace) -> list[Step]:
    sums = collapse_batch(sums, sums.out.rank - 3)
    out, rank = sums.out, sums.out.rank - 3
    each = sums.with_operands(lambda x: x if x is out else x.inserted(rank, out.shape[rank]))
    epilogue = Epilogue(Batch(out.shape[:-2], each.a.dtype), out, each.alpha)
    factors = Factors(
        each.a.transposed(), each.b.transposed(), binning=Binning(Cut.DEPTH, each.ends)
    )
    return _plan(epilogue, factors, target, workspace)


@memo
def _without_clusters(tiles: tuple[Tile, ...]) -> Sequence[Tile]:
    return [replace(tile, cluster=1) if tile.cluster > 1 else tile for tile in tiles]


def _plan(epilogue: Epilogue, factors: Factors, target: Target, workspace: Workspace) -> list[Step]:
    out, binning, packer = epilogue.out, factors.binning, Packer(target, workspace)
    assert binning
    if not (factors.a.size and factors.b.size):
        return [cleared(out)]
    factors, lines, tiles = prepared(factors, out, "ieee", packer, target)
    if isinstance(tiles[0], CpuTile):
        dtype = factors.a.dtype
        tiles = PortableTile.tuned_for(target, dtype) or [PortableTile.smallest(dtype)]
    # A cluster's rows would mostly reach past the end of a bin.
    tiles = _without_clusters((*tiles,))
    (rows, depth), bins, count = factors.a.shape[-2:], binning.ends.shape[-1], epilogue.batch.count

    # The tile is that for bins of the mean size.
    if binning.cut is Cut.ROWS:
        sizes = Sizes(count * bins, ceil_div(rows, bins), out.shape[-1], depth, out.dtype, room=0)
    else:
        sizes = Sizes(count, rows, out.shape[-1], ceil_div(depth, bins), out.dtype, room=0)
    tiling = replace(tiling_of(tiles, sizes, lines, target), slices=1, slice_depth=depth)
    if binning.cut is Cut.ROWS:
        most_padding = (bins + 1) * (tiling.tile.height - 1)
        tiling = replace(tiling, row_tiles=(rows + most_padding) // tiling.tile.height)

    # A line that is cut may start anywhere.
    a_lines, b_lines = lines
    if a_lines.along_depth == (binning.cut is Cut.DEPTH):
        a_lines = a_lines._replace(is_packed=False)
    if b_lines.along_depth and binning.cut is Cut.DEPTH:
        b_lines = b_lines._replace(is_packed=False)
    return [
        *packer.steps,
        launch_of(tiling, epilogue, out.dtype, factors, (a_lines, b_lines), target),
    ]
