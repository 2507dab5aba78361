"""The memory through which a chain of groups communicates. See mailbox.cuh."""

from dataclasses import replace

from anyblas._core.arguments import Arguments, Batch
from anyblas._core.types import FLOAT32, INT64, accumulator_of
from anyblas._core.workspace import Workspace
from anyblas._families.level1.operations import Combine


def new_mailbox(batch: Batch, values: int, workspace: Workspace) -> tuple[Combine, Arguments]:
    """A place for that many values of each item: the step that clears it, and its arguments."""
    start, words = workspace.taken, accumulator_of(batch.dtype).itemsize // 4
    tickets = workspace.dense((1,) * len(batch.shape), INT64)
    mailbox = workspace.dense((*batch.shape, values * words), INT64)
    both = replace(tickets, dtype=FLOAT32).with_axes([((workspace.taken - start) // 4, 4)])
    clearing = Combine(out=both, x=both, alpha=0)
    return clearing, {"tickets": batch.memory(tickets), "mailbox": batch.memory(mailbox)}
