"""Plans for large batches of small solves with triangles. See trsm_small.cl."""

from dataclasses import replace
from enum import IntEnum

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.operand import Operand, Scalar
from anyblas._core.plan import Launch
from anyblas._core.records import record
from anyblas._core.target import Target
from anyblas._core.types import accumulator_of
from anyblas._families.common.sizes import ceil_div, fitted_group_size, pack_length, round_up
from anyblas._families.common.staging import Staging, is_large_batch, local_bytes_of
from anyblas._tuning import Tuning


class TriangleKind(IntEnum):
    """What one triangle of a matrix stands for."""

    ABSENT = 0
    STORED = 1
    UNIT = 2
    #: The adjoint of the other.
    MIRRORED = 3


class Swaps(IntEnum):
    """When the pivots' swaps are made."""

    NEVER = 0
    BEFORE = 1
    #: And in reverse.
    AFTER = 2


@record
class SmallSolve:
    """out = alpha inverse(L U) b. Without b it is the identity, and then there is an `info`."""

    out: Operand
    a: Operand
    b: Operand | None
    lower: TriangleKind
    upper: TriangleKind
    swaps: Swaps = Swaps.NEVER
    pivots: Operand | None = None
    first_row: int = 0
    info: Operand | None = None
    alpha: Scalar = 1
    #: Whether b is multiplied by alpha. A zero alpha gives zeros either way.
    scales: bool = False

    def launches(self, target: Target) -> list[Launch]:
        """The launches, or none unless the systems are small enough and many enough."""
        out, (order, nrhs) = self.out, self.out.shape[-2:]
        tuning = _tuning.parameters(target, out.dtype, "solve_small")
        largest = tuning["largest" if nrhs > tuning["few_rhs"] else "largest_with_few"]
        if not (
            out.size
            and order <= largest
            and is_large_batch(Batch(out.shape[:-2], out.dtype), target)
        ):
            return []
        # Right-hand sides that do not fit beside the matrix go in pieces.
        most_pieces = tuning["most_pieces"] if self.b else 1
        for pieces in range(1, most_pieces + 1):
            width = round_up(ceil_div(nrhs, pieces), pack_length(out.dtype))
            parts = [range(nrhs)[first : first + width] for first in range(0, nrhs, width)]
            solves = [
                replace(self, out=out.part(-1, part), b=self.b and self.b.part(-1, part))
                for part in parts
            ]
            launches = list(filter(None, (each._launch(tuning, target) for each in solves)))
            if len(launches) == len(parts):
                return launches
        return []

    def _launch(self, tuning: Tuning, target: Target) -> Launch | None:
        out, (order, nrhs) = self.out, self.out.shape[-2:]
        batch, size = Batch(out.shape[:-2], out.dtype), fitted_group_size(tuning, target)
        a_staging, x_staging = Staging.of(self.a), Staging.of(out, self.b)
        # A row has a divisor, of at most two values, and a pivot.
        item_bytes = (order | 1) * (2 * accumulator_of(out.dtype).itemsize + 4)
        item_bytes += a_staging.bytes + x_staging.bytes
        if item_bytes > local_bytes_of(target) or nrhs > size:
            return None
        room = min(tuning["local_bytes"], local_bytes_of(target))
        items = max(1, min(size // nrhs, room // item_bytes))
        size = min(size, round_up(max(items * nrhs, tuning["fewest_threads"]), target.warp_size))
        # A 16-bit solution would be rounded between blocks.
        is_whole = order <= tuning["largest_whole"] or accumulator_of(out.dtype) != out.dtype
        constants = a_staging.constants("A") | x_staging.constants("X")
        constants |= {"N": order, "BLOCK": order if is_whole else tuning["block"], "NRHS": nrhs}
        constants |= {"LOWER": int(self.lower), "UPPER": int(self.upper), "SWAPS": int(self.swaps)}
        constants |= {"INVERTS": self.b is None, "SCALES": self.scales}
        constants |= {"CONJUGATED": self.a.conjugated, "ITEMS": items, "GROUP_SIZE": size}
        arguments: Arguments = {
            "batch": batch,
            "out": batch.memory(out),
            "alphas": batch.value(self.alpha),
            "a": batch.memory(self.a),
            "b": batch.memory(self.b),
            "pivots": batch.memory(self.pivots),
            "first_row": self.first_row,
            "info": batch.memory(self.info),
        }
        kernel = batch.kernel("trsm/trsm_small.cl", **constants)
        return Launch(kernel, ceil_div(batch.count, items), size, arguments)
