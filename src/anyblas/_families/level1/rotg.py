"""Plans for setting up Givens rotations. See rotg.cl."""

from anyblas._core.arguments import Arguments, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.level1.elementwise import thread_per_item
from anyblas._families.level1.operations import Givens, GivensModified
from anyblas._families.planning import planner


@planner
def plan_givens(givens: Givens, target: Target, workspace: Workspace) -> list[Launch]:
    givens = collapse_batch(givens, givens.out.rank)
    batch = Batch(givens.out.shape, givens.out.dtype)
    arguments: Arguments = {
        "out": batch.memory(givens.out),
        "c": batch.memory(givens.c),
        "s": batch.memory(givens.s),
        "z": batch.memory(givens.z),
        "a_values": batch.value(givens.a),
        "b_values": batch.value(givens.b),
        "exchanges": givens.exchanges,
    }
    return [thread_per_item("level1/rotg.cl", "rotg", batch, target, arguments)]


@planner
def plan_givens_modified(
    givens: GivensModified, target: Target, workspace: Workspace
) -> list[Launch]:
    givens = collapse_batch(givens, givens.out.rank - 1)
    batch = Batch(givens.out.shape[:-1], givens.out.dtype)
    arguments: Arguments = {
        "out": batch.memory(givens.out),
        "d1_out": batch.memory(givens.d1_out),
        "d2_out": batch.memory(givens.d2_out),
        "x1_out": batch.memory(givens.x1_out),
        "d1_values": batch.value(givens.d1),
        "d2_values": batch.value(givens.d2),
        "x1_values": batch.value(givens.x1),
        "y1_values": batch.value(givens.y1),
        "clears_implied": givens.clears_implied,
    }
    return [thread_per_item("level1/rotg.cl", "rotmg", batch, target, arguments)]
