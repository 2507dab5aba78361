"""What anyblas needs from an array library."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Final, TypeAlias

from numpy.typing import NDArray

from anyblas._core.operand import Operand, Order, Shape, dense_strides
from anyblas._core.records import record
from anyblas._core.types import DType
from anyblas._devices.device import NOWHERE, Accelerator, Place, Program, Stream

if TYPE_CHECKING:
    from anyblas._core.plan import Plan

#: An array's form, its address, and whatever keeps its memory alive. The form is a tuple of all
#: else about it, raw as its library gives that, and starts with the Library.
Reading: TypeAlias = tuple[Any, Any, Any]
#: Makes a result, given the call's stream and its first operand, or None.
Allocator: TypeAlias = Callable[[Stream, Any], Any]

ON_AMD_GPU: Final = (
    "is on an AMD GPU through ROCm, whose memory anyblas cannot reach. It runs on such a GPU "
    'through OpenCL: pass PyOpenCL arrays, or host arrays within use_device("opencl")'
)


@record
class Description:
    """A form in anyblas's own terms. The operand's slot is not yet set."""

    place: Place
    operand: Operand
    #: Why the array cannot be written, if it cannot.
    unwritable: str | None = None

    @staticmethod
    def without_memory(shape: Shape, dtype: DType) -> Description:
        return Description(NOWHERE, Operand(0, dtype, shape, dense_strides(shape, dtype.itemsize)))


class Library(ABC):
    """An adapter. `read` runs on every call and must be quick; `describe` runs once per form.

    Either refuses an array with a TypeError or ValueError whose text reads on from its name.
    """

    #: Whether streams belong to single arrays, so that even two of this library's must be ordered.
    ORDERS_EACH_ARRAY: ClassVar[bool] = False
    #: Whether `note_write` does anything.
    NOTES_WRITES: ClassVar[bool] = False
    #: Whether its arrays are recipes for values, and so have no description.
    IS_LAZY: ClassVar[bool] = False
    #: The package that may record calls on its arrays, if there is one. See `RecordedError`.
    FRAMEWORK: ClassVar[str | None] = None
    #: The order of all its results, where it has only one.
    ONLY_ORDER: ClassVar[Order | None] = None

    @abstractmethod
    def reads(self, kind: type) -> bool:
        """Whether objects of this class are this library's arrays."""

    @abstractmethod
    def read(self, array: Any) -> Reading: ...

    def operand_reader(self) -> Callable[[Any], Reading]:
        """How a routine reads its arrays, where that differs from how a transfer does."""
        return self.read

    @abstractmethod
    def describe(self, form: Any) -> Description: ...

    def library_of_results(self, place: Place) -> Library:
        """The library that allocates results for this one. `hand_over` receives them."""
        return self

    def allocator(self, shape: Shape, dtype: DType, order: Order, place: Place) -> Allocator:
        raise NotImplementedError

    def upload(self, source: NDArray[Any], order: Order, place: Place) -> Any:
        """A copy of a host array that is dense in that order. Each device has one such library."""
        raise NotImplementedError

    def locate(self, result: Any) -> tuple[Any, Any]:
        """The address and the owner of what its allocator has just made."""
        return self.read(result)[1:]

    def with_workspace(self, program: Program, plan: Plan, place: Accelerator) -> Program:
        """The loaded plan, with workspace for each run."""
        return place.with_workspace(program, plan)

    def hand_over(self, result: Any, first: Any) -> Any:
        """A new result, as the caller gets it. `first` is the call's first operand."""
        return result

    def stream(self, owner: Any, place: Accelerator) -> Stream:
        """Where this array's work is queued now."""
        return 0

    def acquire(self, owner: Any, place: Accelerator, stream: Stream) -> None:
        """Make `stream` wait for the work that is queued on the array."""
        place.order(self.stream(owner, place), stream)

    def release(self, owner: Any, place: Accelerator, stream: Stream) -> None:
        """Make later work on the array wait for `stream`."""
        place.order(stream, self.stream(owner, place))

    def watched(self, run: Any) -> Any:
        """What runs a prepared call whose first operand is this library's."""
        return run

    def note_write(self, owner: Any) -> None:  # noqa: B027
        """Tell the library that the array's values have changed."""
