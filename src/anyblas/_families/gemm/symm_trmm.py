"""Plans for a symmetric, Hermitian or triangular matrix times a matrix."""

from anyblas._core.arguments import Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.structure import Kind, Structure
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.common.epilogue import Epilogue
from anyblas._families.common.triangles import DIAGONAL_OF, Uplo
from anyblas._families.gemm.factors import Factors, Triangular
from anyblas._families.gemm.operations import StructuredMatrixProduct
from anyblas._families.gemm.planner import plan_factors
from anyblas._families.gemm.small import is_small
from anyblas._families.planning import Step, planner
from anyblas._families.rank_update.planner import copy_part
from anyblas._families.structured_mv.operations import StructuredProduct

#: A mirrored matrix is written out in full for the fastest kernels, unless b is this skinny.
_MOST_SKINNY_COLUMNS, _SKINNY_RATIO = 256, 4


@planner
def plan_structured_matrix_product(
    product: StructuredMatrixProduct, target: Target, workspace: Workspace
) -> list[Step]:
    product = collapse_batch(product, product.out.rank - 2)
    out, a, b, structure = product.out, product.a, product.b.transposed(), product.structure
    if out.shape[-1] == 1 and out.dtype == a.dtype:
        return [_with_vectors(product)]

    steps: list[Step] = []
    order, columns = out.shape[-2:]
    batch = Batch(out.shape[:-2], a.dtype)
    is_skinny = columns <= min(_MOST_SKINNY_COLUMNS, order // _SKINNY_RATIO)
    if structure.is_mirrored and not (is_skinny or is_small(batch, order, columns, order, target)):
        factors = Factors(_in_full(a, structure, steps, target, workspace), b)
    else:
        uplo, diagonal = Uplo.of(structure), DIAGONAL_OF[structure.kind]
        factors = Factors(a, b, Triangular.A, uplo, diagonal, structure.is_mirrored)
    epilogue = Epilogue(batch, out, product.alpha, product.beta, product.c)
    operand_bytes = sum(each.distinct_bytes for each in {out, a, product.b})
    return steps + plan_factors(
        epilogue, factors, product.precision, target, workspace, operand_bytes=operand_bytes
    )


def _with_vectors(product: StructuredMatrixProduct) -> StructuredProduct:
    out, x, y = product.out.as_vector(), product.b.as_vector(), product.c and product.c.as_vector()
    return StructuredProduct(
        out, product.alpha, product.a, product.structure, False, x, product.beta, y
    )


def _in_full(
    a: Operand, structure: Structure, steps: list[Step], target: Target, workspace: Workspace
) -> Operand:
    """A copy of all that a mirrored triangle stands for, whose making is added to `steps`."""
    stored, is_hermitian = a.distinct_matrices(), structure.kind is Kind.HERMITIAN
    full = workspace.packed(stored.shape, a.dtype)
    steps += copy_part(full, stored, structure, target)
    mirror = stored.transposed().conjugate() if is_hermitian else stored.transposed()
    steps += copy_part(full, mirror, structure.rest(), target)
    return full.broadcast(a.shape)
