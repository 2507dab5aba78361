"""The operations to which every routine comes down.

All operands of an operation have the same leading batch axes, already broadcast. Scalars in memory
have just those axes. A zero alpha or beta means that what it scales is not read.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

from anyblas._core.operand import Operand, Scalar
from anyblas._core.structure import Storage, Structure


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True, eq=False, repr=False)
class Operation:
    """What is computed, with no word of where or how. Each kind is a dataclass, `out` first."""

    #: The fields that are written.
    OUTPUTS: ClassVar[tuple[str, ...]] = ("out",)
    #: The inputs that may be the very same view as an output. Others must lie apart from them.
    IN_PLACE: ClassVar[tuple[str, ...]] = ()

    out: Operand

    def __init_subclass__(cls, *, kw_only: bool = False) -> None:
        # Each method that a dataclass generates slows the import, and none compares operations.
        dataclass(frozen=True, eq=False, repr=False, kw_only=kw_only)(cls)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"

    @property
    def operands(self) -> dict[str, Operand]:
        """Every field that names memory."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, Operand)}

    @property
    def is_empty(self) -> bool:
        """Whether it has nothing to write."""
        return not any(each.size for name, each in self.operands.items() if name in self.OUTPUTS)

    def with_operands(self, change: Callable[[Operand], Operand]) -> Self:
        changed: dict[str, Any] = {name: change(each) for name, each in self.operands.items()}
        return replace(self, **changed)


class Elementwise(Operation):
    """An operation on each element alone: every axis counts as a batch axis."""

    IN_PLACE = ("x", "y")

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


class Multiply(Elementwise):
    """out = x y."""

    y: Operand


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

    kind: Reduction
    x: Operand
    y: Operand | None = None
    #: Whether a sum or an index is of the elements' magnitudes.
    of_magnitudes: bool = False
    #: What an index, which is int64 or int32, counts from.
    first_index: int = 0


class MatrixVector(Operation):
    """out = alpha a x + beta y."""

    IN_PLACE = ("y",)

    alpha: Scalar
    a: Operand
    x: Operand
    beta: Scalar
    y: Operand | None


class MatrixProduct(Operation):
    """out = alpha a b + beta c."""

    IN_PLACE = ("c",)

    alpha: Scalar
    a: Operand
    b: Operand
    beta: Scalar
    c: Operand | None
    #: The faster method that is permitted, as `gemm` names them.
    precision: str = "ieee"

    def transposed(self) -> Self:
        """The same product, as seen with rows and columns exchanged."""
        return replace(
            self,
            out=self.out.transposed(),
            a=self.b.transposed(),
            b=self.a.transposed(),
            c=self.c and self.c.transposed(),
        )


class Rest(Enum):
    """What becomes of the triangle of `out` that a product leaves out."""

    KEPT = auto()
    #: It is copied from c, or is zero without c.
    FILLED = auto()
    #: It gets the product's mirror image, plus beta c.
    MIRRORED = auto()


class RankKUpdate(MatrixProduct, kw_only=True):
    """The same, in one triangle. A Hermitian product's diagonal is real.

    That of c counts as real too, unless the rest is mirrored, or alpha is 0 and beta is 1.
    """

    structure: Structure
    rest: Rest
    #: Whether the mirror image of alpha a b is added too.
    adds_mirror: bool = False

    def transposed(self) -> Self:
        return replace(super().transposed(), structure=self.structure.transposed())


class StructuredMatrixProduct(Operation):
    """out = alpha A b + beta c, where A is what the full triangle `a` stands for."""

    IN_PLACE = ("b", "c")

    alpha: Scalar
    a: Operand
    structure: Structure
    b: Operand
    beta: Scalar
    c: Operand | None
    precision: str


class MatrixSolve(Operation):
    """out = alpha inverse(A) b, where A is the full triangle that `a` stands for."""

    IN_PLACE = ("b",)

    alpha: Scalar
    a: Operand
    structure: Structure
    b: Operand


class StructuredProduct(Operation):
    """out = alpha A x + beta y, where A is what `a` stands for, or the transpose of that."""

    IN_PLACE = ("x", "y")

    alpha: Scalar
    a: Operand
    structure: Structure
    transposed: bool
    x: Operand
    beta: Scalar = 0
    y: Operand | None = None


class Solve(Operation):
    """out = inverse(A) x, where A is the triangle that `a` stands for, or its transpose."""

    IN_PLACE = ("x",)

    a: Operand
    structure: Structure
    transposed: bool
    x: Operand


class RankUpdate(Operation):
    """out = a + alpha x y^T over the structure's stored part. Without `a` it is zero.

    Unless alpha is zero, a Hermitian diagonal comes out real.
    """

    IN_PLACE = ("a",)

    a: Operand | None
    structure: Structure
    alpha: Scalar
    x: Operand
    y: Operand
    #: Whether the term's mirror image is added too.
    adds_mirror: bool = False
    #: Whether the rest of a full `out` is written, with the rest of `a`.
    fills_rest: bool = False


class Repack(Operation):
    """The stored part of `a`, bit for bit, in another kind of storage."""

    a: Operand
    structure: Structure
    out_storage: Storage
    #: Whether the rest of a full `out` is written, with zeros.
    fills_rest: bool = False


class Sliding(NamedTuple):
    """How a window slides along one axis of an image."""

    size: int
    taps: int
    places: int
    padding: int
    stride: int
    dilation: int


class Unfold(Operation):
    """out[tap, place] = the pixel of `image` under that tap, or zero. Channels are batch items."""

    image: Operand
    down: Sliding
    across: Sliding
