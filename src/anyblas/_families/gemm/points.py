"""Plans for products of many short vectors. See points.h."""

from dataclasses import replace
from typing import NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.operand import PACK_BYTES, Operand
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.types import accumulator_of
from anyblas._core.workspace import Workspace
from anyblas._families.common.epilogue import Epilogue
from anyblas._families.common.sizes import ceil_div, fitted_group_size, longest_chain, round_up
from anyblas._families.common.staging import local_bytes_of
from anyblas._families.common.triangles import Uplo
from anyblas._tuning import Tuning

#: Two operands' parts of a stage each start on a pack, and are then shifted by less than one.
_SLACK_BYTES = 3 * PACK_BYTES


class Points(NamedTuple):
    length: int
    pitch: int
    is_dense: bool
    start: int


class PointsWork(NamedTuple):
    depth: int
    interleaved: int
    group_sets: int
    item_groups: int


class DeepWork(NamedTuple):
    depth: int
    slice_depth: int
    group_sets: int
    parts: int
    is_gram: bool


def _points_of(rows: Operand, interleaved: int = 1) -> Points:
    length, itemsize = rows.shape[-1] * interleaved, rows.dtype.itemsize
    is_dense = rows.strides[-2] == length * itemsize and (
        rows.shape[-1] == 1 or rows.strides[-1] == interleaved * itemsize
    )
    # An odd pitch avoids conflicts between banks.
    return Points(length, length if is_dense else length | 1, is_dense, start=0)


def _stage_bytes(tuning: Tuning, target: Target) -> int:
    """It leaves some local memory for a kernel's other uses."""
    return int(
        min(tuning["local_bytes"], local_bytes_of(target) * 3 // 4 // PACK_BYTES * PACK_BYTES)
    )


def _after(points: Points, earlier_bytes: int) -> Points:
    """Those points, staged after so much of another operand."""
    return points._replace(start=round_up(earlier_bytes, PACK_BYTES) + PACK_BYTES)


def points_product(epilogue: Epilogue, a: Operand, b: Operand, target: Target) -> Launch | None:
    """The launch for a narrow product, if one tiny matrix serves many points. b is transposed."""
    tuning = _tuning.parameters(target, a.dtype, "gemm_points")
    if a.shape[-2] < b.shape[-2]:
        epilogue, a, b = epilogue.transposed(), b, a
    if a.shape[-2] >= tuning["least_points"]:
        return _mapping(epilogue, a, b, 1, tuning, target)
    if epilogue.batch.shape[-1] < tuning["least_points"]:
        return None
    if b.strides[-3]:
        epilogue, a, b = epilogue.transposed(), b, a
    return _interleaved_mapping(epilogue, a, b, tuning, target)


def _interleaved_mapping(
    epilogue: Epilogue, a: Operand, b: Operand, tuning: Tuning, target: Target
) -> Launch | None:
    """The same, where each item of the last batch axis is a set of points."""
    alpha, beta, c, interleaved = epilogue.alpha, epilogue.beta, epilogue.c, a.shape[-2]
    if b.strides[-3] or isinstance(alpha, Operand) or isinstance(beta, Operand):
        return None
    if max(interleaved, b.shape[-2]) > tuning["largest"]:
        return None
    if not all(each.is_contiguous(-2) and not each.table for each in (a, epilogue.out, c) if each):
        return None

    def without(axis: int, operand: Operand) -> Operand:
        axes = operand.axes
        del axes[axis]
        return operand.with_axes(axes if len(axes) > 2 else [(1, 0), *axes])

    a, b, out = without(-2, a), without(-3, b), without(-2, epilogue.out)
    if not all(_points_of(each, interleaved).is_dense for each in (a, out)):
        return None
    batch = Batch(out.shape[:-2], a.dtype)
    epilogue = replace(epilogue, batch=batch, out=out, c=c and without(-2, c))
    return _mapping(epilogue, a, b, interleaved, tuning, target)


def _mapping(
    epilogue: Epilogue, a: Operand, b: Operand, interleaved: int, tuning: Tuning, target: Target
) -> Launch | None:
    batch, out, (sets, depth) = epilogue.batch, epilogue.out, a.shape[-2:]
    size, stage_bytes = fitted_group_size(tuning, target), _stage_bytes(tuning, target)
    if max(depth, out.shape[-1]) > tuning["largest"] or interleaved > size:
        return None
    points, images = _points_of(a, interleaved), _points_of(out, interleaved)
    point_bytes = points.pitch * a.dtype.itemsize
    most = (stage_bytes - _SLACK_BYTES) // (point_bytes + images.pitch * out.dtype.itemsize)
    # Groups take whole rounds, and no more of them than leaves every unit some groups.
    a_round = size // interleaved * tuning["points"]
    filling = ceil_div(batch.count * sets, target.units * tuning["groups_per_unit"])
    group_sets = min(most // a_round * a_round or most, round_up(filling, a_round))
    item_groups = ceil_div(sets, group_sets)
    kernel = batch.kernel(
        "gemm/gemm_points.cl",
        OUTPUT=out.dtype,
        GROUP_SIZE=size,
        STAGE_BYTES=stage_bytes,
        LARGEST=tuning["largest"],
        POINTS=tuning["points"],
    )
    arguments: Arguments = {
        **epilogue.arguments,
        "work": PointsWork(depth, interleaved, group_sets, item_groups),
        "a": batch.memory(a),
        "b": batch.memory(b),
        "a_points": points,
        "out_points": _after(images, group_sets * point_bytes),
    }
    return Launch(kernel, batch.count * item_groups, size, arguments)


def deep_product(
    epilogue: Epilogue,
    a: Operand,
    b: Operand,
    target: Target,
    workspace: Workspace,
    adds_mirror: bool,
) -> list[Launch]:
    """The launches for a tiny result of a long sum, or else none. b is transposed."""
    batch, (rows, depth), columns = epilogue.batch, a.shape[-2:], b.shape[-2]
    tuning = _tuning.parameters(target, a.dtype, "gemm_deep")
    if max(rows, columns) > tuning["largest"] or depth < tuning["least_points"]:
        return []
    part, stage_bytes = tuning["part"], _stage_bytes(tuning, target)
    most_threads = stage_bytes // (part**2 * accumulator_of(a.dtype).itemsize)
    size = min(fitted_group_size(tuning, target), most_threads)
    down, is_whole = ceil_div(rows, part), adds_mirror or epilogue.uplo is Uplo.FULL
    parts = down * ceil_div(columns, part) if is_whole else down * (down + 1) // 2
    if parts > size:
        return []

    a, b, is_gram = a.transposed(), b.transposed(), a.stored() == b.stored()
    a_points, b_points = _points_of(a), _points_of(b)
    set_bytes = (a_points.pitch + (0 if is_gram else b_points.pitch)) * a.dtype.itemsize
    group_sets = (stage_bytes - _SLACK_BYTES) // set_bytes
    if chain := longest_chain(a.dtype):  # The layers' sums are then added in a chain too.
        group_sets = min(group_sets, chain // 2 * (size // parts))
    wanted = max(1, target.units * tuning["groups_per_unit"] // batch.count)
    slice_depth = max(ceil_div(depth, wanted), tuning["least_points"])
    group_sets = ceil_div(slice_depth, ceil_div(slice_depth, group_sets))
    slices = ceil_div(depth, slice_depth)

    epilogue, summing = epilogue.sliced(slices, target, workspace, adds_mirror=adds_mirror)
    kernel = batch.kernel(
        "gemm/gemm_deep.cl",
        OUTPUT=epilogue.out.dtype,
        GROUP_SIZE=size,
        STAGE_BYTES=stage_bytes,
        PART=part,
    )
    arguments: Arguments = {
        **epilogue.arguments,
        "work": DeepWork(depth, slice_depth, group_sets, parts, is_gram),
        "a": batch.memory(a),
        "b": batch.memory(b),
        "a_points": a_points,
        "b_points": _after(b_points, group_sets * a_points.pitch * a.dtype.itemsize),
    }
    return [Launch(kernel, batch.count * slices, size, arguments), *summing]
