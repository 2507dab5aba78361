"""What the rest of the library needs from a device."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Final, TypeAlias

from numpy.typing import NDArray

if TYPE_CHECKING:  # A program that stays on the host need not spend time on importing these.
    from anyblas._core.plan import Plan, Target

#: A CUDA stream's handle, an OpenCL `Submission`, or None on the host.
Stream: TypeAlias = Any

#: Runs a plan, given each slot's address or number, the owner of each slot's memory, and a stream.
Program: TypeAlias = Callable[[list[Any], Sequence[Any], Stream], None]


class Device:
    """A place where routines run. `anyblas.devices()` lists them."""

    #: What `use_device` and `to_device` take: "host", "cuda:0", "opencl:1".
    name: str
    #: The model and the driver, for people.
    description: str

    def __init__(self, name: str, description: str) -> None:
        self.name = name
        self.description = description

    def __repr__(self) -> str:
        return f"<anyblas device {self.name}: {self.description}>"


HOST: Final = Device("host", "the CPU, through SciPy and NumPy")


class Accelerator(ABC):
    """A device that runs anyblas's own kernels, in one context."""

    name: str
    target: "Target"

    @abstractmethod
    def load(self, plan: "Plan") -> Program:
        """Compile whatever the plan needs, and bind all of it that no call changes."""

    @abstractmethod
    def download(self, address: int, owner: Any, destination: NDArray[Any], stream: Stream) -> None:
        """Fill a contiguous host array from the device, after the stream's work, and wait."""

    def refuse_capture(self, stream: Stream) -> None:  # noqa: B027
        """Raise if the stream's work is being recorded, since a replay could copy no host array."""


#: Where an array's memory is.
Place: TypeAlias = Accelerator | Device
