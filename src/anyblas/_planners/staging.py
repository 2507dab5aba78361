"""How small matrices pass through local memory. See staging.h."""

from dataclasses import dataclass, replace
from math import gcd
from typing import Any

from anyblas import _tuning
from anyblas._core.operand import Operand
from anyblas._core.plan import Target
from anyblas._planners.arguments import Batch
from anyblas._planners.matrix_vector import is_along_rows

#: What CUDA allows for local memory of a size that is fixed at compile time.
_MOST_STATIC_BYTES = 48 << 10


def is_crowd(batch: Batch, target: Target) -> bool:
    """Whether a batch is large enough to be worth a kernel that is compiled for its exact sizes."""
    return bool(batch.count >= _tuning.parameters(target, "staging", batch.dtype)["crowd"])


def local_bytes_of(target: Target) -> int:
    """What a group may take, less some room for alignment and for the driver."""
    return min(target.local_bytes, _MOST_STATIC_BYTES) - 256


@dataclass(frozen=True)
class Form:
    along_rows: bool
    grain: int
    #: The local memory that one matrix takes.
    bytes: int

    @staticmethod
    def of(matrices: Operand, *others: Operand | None, finest: bool = False) -> "Form":
        """The form of those matrices, which must also serve the others."""
        along_rows, itemsize = is_along_rows(matrices), matrices.dtype.itemsize
        lines, length = matrices.shape[-2:][:: 1 if along_rows else -1]
        # The kernels themselves look at how a table's items are aligned.
        plain = [replace(each, table=None) for each in (matrices, *others) if each]
        alignments = [each.line_alignment(-1 if along_rows else -2) for each in plain]
        grain = 1 if finest or 0 in alignments else gcd(length * itemsize, *alignments) // itemsize
        return Form(along_rows, grain, (lines * (length // grain | 1) | 1) * grain * itemsize)

    def constants(self, name: str) -> dict[str, Any]:
        return {f"{name}_ALONG_ROWS": self.along_rows, f"{name}_GRAIN": self.grain}
