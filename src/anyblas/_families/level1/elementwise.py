"""Plans for the operations on each element alone. See elementwise.h."""

from typing import Final, NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Argument, Arguments, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.operation import AnyOperation
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.types import TYPE_NUMBERS, UINT8, DType, name_of
from anyblas._core.workspace import Workspace
from anyblas._families.common.sizes import bits_to_cover, ceil_div, fitted_group_size, pack_length
from anyblas._families.geam.planner import as_crossed_matrices, in_tiles
from anyblas._families.geam.short import in_short_runs
from anyblas._families.level1.operations import (
    Combine,
    Convert,
    Copy,
    Elementwise,
    Pairwise,
    Quantise,
    Rotate,
    RotateModified,
    Swap,
)
from anyblas._families.planning import planner
from anyblas._families.rank_update.planner import copy_tiles

_VECTORS = ("out", "x", "y", "y_out")


class Runs(NamedTuple):
    length: int
    chunks: int
    team_bits: int
    packed: bool


def _as_runs(collapsed: AnyOperation) -> tuple[AnyOperation, Batch]:
    """The operation as a batch of runs, along each of which its scalars are constant."""
    operation, rank = collapsed, collapsed.out.rank
    scalars = [each for name, each in operation.operands.items() if name not in _VECTORS]
    if any(scalar.strides[rank - 1] for scalar in scalars):
        operation = operation.with_operands(lambda operand: operand.inserted(rank))
    elif rank == 1:
        operation = operation.with_operands(lambda operand: operand.inserted(0))
    return operation, Batch(operation.out.shape[:-1], operation.out.dtype)


def _over_runs(
    file: str, entry: str, runs: Elementwise, batch: Batch, target: Target, **arguments: Argument
) -> list[Launch]:
    out = runs.out
    tuning = _tuning.parameters(target, out.dtype, "elementwise", entry)
    group_size = fitted_group_size(tuning, target)
    share, length = tuning["packs"] * pack_length(out.dtype), out.shape[-1]
    team_bits = bits_to_cover(ceil_div(length, share), group_size)
    chunks = ceil_div(length, share << team_bits)
    packed = all(x.is_packed(-1) for name, x in runs.operands.items() if name in _VECTORS)
    return [
        Launch(
            batch.kernel(file, entry, GROUP_SIZE=group_size, PACKS=tuning["packs"]),
            groups=ceil_div(batch.count * chunks << team_bits, group_size),
            group_size=group_size,
            arguments={
                "batch": batch,
                "runs": Runs(length, chunks, team_bits, packed),
                "out": batch.memory(out),
                "x": batch.memory(runs.x),
                **arguments,
            },
        )
    ]


def _collapsed(operation: AnyOperation) -> AnyOperation:
    return collapse_batch(operation, operation.out.rank)


def _pair(batch: Batch, pair: Pairwise) -> Arguments:
    return {"y": batch.memory(pair.y), "y_out": batch.memory(pair.y_out)}


@planner
def plan_copy(copy: Copy, target: Target, workspace: Workspace) -> list[Launch]:
    copy = _collapsed(copy)
    if crossed := as_crossed_matrices(copy):
        return copy_tiles(crossed.out, crossed.x, target)
    if short := in_short_runs("COPY", copy.out, copy.x, None, target):
        return short
    return _over_runs("level1/copy_swap.cl", "copy", *_as_runs(copy), target)


@planner
def plan_swap(swap: Swap, target: Target, workspace: Workspace) -> list[Launch]:
    swap, batch = _as_runs(_collapsed(swap))
    return _over_runs("level1/copy_swap.cl", "swap", swap, batch, target, **_pair(batch, swap))


@planner
def plan_combine(combine: Combine, target: Target, workspace: Workspace) -> list[Launch]:
    combine = _collapsed(combine)
    if not combine.always_reads_x and (crossed := as_crossed_matrices(combine)):
        return in_tiles(crossed.out, crossed.x, crossed.y, (crossed.alpha, crossed.beta), target)
    work: Final = "SCALE" if combine.always_reads_x else "BLEND"
    scalars = combine.alpha, combine.beta
    if short := in_short_runs(work, combine.out, combine.x, combine.y, target, scalars):
        return short
    combine, batch = _as_runs(combine)
    arguments: Arguments = {
        "alphas": batch.value(combine.alpha),
        "betas": batch.value(combine.beta),
        "y": batch.memory(combine.y),
        "always_reads_x": combine.always_reads_x,
    }
    return _over_runs("level1/axpy.cl", "axpy", combine, batch, target, **arguments)


@planner
def plan_rotate(rotate: Rotate, target: Target, workspace: Workspace) -> list[Launch]:
    rotate, batch = _as_runs(_collapsed(rotate))
    arguments = _pair(batch, rotate)
    arguments |= {"cosines": batch.value(rotate.c), "sines": batch.value(rotate.s)}
    return _over_runs("level1/rot.cl", "rot", rotate, batch, target, **arguments)


@planner
def plan_rotate_modified(
    rotate: RotateModified, target: Target, workspace: Workspace
) -> list[Launch]:
    rotate, batch = _as_runs(_collapsed(rotate))
    arguments = _pair(batch, rotate) | {"params": batch.memory(rotate.param)}
    return _over_runs("level1/rot.cl", "rotm", rotate, batch, target, **arguments)


@planner
def plan_convert(convert: Convert, target: Target, workspace: Workspace) -> list[Launch]:
    convert = _collapsed(convert)
    batch = Batch(convert.out.shape, convert.out.dtype)
    arguments: Arguments = {
        "out": batch.memory(convert.out),
        "x": batch.memory(convert.x),
        "x_type": TYPE_NUMBERS[name_of(convert.x.dtype)],
        "added": convert.added,
    }
    return [thread_per_item("level1/convert.cl", "convert", batch, target, arguments)]


@planner
def plan_quantise(quantise: Quantise, target: Target, workspace: Workspace) -> list[Launch]:
    quantise = _collapsed(quantise)
    batch = Batch(quantise.out.shape, quantise.x.dtype)
    arguments: Arguments = {
        "out": batch.memory(quantise.out),
        "x": batch.memory(quantise.x),
        "bias": quantise.bias,
        "factor": quantise.factor,
        "shift": quantise.shift,
    }
    return [
        thread_per_item("level1/quantise.cl", "quantise", batch, target, arguments, OUTPUT=UINT8)
    ]


def thread_per_item(
    file: str,
    entry: str,
    batch: Batch,
    target: Target,
    arguments: Arguments,
    parts: int = 1,
    **constants: int | DType,
) -> Launch:
    """A launch with a thread for each batch item, or for each of an item's `parts`."""
    group_size = fitted_group_size(_tuning.parameters(target, batch.dtype, "elementwise"), target)
    return Launch(
        batch.kernel(file, entry, GROUP_SIZE=group_size, **constants),
        groups=ceil_div(batch.count * parts, group_size),
        group_size=group_size,
        arguments={"batch": batch, **arguments},
    )
