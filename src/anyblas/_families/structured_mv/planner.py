"""Plans for a structured matrix times a vector. See structured_mv.h."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Argument, Arguments, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.plan import Launch
from anyblas._core.records import record
from anyblas._core.structure import Kind, Storage
from anyblas._core.target import Target
from anyblas._core.types import accumulator_of
from anyblas._core.workspace import Workspace
from anyblas._families.common.epilogue import Epilogue, summing_lanes
from anyblas._families.common.matrices import Matrix, Region, is_huge
from anyblas._families.common.sizes import (
    bits_to_cover,
    ceil_div,
    fitted_group_size,
    group_constants,
    round_up,
)
from anyblas._families.common.triangles import DIAGONAL_OF, Diagonal
from anyblas._families.level1.operations import Copy
from anyblas._families.planning import Step, planner
from anyblas._families.structured_mv.operations import StructuredProduct

#: Up to this order, or this many elements in all, one launch beats a better pattern of reads.
_SMALL_ORDER, _SMALL_SIZE = 64, 1 << 16
#: How many times its own size x may take up in gbmv_narrow.cl, beside its band.
_X_LOADS = 3
#: The fewest neighbouring results whose reads of a diagonal are efficient.
_LEAST_LANES = 32
#: Partial sums may take as many bytes as the matrices do, or else this many.
_LEAST_ROOM = 64 << 20


class Terms(NamedTuple):
    direct: bool
    mirror: bool
    conjugates_mirror: bool
    diagonal: Diagonal


class Blocks(NamedTuple):
    number: int
    results: int
    before: int
    after: int
    reach: int


class SymvStrips(NamedTuple):
    number: int
    segments: int
    segment_rows: int


@record
class _Product:
    """A product whose stored matrix has been turned so that its columns are the closer together."""

    operation: StructuredProduct
    batch: Batch
    matrix: Matrix
    region: Region
    direct: bool
    mirror: bool
    target: Target

    @property
    def length(self) -> int:
        return self.operation.out.shape[-1]

    def launch(
        self, file: str, entry: str, groups: int, constants: dict[str, Any], **more: Argument
    ) -> Launch:
        product, batch, kind = self.operation, self.batch, self.operation.structure.kind
        alpha = product.alpha if product.x.size else 0
        # A plain region has its diagonal in it.
        diagonal = Diagonal.ZERO if kind is Kind.PLAIN else DIAGONAL_OF[kind]
        arguments = {
            **Epilogue.of_vectors(batch, product.out, alpha, product.beta, product.y).arguments,
            "region": self.region,
            "terms": Terms(self.direct, self.mirror, kind is Kind.HERMITIAN, diagonal),
            "a": self.matrix.memory(batch),
            "x": batch.memory(product.x),
            **more,
        }
        constants = {"IS_HUGE": is_huge([self.matrix], [product.x])} | constants
        kernel = batch.kernel(file, entry, **constants)
        return Launch(kernel, groups, constants["GROUP_SIZE"], arguments)


@planner
def plan_structured_product(
    operation: StructuredProduct, target: Target, workspace: Workspace
) -> Sequence[Step]:
    operation = collapse_batch(operation, operation.out.rank - 1)
    product = _canonical(operation, target)
    region, structure = product.region, operation.structure
    size = product.batch.count * region.columns * min(region.width, region.rows)
    is_small = max(region.rows, region.columns) <= _SMALL_ORDER or size <= _SMALL_SIZE
    by_diagonals = is_small or region.width <= 1 or product.matrix.is_along_diagonals
    narrow = not by_diagonals and structure.storage is Storage.BAND and _by_narrow_blocks(product)
    if not (by_diagonals or narrow):
        return _in_pieces(product) or _by_strips(product, workspace)

    # These two kernels write while other groups still read x.
    x = product.operation.x
    copying = []
    if x.is_view_of(product.operation.out):
        copy = workspace.dense(x.shape, x.dtype)
        copying.append(Copy(copy, x))
        product = replace(product, operation=replace(product.operation, x=copy))
    return [*copying, *(_by_narrow_blocks(product) if narrow else _by_diagonals(product))]


def _in_pieces(product: _Product) -> list[StructuredProduct]:
    """Pieces of the batch, if so many vectors share a matrix that their sums need too much room."""
    operation, sizes, trial = product.operation, product.batch.shape, Workspace(0)
    _by_strips(product, trial)
    room = max(_LEAST_ROOM, operation.a.distinct_bytes)
    axis, places = sizes.index(max(sizes)), range(max(sizes))
    length = max(1, len(places) * room // trial.size)
    parts = [places[first : first + length] for first in places[::length]]
    pieces = [operation.part(axis, part) for part in parts]
    return pieces if len(pieces) > 1 else []


def _canonical(operation: StructuredProduct, target: Target) -> _Product:
    structure, transposed = operation.structure, operation.transposed
    matrix = Matrix.of(operation.a, structure)
    if matrix.is_along_rows:
        matrix, transposed = matrix.transposed(), not transposed
    if transposed and structure.kind is Kind.HERMITIAN:
        matrix = replace(matrix, operand=matrix.operand.conjugate())
    region = matrix.region if structure.kind is Kind.PLAIN else matrix.region.without_diagonal()
    direct, mirror = structure.is_mirrored or not transposed, structure.is_mirrored or transposed
    batch = Batch(operation.out.shape[:-1], operation.a.dtype)
    return _Product(operation, batch, matrix, region, direct, mirror, target)


def _by_diagonals(product: _Product) -> list[Launch]:
    target, width = product.target, product.region.width
    tuning = _tuning.parameters(target, product.batch.dtype, "gbmv_diagonals")
    group_size, loads = fitted_group_size(tuning, target), tuning["loads"]
    results = product.batch.count * product.length
    wanted = min(target.units * tuning["threads_per_unit"] // results, ceil_div(width, loads))
    layer_bits = bits_to_cover(wanted, group_size // _LEAST_LANES)
    lanes = group_size >> layer_bits
    huge = is_huge([product.matrix], [product.operation.x], steps=width + loads)
    return [
        product.launch(
            "structured_mv/gbmv_diagonals.cl",
            "gbmv_diagonals",
            ceil_div(results, lanes),
            group_constants(tuning, target) | {"LOADS": loads, "IS_HUGE": huge},
            lane_bits=lanes.bit_length() - 1,
            share=ceil_div(width, 1 << layer_bits),
        )
    ]


def _by_narrow_blocks(product: _Product) -> list[Launch]:
    """No launches, if too few of the band's columns fit in local memory."""
    target, region, dtype = product.target, product.region, product.batch.dtype
    tuning = _tuning.parameters(target, dtype, "product_narrow")
    group_size = fitted_group_size(tuning, target)
    loads = min(tuning["loads"], target.local_bytes // (group_size * dtype.itemsize) - _X_LOADS - 1)
    before, after = (max(region.below, 0), max(region.above, 0)) if product.direct else (0, 0)
    reach = max(region.below, region.above)
    columns = min(loads * (group_size // region.width), loads * group_size // (region.width | 1))
    results = min(columns - before - after, _X_LOADS * group_size - 2 * reach)
    if region.width > tuning["widest"] or results < region.width:
        return []
    # Whole rounds of the group, or else whole memory sectors.
    results -= results % (group_size if results >= group_size else min(results, 8))
    blocks = ceil_div(product.length, results)
    return [
        product.launch(
            "structured_mv/gbmv_narrow.cl",
            "gbmv_narrow",
            product.batch.count * blocks,
            {"GROUP_SIZE": group_size, "LOADS": loads, "X_LOADS": _X_LOADS},
            blocks=Blocks(blocks, results, before, after, reach),
        )
    ]


def _by_strips(product: _Product, workspace: Workspace) -> list[Launch]:
    target, region, batch = product.target, product.region, product.batch
    tuning = _tuning.parameters(target, batch.dtype, "product_strips")
    if region.width <= tuning["widest_band"]:
        tuning = _tuning.parameters(target, batch.dtype, "product_strips", "product_band_strips")
    group_size, lanes = fitted_group_size(tuning, target), tuning["lanes"]
    strip, tile = group_size // lanes * tuning["columns"], lanes * tuning["rows"]
    strips = ceil_div(region.columns, strip)
    # A strip starts at a multiple of the lanes, up to that many rows above its first element.
    slack = lanes - 1 if strip % lanes else -region.above % lanes
    tiles = ceil_div(min(region.rows, region.width + strip - 1 + slack), tile)
    wanted = ceil_div(target.units * tuning["groups_per_unit"], batch.count * strips)
    segment_tiles = min(ceil_div(tiles, wanted), ceil_div(tuning["longest_segment"], tile))
    segments = ceil_div(tiles, segment_tiles)

    dtype, row_sums, column_sums = accumulator_of(batch.dtype), None, None
    if product.direct:
        row_sums = workspace.dense((*batch.shape, strips, tiles * tile), dtype)
    if product.mirror:
        column_sums = workspace.dense(
            (*batch.shape, segments, round_up(region.columns, lanes)), dtype
        )
    constants = {
        **group_constants(tuning, target),
        "LANES": lanes,
        "ROWS": tuning["rows"],
        "COLUMNS": tuning["columns"],
    }
    shared: Arguments = {
        "strips": SymvStrips(strips, segments, segment_tiles * tile),
        "row_sums": batch.memory(row_sums),
        "column_sums": batch.memory(column_sums),
    }
    # How many partial sums a result has: one from each strip that its row meets, and each segment.
    of_rows = min(strips, ceil_div(region.width, strip) + 1) if product.direct else 0
    of_columns = segments if product.mirror else 0
    results = summing_lanes(2 * max(of_rows, of_columns), group_size)
    groups = batch.count * strips * segments, ceil_div(batch.count * product.length, results)
    lane_bits = results.bit_length() - 1
    return [
        product.launch(
            "structured_mv/symv_strips.cl", "symv_strips", groups[0], constants, **shared
        ),
        product.launch(
            "structured_mv/symv_strips.cl",
            "symv_sum_strips",
            groups[1],
            constants,
            **shared,
            lane_bits=lane_bits,
        ),
    ]
