"""What adapters share when their library keeps a pool of CUDA memory."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from anyblas._arrays.library import Library
from anyblas._core.errors import DeviceMemoryError
from anyblas._core.plan import Plan
from anyblas._devices.device import Accelerator, Program


class PooledLibrary(Library):
    """Workspace comes from its pool, since a second pool could starve it, or be starved."""

    #: What its allocator raises when it runs out.
    OUT_OF_MEMORY: ClassVar[type[Exception]]

    @abstractmethod
    def borrow(self, size: int, place: Accelerator, stream: int) -> tuple[int, Any]:
        """The address of memory for work on the library's current stream, and its owner."""

    def give_back(self, owner: Any) -> None:
        """Nothing, where to drop the owner is enough."""

    def with_workspace(self, program: Program, plan: Plan, place: Accelerator) -> Program:
        size, borrow, give_back = plan.workspace_bytes, self.borrow, self.give_back

        def run(values: list[Any], owners: Sequence[Any], stream: int) -> None:
            # A graph must own its workspace, and the pool would lend that to later calls.
            if stream and place.is_capturing(stream):
                return place.with_workspace(program, plan)(values, owners, stream)
            try:
                address, owner = borrow(size, place, stream)
            except self.OUT_OF_MEMORY as error:
                raise DeviceMemoryError(
                    f"CUDA failed in allocating {size:,} bytes of workspace on {place.name}. "
                    "Free some device memory, or split the problem."
                ) from error
            try:
                return program([*values, address], owners, stream)
            finally:
                give_back(owner)

        return run
