"""What anyblas needs from an array library."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

from numpy.typing import NDArray

from anyblas._core.operand import Operand, Order, Shape
from anyblas._core.types import DType
from anyblas._devices.device import Place, Stream

#: All about an array but its address, raw as its library gives it. The first item is the Library.
Form: TypeAlias = tuple[Hashable, ...]
#: An array's form, its address, and whatever keeps its memory alive.
Reading: TypeAlias = tuple[Any, Any, Any]
Allocator: TypeAlias = Callable[[Stream], Any]


@dataclass(frozen=True)
class Description:
    """A form in anyblas's own terms. The operand's slot is not yet set."""

    place: Place
    operand: Operand
    #: Why the array cannot be written, if it cannot.
    unwritable: str | None = None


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

    @abstractmethod
    def reads(self, kind: type) -> bool:
        """Whether objects of this class are this library's arrays."""

    @abstractmethod
    def read(self, array: Any) -> Reading: ...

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

    def order_of_results(self, preferred: Order) -> Order:
        return preferred

    def hand_over(self, result: Any) -> Any:
        """A new result, as the caller gets it."""
        return result

    def stream(self, owner: Any, place: Any) -> Stream:
        """Where this array's work is queued now."""
        return 0

    def acquire(self, owner: Any, place: Any, stream: Stream) -> None:
        """Make `stream` wait for the work that is queued on the array."""
        place.order(self.stream(owner, place), stream)

    def release(self, owner: Any, place: Any, stream: Stream) -> None:
        """Make later work on the array wait for `stream`."""
        place.order(stream, self.stream(owner, place))

    def note_write(self, owner: Any) -> None:  # noqa: B027
        """Tell the library that the array's values have changed."""
