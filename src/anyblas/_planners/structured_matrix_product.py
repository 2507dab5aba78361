"""Plans for a symmetric, Hermitian or triangular matrix times a matrix."""

from collections.abc import Sequence

from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand, Scratch
from anyblas._core.operations import StructuredMatrixProduct, StructuredProduct
from anyblas._core.plan import Launch, Target
from anyblas._core.structure import Kind, Structure
from anyblas._planners.arguments import Batch
from anyblas._planners.diagonal import DIAGONAL_OF
from anyblas._planners.factors import Factors, Triangular
from anyblas._planners.matrix_maps import copy_part
from anyblas._planners.matrix_product import plan_factors
from anyblas._planners.results import Result

#: A mirrored matrix is written out in full for the fastest kernels, unless b is this skinny.
_MOST_SKINNY_COLUMNS, _SKINNY_RATIO = 256, 4


def plan_structured_matrix_product(
    product: StructuredMatrixProduct, target: Target, scratch: Scratch
) -> Sequence[Launch | StructuredProduct]:
    product = collapse_batch(product, product.out.rank - 2)
    out, a, b, structure = product.out, product.a, product.b.transposed(), product.structure
    if out.shape[-1] == 1 and out.dtype == a.dtype:
        return [_with_vectors(product)]

    launches: list[Launch] = []
    order, columns = out.shape[-2:]
    if structure.is_mirrored and columns > min(_MOST_SKINNY_COLUMNS, order // _SKINNY_RATIO):
        factors = Factors(_in_full(a, structure, launches, target, scratch), b)
    else:
        side, diagonal = 1 if structure.is_lower else -1, DIAGONAL_OF[structure.kind]
        factors = Factors(a, b, Triangular.A, side, diagonal, structure.is_mirrored)
    result = Result(Batch(out.shape[:-2], a.dtype), out, product.alpha, product.beta, product.c)
    operand_bytes = sum(each.distinct_bytes for each in {out, a, product.b})
    return launches + plan_factors(
        result, factors, product.precision, target, scratch, operand_bytes=operand_bytes
    )


def _with_vectors(product: StructuredMatrixProduct) -> StructuredProduct:
    def column(matrix: Operand) -> Operand:
        return matrix.with_axes(matrix.axes[:-1])

    out, x, y = column(product.out), column(product.b), product.c and column(product.c)
    return StructuredProduct(
        out, product.alpha, product.a, product.structure, False, x, product.beta, y
    )


def _in_full(
    a: Operand, structure: Structure, launches: list[Launch], target: Target, scratch: Scratch
) -> Operand:
    """A copy of all that a mirrored triangle stands for, whose making is added to `launches`."""
    stored, is_hermitian = a.distinct_matrices(), structure.kind is Kind.HERMITIAN
    full = scratch.packed(stored.shape, a.dtype)
    launches += copy_part(full, stored, structure, target)
    mirror = stored.transposed().conjugate() if is_hermitian else stored.transposed()
    launches += copy_part(full, mirror, structure.rest(), target)
    return full.broadcast(a.shape)
