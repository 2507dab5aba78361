"""The operations of ger, syr, syr2 and their relatives, and of tpttr and trttp."""

from anyblas._core.operand import Operand, Scalar, Shape
from anyblas._core.operation import Operation
from anyblas._core.structure import Storage, Structure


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

    @property
    def batch(self) -> Shape:
        return self.x.shape[:-1]


class Repack(Operation):
    """The stored part of `a`, bit for bit, in another kind of storage."""

    a: Operand
    structure: Structure
    out_storage: Storage
    #: Whether the rest of a full `out` is written, with zeros.
    fills_rest: bool = False

    @property
    def batch(self) -> Shape:
        return self.out.shape[: -self.out_storage.rank]
