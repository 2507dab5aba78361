"""Plans for the operations on each element alone. See elementwise.h."""

from dataclasses import dataclass
from typing import Generic

from anyblas import _tuning
from anyblas._core import operations
from anyblas._core.batch import AnyOperation, collapse_batch
from anyblas._core.operand import Operand, Scratch
from anyblas._core.plan import Argument, Launch, Target
from anyblas._core.types import SCALAR_TYPES
from anyblas._planners.arguments import (
    Batch,
    bits_to_cover,
    ceil_div,
    fitted_group_size,
    pack_length,
)
from anyblas._planners.matrix_maps import combine_tiles, copy_tiles

_VECTORS = ("out", "x", "y", "y_out")
#: Operands that lie across each other are turned in tiles, if both axes are this long.
_LEAST_CROSSED = 32


@dataclass(frozen=True)
class _Runs(Generic[AnyOperation]):
    """An operation recast as a batch of runs, along each of which its scalars are constant."""

    operation: AnyOperation
    batch: Batch
    target: Target

    def launch(self, file: str, entry: str, **arguments: Argument) -> list[Launch]:
        out, batch = self.operation.out, self.batch
        tuning = _tuning.parameters(self.target, "elementwise", out.dtype)
        tuning |= _tuning.parameters(self.target, entry, out.dtype)
        group_size = fitted_group_size(tuning, self.target)
        share = tuning["packs"] * pack_length(out.dtype)
        length = out.shape[-1]
        team_bits = bits_to_cover(ceil_div(length, share), group_size)
        chunks = ceil_div(length, share << team_bits)
        operands = self.operation.operands
        packed = all(operands[name].is_packed(-1) for name in _VECTORS if name in operands)
        return [
            Launch(
                batch.kernel(file, entry, GROUP_SIZE=group_size, PACKS=tuning["packs"]),
                groups=ceil_div(batch.count * chunks << team_bits, group_size),
                group_size=group_size,
                arguments={
                    "batch": batch.argument,
                    "runs": (length, chunks, team_bits, packed),
                    "out": batch.memory(out),
                    "x": batch.memory(operands["x"]),
                    **arguments,
                },
            )
        ]


def _as_runs(operation: AnyOperation, target: Target) -> _Runs[AnyOperation]:
    operation = collapse_batch(operation, operation.out.rank)
    rank = operation.out.rank
    scalars = [each for name, each in operation.operands.items() if name not in _VECTORS]
    if any(scalar.strides[rank - 1] for scalar in scalars):
        operation = operation.with_operands(lambda operand: operand.inserted(rank))
    elif rank == 1:
        operation = operation.with_operands(lambda operand: operand.inserted(0))
    return _Runs(operation, Batch(operation.out.shape[:-1], operation.out.dtype), target)


def _as_crossed_matrices(operation: AnyOperation) -> AnyOperation | None:
    """The operation on a batch of matrices, if an input's fastest axis is not that of `out`."""
    operation = collapse_batch(operation, operation.out.rank)
    rank, operands = operation.out.rank, operation.operands
    for vector in (operands[name] for name in ("x", "y") if name in operands):
        axis = min(range(rank), key=lambda each: abs(vector.strides[each]) or float("inf"))
        if axis == 0 and any(each.table for each in operands.values()):
            continue
        if axis == rank - 1 or 0 in (vector.strides[axis], vector.strides[-1]):
            continue
        scalars = [each for name, each in operands.items() if name not in _VECTORS]
        if any(scalar.strides[axis] or scalar.strides[-1] for scalar in scalars):
            continue
        if min(vector.shape[axis], vector.shape[-1]) >= _LEAST_CROSSED:
            return _as_matrices(operation, axis)
    return None


def _as_matrices(operation: AnyOperation, axis: int) -> AnyOperation:
    """A collapsed operation on a batch of matrices, whose rows are counted by `axis`."""

    def arranged(operand: Operand) -> Operand:
        *others, last = operand.axes
        rows = others.pop(axis) if others else (1, 0)
        return operand.with_axes([*(others or [(1, 0)]), rows, last])

    return operation.with_operands(arranged)


def _pair(batch: Batch, y: Operand, y_out: Operand) -> dict[str, Argument]:
    return {"y": batch.memory(y), "y_out": batch.memory(y_out)}


def plan_copy(copy: operations.Copy, target: Target, scratch: Scratch) -> list[Launch]:
    if crossed := _as_crossed_matrices(copy):
        return copy_tiles(crossed.out, crossed.x, target)
    return _as_runs(copy, target).launch("copy.cl", "copy")


def plan_swap(swap: operations.Swap, target: Target, scratch: Scratch) -> list[Launch]:
    runs = _as_runs(swap, target)
    swap = runs.operation
    return runs.launch("copy.cl", "swap", **_pair(runs.batch, swap.y, swap.y_out))


def plan_combine(combine: operations.Combine, target: Target, scratch: Scratch) -> list[Launch]:
    if not combine.always_reads_x and (crossed := _as_crossed_matrices(combine)):
        operands = crossed.out, crossed.x, crossed.y
        return combine_tiles(operands, (crossed.alpha, crossed.beta), target)
    runs = _as_runs(combine, target)
    combine, batch = runs.operation, runs.batch
    return runs.launch(
        "combine.cl",
        "combine",
        alphas=batch.value(combine.alpha),
        betas=batch.value(combine.beta),
        y=batch.memory(combine.y),
        always_reads_x=combine.always_reads_x,
    )


def plan_multiply(multiply: operations.Multiply, target: Target, scratch: Scratch) -> list[Launch]:
    collapsed = collapse_batch(multiply, multiply.out.rank)
    multiply = _as_crossed_matrices(multiply) or _as_matrices(collapsed, -1)
    return combine_tiles((multiply.out, multiply.x, multiply.y), None, target)


def plan_rotate(rotate: operations.Rotate, target: Target, scratch: Scratch) -> list[Launch]:
    runs = _as_runs(rotate, target)
    rotate, batch = runs.operation, runs.batch
    return runs.launch(
        "rotate.cl",
        "rotate_plane",
        **_pair(batch, rotate.y, rotate.y_out),
        cosines=batch.value(rotate.c),
        sines=batch.value(rotate.s),
    )


def plan_rotate_modified(
    rotate: operations.RotateModified, target: Target, scratch: Scratch
) -> list[Launch]:
    runs = _as_runs(rotate, target)
    rotate, batch = runs.operation, runs.batch
    return runs.launch(
        "rotate.cl",
        "rotate_modified",
        **_pair(batch, rotate.y, rotate.y_out),
        params=batch.memory(rotate.param),
    )


def plan_convert(convert: operations.Convert, target: Target, scratch: Scratch) -> list[Launch]:
    convert = collapse_batch(convert, convert.out.rank)
    batch = Batch(convert.out.shape, convert.out.dtype)
    arguments: dict[str, Argument] = {
        "out": batch.memory(convert.out),
        "x": batch.memory(convert.x),
        "x_type": SCALAR_TYPES.names.index(convert.x.dtype.name) + 1,  # As types.h numbers them.
        "added": convert.added,
    }
    return [thread_per_item("convert.cl", "convert", batch, target, arguments)]


def plan_quantise(quantise: operations.Quantise, target: Target, scratch: Scratch) -> list[Launch]:
    quantise = collapse_batch(quantise, quantise.out.rank)
    batch = Batch(quantise.out.shape, quantise.x.dtype)
    arguments: dict[str, Argument] = {
        "out": batch.memory(quantise.out),
        "x": batch.memory(quantise.x),
        "bias": quantise.bias,
        "factor": quantise.factor,
        "shift": quantise.shift,
    }
    return [thread_per_item("quantise.cl", "quantise", batch, target, arguments)]


def thread_per_item(
    file: str,
    entry: str,
    batch: Batch,
    target: Target,
    arguments: dict[str, Argument],
    parts: int = 1,
) -> Launch:
    """A launch with a thread for each batch item, or for each of an item's `parts`."""
    group_size = fitted_group_size(_tuning.parameters(target, "elementwise", batch.dtype), target)
    return Launch(
        batch.kernel(file, entry, GROUP_SIZE=group_size),
        groups=ceil_div(batch.count * parts, group_size),
        group_size=group_size,
        arguments={"batch": batch.argument, **arguments},
    )
