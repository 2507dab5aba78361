"""What the blocked factorisations share: their halving, their solves, and `info`."""

from dataclasses import replace

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.structure import Kind, Structure
from anyblas._core.target import Target
from anyblas._core.types import FLOAT32, INT32
from anyblas._families.common.sizes import fitted_group_size
from anyblas._families.level1.operations import Combine
from anyblas._families.trsm.operations import MatrixSolve


def halves(size: int) -> tuple[range, range]:
    """A size above 1, split at a power of two, so that blocks stay aligned and of few sizes."""
    middle = 1 << (size - 1).bit_length() - 1
    if size - middle < middle // 2:
        middle //= 2
    return range(middle), range(middle, size)


def triangular_solve(out: Operand, a: Operand, kind: Kind, uplo: str, b: Operand) -> MatrixSolve:
    return MatrixSolve(out, 1, a, Structure.full_triangle(kind, a.shape[-1], uplo), b)


def cleared(out: Operand) -> Combine:
    zeros = replace(out, dtype=FLOAT32) if out.dtype == INT32 else out  # They have the same zero.
    return Combine(out=zeros, x=zeros, alpha=0)


def find_info(
    info: Operand,
    factor: Operand,
    spoiled: Operand | None,
    target: Target,
    *,
    positive: bool = False,
    is_triangle: bool = False,
) -> Launch:
    """Find `info` from a factor's diagonal, and fill what a failure spoils with NaN."""
    batch = Batch(info.shape, factor.dtype)
    size = fitted_group_size(_tuning.parameters(target, factor.dtype, "info"), target)
    rows, columns = spoiled.shape[-2:] if spoiled else (0, 0)
    arguments: Arguments = {
        "batch": batch,
        "info": batch.memory(info),
        "diagonal": batch.memory(factor),
        "order": min(factor.shape[-2:]),
        "positive": positive,
        "spoiled": batch.memory(spoiled),
        "rows": rows,
        "columns": columns,
        "is_triangle": is_triangle,
    }
    return Launch(
        batch.kernel("factorisation/info.cl", "find_info", GROUP_SIZE=size),
        batch.count,
        size,
        arguments,
    )
