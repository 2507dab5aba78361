"""Plans for products of 8-bit factors that give floats.

Hopper multiplies float8 as it is, and scales the sums in its registers. Elsewhere float8 is widened
to 16 bits, which hold it exactly, and a further launch applies the scales.
"""

from anyblas._core.arguments import Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.target import Target
from anyblas._core.types import FLOAT16, FLOAT32, INT8, DType, accumulator_of
from anyblas._core.workspace import Workspace
from anyblas._families.common.epilogue import Epilogue
from anyblas._families.gemm.factors import Factors, Scales, lines_of
from anyblas._families.gemm.operations import MatrixProduct, ScaledProduct
from anyblas._families.gemm.packing import Packer
from anyblas._families.gemm.planner import plan_tiles
from anyblas._families.gemm.tiles import Product, WgmmaTile
from anyblas._families.gemm.tma import can_map
from anyblas._families.level1.elementwise import thread_per_item
from anyblas._families.level1.operations import Convert
from anyblas._families.planning import Step, Steps, planner


@planner
def plan_scaled_product(product: ScaledProduct, target: Target, workspace: Workspace) -> Steps:
    product = collapse_batch(product, product.out.rank - 2)
    product = product if product.out.is_along_rows else product.transposed()
    out, a, b = product.out, product.a, product.b
    scales = Scales(
        product.scale_a and product.scale_a.as_vector(),
        product.scale_b and product.scale_b.transposed().as_vector(),
    )
    batch = Batch(out.shape[:-2], FLOAT32 if a.dtype == INT8 else a.dtype)
    epilogue = Epilogue(batch, out, product.alpha, product.beta, product.c)
    if a.dtype != INT8:
        if steps := _on_hopper(
            epilogue, Factors(a, b.transposed(), scales=scales), target, workspace
        ):
            yield from steps
            return
        is_final = not any(scales)
        wide = out.dtype if is_final and out.dtype != FLOAT32 else FLOAT16
        (a, first), (b, second) = (_widened(x, wide, workspace) for x in (a, b))
        yield from (first, second)
        if is_final:
            yield MatrixProduct(out, product.alpha, a, b, product.beta, product.c)
            return
    sums = workspace.packed(out.shape, accumulator_of(a.dtype))
    yield MatrixProduct(sums, 1, a, b, 0, None)
    yield thread_per_item(
        "gemm/rescale.cl",
        "rescale",
        batch,
        target,
        {**epilogue.arguments, "sums": batch.memory(sums), **scales.arguments(batch)},
        out.shape[-2] * out.shape[-1],
        OUTPUT=out.dtype,
        SUMS_ARE_INTEGERS=a.dtype == INT8,
    )


def _widened(factor: Operand, dtype: DType, workspace: Workspace) -> tuple[Operand, Convert]:
    distinct = factor.distinct_matrices()
    wide = workspace.like(distinct, dtype)
    return wide.broadcast(factor.shape), Convert(out=wide, x=distinct)


def _on_hopper(
    epilogue: Epilogue, factors: Factors, target: Target, workspace: Workspace
) -> list[Step]:
    tiles = factors.a.size and WgmmaTile.serving(Product(factors, epilogue.out, "ieee", []), target)
    if not tiles:
        return []
    packer = Packer(target, workspace)

    def along_depth(factor: Operand) -> Operand:
        lines = lines_of(factor)
        is_readable = lines.along_depth and lines.is_packed and can_map(factor, lines)
        return factor if is_readable else packer.copied(factor, along_depth=True)

    factors = Factors(along_depth(factors.a), along_depth(factors.b), scales=factors.scales)
    lines = lines_of(factors.a), lines_of(factors.b)
    return [*packer.steps, *plan_tiles(epilogue, factors, lines, tiles, target, workspace)]
