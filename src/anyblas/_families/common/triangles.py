"""How kernels are told of a triangle and its diagonal."""

from enum import IntEnum

from anyblas._core.structure import Kind, Structure


class Uplo(IntEnum):
    """The sign of row - column within a triangle."""

    FULL = 0
    LOWER = 1
    UPPER = -1

    @staticmethod
    def of(structure: Structure) -> "Uplo":
        return Uplo.LOWER if structure.is_lower else Uplo.UPPER

    def transposed(self) -> "Uplo":
        return Uplo(-self) if self else self


class Diagonal(IntEnum):
    """diagonal.h has the same numbers."""

    STORED = 0
    UNIT = 1
    REAL = 2
    ZERO = 3


DIAGONAL_OF = {
    Kind.PLAIN: Diagonal.STORED,
    Kind.UNIT: Diagonal.UNIT,
    Kind.SYMMETRIC: Diagonal.STORED,
    Kind.HERMITIAN: Diagonal.REAL,
}
