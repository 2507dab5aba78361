"""The tiles of the matrix product kernels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

from anyblas import _tuning
from anyblas._core.arguments import Batch
from anyblas._core.kernels import Kernel
from anyblas._core.memos import memo
from anyblas._core.operand import Operand
from anyblas._core.records import record
from anyblas._core.target import Capability, Target
from anyblas._core.types import FLOAT16, FLOAT32, INT8, DType, accumulator_of
from anyblas._families.common.sizes import longest_chain, pack_length
from anyblas._families.gemm.factors import Cut, Factors, Lines, Triangular
from anyblas._families.gemm.tma import can_map

#: For a and for b, whether the depth axis is the contiguous one.
AlongDepth = tuple[bool, bool]
_ANY_LAYOUT = [(a, b) for a in (True, False) for b in (True, False)]
#: The depth that tensor cores sum in one float32 chain, for a result of 24 bits and for one of 11.
_PRECISE_DEPTH, _COARSE_DEPTH = 1 << 11, 1 << 16
#: The section that holds the rates which `anyblas tune` has measured.
RATES = "gemm_rates"
#: A tile's width may vary in such steps. Each of its rows costs as much as so many columns.
WIDTH_STEP, _COLUMNS_PER_ROW = 16, 2
#: The local memory that CUDA takes from each group.
_RESERVED_BYTES = 1024


@record
class Product:
    """What decides whether a kernel for the tensor cores applies."""

    factors: Factors
    out: Operand
    precision: str
    #: The factors that it would read where they lie. The others get packed copies.
    in_place: list[tuple[Operand, Lines]]


class Variant(NamedTuple):
    """All of a product, beside its tile, that a kernel may be compiled for."""

    batch_axes: int
    result_type: DType
    along_depth: AlongDepth
    place: Triangular
    mirrored: bool
    #: Constants that only some products have.
    extras: tuple[tuple[str, int], ...] = ()


def _fields(entry: dict[str, Any]) -> dict[str, Any]:
    """A saved tile may say that it `gathers` unaligned factors, which every tile can."""
    fields = {name: x for name, x in entry.items() if name != "gathers"}
    return {name: tuple(x) if isinstance(x, list) else x for name, x in fields.items()}


@dataclass(frozen=True, eq=False)
class Tile(ABC):
    """One configuration of a kernel. tuning.toml explains the fields."""

    #: The kernel's file, and its section of the tables.
    FILE: ClassVar[str]
    SECTION: ClassVar[str]
    #: What a device must have to run it.
    NEEDS: ClassVar[Capability | None] = None

    dtype: DType
    size: tuple[int, int, int]
    rate: float
    startup: float
    precision: str = "ieee"
    resident: int = 1
    alone: float = 1
    stages: int = 2
    cluster: int = 1

    @classmethod
    @memo
    def tuned_for(cls, target: Target, dtype: DType, precision: str = "ieee") -> Sequence[Self]:
        """The tiles of this kernel that have that precision, and that the device can run."""
        if cls.NEEDS and cls.NEEDS not in target.capabilities:
            return ()
        entries = _tuning.parameters(target, dtype, cls.SECTION).get("tiles", ())
        tiles = [cls(dtype, **_fields(entry)).on(target) for entry in entries]
        usable = [
            tile
            for tile in tiles
            if tile
            and tile.precision == precision
            and tile.group_size <= target.max_group_size
            and max(map(tile.local_bytes, _ANY_LAYOUT)) <= target.local_bytes
        ]
        return _as_measured(usable, _tuning.parameters(target, dtype, RATES).get("rates", {}))

    def on(self, target: Target) -> Self | None:
        """The tile as that device runs it, if it does."""
        return self

    @property
    def name(self) -> str:
        """What its measured rate is saved under."""
        size = "x".join(map(str, self.size))
        return f"{self.SECTION} {self.precision} {size} {self.stages} {self.cluster}"

    @cached_property
    def step(self) -> float:
        """The nanoseconds that a group takes for each unit of depth."""
        return self.size[0] * self.size[1] / self.rate

    @cached_property
    def height(self) -> int:
        """The rows of a task, which a cluster's groups share."""
        return self.size[0] * self.cluster

    @cached_property
    def narrowest(self) -> int:
        """The fewest columns that its kernel can give a tile of a plain product."""
        return self.size[1]

    def share_at(self, width: int) -> float:
        """The share of its main loop's time that is left at that width."""
        fixed = _COLUMNS_PER_ROW * self.size[0]
        return (fixed + width) / (fixed + self.size[1])

    @cached_property
    @abstractmethod
    def group_size(self) -> int: ...

    @abstractmethod
    def local_bytes(self, along_depth: AlongDepth) -> int: ...

    def constants(self, variant: Variant) -> dict[str, int]:
        (m, n, k), (a_along_depth, b_along_depth) = self.size, variant.along_depth
        return {
            "TILE_M": m,
            "TILE_N": n,
            "TILE_K": k,
            "A_ALONG_DEPTH": a_along_depth,
            "B_ALONG_DEPTH": b_along_depth,
            "GROUP_SIZE": self.group_size,
            "RESIDENT_GROUPS": self.resident,
        }

    @memo
    def kernel(self, variant: Variant) -> Kernel:
        batch = Batch((1,) * variant.batch_axes, self.dtype)
        constants = self.constants(variant) | dict(variant.extras)
        return batch.kernel(self.FILE, OUTPUT=variant.result_type, **constants)

    def accurate_depth(self, result_type: DType) -> int | None:
        """The deepest slice whose sum does not drift. None if the kernel sees to that itself."""
        return None

    def nanoseconds(self, groups: int, depth: float) -> float:
        """How long one unit takes over that many groups."""
        waves, rest = divmod(groups, self.resident)
        load: float = groups
        if rest:  # Fewer groups hide less of each other's waiting.
            load += (1 / self.alone - 1) * (self.resident - rest) / (self.resident - 1)
        looping = load * self.size[0] * self.size[1] * depth / self.rate
        return looping + (waves + 1 if rest else waves) * self.startup


AnyTile = TypeVar("AnyTile", bound=Tile)


def _as_measured(tiles: list[AnyTile], rates: dict[str, float]) -> tuple[AnyTile, ...]:
    """A tile that `anyblas tune` has not timed is taken to differ from its table as the rest do."""
    ratios = [rates[tile.name] / tile.rate for tile in tiles if tile.name in rates]
    if not ratios:
        return (*tiles,)
    usual = sorted(ratios)[len(ratios) // 2]
    return tuple(replace(tile, rate=rates.get(tile.name, usual * tile.rate)) for tile in tiles)


@dataclass(frozen=True, eq=False)
class PortableTile(Tile):
    """It serves any product on any device."""

    FILE, SECTION = "gemm/gemm_tiled.cl", "gemm_tiled"

    part: tuple[int, int] = (4, 4)

    @classmethod
    def smallest(cls, dtype: DType) -> "PortableTile":
        """A tile of 16 threads, for a device that none of the tuned ones fits."""
        return cls(dtype, (16, 16, max(8, pack_length(dtype))), rate=1, startup=1)

    @cached_property
    def group_size(self) -> int:
        return (self.size[0] // self.part[0]) * (self.size[1] // self.part[1])

    def local_bytes(self, along_depth: AlongDepth) -> int:
        m, n, k = self.size
        return self.stages * k * ((m + n) * accumulator_of(self.dtype).itemsize + 32)

    def constants(self, variant: Variant) -> dict[str, int]:
        return super().constants(variant) | {
            "THREAD_M": self.part[0],
            "THREAD_N": self.part[1],
        }


@dataclass(frozen=True, eq=False)
class CpuTile(Tile):
    """It serves any product, and only the tables for CPUs have it."""

    FILE, SECTION = "gemm/gemm_cpu.cl", "gemm_cpu"

    part: tuple[int, int] = (6, 16)

    @cached_property
    def group_size(self) -> int:
        return 1

    def local_bytes(self, along_depth: AlongDepth) -> int:
        m, n, k = self.size
        return (m * n + (m + n) * k) * accumulator_of(self.dtype).itemsize

    def constants(self, variant: Variant) -> dict[str, int]:
        names = "TILE_M", "TILE_N", "TILE_K", "PART_M", "PART_N", "GROUP_SIZE"
        return dict(zip(names, (*self.size, *self.part, 1), strict=True))

    def accurate_depth(self, result_type: DType) -> int | None:
        # Two chains share the allowance: that within a panel, and that of the panels' sums.
        chain = longest_chain(self.dtype)
        return None if chain is None else chain // 2 * self.size[2]


@dataclass(frozen=True, eq=False)
class TensorCoreTile(Tile):
    def accurate_depth(self, result_type: DType) -> int | None:
        # "ieee" float32 is summed in float64 here.
        is_16_bit = self.dtype.itemsize == 2
        if not (is_16_bit or self.precision.startswith("tf32")):
            return None
        is_precise = result_type == FLOAT32 and self.precision != "tf32"
        return _PRECISE_DEPTH if is_precise else _COARSE_DEPTH


@dataclass(frozen=True, eq=False)
class MmaTile(TensorCoreTile):
    FILE, SECTION, NEEDS = "gemm/gemm_mma.cu", "gemm_mma", Capability.MMA

    part: tuple[int, int] = (32, 32)
    is_for_turing: bool = False

    def on(self, target: Target) -> Self | None:
        if Capability.AMPERE in target.capabilities:
            return self
        return replace(self, is_for_turing=True) if self.dtype in (FLOAT16, INT8) else None

    def accurate_depth(self, result_type: DType) -> int | None:
        # The three products are added to the sums by ordinary rounding, step by step.
        return _COARSE_DEPTH if self.precision == "tf32x3" else super().accurate_depth(result_type)

    @cached_property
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

    def constants(self, variant: Variant) -> dict[str, int]:
        layouts = _ANY_LAYOUT if variant.mirrored else [variant.along_depth]
        return super().constants(variant) | {
            "WARP_M": self.part[0],
            "WARP_N": self.part[1],
            "STAGES": self.stages,
            "THREE_PRODUCTS": self.precision in ("3m", "tf32x3"),
            "IS_TF32": self.precision.startswith("tf32"),
            "IS_FOR_TURING": self.is_for_turing,
            "TRIANGLE": int(variant.place),
            "MIRRORED": variant.mirrored,
            "LOCAL_BYTES": max(map(self.local_bytes, layouts)),
        }


@dataclass(frozen=True, eq=False)
class WgmmaTile(TensorCoreTile):
    FILE, SECTION, NEEDS = "gemm/gemm_wgmma.cu", "gemm_wgmma", Capability.WGMMA

    boxes: int = 2

    @classmethod
    def serving(cls, product: Product, target: Target) -> Sequence[Self]:
        """TMA must be able to fetch the factors, and the kernel counts in 32 bits."""
        a, b = product.factors.a, product.factors.b
        tiles = cls.tuned_for(target, a.dtype, product.precision)
        if not tiles or product.factors.mirrored or a.rank != 3:
            return ()
        binning = product.factors.binning
        if binning and (binning.cut is Cut.DEPTH or a.shape[0] > 1 or not a.is_along_rows):
            return ()  # TMA cannot start or stop within a line, and bins take its axis of items.
        is_countable = max(a.shape + b.shape) < 1 << 29 and product.out.size < 1 << 36
        can_fetch = all(lines.is_packed and can_map(x, lines) for x, lines in product.in_place)
        return tiles if is_countable and can_fetch else ()

    @cached_property
    def narrowest(self) -> int:
        return self.size[1] - 3 * WIDTH_STEP

    @cached_property
    def group_size(self) -> int:
        return 2 * self.size[0] + 128

    def local_bytes(self, along_depth: AlongDepth) -> int:
        m, n, k = self.size
        return self.stages * ((m + n) * k * self.dtype.itemsize + 24) + self.boxes * m * 128

    def constants(self, variant: Variant) -> dict[str, int]:
        return super().constants(variant) | {
            "STAGES": self.stages,
            "CLUSTER": self.cluster,
            "BOXES": self.boxes,
            "PARTS": 2 if self.precision == "tf32x3" else 1,
            "TRIANGLE": int(variant.place),
            "LOCAL_BYTES": self.local_bytes(variant.along_depth),
        }


@memo
def as_resident(
    tiles: tuple[Tile, ...], along_depth: AlongDepth, needs_company: bool, target: Target
) -> Sequence[Tile]:
    """The tiles, with no more groups on a unit than its local memory holds in this layout.

    A group that has to put its panels in place `needs_company`, to fill the wait.
    """
    fitted = []
    for tile in tiles:
        most = max(1, target.unit_local_bytes // (tile.local_bytes(along_depth) + _RESERVED_BYTES))
        fitted.append(replace(tile, resident=most) if most < tile.resident else tile)
    return [tile for tile in fitted if tile.resident > 1 or not needs_company] or fitted


def portable_tiles(target: Target, dtype: DType) -> Sequence[Tile]:
    """Those that serve where the tensor cores do not."""
    tiles = CpuTile.tuned_for(target, dtype) or PortableTile.tuned_for(target, dtype)
    return tiles or [PortableTile.smallest(dtype)]


@memo
def tensor_cores_pay(target: Target, dtype: DType, precision: str = "ieee") -> bool:
    """By the shipped rates they always do. Measured ones can say otherwise."""
    tiles = (
        *WgmmaTile.tuned_for(target, dtype, precision),
        *MmaTile.tuned_for(target, dtype, precision),
    )
    best = max((tile.rate for tile in tiles), default=0)
    return best > max(tile.rate for tile in portable_tiles(target, dtype))


def fastest_tiles(target: Target, dtype: DType) -> Sequence[Tile]:
    """Those of the kernel that takes a large, aligned product."""
    if not tensor_cores_pay(target, dtype):
        return portable_tiles(target, dtype)
    return WgmmaTile.tuned_for(target, dtype) or MmaTile.tuned_for(target, dtype)
