"""The plans for unfolding images into columns, and for folding those back. See im2col.cl."""

from anyblas._core.arguments import Arguments, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.im2col.operations import Fold, Unfold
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


@planner
def plan_fold(fold: Fold, target: Target, workspace: Workspace) -> list[Launch]:
    fold = collapse_batch(fold, fold.out.rank - 2)
    batch, down, across = Batch(fold.out.shape[:-2], fold.out.dtype), fold.down, fold.across
    memories: Arguments = {"image": batch.memory(fold.out), "columns": batch.memory(fold.columns)}
    arguments: Arguments = {**memories, "down": down, "across": across}
    return [
        thread_per_item(
            "im2col/im2col.cl", "col2im", batch, target, arguments, down.size * across.size
        )
    ]
