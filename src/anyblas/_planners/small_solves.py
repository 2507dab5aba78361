"""Plans for large batches of small solves with triangles. See solve_small.cl."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from anyblas import _tuning
from anyblas._core.operand import Operand, Scalar
from anyblas._core.plan import Argument, Launch, Target
from anyblas._core.types import accumulator_of
from anyblas._planners.arguments import Batch, ceil_div, fitted_group_size, pack_length, round_up
from anyblas._planners.staging import Form, is_crowd, local_bytes_of


class Triangle(IntEnum):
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


@dataclass(frozen=True)
class SmallSolve:
    """out = alpha inverse(L U) b. Without b it is the identity, and then there is an `info`."""

    out: Operand
    a: Operand
    b: Operand | None
    lower: Triangle
    upper: Triangle
    swaps: Swaps = Swaps.NEVER
    pivots: Operand | None = None
    first_row: int = 0
    info: Operand | None = None
    alpha: Scalar = 1
    #: Otherwise alpha only says whether the result is zero.
    scales: bool = False

    def launches(self, target: Target) -> list[Launch]:
        """The launches, or none unless the systems are small enough and many enough."""
        out, (order, sides) = self.out, self.out.shape[-2:]
        tuning = _tuning.parameters(target, "solve_small", out.dtype)
        largest = tuning["largest" if sides > tuning["few_sides"] else "largest_with_few"]
        if not (
            out.size and order <= largest and is_crowd(Batch(out.shape[:-2], out.dtype), target)
        ):
            return []
        # Right-hand sides that do not fit beside the matrix go in pieces.
        for pieces in range(1, tuning["most_pieces"] + 1 if self.b else 2):
            width = round_up(ceil_div(sides, pieces), pack_length(out.dtype))
            parts = [range(sides)[first : first + width] for first in range(0, sides, width)]
            solves = [
                replace(self, out=out.part(-1, part), b=self.b and self.b.part(-1, part))
                for part in parts
            ]
            launches = list(filter(None, (each._launch(tuning, target) for each in solves)))
            if len(launches) == len(parts):
                return launches
        return []

    def _launch(self, tuning: dict[str, Any], target: Target) -> Launch | None:
        out, (order, sides) = self.out, self.out.shape[-2:]
        batch, size = Batch(out.shape[:-2], out.dtype), fitted_group_size(tuning, target)
        a_form, x_form = Form.of(self.a), Form.of(out, self.b)
        # A row has a divisor, of at most two values, and a pivot.
        item_bytes = (order | 1) * (2 * accumulator_of(out.dtype).itemsize + 4)
        item_bytes += a_form.bytes + x_form.bytes
        if item_bytes > local_bytes_of(target) or sides > size:
            return None
        room = min(tuning["local_bytes"], local_bytes_of(target))
        items = max(1, min(size // sides, room // item_bytes))
        size = min(size, round_up(max(items * sides, tuning["fewest_threads"]), 32))
        # A 16-bit solution would be rounded between blocks.
        is_whole = order <= tuning["largest_whole"] or accumulator_of(out.dtype) != out.dtype
        constants = a_form.constants("A") | x_form.constants("X")
        constants |= {"N": order, "BLOCK": order if is_whole else tuning["block"], "SIDES": sides}
        constants |= {"LOWER": int(self.lower), "UPPER": int(self.upper), "SWAPS": int(self.swaps)}
        constants |= {"INVERTS": self.b is None, "SCALES": self.scales}
        constants |= {"CONJUGATED": self.a.conjugated, "ITEMS": items, "GROUP_SIZE": size}
        arguments: dict[str, Argument] = {
            "batch": batch.argument,
            "out": batch.memory(out),
            "alphas": batch.value(self.alpha),
            "a": batch.memory(self.a),
            "b": batch.memory(self.b),
            "pivots": batch.memory(self.pivots),
            "first_row": self.first_row,
            "info": batch.memory(self.info),
        }
        kernel = batch.kernel("solve_small.cl", "solve_small", **constants)
        return Launch(kernel, ceil_div(batch.count, items), size, arguments)
