"""The maps through which Hopper's TMA moves a product's matrices. See hopper.cuh."""

from anyblas._core.arguments import TensorMap
from anyblas._core.operand import PACK_BYTES, Operand, Shape
from anyblas._families.common.epilogue import Epilogue
from anyblas._families.common.sizes import round_up
from anyblas._families.gemm.factors import Lines

#: TMA counts elements in 32 bits, with room for a tile past the end, and bytes in 40.
_LONGEST_AXIS, _LONGEST_STRIDE = 1 << 30, 1 << 40
_BOX_BYTES = 128
#: Where lines lie along the outer axis, a panel is made of squares of this order.
_SQUARE = 64


def _axes(shape: Shape, strides: Shape, itemsize: int) -> tuple[Shape, tuple[int, int]] | None:
    """The sizes and strides of a map of packed matrices, if TMA can step through them."""
    (items, rows, columns), (item_stride, row_stride, _) = shape, strides
    items = items if item_stride else min(items, 1)
    row_bytes = round_up(columns * itemsize, PACK_BYTES)
    row_stride = row_stride if rows > 1 else row_bytes
    item_stride = item_stride if items > 1 else row_stride
    if row_bytes <= row_stride < _LONGEST_STRIDE and row_bytes <= item_stride < _LONGEST_STRIDE:
        return (columns, rows, items), (row_stride, item_stride)
    return None


def _map(matrices: Operand, lines: int, rounds: bool = False) -> TensorMap | None:
    """A map with boxes of 128 bytes by `lines` rows, if TMA can move these packed matrices."""
    itemsize = matrices.dtype.itemsize
    if matrices.table or max(matrices.shape) > _LONGEST_AXIS:
        return None
    axes, box = _axes(matrices.shape, matrices.strides, itemsize), (_BOX_BYTES // itemsize, lines)
    return axes and TensorMap(matrices.slot, matrices.offset, itemsize, *axes, box, rounds)


def _stack(factor: Operand) -> Operand:
    """The bins of a lone item take the place of a batch."""
    return factor if factor.rank == 3 else factor.first_along(0)


def can_map(factor: Operand, lines: Lines) -> bool:
    """Whether TMA can fetch a packed factor with one batch axis, and no size beyond 32 bits."""
    rows = _stack(factor if lines.along_depth else factor.transposed())
    return not factor.table and _axes(rows.shape, rows.strides, factor.dtype.itemsize) is not None


def factor_map(factor: Operand, lines: Lines, outer: int, groups: int, rounds: bool) -> TensorMap:
    """The map through which so many groups share the fetching of a panel that is `outer` wide."""
    factor = _stack(factor)
    if lines.along_depth:
        # TMA is slower to fill lines past the end than to fetch them, and their sums are not used.
        found = _map(factor, min(outer // groups, factor.shape[-2]), rounds)
    else:
        found = _map(factor.transposed(), _SQUARE // groups)
    assert found
    return found


def panel_lines(tensor: TensorMap, lines: Lines, outer: int, groups: int) -> int:
    """How many lines such a panel gets."""
    return tensor.box[1] * groups if lines.along_depth else round_up(outer, _SQUARE)


def result_map(epilogue: Epilogue) -> TensorMap | None:
    """The map through which it writes. Slices lie one after another, as further items."""
    out = epilogue.out
    items, rows, columns = out.shape
    out = out.with_layout((epilogue.slices * items, rows, columns), out.strides)
    if columns * out.dtype.itemsize % PACK_BYTES or not out.is_packed(-1):
        return None  # TMA writes whole packs, even past the end of a row.
    return _map(out, 16)
