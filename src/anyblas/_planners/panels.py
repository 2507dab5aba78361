"""A product's two factors, each with an outer axis and then a depth axis, as kernels need them."""

from dataclasses import replace
from functools import cache

from anyblas._core.operand import PACK_BYTES, Operand, Scratch
from anyblas._core.operations import Copy
from anyblas._core.plan import Argument, Launch, Target, TensorMap
from anyblas._planners.arguments import Batch, round_up
from anyblas._planners.elementwise import plan_copy, thread_per_item

#: The copy engine counts elements in 32 bits, with room for a tile past the end, and bytes in 40.
_LONGEST_AXIS, _LONGEST_STRIDE = 1 << 30, 1 << 40
#: See split_tf32.cu.
_SPLIT_RUN = 32


def is_along_depth(panel: Operand) -> bool:
    """Whether its lines lie along its depth. One column can be read either way, if it is packed."""
    return panel.is_along_rows or (panel.shape[-1] == 1 and panel.is_packed(-1))


def piece_bytes(panel: Operand) -> int:
    """How much of a line one instruction can move. It is 0 if lines are not contiguous."""
    return panel.line_alignment(-1 if is_along_depth(panel) else -2)


def is_packed(panel: Operand) -> bool:
    return panel.is_packed(-1 if is_along_depth(panel) else -2)


class Packer:
    """Makes the copies of panels that a kernel needs, once each. `launches` fills them."""

    def __init__(self, target: Target, scratch: Scratch) -> None:
        self.launches: list[Launch] = []
        self._target, self._scratch = target, scratch
        self._copy_of, self.split = cache(self._copy), cache(self._split)

    def copied(self, panel: Operand, along_depth: bool) -> Operand:
        """A copy with packed lines. If asked, they lie along its depth."""
        if along_depth or is_along_depth(panel):
            return replace(self._copy_of(panel.stored()), conjugated=panel.conjugated)
        return self.copied(panel.transposed(), along_depth=True).transposed()

    def _copy(self, panel: Operand) -> Operand:
        distinct = panel.distinct_matrices()
        copy = self._scratch.packed(distinct.shape, panel.dtype)
        self.launches += plan_copy(Copy(out=copy, x=distinct), self._target, self._scratch)
        return copy.broadcast(panel.shape)

    def _split(self, panel: Operand) -> Operand:
        """A panel that is packed along its depth, as high and low TF32 parts: twice as deep."""
        *items, rows, columns = panel.distinct_matrices().shape
        batch, depth = Batch(tuple(items), panel.dtype), 2 * round_up(columns, _SPLIT_RUN)
        parts = self._scratch.dense((*items, rows, depth), panel.dtype)
        arguments: dict[str, Argument] = {
            "out": batch.memory(parts),
            "x": batch.memory(panel.distinct_matrices()),
            "rows": rows,
            "columns": columns,
        }
        packs = rows * depth // 2 * panel.dtype.itemsize // PACK_BYTES
        self.launches.append(
            thread_per_item("split_tf32.cu", "split_tf32", batch, self._target, arguments, packs)
        )
        return parts.broadcast((*panel.shape[:-1], depth))


def tensor_map(matrices: Operand, lines: int, *, rounds: bool = False) -> TensorMap | None:
    """A map with boxes of 128 bytes by `lines` rows, if the copy engine can move these matrices."""
    if (
        matrices.rank != 3
        or matrices.table
        or not matrices.is_packed(-1)
        or max(matrices.shape) > _LONGEST_AXIS
    ):
        return None
    sizes, itemsize = matrices.distinct_matrices().shape, matrices.dtype.itemsize
    row_bytes = round_up(sizes[2] * itemsize, PACK_BYTES)
    row_stride = matrices.strides[1] if sizes[1] > 1 else row_bytes
    item_stride = matrices.strides[0] if sizes[0] > 1 else row_stride
    if not all(row_bytes <= stride < _LONGEST_STRIDE for stride in (row_stride, item_stride)):
        return None
    box, strides = (128 // itemsize, lines), (row_stride, item_stride)
    return TensorMap(matrices.slot, matrices.offset, itemsize, sizes[::-1], strides, box, rounds)


def panel_map(panel: Operand, outer: int, *, rounds: bool = False) -> TensorMap | None:
    """The map through which gemm_wgmma.cu fetches `outer` lines of a panel."""
    if is_along_depth(panel):
        return tensor_map(panel, outer, rounds=rounds)
    return tensor_map(panel.transposed(), 64)
