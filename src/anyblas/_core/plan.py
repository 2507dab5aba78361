"""What planners know of a device, and the launches that they make for it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from anyblas._core.operand import Number, Table
from anyblas._core.types import FLOAT64, DType, real_of


@dataclass(frozen=True)
class Target:
    """The facts about a device on which a plan may depend."""

    language: Literal["cuda", "opencl"]
    kind: Literal["gpu", "cpu"]
    #: Such as "sm_90". Empty where it is not known.
    architecture: str
    model: str
    #: Multiprocessors or cores.
    units: int
    max_group_size: int
    local_bytes: int
    cache_bytes: int
    has_float64: bool = True

    def has_type(self, dtype: DType) -> bool:
        return self.has_float64 or real_of(dtype) != FLOAT64

    @property
    def cuda_capability(self) -> int:
        """Such as 90. It is 0 where CUDA's own instructions cannot be used."""
        return int(self.architecture.removeprefix("sm_")) if self.language == "cuda" else 0


@dataclass(frozen=True)
class Kernel:
    """One entry point of a kernel file, with the constants that it is compiled under."""

    file: str
    entry: str
    constants: tuple[tuple[str, int | str], ...]


@dataclass(frozen=True)
class Memory:
    """Two kernel parameters: a pointer, and the `Layout` of layout.h. A slot of None is null."""

    slot: int | None
    itemsize: int
    #: The fields of the layout. The first is the offset, in elements.
    layout: tuple[int, ...]
    table: Table | None = None


@dataclass(frozen=True)
class Value:
    """Two kernel parameters: a pointer, and the `Scalar` of layout.h."""

    memory: Memory
    #: What counts where the pointer is null, and the type of each of its two parts.
    number: Number | int
    part_type: DType


@dataclass(frozen=True)
class TensorMap:
    """The `TensorMap` of hopper.cuh. Axes go from the fastest. CUDA only."""

    slot: int
    #: In bytes, as are the strides of the two slower axes.
    offset: int
    itemsize: int
    sizes: tuple[int, ...]
    strides: tuple[int, int]
    box: tuple[int, int]
    rounds_to_tf32: bool


#: An integer is an int64, and a tuple is a struct of them.
Argument: TypeAlias = int | tuple[int, ...] | Memory | Value | TensorMap


@dataclass(frozen=True)
class Launch:
    """A kernel run by a line of work-groups.

    Each kernel's first parameter is the index of the launch's first group. The device supplies it,
    and so can split a launch that is too long for its grid.
    """

    kernel: Kernel
    groups: int
    group_size: int
    #: The remaining parameters, in order.
    arguments: dict[str, Argument]
    #: Local memory that is sized at launch. CUDA only.
    dynamic_local_bytes: int = 0
    #: Whether its groups may take their places while the previous launch ends. That hides the gap,
    #: but they then crowd onto the units that are free first. See dialect.h.
    starts_early: bool = True

    @property
    def memories(self) -> list[Memory]:
        parts = (x.memory if isinstance(x, Value) else x for x in self.arguments.values())
        return [each for each in parts if isinstance(each, Memory)]

    @property
    def listed_slot(self) -> int | None:
        """The slot of an operand that follows a table. With one, its kernel HAS_TABLES."""
        return next((each.slot for each in self.memories if each.table), None)


@dataclass(frozen=True)
class Plan:
    """Launches to be run in order, and the scratch memory that they share."""

    launches: tuple[Launch, ...]
    scratch_slot: int
    scratch_bytes: int

    @property
    def slots_in_memory(self) -> set[int]:
        memories = (each for launch in self.launches for each in launch.memories)
        return {each.slot for each in memories if each.slot is not None}
