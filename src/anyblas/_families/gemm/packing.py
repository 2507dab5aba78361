"""The packed copies of factors that the tensor cores read, and when those pay."""

from enum import Enum, auto

from anyblas._core.arguments import Arguments, Batch
from anyblas._core.operand import PACK_BYTES, Operand
from anyblas._core.target import Target
from anyblas._core.types import DType
from anyblas._core.workspace import Workspace
from anyblas._families.common.sizes import round_up
from anyblas._families.gemm.factors import Lines, is_along_depth
from anyblas._families.level1.elementwise import thread_per_item
from anyblas._families.level1.operations import Copy
from anyblas._families.planning import Step

#: A factor is worth packing for the tensor cores when each element is used this often, and the
#: product has this many multiply-adds.
_PACKING_REUSE, _PACKING_WORK = 32, 1 << 24
#: The same for all that is copied, if gemm_mma.cu can fetch it as it is. That costs large elements
#: next to nothing.
_REPACKING_REUSE, _REPACKING_WORK = 88, 1 << 29
_LARGEST_REPACKED_BYTES = 2
#: Smaller ones then take this many times as long.
_UNPACKED_SLOWDOWN = 2
#: See split_tf32.cu.
_SPLIT_RUN = 32


class Packing(Enum):
    """How the tensor cores would read a factor."""

    IN_PLACE = auto()
    FROM_A_COPY = auto()
    #: They would need a copy, which costs more than they save.
    NOT_WORTH_IT = auto()


def must_lie_along_depth(dtype: DType, precision: str) -> bool:
    """Their instructions for 8-bit and TF32 elements cannot transpose."""
    return dtype.itemsize == 1 or precision.startswith("tf32")


def slowdown_of(lines: tuple[Lines, Lines], dtype: DType) -> float:
    """What it costs gemm_mma.cu to read factors that lie so."""
    is_small = dtype.itemsize <= _LARGEST_REPACKED_BYTES
    return _UNPACKED_SLOWDOWN if is_small and not (lines[0].is_packed and lines[1].is_packed) else 1


def packings_of(
    a: Operand, b: Operand, lines: tuple[Lines, Lines], precision: str
) -> tuple[Packing, Packing]:
    multiply_adds = a.size * b.shape[-2]
    is_large = multiply_adds >= _PACKING_WORK
    sizes = a.unbroadcast().size, b.unbroadcast().size
    reuses = [multiply_adds // max(size, 1) if is_large else 0 for size in sizes]
    if multiply_adds == 0 or (precision == "tf32x3" and min(reuses) < _PACKING_REUSE):
        return Packing.NOT_WORTH_IT, Packing.NOT_WORTH_IT
    # One factor that is not packed slows a kernel as much as two do, so both are repacked or none.
    unpacked = sum(size for size, x in zip(sizes, lines, strict=True) if not x.is_packed)
    least_work = max(_REPACKING_WORK, _REPACKING_REUSE * unpacked)
    repacks = a.dtype.itemsize <= _LARGEST_REPACKED_BYTES and multiply_adds >= least_work

    def packing_of(each: Lines, reuse: int) -> Packing:
        is_readable = each.along_depth or not must_lie_along_depth(a.dtype, precision)
        if is_readable and each.is_packed:
            return Packing.IN_PLACE
        if is_readable and each.is_contiguous and not precision.startswith("tf32"):
            return Packing.FROM_A_COPY if repacks else Packing.IN_PLACE
        return Packing.FROM_A_COPY if reuse >= _PACKING_REUSE else Packing.NOT_WORTH_IT

    return packing_of(lines[0], reuses[0]), packing_of(lines[1], reuses[1])


class Packer:
    """Makes the copies of factors that a kernel needs, once each. `steps` fills them."""

    def __init__(self, target: Target, workspace: Workspace) -> None:
        self.steps: list[Step] = []
        self._target, self._workspace = target, workspace
        self._copies: dict[Operand, Operand] = {}
        self._splits: dict[Operand, Operand] = {}

    def copied(self, factor: Operand, along_depth: bool) -> Operand:
        """A copy with packed lines. If asked, they lie along its depth."""
        if not (along_depth or is_along_depth(factor)):
            return self.copied(factor.transposed(), along_depth=True).transposed()
        stored = factor.stored()
        if stored not in self._copies:
            distinct = stored.distinct_matrices()
            copy = self._workspace.packed(distinct.shape, factor.dtype)
            self.steps.append(Copy(out=copy, x=distinct))
            self._copies[stored] = copy.broadcast(factor.shape)
        return self._copies[stored].conjugate() if factor.conjugated else self._copies[stored]

    def split(self, factor: Operand) -> Operand:
        """A factor that is packed along its depth, as high and low TF32 parts: twice as deep."""
        if factor not in self._splits:
            self._splits[factor] = self._split(factor)
        return self._splits[factor]

    def _split(self, factor: Operand) -> Operand:
        *items, rows, columns = factor.distinct_matrices().shape
        batch, depth = Batch(tuple(items), factor.dtype), 2 * round_up(columns, _SPLIT_RUN)
        parts = self._workspace.dense((*items, rows, depth), factor.dtype)
        arguments: Arguments = {
            "out": batch.memory(parts),
            "x": batch.memory(factor.distinct_matrices()),
            "rows": rows,
            "columns": columns,
        }
        packs = rows * depth // 2 * factor.dtype.itemsize // PACK_BYTES
        file = "gemm/split_tf32.cu"
        self.steps.append(
            thread_per_item(file, "split_tf32", batch, self._target, arguments, packs)
        )
        return parts.broadcast((*factor.shape[:-1], depth))
