"""Plans for products of which one triangle is summed."""

from dataclasses import replace

from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand, Scratch
from anyblas._core.operations import Combine, Copy, RankKUpdate, Rest
from anyblas._core.plan import Launch, Target
from anyblas._core.structure import Kind
from anyblas._core.types import accumulator_of, is_complex
from anyblas._planners.arguments import Batch
from anyblas._planners.elementwise import plan_combine, plan_copy
from anyblas._planners.factors import Factors, Triangular
from anyblas._planners.matrix_maps import copy_part
from anyblas._planners.matrix_product import plan_factors
from anyblas._planners.results import Result


def plan_rank_k_update(update: RankKUpdate, target: Target, scratch: Scratch) -> list[Launch]:
    update = collapse_batch(update, update.out.rank - 2)
    out, a, b, structure = update.out, update.a, update.b.transposed(), update.structure
    result = Result(
        Batch(out.shape[:-2], a.dtype),
        out,
        update.alpha,
        update.beta,
        update.c,
        side=1 if structure.is_lower else -1,
        mirrored=update.rest is Rest.MIRRORED,
        hermitian=structure.kind is Kind.HERMITIAN and is_complex(a.dtype),
    )
    launches = []
    if update.rest is Rest.FILLED and structure.rows > 1:
        launches += copy_part(out, update.c, structure.rest(), target)

    # A product and its mirror image, in one triangle, take the same sums as the whole product. That
    # is made first, unless it would be larger than its factors.
    operand_bytes = sum(each.distinct_bytes for each in {out, a.stored(), b.stored()})
    (order, depth), summed = a.shape[-2:], accumulator_of(a.dtype)
    is_whole = update.adds_mirror and order * summed.itemsize <= 2 * depth * a.dtype.itemsize
    if update.adds_mirror and depth and not is_whole:
        a, b = _side_by_side(a, b, result, launches, target, scratch)
        result = replace(result, unscaled=result.hermitian)
    return launches + plan_factors(
        result,
        Factors(a, b, Triangular.NOWHERE if is_whole else Triangular.RESULT),
        update.precision,
        target,
        scratch,
        operand_bytes=operand_bytes,
        adds_mirror=is_whole,
    )


def _side_by_side(
    a: Operand, b: Operand, result: Result, launches: list[Launch], target: Target, scratch: Scratch
) -> tuple[Operand, Operand]:
    """The panels [a b] and [b a], as parts of a copy [a b a], which is added to `launches`.

    For a Hermitian result the two terms need alpha and its conjugate, so there a is scaled.
    """
    *items, order, depth = a.shape
    copy = scratch.packed((*items, 3 * depth, order), a.dtype).transposed()
    first, middle, last = (copy.part(-1, range(i * depth, (i + 1) * depth)) for i in range(3))
    left, right = copy.part(-1, range(2 * depth)), copy.part(-1, range(depth, 3 * depth))
    if result.hermitian:
        alpha, b, right = result.alpha, b.conjugate(), right.conjugate()
        if isinstance(alpha, Operand):
            alpha = alpha.inserted(alpha.rank, order).inserted(alpha.rank + 1, depth)
        launches += plan_combine(Combine(out=first, x=a, alpha=alpha), target, scratch)
    else:
        launches += plan_copy(Copy(out=first, x=a), target, scratch)
    launches += plan_copy(Copy(out=middle, x=b), target, scratch)
    launches += plan_copy(Copy(out=last, x=first), target, scratch)
    return left, right
