"""What the blocked factorisations share: their halving, row swaps, and verdicts."""

from collections.abc import Iterator
from typing import TypeAlias

from anyblas import _tuning
from anyblas._core.operand import Operand, Scratch
from anyblas._core.operations import Copy, MatrixSolve, Operation
from anyblas._core.plan import Argument, Launch, Target
from anyblas._core.structure import Kind, Structure
from anyblas._planners.arguments import Batch, bits_to_cover, ceil_div, fitted_group_size

#: A planner may also name further operations, each of which is planned in its turn.
Steps: TypeAlias = Iterator[Launch | Operation]

#: A group of permute_rows.cl moves at least this many elements for each of its threads.
_PERMUTED_PER_THREAD = 16


def halves(size: int) -> tuple[range, range]:
    """A size above 1, split at a power of two, so that blocks stay aligned and of few sizes."""
    middle = 1 << (size - 1).bit_length() - 1
    if size - middle < middle // 2:
        middle //= 2
    return range(middle), range(middle, size)


def triangular_solve(out: Operand, a: Operand, kind: Kind, uplo: str, b: Operand) -> MatrixSolve:
    return MatrixSolve(out, 1, a, Structure.full_triangle(kind, a.shape[-1], uplo), b)


def widest_tall_panel(a: Operand, target: Target) -> int:
    return int(_tuning.parameters(target, "tall_panels", a.dtype)["widest"])


def tall_panel(family: str, out: Operand, a: Operand, target: Target, **more: Argument) -> Steps:
    """The factorisation of a narrow panel in global memory."""
    if a.conjugated or not a.is_view_of(out):
        yield Copy(out=out, x=a)
    batch = Batch(out.shape[:-2], out.dtype)
    size = fitted_group_size(_tuning.parameters(target, "tall_panels", a.dtype), target)
    constants = {"GROUP_SIZE": size, "WIDEST": widest_tall_panel(a, target)}
    arguments: dict[str, Argument] = {
        "batch": batch.argument,
        "rows": out.shape[-2],
        "columns": out.shape[-1],
        "out": batch.memory(out),
    }
    kernel = batch.kernel(f"{family}.cl", family, output=None, **constants)
    yield Launch(kernel, batch.count, size, arguments | more)


def permuted(
    out: Operand,
    x: Operand | None,
    pivots: Operand,
    first_row: int,
    target: Target,
    scratch: Scratch,
    *,
    inverts: bool = False,
) -> Steps:
    """out = x with its rows swapped as the pivots say. Without x it is the identity's."""
    batch, (rows, columns) = Batch(out.shape[:-2], out.dtype), out.shape[-2:]
    tuning = _tuning.parameters(target, "permute_rows", out.dtype)
    size, swaps, along_rows = (
        fitted_group_size(tuning, target),
        pivots.shape[-1],
        out.is_along_rows,
    )
    row_bits = bits_to_cover(rows, size)
    # A tile is wide enough that moving it costs more than following its rows.
    width = max(_PERMUTED_PER_THREAD * size >> row_bits, 1 << bits_to_cover(swaps // 4, size))
    lane_bits = bits_to_cover(columns, min(size, width, 32)) if along_rows else row_bits
    with scratch.scope():
        if x and x.is_view_of(out):
            copy = scratch.like(x)
            yield Copy(out=copy, x=x)
            x = copy
        yield Launch(
            batch.kernel("permute_rows.cl", "permute_rows", GROUP_SIZE=size, LOADS=tuning["loads"]),
            batch.count * ceil_div(rows, 1 << row_bits) * ceil_div(columns, width),
            size,
            {
                "batch": batch.argument,
                "tiling": (rows, columns, swaps, row_bits, width, along_rows, lane_bits),
                "out": batch.memory(out),
                "x": batch.memory(x),
                "pivots": batch.memory(pivots),
                "first_row": first_row,
                "inverts": inverts,
            },
        )


def verdict(
    info: Operand,
    factor: Operand,
    spoiled: Operand | None,
    target: Target,
    *,
    positive: bool = False,
) -> Launch:
    """Find `info` from a factor's diagonal, and fill what a failure spoils with NaN."""
    batch = Batch(info.shape, factor.dtype)
    size = fitted_group_size(_tuning.parameters(target, "verdict", factor.dtype), target)
    rows, columns = spoiled.shape[-2:] if spoiled else (0, 0)
    arguments: dict[str, Argument] = {
        "batch": batch.argument,
        "info": batch.memory(info),
        "diagonal": batch.memory(factor),
        "order": min(factor.shape[-2:]),
        "positive": positive,
        "spoiled": batch.memory(spoiled),
        "rows": rows,
        "columns": columns,
    }
    return Launch(
        batch.kernel("verdict.cl", "verdict", GROUP_SIZE=size), batch.count, size, arguments
    )
