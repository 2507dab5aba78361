"""The operation of trsv, tbsv and tpsv."""

from anyblas._core.operand import Operand
from anyblas._core.operation import Operation
from anyblas._core.structure import Structure


class Solve(Operation):
    """out = inverse(A) x, where A is the triangle that `a` stands for, or its transpose."""

    IN_PLACE = ("x",)
    ITEM_RANK = 1

    a: Operand
    structure: Structure
    transposed: bool
    x: Operand
