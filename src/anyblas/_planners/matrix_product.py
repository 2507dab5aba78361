"""Plans for the product of two matrices. See gemm.h."""

from dataclasses import replace

from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand, Scratch
from anyblas._core.operations import Copy, MatrixProduct
from anyblas._core.plan import Argument, Launch, Target
from anyblas._planners.arguments import Batch
from anyblas._planners.elementwise import plan_copy
from anyblas._planners.matrix_vector import is_along_rows
from anyblas._planners.results import Result
from anyblas._planners.tiles import Tile, best_tiling, tiles_for

#: An operand is worth packing for the tensor cores when each element is used this often, and the
#: product has this many multiply-adds.
_PACKING_REUSE = 32
_PACKING_WORK = 1 << 24

_FILES = {"gemm_tiled": "gemm_tiled.cl", "gemm_mma": "gemm_mma.cu"}


def plan_matrix_product(product: MatrixProduct, target: Target, scratch: Scratch) -> list[Launch]:
    product = collapse_batch(product, product.out.rank - 2)
    if not is_along_rows(product.out):
        product = product.transposed()
    a, b = product.a, product.b.transposed()
    batch = Batch(product.out.shape[:-2], a.dtype)
    (m, k), n = a.shape[-2:], b.shape[-2]

    packing: list[Launch] = []
    tiles = _tensor_core_tiles(a, b, target)
    if tiles:
        a, b = (_packed(panel, packing, target, scratch) for panel in (a, b))
    else:
        tiles = tiles_for(target, "gemm_tiled", a.dtype)
    tiling = best_tiling(tiles, batch.count, m, n, k, target)
    tile = tiling.tile

    result, summing = Result(
        batch, product.out, product.alpha if k else 0, product.beta, product.c
    ).sliced(tiling.slices, target, scratch)
    along_depth = is_along_rows(a), is_along_rows(b)
    arguments: dict[str, Argument] = {
        **result.arguments,
        "work": (
            k,
            tiling.slice_depth,
            tiling.row_tiles,
            tiling.column_tiles,
            _is_packed(a),
            _is_packed(b),
        ),
        "a": batch.memory(a),
        "b": batch.memory(b),
    }
    constants = tile.constants(*along_depth)
    launch = Launch(
        batch.kernel(_FILES[tile.family], tile.family, output=result.out.dtype, **constants),
        groups=batch.count * tiling.slices * tiling.row_tiles * tiling.column_tiles,
        group_size=tile.group_size,
        arguments=arguments,
        dynamic_local_bytes=constants.get("LOCAL_BYTES", 0),
    )
    return [*packing, launch, *summing]


def _is_packed(panel: Operand) -> bool:
    return panel.is_packed(-1 if is_along_rows(panel) else -2)


def _tensor_core_tiles(a: Operand, b: Operand, target: Target) -> list[Tile]:
    """The tensor cores' tiles, if the device has them and both panels are packed or worth it."""
    work = a.size * b.shape[-2]
    if target.cuda_capability < 80 or work == 0:
        return []
    for panel in (a, b):
        worth_packing = work >= max(_PACKING_WORK, _PACKING_REUSE * panel.unbroadcast().size)
        if not (_is_packed(panel) or worth_packing):
            return []
    return tiles_for(target, "gemm_mma", a.dtype)


def _packed(panel: Operand, launches: list[Launch], target: Target, scratch: Scratch) -> Operand:
    """The panel, or a packed copy of it, whose making is added to `launches`."""
    if _is_packed(panel):
        return panel
    along_rows = is_along_rows(panel)
    source = panel if along_rows else panel.transposed()
    # Only the batch's repetitions are left out, since a line must be contiguous.
    shape = (*source.unbroadcast().shape[:-2], *source.shape[-2:])
    copy = scratch.packed(shape, source.dtype)
    launches += plan_copy(Copy(out=copy, x=replace(source, shape=shape)), target, scratch)
    copy = copy.broadcast(source.shape)
    return copy if along_rows else copy.transposed()
