"""Plans for a symmetric, Hermitian or triangular matrix times a matrix."""

from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand, Scratch
from anyblas._core.operations import StructuredMatrixProduct, StructuredProduct
from anyblas._core.plan import Launch, Target
from anyblas._core.structure import Kind, Structure
from anyblas._planners.arguments import Batch
from anyblas._planners.matrix_maps import copy_part
from anyblas._planners.matrix_product import plan_terms
from anyblas._planners.results import Result
from anyblas._planners.structured_product import plan_structured_product
from anyblas._planners.terms import Diagonal, Place, Term

_DIAGONALS = {Kind.UNIT: Diagonal.UNIT, Kind.HERMITIAN: Diagonal.REAL}
#: A mirrored matrix is written out in full, unless it is this many times the size of the result.
_SKINNY = 8


def plan_structured_matrix_product(
    product: StructuredMatrixProduct, target: Target, scratch: Scratch
) -> list[Launch]:
    product = collapse_batch(product, product.out.rank - 2)
    out, a, b, structure = product.out, product.a, product.b.transposed(), product.structure
    if out.shape[-1] == 1 and out.dtype == a.dtype:
        return plan_structured_product(_with_vectors(product), target, scratch)

    launches: list[Launch] = []
    side = 1 if structure.is_lower else -1
    terms = [Term(a, b, Place.A, side, _DIAGONALS.get(structure.kind, Diagonal.STORED))]
    if structure.is_mirrored and a.distinct_bytes < _SKINNY * out.distinct_bytes:
        terms = [Term(_in_full(a, structure, launches, target, scratch), b)]
    elif structure.is_mirrored:
        terms.append(Term(_mirror_of(a, structure), b, Place.A, -side, Diagonal.ZERO))
    result = Result(Batch(out.shape[:-2], a.dtype), out, product.alpha, product.beta, product.c)
    operand_bytes = sum(each.distinct_bytes for each in {out, a, product.b})
    return launches + plan_terms(
        result, terms, product.precision, target, scratch, operand_bytes=operand_bytes
    )


def _with_vectors(product: StructuredMatrixProduct) -> StructuredProduct:
    def column(matrix: Operand) -> Operand:
        return matrix.with_axes(matrix.axes[:-1])

    out, x, y = column(product.out), column(product.b), product.c and column(product.c)
    return StructuredProduct(
        out, product.alpha, product.a, product.structure, False, x, product.beta, y
    )


def _mirror_of(a: Operand, structure: Structure) -> Operand:
    return a.transposed().conjugate() if structure.kind is Kind.HERMITIAN else a.transposed()


def _in_full(
    a: Operand, structure: Structure, launches: list[Launch], target: Target, scratch: Scratch
) -> Operand:
    """A copy of all that a mirrored triangle stands for, whose making is added to `launches`."""
    stored, is_hermitian = a.distinct_matrices(), structure.kind is Kind.HERMITIAN
    full = scratch.packed(stored.shape, a.dtype)
    launches += copy_part(full, stored, structure, target, real_diagonal=is_hermitian)
    launches += copy_part(full, _mirror_of(stored, structure), structure.rest(), target)
    return full.broadcast(a.shape)
