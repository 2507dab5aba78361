"""The plan for unfolding images into columns. See im2col.cl."""

from anyblas._core.arguments import Arguments, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.im2col.operations import Unfold
from anyblas._families.level1.elementwise import thread_per_item
from anyblas._families.planning import planner


@planner
def plan_unfold(unfold: Unfold, target: Target, workspace: Workspace) -> list[Launch]:
    unfold = collapse_batch(unfold, unfold.out.rank - 2)
    batch = Batch(unfold.out.shape[:-2], unfold.out.dtype)
    arguments: Arguments = {
        "out": batch.memory(unfold.out),
        "image": batch.memory(unfold.image),
        "down": unfold.down,
        "across": unfold.across,
    }
    places = unfold.out.shape[-1]
    return [thread_per_item("im2col/im2col.cl", "im2col", batch, target, arguments, parts=places)]
