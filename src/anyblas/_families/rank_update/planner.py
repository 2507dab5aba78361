"""Plans for rank updates, and for copies of matrices or of their triangles. See rank_update.cl."""

from collections.abc import Sequence
from dataclasses import replace

from anyblas._core.arguments import Arguments, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.structure import Kind, Structure
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.common.matrices import Matrix, Region, is_huge, matrix_memory
from anyblas._families.common.matrix_tiles import tiled_launch
from anyblas._families.gemm.narrow import is_narrow
from anyblas._families.gemm.operations import MatrixProduct
from anyblas._families.planning import Step, planner
from anyblas._families.rank_update.operations import RankUpdate, Repack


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


def expand_part(out: Operand, x: Operand | None, part: Structure, target: Target) -> list[Launch]:
    """The same, and the rest of `out` is filled with zeros."""
    batch = Batch(out.shape[:-2], out.dtype)
    source = x and Matrix.of(x, part)
    return _update(batch, Matrix.of(out, part), source, None, True, target, part.kind)


def fill_identity(out: Operand, target: Target) -> list[Launch]:
    return copy_part(out, None, replace(Structure.general(*out.shape[-2:]), kind=Kind.UNIT), target)


def clear_above_diagonal(out: Operand, target: Target) -> list[Launch]:
    lower = Structure.full_triangle(Kind.PLAIN, out.shape[-1], "L")
    return copy_part(out, None, lower.rest(), target) if lower.rows > 1 else []


@planner
def plan_rank_update(update: RankUpdate, target: Target, workspace: Workspace) -> Sequence[Step]:
    update = collapse_batch(update, update.x.rank - 1)
    batch, structure = Batch(update.x.shape[:-1], update.x.dtype), update.structure
    rows, columns = structure.rows, structure.columns
    is_general = structure == Structure.general(rows, columns) and not update.adds_mirror
    if is_general and is_narrow(rows, columns, 1, batch.dtype, target):
        x, y = update.x.as_column(), update.y.inserted(update.y.rank - 1)
        return [MatrixProduct(update.out, update.alpha, x, y, 1 if update.a else 0, update.a)]
    a = update.a and Matrix.of(update.a, structure)
    return _update(batch, Matrix.of(update.out, structure), a, update, update.fills_rest, target)


@planner
def plan_repack(repack: Repack, target: Target, workspace: Workspace) -> list[Launch]:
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
    section = "update_tiles" if update else "repack_tiles"
    tiled = tiled_launch(section, batch, region, target, is_triangle=is_triangle)
    arguments: Arguments = {
        "written": written,
        "read": written if update else region,
        "updated": region,
        "out": out.memory(batch),
        "a": matrix_memory(a, batch),
        "a_crosswise": tiled.is_crosswise(a),
        "x": batch.memory(x),
        "y": batch.memory(y),
        "alphas": batch.value(update.alpha if update else 0),
        "hermitian": (update.structure.kind if update else kind) is Kind.HERMITIAN,
        "unit": kind is Kind.UNIT,
        "folded": tiled.is_folded,
    }
    terms = 0
    if update:
        terms = 2 if update.adds_mirror else 1
    return tiled.launch(
        "rank_update/rank_update.cl", arguments, TERMS=terms, IS_HUGE=is_huge([out, a], [x, y])
    )
