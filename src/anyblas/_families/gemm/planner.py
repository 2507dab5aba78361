"""Chooses the method, the kernel and the tiling for the product of two matrices."""

from collections.abc import Sequence
from dataclasses import replace
from math import gcd, inf

from anyblas._core.arguments import Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import PACK_BYTES, Operand
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.common.epilogue import Epilogue
from anyblas._families.gemm.factors import Factors, Lines, Triangular, lines_of
from anyblas._families.gemm.launch import launch_of
from anyblas._families.gemm.narrow import is_narrow, narrow_product, shallow_product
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
    WgmmaTile,
    as_resident,
    portable_tiles,
    tensor_cores_pay,
)
from anyblas._families.gemm.tilings import Sizes, Tiling, best_tiling
from anyblas._families.planning import Step, planner

#: The share of the operands' size that partial sums may take, even after packed copies.
_LEAST_ROOM = 1 / 8
#: And that of the largest allocation, which leaves room for the padding of their rows.
_SEGMENT_SHARE = 1 / 4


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
    count, is_plain = epilogue.batch.count, factors.place is Triangular.NOWHERE
    sizes = Sizes(count, m, n, k, epilogue.out.dtype, place, room, may_narrow=is_plain)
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
    if isinstance(tiles[0], WgmmaTile):
        a, b = (max(gcd(each.pitch, Workspace.LINE_BYTES), PACK_BYTES) for each in lines)
        sizes = replace(sizes, alignments=(a, b), b_along_depth=lines[1].along_depth)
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
        shallow = is_apart and is_plain and shallow_product(epilogue, a, b, target)
        return [shallow] if shallow else []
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
