"""The memory through which the groups of a launch communicate. See mailbox.cuh."""

from dataclasses import replace

from anyblas._core.arguments import Arguments, Batch
from anyblas._core.plan import Launch
from anyblas._core.target import Capability, Target
from anyblas._core.types import FLOAT32, INT64, accumulator_of
from anyblas._core.workspace import Workspace
from anyblas._families.level1.operations import Combine
from anyblas._families.planning import Step


def new_mailbox(batch: Batch, values: int, workspace: Workspace) -> tuple[Combine, Arguments]:
    """A place for that many values of each item: the step that clears it, and its arguments."""
    start, words = workspace.taken, accumulator_of(batch.dtype).itemsize // 4
    tickets = workspace.dense((1,) * len(batch.shape), INT64)
    mailbox = workspace.dense((*batch.shape, values * words), INT64)
    both = replace(tickets, dtype=FLOAT32).with_axes([((workspace.taken - start) // 4, 4)])
    clearing = Combine(out=both, x=both, alpha=0)
    return clearing, {"tickets": batch.memory(tickets), "mailbox": batch.memory(mailbox)}


def can_cooperate(groups: int, target: Target) -> bool:
    """Whether so many groups can all be resident, whatever each takes of its unit."""
    return Capability.CHAINS in target.capabilities and groups <= target.units


def cooperating(launch: Launch, batch: Batch, values: int, workspace: Workspace) -> list[Step]:
    """The steps for a launch whose groups post that many values of each item in a round."""
    clearing, memories = new_mailbox(batch, 2 * values, workspace)
    arguments = launch.arguments | {"mailbox": memories["mailbox"]}
    return [clearing, replace(launch, arguments=arguments, starts_early=False, cooperates=True)]
