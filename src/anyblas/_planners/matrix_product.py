"""Plans for the product of two matrices. See gemm.h."""

from dataclasses import replace
from math import inf

from anyblas._core.batch import collapse_batch
from anyblas._core.operand import PACK_BYTES, Operand, Scratch
from anyblas._core.operations import MatrixProduct
from anyblas._core.plan import Argument, Launch, Target
from anyblas._core.types import INT8
from anyblas._planners import panels
from anyblas._planners.arguments import Batch
from anyblas._planners.factors import Factors, Triangular
from anyblas._planners.results import Result
from anyblas._planners.small_products import small_product
from anyblas._planners.tiles import CpuTile, MmaTile, PortableTile, Tile, WgmmaTile
from anyblas._planners.tilings import Sizes, Tiling, best_tiling

#: An operand is worth packing for the tensor cores when each element is used this often, and the
#: product has this many multiply-adds.
_PACKING_REUSE, _PACKING_WORK = 32, 1 << 24
#: The same, if gemm_mma.cu can fetch it in the background as it is. Reuse is for each byte.
_REPACKING_REUSE, _REPACKING_WORK = 128, 1 << 29
#: And if it can only gather it, because its pieces are too small for that.
_GATHERING_REUSE, _SMALLEST_PIECE = 112, 4
#: The share of the operands' size that partial sums may take, even after packed copies.
_LEAST_ROOM = 1 / 8
#: With this many waves of groups, it does not matter how the first are spread.
_EARLY_WAVES = 4


def plan_matrix_product(product: MatrixProduct, target: Target, scratch: Scratch) -> list[Launch]:
    product = collapse_batch(product, product.out.rank - 2)
    a, out = product.a, product.out
    result = Result(Batch(out.shape[:-2], a.dtype), out, product.alpha, product.beta, product.c)
    factors = Factors(a, product.b.transposed())
    return plan_factors(result, factors, product.precision, target, scratch)


def plan_factors(
    result: Result,
    factors: Factors,
    precision: str,
    target: Target,
    scratch: Scratch,
    *,
    operand_bytes: float = inf,
    adds_mirror: bool = False,
) -> list[Launch]:
    """The launches that sum a product into the result, in about `operand_bytes` of scratch memory.

    With `adds_mirror` the whole product is made, and meets its mirror image in the result.
    """
    if not result.out.is_along_rows:
        result, factors = result.transposed(), factors.transposed()
    if factors.a.shape[-1] == 0:
        result = replace(result, alpha=0)
    is_general = factors.place is Triangular.NOWHERE and not result.side
    if is_general and (launch := small_product(result, factors.a, factors.b, target)):
        return [launch]
    packer = panels.Packer(target, scratch)
    factors, tiles = _prepared(factors, result.out, precision, packer, target)
    room = max(operand_bytes * _LEAST_ROOM, operand_bytes - scratch.taken)
    (m, k), n = factors.a.shape[-2:], factors.b.shape[-2]
    place = Triangular.NOWHERE if factors.mirrored else factors.place
    tiling = best_tiling(tiles, Sizes(result.batch.count, m, n, k, place, room), target)

    if adds_mirror:
        partials = result.partials(tiling.slices, scratch)
        summing = [result.sum_of(partials, target, adds_mirror=True)]
        result = replace(partials, side=0)
    else:
        result, summing = result.sliced(tiling.slices, target, scratch)
    return [*packer.launches, _launch(tiling, result, factors, target), *summing]


def _prepared(
    factors: Factors, out: Operand, precision: str, packer: panels.Packer, target: Target
) -> tuple[Factors, list[Tile]]:
    """The factors as panels that the fastest kernels can read, and the tiles of those kernels."""
    a, b = factors.a, factors.b
    along_depth = a.dtype == INT8 or precision.startswith("tf32")  # As the tensor cores need them.
    copies = [_needs_copy(each, a.size * b.shape[-2], along_depth, precision) for each in (a, b)]
    tiles: list[Tile] = []
    if target.cuda_capability >= 80 and None not in copies:
        stay = [each for each, copied in zip((a, b), copies, strict=True) if not copied]
        can_be_mapped = all(panels.panel_map(each, 64) for each in stay) and not factors.mirrored
        counts_in_32_bits = max(a.shape + b.shape) < 1 << 29 and out.size < 1 << 36
        if target.cuda_capability == 90 and a.rank == 3 and counts_in_32_bits:
            tiles += WgmmaTile.tuned_for(target, a.dtype, precision) * can_be_mapped
        gathers = any(panels.piece_bytes(each) < _SMALLEST_PIECE for each in stay)
        tiles += [x for x in MmaTile.tuned_for(target, a.dtype, precision) if x.gathers == gathers]
    if not tiles and precision != "ieee":
        return _prepared(factors, out, "ieee", packer, target)
    # A factor that is worked in place would be overwritten while other tiles still need it.
    a, b = (
        packer.copied(each, along_depth) if (tiles and copied) or each.is_view_of(out) else each
        for each, copied in zip((a, b), copies, strict=True)
    )
    if precision == "tf32x3":
        a, b = packer.split(a), packer.split(b)
    tiles = tiles or CpuTile.tuned_for(target, a.dtype) or PortableTile.tuned_for(target, a.dtype)
    return replace(factors, a=a, b=b), tiles


def _needs_copy(panel: Operand, work: int, along_depth: bool, precision: str) -> bool | None:
    """Whether the tensor cores are to read a packed copy. None if they are not worth having."""
    reuse = work // max(panel.unbroadcast().size, 1) if work >= _PACKING_WORK else 0
    piece = panels.piece_bytes(panel) if panels.is_along_depth(panel) or not along_depth else 0
    if work == 0 or (precision == "tf32x3" and reuse < _PACKING_REUSE):
        return None
    if piece and panels.is_packed(panel):
        return False
    if not piece or precision.startswith("tf32"):
        return True if reuse >= _PACKING_REUSE else None
    if piece < _SMALLEST_PIECE:
        return reuse >= _GATHERING_REUSE
    return work >= _REPACKING_WORK and reuse >= _REPACKING_REUSE * panel.dtype.itemsize


def _launch(tiling: Tiling, result: Result, factors: Factors, target: Target) -> Launch:
    tile, batch, a, b = tiling.tile, result.batch, factors.a, factors.b
    groups = batch.count * tiling.slices * tiling.row_tiles * tiling.column_tiles * tile.cluster
    work = a.shape[-1], tiling.slice_depth, tiling.row_tiles, tiling.column_tiles, tiling.band
    triangle = factors.place, factors.side, factors.diagonal, factors.mirrored
    arguments = result.arguments | {
        "work": (*work, panels.is_packed(a), panels.is_packed(b)),
        "triangle": (*triangle, max(1, target.units // tile.cluster)),
    }
    if isinstance(tile, WgmmaTile):
        groups = min(groups, target.units * tile.resident // tile.cluster * tile.cluster)
        arguments = _with_tensor_maps(arguments, tile, result, a, b)
    else:
        arguments |= {"a": batch.memory(a), "b": batch.memory(b)}
    constants = tile.constants(factors, result)
    return Launch(
        batch.kernel(tile.FILE, tile.family(), output=result.out.dtype, **constants),
        groups,
        tile.group_size,
        arguments,
        constants.get("LOCAL_BYTES", 0),
        starts_early=tile.resident == 1 or groups >= _EARLY_WAVES * tile.resident * target.units,
    )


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
    turned_map = out_map and replace(out_map, box=out_map.box[::-1])
    return {
        "a_map": a_map,
        "b_map": b_map,
        "out_map": out_map or a_map,
        "turned_map": turned_map or a_map,
        **arguments,
        "a_items": a_map.sizes[2] > 1,
        "b_items": b_map.sizes[2] > 1,
        "has_out_map": out_map is not None,
    }
