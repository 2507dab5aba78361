"""Runs operations on the CPU: NumPy over the batch, and SciPy's BLAS for what is large."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from anyblas._core import factorisations as dense, operations
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Scratch
from anyblas._devices.device import Program
from anyblas._host import (
    elementwise,
    factorisations,
    givens,
    matrix_maps,
    products,
    rank_k_updates,
    reduction,
    structured_matrix,
    structured_vector,
)
from anyblas._host.slots import Slots
from anyblas._host.tables import without_tables

_EXECUTORS: dict[type[operations.Operation], Callable[[Any, Slots], None]] = {
    operations.Copy: elementwise.copy,
    operations.Convert: elementwise.convert,
    operations.Quantise: elementwise.quantise,
    operations.Swap: elementwise.swap,
    operations.Combine: elementwise.combine,
    operations.Multiply: elementwise.multiply,
    operations.Rotate: elementwise.rotate,
    operations.RotateModified: elementwise.rotate_modified,
    operations.Givens: givens.givens,
    operations.GivensModified: givens.givens_modified,
    operations.Reduce: reduction.reduce,
    operations.MatrixVector: products.matrix_vector,
    operations.MatrixProduct: products.matrix_product,
    operations.RankKUpdate: rank_k_updates.rank_k_update,
    operations.StructuredMatrixProduct: structured_matrix.structured_matrix_product,
    operations.MatrixSolve: structured_matrix.matrix_solve,
    operations.StructuredProduct: structured_vector.structured_product,
    operations.Solve: structured_vector.solve,
    operations.RankUpdate: matrix_maps.rank_update,
    operations.Repack: matrix_maps.repack,
    operations.Unfold: matrix_maps.unfold,
    dense.LU: factorisations.lu,
    dense.LUSolve: factorisations.lu_solve,
    dense.LUInverse: factorisations.lu_inverse,
    dense.Inverse: factorisations.inverse,
    dense.LinearSolve: factorisations.linear_solve,
    dense.Cholesky: factorisations.cholesky,
    dense.CholeskySolve: factorisations.cholesky_solve,
    dense.QR: factorisations.qr,
    dense.LeastSquares: factorisations.least_squares,
}


def load(steps: Sequence[operations.Operation], scratch: Scratch) -> Program:
    steps = [
        collapse_batch(step, step.out.rank) if isinstance(step, operations.Elementwise) else step
        for step in steps
    ]

    has_tables = any(each.table for step in steps for each in step.operands.values())

    def run(values: list[Any], owners: Sequence[Any], stream: None) -> None:
        temporaries = np.empty(scratch.size, np.uint8)
        slots = Slots([*values, temporaries.ctypes.data])
        with np.errstate(all="ignore"):  # The BLAS gives Inf and NaN silently.
            for step in steps:
                for each in without_tables(step, slots) if has_tables else (step,):
                    _EXECUTORS[type(step)](each, slots)

    return run
