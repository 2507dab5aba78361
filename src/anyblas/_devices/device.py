"""What the rest of the library needs from a device."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Final, TypeAlias

from numpy.typing import NDArray

from anyblas._core.errors import DeviceError

if TYPE_CHECKING:  # A program that stays on the host need not spend time on importing these.
    from anyblas._core.plan import Plan
    from anyblas._core.target import Target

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
    #: Whether it can work in float64 and complex128. Apple's GPUs and most of Intel's cannot.
    has_float64: bool

    def __init__(self, name: str, description: str, has_float64: bool = True) -> None:
        self.name = name
        self.description = description
        self.has_float64 = has_float64

    def __repr__(self) -> str:
        return f"<anyblas device {self.name}: {self.description}>"


HOST: Final = Device("host", "the CPU, through SciPy and NumPy")
#: The place of an array of which only the shape and the type are known.
NOWHERE: Final = Device("no device", "where arrays have no memory")


class Accelerator(ABC):
    """A device that runs anyblas's own kernels, in one context."""

    name: str
    #: Its number among the devices of its kind, where it is one of those listed.
    index: int | None
    target: "Target"

    @abstractmethod
    def load(self, plan: "Plan") -> Program:
        """Compile whatever the plan needs, and bind all of it that no call changes.

        The program takes the plan's workspace from its caller, after the other slots.
        """

    @abstractmethod
    def with_workspace(self, program: Program, plan: "Plan") -> Program:
        """The loaded plan, with workspace from the device's own memory."""

    @abstractmethod
    def download(self, address: int, owner: Any, destination: NDArray[Any], stream: Stream) -> None:
        """Fill a contiguous host array from the device, after the stream's work, and wait."""

    @abstractmethod
    def finish(self, stream: Stream) -> None:
        """Wait for the stream's work."""

    def finish_all(self) -> None:  # noqa: B027
        """Wait for the work of every stream, where the driver knows of them all."""

    @abstractmethod
    def order(self, earlier: Stream, later: Stream) -> None:
        """Make what `later` is given from now on wait for what `earlier` has now."""

    def keep_alive(self, owner: object, stream: Stream) -> None:  # noqa: B027
        """Hold `owner` until the stream's present work is done, unless the driver does so."""

    def is_capturing(self, stream: Stream) -> bool:
        """Whether the stream's work is being recorded into a graph."""
        return False

    def refuse_capture(self, stream: Stream) -> None:
        """A replay could copy no host array."""
        if self.is_capturing(stream):
            raise DeviceError("a CUDA graph cannot capture a host array. Move it to the GPU.")


#: Where an array's memory is.
Place: TypeAlias = Accelerator | Device
