"""Plans for products of which one triangle is summed."""

from dataclasses import replace

from anyblas._core.arguments import Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.structure import Kind
from anyblas._core.target import Target
from anyblas._core.types import accumulator_of, is_complex
from anyblas._core.workspace import Workspace
from anyblas._families.common.epilogue import Epilogue
from anyblas._families.common.triangles import Uplo
from anyblas._families.gemm.factors import Factors, Triangular
from anyblas._families.gemm.operations import RankKUpdate, Rest
from anyblas._families.gemm.planner import plan_factors
from anyblas._families.level1.operations import Combine, Copy
from anyblas._families.planning import Step, planner
from anyblas._families.rank_update.planner import copy_part


@planner
def plan_rank_k_update(update: RankKUpdate, target: Target, workspace: Workspace) -> list[Step]:
    update = collapse_batch(update, update.out.rank - 2)
    out, a, b, structure = update.out, update.a, update.b.transposed(), update.structure
    epilogue = Epilogue(
        Batch(out.shape[:-2], a.dtype),
        out,
        update.alpha,
        update.beta,
        update.c,
        uplo=Uplo.of(structure),
        mirrored=update.rest is Rest.MIRRORED,
        hermitian=structure.kind is Kind.HERMITIAN and is_complex(a.dtype),
    )
    steps: list[Step] = []
    if update.rest is Rest.FILLED and structure.rows > 1:
        steps += copy_part(out, update.c, structure.rest(), target)

    # A product and its mirror image, in one triangle, take the same sums as the whole product. That
    # is made first, unless it would be larger than its factors.
    operand_bytes = out.distinct_bytes + a.distinct_bytes
    if a.stored() != b.stored():
        operand_bytes += b.distinct_bytes
    (order, depth), summed = a.shape[-2:], accumulator_of(a.dtype)
    is_whole = update.adds_mirror and order * summed.itemsize <= 2 * depth * a.dtype.itemsize
    if update.adds_mirror and depth and not is_whole:
        a, b = _joined(a, b, epilogue, steps, workspace)
        epilogue = replace(epilogue, unscaled=epilogue.hermitian)
    return steps + plan_factors(
        epilogue,
        Factors(a, b, Triangular.NOWHERE if is_whole else Triangular.RESULT),
        update.precision,
        target,
        workspace,
        operand_bytes=operand_bytes,
        adds_mirror=is_whole,
    )


def _joined(
    a: Operand, b: Operand, epilogue: Epilogue, steps: list[Step], workspace: Workspace
) -> tuple[Operand, Operand]:
    """The factors [a b] and [b a], as parts of a copy [a b a], whose making is added to `steps`.

    For a Hermitian result the two terms need alpha and its conjugate, so there a is scaled.
    """
    *items, order, depth = a.shape
    copy = workspace.packed((*items, 3 * depth, order), a.dtype).transposed()
    first, middle, last = (copy.part(-1, range(i * depth, (i + 1) * depth)) for i in range(3))
    left, right = copy.part(-1, range(2 * depth)), copy.part(-1, range(depth, 3 * depth))
    if epilogue.hermitian:
        alpha, b, right = epilogue.alpha, b.conjugate(), right.conjugate()
        if isinstance(alpha, Operand):
            alpha = alpha.inserted(alpha.rank, order).inserted(alpha.rank + 1, depth)
        steps.append(Combine(out=first, x=a, alpha=alpha))
    else:
        steps.append(Copy(out=first, x=a))
    steps.append(Copy(out=middle, x=b))
    steps.append(Copy(out=last, x=first))
    return left, right
