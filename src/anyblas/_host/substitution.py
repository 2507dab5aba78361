"""Triangular solves in NumPy: for many small systems, and for those that the BLAS gets wrong."""

import numpy as np

from anyblas._core.structure import Kind, Structure
from anyblas._core.types import accumulator_of
from anyblas._host import structures
from anyblas._host.arithmetic import divide, has_extremes
from anyblas._host.slots import Values


def has_extreme_diagonal(a: Values, structure: Structure) -> Values:
    """For each triangle, whether the BLAS may overflow or underflow in dividing by its diagonal."""
    if structure.kind is Kind.UNIT:
        return np.zeros(a.shape[: -structure.storage.rank], bool)
    diagonal = structures.main_diagonal(a, structure)
    return has_extremes(diagonal.astype(accumulator_of(a.dtype), copy=False))


def substitute(structure: Structure, transposed: bool, a: Values, x: Values) -> None:
    """Solve in place, a column at a time for the whole batch."""
    order = range(x.shape[-1])
    for j in order if structure.is_lower != transposed else reversed(order):
        rows, values, diagonal = structures.column_beside_diagonal(a, structure, j)
        if transposed:
            x[..., j] -= (values * x[..., rows]).sum(axis=-1)
        if structure.kind is not Kind.UNIT:
            x[..., j] = divide(x[..., j], diagonal)
        if not transposed:
            x[..., rows] -= values * x[..., j, None]
