"""Plans for the product of two matrices. See gemm.h."""

from dataclasses import replace

from anyblas._core.batch import collapse_batch
from anyblas._core.operand import PACK_BYTES, Operand, Scratch
from anyblas._core.operations import MatrixProduct
from anyblas._core.plan import Argument, Launch, Target
from anyblas._core.types import INT8
from anyblas._planners import panels
from anyblas._planners.arguments import Batch
from anyblas._planners.matrix_vector import is_along_rows
from anyblas._planners.results import Result
from anyblas._planners.tiles import MmaTile, PortableTile, Tile, Tiling, WgmmaTile, best_tiling

#: An operand is worth packing for the tensor cores when each element is used this often, and the
#: product has this many multiply-adds.
_PACKING_REUSE = 32
_PACKING_WORK = 1 << 24


def plan_matrix_product(product: MatrixProduct, target: Target, scratch: Scratch) -> list[Launch]:
    product = collapse_batch(product, product.out.rank - 2)
    if not is_along_rows(product.out):
        product = product.transposed()
    a, b = product.a, product.b.transposed()
    batch = Batch(product.out.shape[:-2], a.dtype)

    preparing: list[Launch] = []
    tiles = _tensor_core_tiles(a, b, product.precision, target) or _tensor_core_tiles(
        a, b, "ieee", target
    )
    if tiles:
        along_depth = _needs_depth_lines(a, tiles[0].precision)
        a, b = (panels.packed(each, along_depth, preparing, target, scratch) for each in (a, b))
        if tiles[0].precision == "tf32x3":
            a, b = (panels.split(each, preparing, target, scratch) for each in (a, b))
    tiles = tiles or PortableTile.tuned_for(target, a.dtype)
    (m, k), n = a.shape[-2:], b.shape[-2]
    tiling = best_tiling(tiles, batch.count, m, n, k, target)

    result = Result(batch, product.out, product.alpha if k else 0, product.beta, product.c)
    result, summing = result.sliced(tiling.slices, target, scratch)
    return [*preparing, _launch(tiling, result, a, b, target), *summing]


def _needs_depth_lines(panel: Operand, precision: str) -> bool:
    """Whether the tensor cores can read such a panel only if its depth axis is contiguous."""
    return panel.dtype == INT8 or precision.startswith("tf32")


def _tensor_core_tiles(a: Operand, b: Operand, precision: str, target: Target) -> list[Tile]:
    """The tensor cores' tiles, if the device has them and both panels are packed or worth it."""
    work = a.size * b.shape[-2]
    if target.cuda_capability < 80 or work == 0:
        return []
    can_be_mapped = (
        target.cuda_capability == 90 and a.rank == 3 and max(a.shape + b.shape) < 1 << 29
    )
    for panel in (a, b):
        stays = panels.is_packed(panel, along_depth=_needs_depth_lines(panel, precision))
        worth_copying = work >= max(_PACKING_WORK, _PACKING_REUSE * panel.unbroadcast().size)
        if not (worth_copying or (stays and precision != "tf32x3")):
            return []
        can_be_mapped &= not stays or panels.panel_map(panel, 64) is not None
    kernels = (WgmmaTile, MmaTile) if can_be_mapped else (MmaTile,)
    return [tile for kernel in kernels for tile in kernel.tuned_for(target, a.dtype, precision)]


def _launch(tiling: Tiling, result: Result, a: Operand, b: Operand, target: Target) -> Launch:
    tile, batch = tiling.tile, result.batch
    groups = batch.count * tiling.slices * tiling.row_tiles * tiling.column_tiles * tile.cluster
    work = a.shape[-1], tiling.slice_depth, tiling.row_tiles, tiling.column_tiles
    arguments = result.arguments | {"work": (*work, panels.is_packed(a), panels.is_packed(b))}
    if isinstance(tile, WgmmaTile):
        groups = min(groups, target.units * tile.resident // tile.cluster * tile.cluster)
        arguments = _with_tensor_maps(arguments, tile, result, a, b)
    else:
        arguments |= {"a": batch.memory(a), "b": batch.memory(b)}
    constants = tile.constants((panels.is_along_depth(a), panels.is_along_depth(b)))
    kernel = batch.kernel(tile.FILE, tile.family(), output=result.out.dtype, **constants)
    return Launch(kernel, groups, tile.group_size, arguments, constants.get("LOCAL_BYTES", 0))


def _with_tensor_maps(
    arguments: dict[str, Argument], tile: Tile, result: Result, a: Operand, b: Operand
) -> dict[str, Argument]:
    rounds, out = tile.precision == "tf32", result.out
    a_map = panels.panel_map(a, tile.size[0], rounds=rounds)
    b_map = panels.panel_map(b, tile.size[1] // tile.cluster, rounds=rounds)
    assert a_map
    assert b_map
    # Slices lie one after another, as further items.
    out_map = panels.tensor_map(
        replace(out, shape=(result.slices * out.shape[0], *out.shape[1:])), 16
    )
    if out.shape[-1] * out.dtype.itemsize % PACK_BYTES:
        out_map = None  # The copy engine writes whole packs, even past the end of a row.
    return {
        "a_map": a_map,
        "b_map": b_map,
        "out_map": out_map or a_map,
        **arguments,
        "a_items": a_map.sizes[2] > 1,
        "b_items": b_map.sizes[2] > 1,
        "has_out_map": out_map is not None,
    }
