"""How small matrices pass through local memory. See staging.h."""

from math import gcd
from typing import Any

from anyblas import _tuning
from anyblas._core.arguments import Batch
from anyblas._core.operand import Operand
from anyblas._core.records import record
from anyblas._core.target import Target

#: What CUDA allows for local memory of a size that is fixed at compile time.
_MOST_STATIC_BYTES = 48 << 10


def is_large_batch(batch: Batch, target: Target) -> bool:
    """Whether a batch is large enough to be worth a kernel that is compiled for its exact sizes."""
    return bool(batch.count >= _tuning.parameters(target, batch.dtype, "staging")["large_batch"])


def local_bytes_of(target: Target) -> int:
    """What a group may take, less some room for alignment, the driver and entries of tables."""
    return min(target.local_bytes, _MOST_STATIC_BYTES) - 1280


@record
class Staging:
    """How one operand's matrices lie in local memory."""

    along_rows: bool
    #: The elements that one instruction moves.
    grain: int
    #: The local memory that one matrix takes.
    bytes: int

    @staticmethod
    def of(matrices: Operand, *others: Operand | None, finest: bool = False) -> "Staging":
        """That of those matrices, which must also serve the others."""
        along_rows, itemsize = matrices.is_along_rows, matrices.dtype.itemsize
        rows, columns = matrices.shape[-2:]
        lines, length, axis = (rows, columns, -1) if along_rows else (columns, rows, -2)
        alignments = [each.line_alignment(axis) for each in (matrices, *others) if each]
        grain = 1 if finest or 0 in alignments else gcd(length * itemsize, *alignments) // itemsize
        # Both counts are made odd, which avoids conflicts between banks.
        line_units = length // grain | 1
        return Staging(along_rows, grain, (lines * line_units | 1) * grain * itemsize)

    def constants(self, name: str) -> dict[str, Any]:
        return {f"{name}_ALONG_ROWS": self.along_rows, f"{name}_GRAIN": self.grain}
