"""The plan for unfolding images into columns. See unfold.cl."""

from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Scratch
from anyblas._core.operations import Unfold
from anyblas._core.plan import Argument, Launch, Target
from anyblas._planners.arguments import Batch
from anyblas._planners.elementwise import thread_per_item


def plan_unfold(unfold: Unfold, target: Target, scratch: Scratch) -> list[Launch]:
    unfold = collapse_batch(unfold, unfold.out.rank - 2)
    batch = Batch(unfold.out.shape[:-2], unfold.out.dtype)
    arguments: dict[str, Argument] = {
        "out": batch.memory(unfold.out),
        "image": batch.memory(unfold.image),
        "down": unfold.down,
        "across": unfold.across,
    }
    places = unfold.out.shape[-1]
    return [thread_per_item("unfold.cl", "unfold", batch, target, arguments, parts=places)]
