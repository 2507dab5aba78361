"""The memory through which a chain of groups communicates. See mailbox.cuh."""

from dataclasses import replace

from anyblas._core.operand import Scratch
from anyblas._core.operations import Combine
from anyblas._core.plan import Argument, Launch, Target
from anyblas._core.types import FLOAT32, INT64, accumulator_of
from anyblas._planners.arguments import Batch
from anyblas._planners.elementwise import plan_combine


def new_mailbox(
    batch: Batch, values: int, target: Target, scratch: Scratch
) -> tuple[list[Launch], dict[str, Argument]]:
    """The launches that clear a place for that many values of each item, and its arguments."""
    start, words = scratch.taken, accumulator_of(batch.dtype).itemsize // 4
    tickets = scratch.dense((1,) * len(batch.shape), INT64)
    mailbox = scratch.dense((*batch.shape, values * words), INT64)
    both = replace(tickets, dtype=FLOAT32).with_axes([((scratch.taken - start) // 4, 4)])
    clearing = plan_combine(Combine(out=both, x=both, alpha=0), target, scratch)
    return clearing, {"tickets": batch.memory(tickets), "mailbox": batch.memory(mailbox)}
