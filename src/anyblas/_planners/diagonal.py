"""What a structured matrix has on its diagonal. diagonal.h has the same numbers."""

from enum import IntEnum

from anyblas._core.structure import Kind


class Diagonal(IntEnum):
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
