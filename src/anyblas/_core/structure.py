"""How a matrix is stored, and what its stored part stands for."""

from __future__ import annotations

from dataclasses import replace
from enum import Enum, auto

from anyblas._core.records import record


class Storage(Enum):
    """What the last axes of a matrix's operand are."""

    #: (rows, columns).
    FULL = auto()
    #: (below + above + 1, columns), with element (i, j) at [above + i - j, j].
    BAND = auto()
    #: One axis, which holds the stored part of each column in turn.
    PACKED = auto()

    @property
    def rank(self) -> int:
        return 1 if self is Storage.PACKED else 2


class Kind(Enum):
    """What a matrix has outside its stored part, and on its diagonal."""

    #: Zeros.
    PLAIN = auto()
    #: Zeros, and ones on the diagonal, which is not read.
    UNIT = auto()
    #: The mirror image.
    SYMMETRIC = auto()
    #: The conjugate of the mirror image. The diagonal's imaginary parts are not read.
    HERMITIAN = auto()


@record
class Structure:
    """The stored elements are those with -above <= i - j <= below. No others are touched."""

    storage: Storage
    kind: Kind
    rows: int
    columns: int
    below: int
    above: int
    #: For a triangle, which one. A diagonal matrix does not show that by its bands.
    is_lower: bool = False

    @staticmethod
    def general(rows: int, columns: int) -> Structure:
        return Structure(Storage.FULL, Kind.PLAIN, rows, columns, rows - 1, columns - 1)

    @staticmethod
    def triangle(storage: Storage, kind: Kind, order: int, uplo: str, bands: int) -> Structure:
        """A triangle, with `bands` diagonals beside the main one."""
        below, above = (bands, 0) if uplo == "L" else (0, bands)
        return Structure(storage, kind, order, order, below, above, is_lower=uplo == "L")

    @staticmethod
    def full_triangle(kind: Kind, order: int, uplo: str) -> Structure:
        return Structure.triangle(Storage.FULL, kind, order, uplo, max(order - 1, 0))

    @property
    def is_mirrored(self) -> bool:
        return self.kind in (Kind.SYMMETRIC, Kind.HERMITIAN)

    def transposed(self) -> Structure:
        """That of the transposed view of a full matrix."""
        sizes = self.columns, self.rows, self.above, self.below
        return Structure(self.storage, self.kind, *sizes, not self.is_lower)

    def rest(self) -> Structure:
        """The part of a full matrix that this triangle leaves out."""
        other = self.transposed()
        return replace(other, above=-1) if other.is_lower else replace(other, below=-1)

    def stored_as(self, storage: Storage) -> Structure:
        return replace(self, storage=storage)
