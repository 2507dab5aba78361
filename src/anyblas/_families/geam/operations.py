"""The operation of dgmm. That of geam is level 1's `Combine`."""

from anyblas._core.operand import Operand
from anyblas._families.level1.operations import Elementwise


class Multiply(Elementwise):
    """out = x y."""

    y: Operand
