"""The base of the operations, to which every routine comes down. Each family has its own.

All operands of an operation have the same leading batch axes, already broadcast. Scalars in memory
have just those axes. A zero alpha or beta means that what it scales is not read.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

from anyblas._core.operand import Operand, Shape


@dataclass_transform(frozen_default=True)
class _Fields:
    """Makes each subclass a dataclass that never changes, as `record` does."""

    def __init_subclass__(cls, *, kw_only: bool = False) -> None:
        # Each method that a dataclass generates slows the import, and none compares operations.
        dataclass(eq=False, repr=False, kw_only=kw_only)(cls)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"


class Operation(_Fields):
    """What is computed, with no word of where or how. Each kind's first field is `out`."""

    #: The fields that are written.
    OUTPUTS: ClassVar[tuple[str, ...]] = ("out",)
    #: The inputs that may be the very same view as an output. Others must lie apart from them.
    IN_PLACE: ClassVar[tuple[str, ...]] = ()
    #: How many of the last axes of `out` are not batch axes.
    ITEM_RANK: ClassVar[int] = 2

    out: Operand

    @property
    def operands(self) -> dict[str, Operand]:
        """Every field that names memory."""
        return {name: value for name, value in vars(self).items() if type(value) is Operand}

    @property
    def is_empty(self) -> bool:
        """Whether it has nothing to write."""
        if 0 not in self.out.shape:
            return False
        return not any(each.size for name, each in self.operands.items() if name in self.OUTPUTS)

    @property
    def has_tables(self) -> bool:
        return any([x.table for x in vars(self).values() if type(x) is Operand])  # noqa: C419

    @property
    def batch(self) -> Shape:
        return self.out.shape[: self.out.rank - self.ITEM_RANK]

    def part(self, axis: int, items: range) -> Self:
        """The same operation on some of the items along one axis of the batch."""
        return self.with_operands(lambda operand: operand.part(axis, items))

    def with_fields(self, changes: dict[str, Any]) -> Self:
        """`dataclasses.replace`, in a quarter of its time."""
        return type(self)(**vars(self) | changes)

    def with_operands(self, change: Callable[[Operand], Operand]) -> Self:
        fields = {name: change(x) if type(x) is Operand else x for name, x in vars(self).items()}
        return type(self)(**fields)


AnyOperation = TypeVar("AnyOperation", bound=Operation)
