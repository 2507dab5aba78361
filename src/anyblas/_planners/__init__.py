"""Planners turn operations into launches. They are pure functions, and touch no device."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from anyblas._core import factorisations, operations
from anyblas._core.operand import Scratch
from anyblas._core.plan import Launch, Plan, Target
from anyblas._planners import (
    cholesky,
    elementwise,
    givens,
    lu,
    matrix_maps,
    matrix_product,
    matrix_solve,
    matrix_vector,
    qr,
    rank_k_update,
    reduction,
    solve,
    structured_matrix_product,
    structured_product,
    unfold,
)

#: It gives launches, and further operations to be planned in their turn.
_Planner = Callable[[Any, Target, Scratch], Iterable[Launch | operations.Operation]]

_PLANNERS: dict[type[operations.Operation], _Planner] = {
    operations.Copy: elementwise.plan_copy,
    operations.Swap: elementwise.plan_swap,
    operations.Convert: elementwise.plan_convert,
    operations.Quantise: elementwise.plan_quantise,
    operations.Combine: elementwise.plan_combine,
    operations.Multiply: elementwise.plan_multiply,
    operations.Rotate: elementwise.plan_rotate,
    operations.RotateModified: elementwise.plan_rotate_modified,
    operations.Givens: givens.plan_givens,
    operations.GivensModified: givens.plan_givens_modified,
    operations.Reduce: reduction.plan_reduce,
    operations.MatrixVector: matrix_vector.plan_matrix_vector,
    operations.MatrixProduct: matrix_product.plan_matrix_product,
    operations.RankKUpdate: rank_k_update.plan_rank_k_update,
    operations.StructuredMatrixProduct: structured_matrix_product.plan_structured_matrix_product,
    operations.MatrixSolve: matrix_solve.plan_matrix_solve,
    operations.StructuredProduct: structured_product.plan_structured_product,
    operations.Solve: solve.plan_solve,
    operations.RankUpdate: matrix_maps.plan_rank_update,
    operations.Repack: matrix_maps.plan_repack,
    operations.Unfold: unfold.plan_unfold,
    factorisations.LU: lu.plan_lu,
    factorisations.LUSolve: lu.plan_lu_solve,
    factorisations.LUInverse: lu.plan_lu_inverse,
    factorisations.Inverse: lu.plan_inverse,
    factorisations.LinearSolve: lu.plan_linear_solve,
    factorisations.Cholesky: cholesky.plan_cholesky,
    factorisations.CholeskySolve: cholesky.plan_cholesky_solve,
    factorisations.QR: qr.plan_qr,
    factorisations.LeastSquares: qr.plan_least_squares,
}


def plan(steps: Iterable[operations.Operation], target: Target, scratch: Scratch) -> Plan:
    """The launches that carry out `steps` in order."""
    launches = tuple(_launches(steps, target, scratch))
    return Plan(launches, scratch.slot, scratch.size)


def _launches(
    steps: Iterable[Launch | operations.Operation], target: Target, scratch: Scratch
) -> Iterator[Launch]:
    for step in steps:
        if isinstance(step, Launch):
            yield step if step.listed_slot is None else _following_tables(step)
        elif not step.is_empty:
            with scratch.scope():
                yield from _launches(_PLANNERS[type(step)](step, target, scratch), target, scratch)


def _following_tables(launch: Launch) -> Launch:
    """The same launch, of a kernel that looks items up. Only such kernels pay for that."""
    kernel = replace(launch.kernel, constants=(*launch.kernel.constants, ("HAS_TABLES", 1)))
    batch = launch.arguments["batch"]
    assert isinstance(batch, tuple)
    return replace(launch, kernel=kernel, arguments=launch.arguments | {"batch": (*batch, 0)})
