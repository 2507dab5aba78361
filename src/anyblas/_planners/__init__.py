"""Planners turn operations into launches. They are pure functions, and touch no device."""

from collections.abc import Callable, Iterable
from typing import Any

from anyblas._core import operations
from anyblas._core.operand import Scratch
from anyblas._core.plan import Launch, Plan, Target
from anyblas._planners import (
    elementwise,
    givens,
    matrix_maps,
    matrix_product,
    matrix_solve,
    matrix_vector,
    rank_k_update,
    reduction,
    solve,
    structured_matrix_product,
    structured_product,
    unfold,
)

_PLANNERS: dict[type[operations.Operation], Callable[[Any, Target, Scratch], list[Launch]]] = {
    operations.Copy: elementwise.plan_copy,
    operations.Swap: elementwise.plan_swap,
    operations.Convert: elementwise.plan_convert,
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
}


def plan(steps: Iterable[operations.Operation], target: Target, scratch: Scratch) -> Plan:
    """The launches that carry out `steps` in order. No step's result may be empty."""
    launches = [each for step in steps for each in _PLANNERS[type(step)](step, target, scratch)]
    return Plan(tuple(launches), scratch.slot, scratch.size)
