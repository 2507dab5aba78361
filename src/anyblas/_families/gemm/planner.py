"""Plans for the product of two matrices. See gemm.h."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

from anyblas._core.arguments import Arguments, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.types import INT64, TYPE_NUMBERS, DType, name_of
from anyblas._core.workspace import Workspace
from anyblas._families.common.epilogue import Epilogue
from anyblas._families.gemm.factors import Bins, Cut, Factors, Lines, Triangular, lines_of
from anyblas._families.gemm.narrow import is_narrow, narrow_product
from anyblas._families.gemm.operations import MatrixProduct
from anyblas._families.gemm.ozaki import Emulation, suits_emulation
from anyblas._families.gemm.packing import (
    Packer,
    Packing,
    must_lie_along_depth,
    packings_of,
    slowdown_of,
)
from anyblas._families.gemm.points import deep_product, points_product
from anyblas._families.gemm.small import is_small, small_product
from anyblas._families.gemm.tiles import (
    MmaTile,
    Product,
    TensorCoreTile,
    Tile,
    Variant,
    WgmmaTile,
    as_resident,
    portable_tiles,
    tensor_cores_pay,
)
from anyblas._families.gemm.tilings import Sizes, Tiling, best_tiling
from anyblas._families.gemm.tma import factor_map, result_map
from anyblas._families.planning import Step, planner

#: The share of the operands' size that partial sums may take, even after packed copies.
_LEAST_ROOM = 1 / 8
#: And that of the largest allocation, which leaves room for the padding of their rows.
_SEGMENT_SHARE = 1 / 4
#: With this many waves of groups, it does not matter how the first are spread.
_EARLY_WAVES = 4


class GemmWork(NamedTuple):
    depth: int
    slice_depth: int
    row_tiles: int
    column_tiles: int
    band: int
    a_packed: bool
    b_packed: bool
    leaves_partials: bool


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
    if untiled := _untiled_product(epilogue, factors, target, workspace, adds_mirror):
        return [*untiled]
    if precision == "ozaki":
        if suits_emulation(epilogue, factors, target):
            return _emulated(epilogue, factors, target, workspace, adds_mirror)
        precision = "ieee"
    packer = Packer(target, workspace)
    factors, lines, tiles = prepared(factors, epilogue.out, precision, packer, target)
    launches = plan_tiles(
        epilogue, factors, lines, tiles, target, workspace, operand_bytes, adds_mirror
    )
    return [*packer.steps, *launches]


def _emulated(
    epilogue: Epilogue, factors: Factors, target: Target, workspace: Workspace, adds_mirror: bool
) -> list[Step]:
    whole, mirroring = epilogue.sliced(1, target, workspace, adds_mirror=adds_mirror)
    emulation = Emulation(whole, factors, target, workspace)
    ieee = plan_factors(emulation.ieee_epilogue, factors, "ieee", target, workspace)
    return [*emulation.guard(), *ieee, *emulation.emulate(), *mirroring]


def plan_tiles(
    epilogue: Epilogue,
    factors: Factors,
    lines: tuple[Lines, Lines],
    tiles: Sequence[Tile],
    target: Target,
    workspace: Workspace,
    operand_bytes: float = inf,
    adds_mirror: bool = False,
) -> list[Launch]:
    """The launches for factors that lie as those tiles need them."""
    room = max(operand_bytes * _LEAST_ROOM, operand_bytes - workspace.taken)
    room = min(room, (workspace.segment_bytes or inf) * _SEGMENT_SHARE)
    (m, k), n = factors.a.shape[-2:], factors.b.shape[-2]
    place = Triangular.NOWHERE if factors.mirrored or factors.is_trapezoid else factors.place
    sizes = Sizes(epilogue.batch.count, m, n, k, epilogue.out.dtype, place, room)
    tiling = tiling_of(tiles, sizes, lines, target)
    sliced, summing = epilogue.sliced(tiling.slices, target, workspace, adds_mirror=adds_mirror)
    # A tensor-core kernel is compiled for the result's type, sliced or not. See partials.cuh.
    output = (epilogue if isinstance(tiling.tile, TensorCoreTile) else sliced).out.dtype
    return [launch_of(tiling, sliced, output, factors, lines, target), *summing]


def tiling_of(
    tiles: Sequence[Tile], sizes: Sizes, lines: tuple[Lines, Lines], target: Target
) -> Tiling:
    if isinstance(tiles[0], MmaTile):
        slowdown = slowdown_of(lines, tiles[0].dtype)
        along_depth = lines[0].along_depth, lines[1].along_depth
        tiles = as_resident((*tiles,), along_depth, slowdown > 1, target)
        sizes = sizes if slowdown == 1 else replace(sizes, slowdown=slowdown)
    return best_tiling(tiles, sizes, target)


def _untiled_product(
    epilogue: Epilogue, factors: Factors, target: Target, workspace: Workspace, adds_mirror: bool
) -> list[Launch]:
    """The launches for matrices that would leave a tile nearly empty."""
    a, b = factors.a, factors.b
    is_triangular = factors.place in (Triangular.A, Triangular.B)
    # A factor that is also `out` would be overwritten while other threads still need it.
    is_apart = not (a.is_view_of(epilogue.out) or b.is_view_of(epilogue.out))
    may_be_deep = is_apart and not (is_triangular or factors.is_trapezoid)
    if may_be_deep and (deep := deep_product(epilogue, a, b, target, workspace, adds_mirror)):
        return deep
    is_plain = factors.place is Triangular.NOWHERE and not adds_mirror
    if is_apart and is_plain and is_narrow(a.shape[-2], b.shape[-2], a.shape[-1], a.dtype, target):
        # gemm_small would have every group fetch a shared matrix, all from the same cache lines.
        is_shared = not (any(a.strides[:-2]) and any(b.strides[:-2]))
        staged = points_product(epilogue, a, b, target)
        staged = staged or (None if is_shared else small_product(epilogue, factors, target))
        return [staged or narrow_product(epilogue, a, b, target)]
    if not is_small(epilogue.batch, a.shape[-2], b.shape[-2], a.shape[-1], target):
        return []
    whole, mirroring = epilogue.sliced(1, target, workspace, adds_mirror=adds_mirror)
    small = small_product(whole, factors, target)
    return [small, *mirroring] if small else []


def prepared(
    factors: Factors, out: Operand, precision: str, packer: Packer, target: Target
) -> tuple[Factors, tuple[Lines, Lines], Sequence[Tile]]:
    """The tiles of the fastest kernels that apply, and the factors as those need them."""
    a, b = factors.a, factors.b
    lines = lines_of(a), lines_of(b)
    packings = packings_of(a, b, lines, precision)
    tiles: Sequence[Tile] = ()
    if Packing.NOT_WORTH_IT not in packings and tensor_cores_pay(target, a.dtype, precision):
        in_place = [(x, lines[i]) for i, x in enumerate((a, b)) if packings[i] is Packing.IN_PLACE]
        product = Product(factors, out, precision, in_place)
        tiles = WgmmaTile.serving(product, target)
        if not (tiles and precision.startswith("tf32")):
            tiles = (*tiles, *MmaTile.tuned_for(target, a.dtype, precision))
    if not tiles:
        if precision != "ieee":
            return prepared(factors, out, "ieee", packer, target)
        tiles, packings = portable_tiles(target, a.dtype), (Packing.IN_PLACE, Packing.IN_PLACE)

    def as_read(factor: Operand, packing: Packing) -> Operand:
        # A factor that is also `out` would be overwritten while other tiles still need it.
        if packing is Packing.FROM_A_COPY or factor.is_view_of(out):
            return packer.copied(factor, must_lie_along_depth(factor.dtype, precision))
        return factor

    a, b = as_read(a, packings[0]), as_read(b, packings[1])
    if precision == "tf32x3" and isinstance(tiles[0], WgmmaTile):
        a, b = packer.split(a), packer.split(b)
    if a is not factors.a or b is not factors.b:
        factors, lines = replace(factors, a=a, b=b), (lines_of(a), lines_of(b))
    return factors, lines, tiles


def launch_of(
    tiling: Tiling,
    epilogue: Epilogue,
    output: DType,
    factors: Factors,
    lines: tuple[Lines, Lines],
    target: Target,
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
        leaves_partials=output != epilogue.out.dtype,
    )
    arguments["triangle"] = factors.triangle(max(1, target.units // tile.cluster))
    if isinstance(tile, WgmmaTile):  # Its groups stay on their units, and take task after task.
        groups = min(groups, target.units * tile.resident // tile.cluster * tile.cluster)
        arguments = _with_tensor_maps(arguments, tile, epilogue, factors, lines)
    else:
        first_b = b if b.rank == a.rank else b.first_along(-3)
        arguments["a"], arguments["b"] = batch.memory(a), batch.memory(first_b)
    layout = (a_lines.along_depth, b_lines.along_depth), factors.place, factors.mirrored
    more, extras = _extras(tile, epilogue, factors)
    arguments |= more
    kernel = tile.kernel(Variant(len(batch.shape), output, *layout, (*extras.items(),)))
    return Launch(
        kernel,
        groups,
        tile.group_size,
        arguments,
        int(kernel.constants.get("LOCAL_BYTES", 0)),
        starts_early=tile.resident == 1 or groups >= _EARLY_WAVES * tile.resident * target.units,
    )


def _extras(tile: Tile, epilogue: Epilogue, factors: Factors) -> tuple[Arguments, dict[str, int]]:
    """The further arguments and constants of a product that has bins, scales or a bias."""
    a, b, c, batch = factors.a, factors.b, epilogue.c, epilogue.batch
    if binning := factors.binning:
        cut, ends = binning
        length, b_stride = (a.shape[-2], b.steps[-3]) if cut is Cut.ROWS else (a.shape[-1], 0)
        arguments: Arguments = {
            "bins": Bins(ends.shape[-1], length, b_stride),
            "ends": batch.memory(ends),
        }
        return arguments, {"BINS": int(cut), "HAS_LONG_ENDS": ends.dtype == INT64}
    has_bias = c is not None and c.strides[-2] == 0 and factors.place is Triangular.NOWHERE
    constants: dict[str, int] = {"HAS_BIAS": 1} if has_bias and isinstance(tile, WgmmaTile) else {}
    if not factors.scales:
        return {}, constants
    return factors.scales.arguments(batch), constants | {"B_INPUT": TYPE_NUMBERS[name_of(b.dtype)]}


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
