"""The operations of level 1."""

from enum import Enum, auto

from anyblas._core.operand import Operand, Scalar
from anyblas._core.operation import Operation


class Elementwise(Operation):
    """An operation on each element alone: every axis counts as a batch axis."""

    IN_PLACE = ("x", "y")
    ITEM_RANK = 0

    x: Operand


class Copy(Elementwise):
    """out = x, bit for bit."""


class Convert(Elementwise):
    """out = x + added, from any type of scalar to a floating type or int32."""

    added: int = 0


class Quantise(Elementwise):
    """out = (x + bias) factor / 2^shift, from int32, rounded half up and clamped to uint8."""

    bias: int
    factor: int
    shift: int


class Combine(Elementwise):
    """out = alpha x + beta y."""

    alpha: Scalar
    beta: Scalar = 0
    y: Operand | None = None
    #: As in scal, where a zero alpha still multiplies x and so keeps its NaNs.
    always_reads_x: bool = False


class Pairwise(Elementwise):
    """(out, y_out) = a function of (x, y)."""

    OUTPUTS = ("out", "y_out")

    y: Operand
    y_out: Operand


class Swap(Pairwise):
    """(out, y_out) = (y, x), bit for bit. The two outputs may be one view."""


class Rotate(Pairwise):
    """(out, y_out) = (c x + s y, c y - conj(s) x), with c real."""

    c: Scalar
    s: Scalar


class RotateModified(Pairwise):
    """(out, y_out) = H (x, y), where `param` has a last axis of [flag, h11, h21, h12, h22]."""

    param: Operand


class Givens(Operation):
    """The rotation (c, s) that takes (a, b) to (r, 0). `out` is r."""

    OUTPUTS = ("out", "c", "s", "z")
    IN_PLACE = ("a", "b")
    ITEM_RANK = 0

    c: Operand
    s: Operand
    a: Scalar
    b: Scalar
    #: The one number from which the classic BLAS recovers a real rotation.
    z: Operand | None = None
    #: Whether a zero `a` gives c = 0, s = 1 and r = b, whatever b is, as in cuBLAS's complex rotg.
    exchanges: bool = False


class GivensModified(Operation):
    """The modified rotation that zeroes y1, and the new d1, d2 and x1. `out` is its param."""

    OUTPUTS = ("out", "d1_out", "d2_out", "x1_out")
    IN_PLACE = ("d1", "d2", "x1", "y1")
    ITEM_RANK = 1

    d1_out: Operand
    d2_out: Operand
    x1_out: Operand
    d1: Scalar
    d2: Scalar
    x1: Scalar
    y1: Scalar
    #: Whether entries that the flag implies are set to zero. Otherwise they are left alone.
    clears_implied: bool


class Reduction(Enum):
    """What a vector is reduced to. The magnitude of a complex number is |re| + |im|."""

    DOT = auto()
    SUM = auto()
    NORM = auto()
    INDEX_OF_LARGEST = auto()
    INDEX_OF_SMALLEST = auto()


class Reduce(Operation):
    """out = one value from the last axis of x (and of y, in a dot product)."""

    ITEM_RANK = 0

    kind: Reduction
    x: Operand
    y: Operand | None = None
    #: Whether a sum or an index is of the elements' magnitudes.
    of_magnitudes: bool = False
    #: What an index, which is int64 or int32, counts from.
    first_index: int = 0
