"""How small matrices pass through local memory. See staging.h."""

from dataclasses import dataclass
from math import gcd
from typing import Any

from anyblas import _tuning
from anyblas._core.operand import Operand
from anyblas._core.plan import Target
from anyblas._planners.arguments import Batch

#: What CUDA allows for local memory of a size that is fixed at compile time.
_MOST_STATIC_BYTES = 48 << 10


def is_crowd(batch: Batch, target: Target) -> bool:
    """Whether a batch is large enough to be worth a kernel that is compiled for its exact sizes."""
    return bool(batch.count >= _tuning.parameters(target, "staging", batch.dtype)["crowd"])


def local_bytes_of(target: Target) -> int:
    """What a group may take, less some room for alignment, the driver and entries of tables."""
    return min(target.local_bytes, _MOST_STATIC_BYTES) - 1280


@dataclass(frozen=True)
class Form:
    along_rows: bool
    grain: int
    #: The local memory that one matrix takes.
    bytes: int

    @staticmethod
    def of(matrices: Operand, *others: Operand | None, finest: bool = False) -> "Form":
        """The form of those matrices, which must also serve the others."""
        along_rows, itemsize = matrices.is_along_rows, matrices.dtype.itemsize
        lines, length = matrices.shape[-2:][:: 1 if along_rows else -1]
        axis = -1 if along_rows else -2
        alignments = [each.line_alignment(axis) for each in (matrices, *others) if each]
        grain = 1 if finest or 0 in alignments else gcd(length * itemsize, *alignments) // itemsize
        return Form(along_rows, grain, (lines * (length // grain | 1) | 1) * grain * itemsize)

    def constants(self, name: str) -> dict[str, Any]:
        return {f"{name}_ALONG_ROWS": self.along_rows, f"{name}_GRAIN": self.grain}
