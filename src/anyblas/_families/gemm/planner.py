"""Plans for the product of two matrices. See gemm.h."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

from anyblas._core.arguments import Arguments, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import PACK_BYTES, Operand
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.common.epilogue import Epilogue
from anyblas._families.common.triangles import Uplo
from anyblas._families.gemm.factors import Factors, Lines, Triangle, Triangular, lines_of
from anyblas._families.gemm.narrow import is_narrow, narrow_product
from anyblas._families.gemm.operations import MatrixProduct
from anyblas._families.gemm.packing import (
    SMALLEST_PIECE,
    Packer,
    Packing,
    must_lie_along_depth,
    packing_of,
)
from anyblas._families.gemm.small import small_product
from anyblas._families.gemm.tiles import MmaTile, Product, Tile, Variant, WgmmaTile, portable_tiles
from anyblas._families.gemm.tilings import Sizes, Tiling, best_tiling
from anyblas._families.gemm.tma import factor_map, result_map
from anyblas._families.planning import Step, planner

#: The share of the operands' size that partial sums may take, even after packed copies.
_LEAST_ROOM = 1 / 8
#: And that of the largest allocation, which leaves room for the padding of their rows.
_SEGMENT_SHARE = 1 / 4
#: With this many waves of groups, it does not matter how the first are spread.
_EARLY_WAVES = 4
#: A product that ends within this time would never repay a kernel for its own mix of alignments.
_BRIEF_NANOSECONDS = 200_000


class GemmWork(NamedTuple):
    depth: int
    slice_depth: int
    row_tiles: int
    column_tiles: int
    band: int
    a_packed: bool
    b_packed: bool


@planner
def plan_matrix_product(product: MatrixProduct, target: Target, workspace: Workspace) -> list[Step]:
    product = collapse_batch(product, product.out.rank - 2)
    a, out = product.a, product.out
    epilogue = Epilogue(Batch(out.shape[:-2], a.dtype), out, product.alpha, product.beta, product.c)
    factors = Factors(a, product.b.transposed())
    return plan_factors(epilogue, factors, product.precision, target, workspace)


def plan_factors(
    epilogue: Epilogue,
    factors: Factors,
    precision: str,
    target: Target,
    workspace: Workspace,
    *,
    operand_bytes: float = inf,
    adds_mirror: bool = False,
) -> list[Step]:
    """The steps that sum a product for the epilogue, in about `operand_bytes` of workspace.

    With `adds_mirror` the whole product is made, and meets its mirror image in the result.
    """
    if not epilogue.out.is_along_rows:
        epilogue, factors = epilogue.transposed(), factors.transposed()
    if factors.a.shape[-1] == 0:
        epilogue = replace(epilogue, alpha=0)
    is_general = factors.place is Triangular.NOWHERE and epilogue.uplo is Uplo.FULL
    if is_general and (launch := _untiled_product(epilogue, factors.a, factors.b, target)):
        return [launch]
    packer = Packer(target, workspace)
    factors, lines, tiles = _prepared(factors, epilogue.out, precision, packer, target)
    room = max(operand_bytes * _LEAST_ROOM, operand_bytes - workspace.taken)
    room = min(room, (workspace.segment_bytes or inf) * _SEGMENT_SHARE)
    (m, k), n = factors.a.shape[-2:], factors.b.shape[-2]
    place = Triangular.NOWHERE if factors.mirrored else factors.place
    sizes = Sizes(epilogue.batch.count, m, n, k, epilogue.out.dtype, place, room)
    tiling = best_tiling(tiles, sizes, target)

    if adds_mirror:
        partials = epilogue.partials(tiling.slices, workspace)
        summing = [epilogue.sum_of(partials, target, adds_mirror=True)]
        epilogue = replace(partials, uplo=Uplo.FULL)
    else:
        epilogue, summing = epilogue.sliced(tiling.slices, target, workspace)
    return [*packer.steps, _launch(tiling, epilogue, factors, lines, target), *summing]


def _untiled_product(epilogue: Epilogue, a: Operand, b: Operand, target: Target) -> Launch | None:
    """The launch for matrices that would leave a tile nearly empty."""
    # A factor that is also `out` would be overwritten while other threads still need it.
    is_apart = not (a.is_view_of(epilogue.out) or b.is_view_of(epilogue.out))
    (rows, depth), columns = a.shape[-2:], b.shape[-2]
    if not (is_narrow(rows, columns, depth, a.dtype, target) and is_apart):
        return small_product(epilogue, a, b, target)
    # Staging would have every group fetch a shared matrix again, all from the same cache lines.
    is_shared = not (any(a.strides[:-2]) and any(b.strides[:-2]))
    staged = None if is_shared else small_product(epilogue, a, b, target)
    return staged or narrow_product(epilogue, a, b, target)


def _prepared(
    factors: Factors, out: Operand, precision: str, packer: Packer, target: Target
) -> tuple[Factors, tuple[Lines, Lines], Sequence[Tile]]:
    """The tiles of the fastest kernels that apply, and the factors as those need them."""
    a, b = factors.a, factors.b
    multiply_adds = a.size * b.shape[-2]
    lines = lines_of(a), lines_of(b)
    packings = (
        packing_of(a, lines[0], multiply_adds, precision),
        packing_of(b, lines[1], multiply_adds, precision),
    )
    tiles: Sequence[Tile] = ()
    if Packing.NOT_WORTH_IT not in packings:
        in_place = [(x, lines[i]) for i, x in enumerate((a, b)) if packings[i] is Packing.IN_PLACE]
        product = Product(factors, out, precision, in_place)
        tiles = (*WgmmaTile.serving(product, target), *MmaTile.serving(product, target))
    if not tiles:
        if precision != "ieee":
            return _prepared(factors, out, "ieee", packer, target)
        tiles, packings = portable_tiles(target, a.dtype), (Packing.IN_PLACE, Packing.IN_PLACE)

    def as_read(factor: Operand, packing: Packing) -> Operand:
        # A factor that is also `out` would be overwritten while other tiles still need it.
        if packing is Packing.FROM_A_COPY or factor.is_view_of(out):
            return packer.copied(factor, must_lie_along_depth(factor.dtype, precision))
        return factor

    a, b = as_read(a, packings[0]), as_read(b, packings[1])
    if precision == "tf32x3":
        a, b = packer.split(a), packer.split(b)
    if a is not factors.a or b is not factors.b:
        factors, lines = replace(factors, a=a, b=b), (lines_of(a), lines_of(b))
    return factors, lines, tiles


def _launch(
    tiling: Tiling, epilogue: Epilogue, factors: Factors, lines: tuple[Lines, Lines], target: Target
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
    )
    arguments["triangle"] = Triangle(
        place=factors.place,
        uplo=factors.uplo,
        diagonal=factors.diagonal,
        mirrored=factors.mirrored,
        round=max(1, target.units // tile.cluster),
    )
    if isinstance(tile, WgmmaTile):  # Its groups stay on their units, and take task after task.
        groups = min(groups, target.units * tile.resident // tile.cluster * tile.cluster)
        arguments = _with_tensor_maps(arguments, tile, epilogue, factors, lines)
    else:
        arguments["a"], arguments["b"] = batch.memory(a), batch.memory(b)
    pieces = a_lines.piece_bytes, b_lines.piece_bytes, epilogue.piece_bytes
    if min(pieces) < PACK_BYTES and tiling.nanoseconds < _BRIEF_NANOSECONDS:
        pieces = _least_pieces(pieces, a.dtype.itemsize, epilogue.out.dtype.itemsize)
    layout = (a_lines.along_depth, b_lines.along_depth), factors.place, factors.mirrored
    kernel = tile.kernel(Variant(len(batch.shape), epilogue.out.dtype, *layout, *pieces))
    return Launch(
        kernel,
        groups,
        tile.group_size,
        arguments,
        int(kernel.constants.get("LOCAL_BYTES", 0)),
        starts_early=tile.resident == 1 or groups >= _EARLY_WAVES * tile.resident * target.units,
    )


def _least_pieces(
    pieces: tuple[int, int, int], input_bytes: int, output_bytes: int
) -> tuple[int, int, int]:
    """The pieces of the one kernel that serves every alignment, which is a little slower."""
    least = min(*pieces[:2], max(input_bytes, SMALLEST_PIECE))
    return least, least, min(pieces[2], output_bytes)


def _with_tensor_maps(
    arguments: Arguments,
    tile: Tile,
    epilogue: Epilogue,
    factors: Factors,
    lines: tuple[Lines, Lines],
) -> Arguments:
    rounds = tile.precision == "tf32"
    a_map = factor_map(factors.a, lines[0], tile.size[0], rounds)
    b_map = factor_map(factors.b, lines[1], tile.size[1] // tile.cluster, rounds)
    out_map = turned_map = result_map(epilogue)
    if out_map and epilogue.mirrored:
        turned_map = out_map._replace(box=out_map.box[::-1])
    return {  # A map that the kernel will not use must still be valid.
        "a_map": a_map,
        "b_map": b_map,
        "out_map": out_map or a_map,
        "turned_map": turned_map or a_map,
        **arguments,
        "a_items": a_map.sizes[2] > 1,
        "b_items": b_map.sizes[2] > 1,
        "has_out_map": out_map is not None,
    }
