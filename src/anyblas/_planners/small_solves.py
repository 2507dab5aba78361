"""Plans for large batches of small solves with triangles. See solve_small.cl."""

from dataclasses import dataclass
from enum import IntEnum

from anyblas import _tuning
from anyblas._core.operand import Operand, Scalar
from anyblas._core.plan import Argument, Launch, Target
from anyblas._core.types import accumulator_of
from anyblas._planners.arguments import Batch, ceil_div, fitted_group_size, round_up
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
    alpha: Scalar = 1
    swaps: Swaps = Swaps.NEVER
    pivots: Operand | None = None
    first_row: int = 0
    info: Operand | None = None

    def launch(self, target: Target) -> Launch | None:
        """The launch, if the systems are small enough and many enough."""
        out, (order, sides) = self.out, self.out.shape[-2:]
        batch = Batch(out.shape[:-2], out.dtype)
        tuning = _tuning.parameters(target, "solve_small", out.dtype)
        size = fitted_group_size(tuning, target)
        if not (order <= tuning["largest"] and 0 < sides <= size and is_crowd(batch, target)):
            return None
        a_form, b_form, out_form = Form.of(self.a), Form.of(self.b or out), Form.of(out)
        # A row has a divisor, of at most two values, and a pivot.
        item_bytes = (order | 1) * (2 * accumulator_of(out.dtype).itemsize + 4)
        item_bytes += a_form.bytes + max(b_form.bytes, out_form.bytes)
        if item_bytes > local_bytes_of(target):
            return None
        room = min(tuning["local_bytes"], local_bytes_of(target))
        items = max(1, min(size // sides, room // item_bytes))
        size = min(size, round_up(max(items * sides, tuning["fewest_threads"]), 32))
        constants = a_form.constants("A") | b_form.constants("B") | out_form.constants("OUT")
        constants |= {"N": order, "SIDES": sides, "ITEMS": items, "GROUP_SIZE": size}
        constants |= {"LOWER": int(self.lower), "UPPER": int(self.upper), "SWAPS": int(self.swaps)}
        constants |= {"INVERTS": self.b is None, "SCALES": self.alpha != 1}
        constants |= {"CONJUGATED": self.a.conjugated}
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
