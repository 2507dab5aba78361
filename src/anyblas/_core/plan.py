"""Plans: the launches that carry out a call, as plain data."""

from anyblas._core.arguments import Arguments, Memory, Value
from anyblas._core.kernels import Kernel
from anyblas._core.records import record


@record
class Launch:
    """A kernel run by a line of work-groups.

    Each kernel's first parameter is the index of the launch's first group. The device supplies it,
    and so can split a launch that is too long for its grid.
    """

    kernel: Kernel
    groups: int
    group_size: int
    #: The remaining parameters.
    arguments: Arguments
    #: Local memory that is sized at launch. CUDA only.
    dynamic_local_bytes: int = 0
    #: Whether its groups may be placed while the previous launch ends. That hides the gap between
    #: the two, but piles the groups onto the units that are free first. See dialect.h.
    starts_early: bool = True
    #: Whether all its groups must be resident at once, since they wait for each other. CUDA only.
    cooperates: bool = False

    @property
    def memories(self) -> list[Memory]:
        parts = (x.memory if isinstance(x, Value) else x for x in self.arguments.values())
        return [each for each in parts if isinstance(each, Memory)]

    @property
    def has_tables(self) -> bool:
        return "HAS_TABLES" in self.kernel.constants


@record
class Plan:
    """Launches to be run in order, and the workspace that they share.

    Whoever runs it supplies the workspace, in a slot like any other.
    """

    launches: tuple[Launch, ...]
    workspace_slot: int
    workspace_bytes: int
    #: Where it is set, each piece of that size may be an allocation of its own.
    segment_bytes: int | None = None
