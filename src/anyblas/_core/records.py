"""Plain data that is quick to make, since a call at a new shape makes dozens of such objects."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)


@dataclass_transform(frozen_default=True)
def record(cls: Class) -> Class:
    """A dataclass that never changes. mypy enforces that, since `frozen` is slow to construct."""
    return dataclass(slots=True, unsafe_hash=True)(cls)  # type: ignore[return-value]
