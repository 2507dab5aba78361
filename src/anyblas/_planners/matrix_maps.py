"""Plans for operations that write each element of a matrix once. See tiles.h."""

from dataclasses import dataclass, replace
from typing import Any

from anyblas import _tuning
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand, Scalar, Scratch
from anyblas._core.operations import RankUpdate, Repack
from anyblas._core.plan import Argument, Launch, Target
from anyblas._core.structure import Kind, Structure
from anyblas._planners.arguments import (
    Batch,
    bits_to_cover,
    ceil_div,
    fitted_group_size,
    group_constants,
)
from anyblas._planners.matrices import Matrix, Region, is_huge, matrix_memory

#: From this many tiles down, folding a triangle leaves fewer groups than its whole square has.
_LEAST_FOLDED = 6


@dataclass(frozen=True)
class _Tiling:
    batch: Batch
    groups: int
    argument: tuple[int, ...]
    constants: dict[str, Any]
    is_full_size: bool
    is_folded: bool

    def is_crosswise(self, matrix: Matrix | None) -> bool:
        return bool(matrix and self.is_full_size and matrix.is_along_rows)

    def launch(self, entry: str, arguments: dict[str, Argument], **constants: Any) -> list[Launch]:
        kernel = self.batch.kernel(f"{entry}.cl", entry, **self.constants, **constants)
        arguments = {"batch": self.batch.argument, "tiling": self.argument, **arguments}
        return [Launch(kernel, self.groups, self.constants["GROUP_SIZE"], arguments)]


def _tiling(
    family: str, batch: Batch, region: Region, target: Target, *, is_triangle: bool = False
) -> _Tiling:
    tuning = _tuning.parameters(target, family, batch.dtype)
    group_size, rows, columns = fitted_group_size(tuning, target), tuning["rows"], tuning["columns"]
    lane_bits = bits_to_cover(ceil_div(region.rows, rows), tuning["lanes"])
    layer_bits = bits_to_cover(ceil_div(region.columns, columns), group_size // tuning["lanes"])
    height, width = rows << lane_bits, columns << layer_bits
    row_tiles, column_tiles = ceil_div(region.rows, height), ceil_div(region.columns, width)
    is_full_size = 1 << lane_bits + layer_bits == group_size
    # Two columns of tiles that are as far from either end need about one column's worth together.
    is_folded = is_triangle and is_full_size and row_tiles >= _LEAST_FOLDED
    if is_folded:
        row_tiles, column_tiles = (
            row_tiles + ceil_div(2 * width, height) + 1,
            ceil_div(column_tiles, 2),
        )
    shape = {"LANES": tuning["lanes"], "ROWS": rows, "COLUMNS": columns}
    return _Tiling(
        batch,
        ceil_div(batch.count * row_tiles * column_tiles << lane_bits + layer_bits, group_size),
        (row_tiles, column_tiles, lane_bits, layer_bits),
        group_constants(tuning, target) | shape,
        is_full_size,
        is_folded,
    )


def combine_tiles(
    operands: tuple[Operand, Operand, Operand | None],
    scalars: tuple[Scalar, Scalar] | None,
    target: Target,
) -> list[Launch]:
    """out = alpha x + beta y, or without scalars x y. The last axis of `out` is its fastest."""
    out, x, y = (each and Matrix.of(each).transposed() for each in operands)
    assert out
    batch = Batch(operands[0].shape[:-2], operands[0].dtype)
    tiling = _tiling("combine_tiles", batch, out.region, target)
    alpha, beta = scalars or (1, 1)
    arguments: dict[str, Argument] = {
        "region": out.region,
        "out": out.memory(batch),
        "x": matrix_memory(x, batch),
        "x_crosswise": tiling.is_crosswise(x),
        "y": matrix_memory(y, batch),
        "y_crosswise": tiling.is_crosswise(y),
        "alphas": batch.value(alpha),
        "betas": batch.value(beta),
        "multiplies": scalars is None,
    }
    return tiling.launch("combine_tiles", arguments, IS_HUGE=is_huge([out, x, y]))


def copy_tiles(out: Operand, x: Operand, target: Target) -> list[Launch]:
    batch = Batch(out.shape[:-2], out.dtype)
    return _update(batch, Matrix.of(out), Matrix.of(x), None, False, target)


def copy_part(out: Operand, x: Operand | None, part: Structure, target: Target) -> list[Launch]:
    """Copy the stored part of full matrices, or without x fill it with zeros.

    A Hermitian or a unit diagonal gets what it stands for.
    """
    batch = Batch(out.shape[:-2], out.dtype)
    source = x and Matrix.of(x, part)
    return _update(batch, Matrix.of(out, part), source, None, False, target, part.kind)


def expand_unit_lower(out: Operand, x: Operand, target: Target) -> list[Launch]:
    """out = the unit lower trapezoid of x, with its ones and zeros."""
    batch, part = (
        Batch(out.shape[:-2], out.dtype),
        replace(Structure.general(*x.shape[-2:]), above=0),
    )
    return _update(batch, Matrix.of(out, part), Matrix.of(x, part), None, True, target, Kind.UNIT)


def plan_rank_update(update: RankUpdate, target: Target, scratch: Scratch) -> list[Launch]:
    update = collapse_batch(update, update.x.rank - 1)
    batch, structure = Batch(update.x.shape[:-1], update.x.dtype), update.structure
    a = update.a and Matrix.of(update.a, structure)
    return _update(batch, Matrix.of(update.out, structure), a, update, update.fills_rest, target)


def plan_repack(repack: Repack, target: Target, scratch: Scratch) -> list[Launch]:
    core_rank = repack.structure.storage.rank
    repack = collapse_batch(repack, repack.a.rank - core_rank)
    batch = Batch(repack.a.shape[:-core_rank], repack.a.dtype)
    out = Matrix.of(repack.out, repack.structure.stored_as(repack.out_storage))
    return _update(
        batch, out, Matrix.of(repack.a, repack.structure), None, repack.fills_rest, target
    )


def _update(
    batch: Batch,
    out: Matrix,
    a: Matrix | None,
    update: RankUpdate | None,
    fills_rest: bool,
    target: Target,
    kind: Kind = Kind.PLAIN,
) -> list[Launch]:
    x, y = (update.x, update.y) if update else (None, None)
    if out.is_along_rows:
        out, a, x, y = out.transposed(), a and a.transposed(), y, x
    region = out.region
    written = Region.of(Structure.general(region.rows, region.columns)) if fills_rest else region
    is_triangle = written.rows == written.columns == written.width
    family = "update_tiles" if update else "repack_tiles"
    tiling = _tiling(family, batch, region, target, is_triangle=is_triangle)
    arguments: dict[str, Argument] = {
        "written": written,
        "read": written if update else region,
        "updated": region,
        "out": out.memory(batch),
        "a": matrix_memory(a, batch),
        "a_crosswise": tiling.is_crosswise(a),
        "x": batch.memory(x),
        "y": batch.memory(y),
        "alphas": batch.value(update.alpha if update else 0),
        "hermitian": (update.structure.kind if update else kind) is Kind.HERMITIAN,
        "unit": kind is Kind.UNIT,
        "folded": tiling.is_folded,
    }
    terms = 1 + update.adds_mirror if update else 0
    return tiling.launch("update_tiles", arguments, TERMS=terms, IS_HUGE=is_huge([out, a], [x, y]))
