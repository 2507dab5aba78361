"""The tiles of the matrix product kernels."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from anyblas import _tuning
from anyblas._core.operand import PACK_BYTES
from anyblas._core.plan import Target
from anyblas._core.types import DType, accumulator_of
from anyblas._planners.arguments import pack_length
from anyblas._planners.factors import Factors
from anyblas._planners.panels import piece_bytes
from anyblas._planners.results import Result

#: For a and for b, whether the depth axis is the contiguous one.
AlongDepth = tuple[bool, bool]
_ANY_LAYOUT = [(a, b) for a in (True, False) for b in (True, False)]


@dataclass(frozen=True)
class Tile(ABC):
    """One configuration of a kernel. default.toml explains the fields."""

    #: The kernel's file. Its entry point and its section of the tables have the same name.
    FILE: ClassVar[str]

    dtype: DType
    size: tuple[int, int, int]
    rate: float
    startup: float
    precision: str = "ieee"
    resident: int = 1
    alone: float = 1
    stages: int = 2
    cluster: int = 1
    gathers: bool = False

    @classmethod
    def family(cls) -> str:
        return cls.FILE.partition(".")[0]

    @classmethod
    def tuned_for(cls, target: Target, dtype: DType, precision: str = "ieee") -> "list[Tile]":
        """The tiles of this kernel that have that precision, and fit the device."""
        entries = _tuning.parameters(target, cls.family(), dtype).get("tiles", ())
        fields: list[dict[str, Any]] = [
            {name: tuple(x) if isinstance(x, list) else x for name, x in entry.items()}
            for entry in entries
        ]
        tiles = [cls(dtype, **each) for each in fields]
        return [
            tile
            for tile in tiles
            if tile.precision == precision
            and tile.group_size <= target.max_group_size
            and max(map(tile.local_bytes, _ANY_LAYOUT)) <= target.local_bytes
        ]

    @property
    def height(self) -> int:
        """The rows of a task, which a cluster's groups share."""
        return self.size[0] * self.cluster

    @property
    @abstractmethod
    def group_size(self) -> int: ...

    @abstractmethod
    def local_bytes(self, along_depth: AlongDepth) -> int: ...

    def constants(self, factors: Factors, result: Result) -> dict[str, int]:
        return {
            **dict(zip(("TILE_M", "TILE_N", "TILE_K"), self.size, strict=True)),
            **dict(zip(("A_ALONG_DEPTH", "B_ALONG_DEPTH"), factors.along_depth, strict=True)),
            "GROUP_SIZE": self.group_size,
            "RESIDENT_GROUPS": self.resident,
        }

    def nanoseconds(self, groups: int, depth: int) -> float:
        """How long one unit takes over that many groups."""
        waves, rest = divmod(groups, self.resident)
        load: float = groups
        if rest:  # Fewer groups hide less of each other's waiting.
            load += (1 / self.alone - 1) * (self.resident - rest) / (self.resident - 1)
        looping = load * self.size[0] * self.size[1] * depth / self.rate
        return looping + (waves + bool(rest)) * self.startup


@dataclass(frozen=True)
class PortableTile(Tile):
    FILE = "gemm_tiled.cl"

    part: tuple[int, int] = (4, 4)

    @property
    def group_size(self) -> int:
        return (self.size[0] // self.part[0]) * (self.size[1] // self.part[1])

    def local_bytes(self, along_depth: AlongDepth) -> int:
        m, n, k = self.size
        return self.stages * k * ((m + n) * accumulator_of(self.dtype).itemsize + 32)

    def constants(self, factors: Factors, result: Result) -> dict[str, int]:
        return super().constants(factors, result) | {
            "THREAD_M": self.part[0],
            "THREAD_N": self.part[1],
        }


@dataclass(frozen=True)
class CpuTile(Tile):
    FILE = "gemm_cpu.cl"

    part: tuple[int, int] = (6, 16)

    @property
    def group_size(self) -> int:
        return 1

    def local_bytes(self, along_depth: AlongDepth) -> int:
        m, n, k = self.size
        return (m * n + (m + n) * k) * accumulator_of(self.dtype).itemsize

    def constants(self, factors: Factors, result: Result) -> dict[str, int]:
        names = "TILE_M", "TILE_N", "TILE_K", "PART_M", "PART_N", "GROUP_SIZE"
        return dict(zip(names, (*self.size, *self.part, 1), strict=True))


@dataclass(frozen=True)
class MmaTile(Tile):
    FILE = "gemm_mma.cu"

    part: tuple[int, int] = (32, 32)

    @property
    def group_size(self) -> int:
        return 32 * (self.size[0] // self.part[0]) * (self.size[1] // self.part[1])

    def local_bytes(self, along_depth: AlongDepth) -> int:
        (m, n, k), itemsize = self.size, self.dtype.itemsize

        def panel(outer: int, is_along_depth: bool) -> int:
            if is_along_depth:
                return outer * (k + max(4, pack_length(self.dtype))) * itemsize
            return k * (outer * itemsize + (16 if itemsize <= 2 else 32))

        ring = self.stages * (panel(m, along_depth[0]) + panel(n, along_depth[1]))
        slab = 16 * (self.part[1] + 8) * accumulator_of(self.dtype).itemsize
        return max(ring, self.group_size // 32 * slab)

    def constants(self, factors: Factors, result: Result) -> dict[str, int]:
        layouts = _ANY_LAYOUT if factors.mirrored else [factors.along_depth]
        return super().constants(factors, result) | {
            "WARP_M": self.part[0],
            "WARP_N": self.part[1],
            "STAGES": self.stages,
            "THREE_PRODUCTS": self.precision == "3m",
            "TRIANGLE": int(factors.place),
            "MIRRORED": factors.mirrored,
            "A_PIECE": piece_bytes(factors.a),
            "B_PIECE": piece_bytes(factors.b),
            "HAS_RUNS": result.piece_bytes > 0,
            "OUT_PIECE": result.piece_bytes or PACK_BYTES,
            "LOCAL_BYTES": max(map(self.local_bytes, layouts)),
        }


@dataclass(frozen=True)
class WgmmaTile(Tile):
    FILE = "gemm_wgmma.cu"

    boxes: int = 2

    @property
    def group_size(self) -> int:
        return 2 * self.size[0] + 128

    def local_bytes(self, along_depth: AlongDepth) -> int:
        m, n, k = self.size
        return self.stages * ((m + n) * k * self.dtype.itemsize + 24) + self.boxes * m * 128

    def constants(self, factors: Factors, result: Result) -> dict[str, int]:
        return super().constants(factors, result) | {
            "STAGES": self.stages,
            "CLUSTER": self.cluster,
            "BOXES": self.boxes,
            "PARTS": 2 if self.precision == "tf32x3" else 1,
            "TRIANGLE": int(factors.place),
            "LOCAL_BYTES": self.local_bytes(factors.along_depth),
        }
