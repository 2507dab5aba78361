"""Plans for the product of a matrix and a vector. See gemv.h."""

from dataclasses import dataclass
from typing import Any

from anyblas import _tuning
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand, Scratch
from anyblas._core.operations import MatrixVector
from anyblas._core.plan import Argument, Launch, Target
from anyblas._planners.arguments import (
    Batch,
    bits_to_cover,
    ceil_div,
    fitted_group_size,
    pack_length,
    round_up,
)
from anyblas._planners.results import Result

#: A second launch costs more than this many rounds do.
_UNSLICED_ROUNDS = 4
#: The fewest lanes whose packs make an efficient read of memory.
_LEAST_LANES = 4
#: The share of the wanted threads that counts as enough.
_NEARLY_FULL = 0.9


@dataclass(frozen=True)
class _Teams:
    """How a kernel shares out a batch of matrices."""

    blocks: int
    team_bits: int
    #: The columns that a team takes in one round.
    round_depth: int
    constants: dict[str, Any]
    arguments: dict[str, Argument]


def plan_matrix_vector(product: MatrixVector, target: Target, scratch: Scratch) -> list[Launch]:
    product = collapse_batch(product, product.out.rank - 1)
    a, out = product.a, product.out
    batch, depth = Batch(out.shape[:-1], a.dtype), a.shape[-1]
    by_rows = a.is_along_rows
    family = "gemv_rows" if by_rows else "gemv_columns"
    tuning = _tuning.parameters(target, family, a.dtype)
    if not (by_rows or a.is_packed(-2)):
        tuning |= _tuning.parameters(target, "gemv_unaligned_columns", a.dtype)
    group_size = fitted_group_size(tuning, target)
    wanted_threads = target.units * tuning["threads_per_unit"]
    share_out = _teams_along_rows if by_rows else _teams_down_columns
    teams = share_out(batch, a, tuning, group_size, wanted_threads)

    threads = batch.count * teams.blocks << teams.team_bits
    rounds = ceil_div(depth, teams.round_depth)
    slices = 1 if rounds <= _UNSLICED_ROUNDS else max(1, min(rounds, wanted_threads // threads))
    slice_depth = round_up(ceil_div(max(depth, 1), slices), teams.round_depth)
    slices = ceil_div(max(depth, 1), slice_depth)

    result = Result.of_vectors(batch, out, product.alpha if depth else 0, product.beta, product.y)
    result, summing = result.sliced(slices, target, scratch)
    kernel = batch.kernel(
        f"{family}.cl", family, output=result.out.dtype, GROUP_SIZE=group_size, **teams.constants
    )
    arguments: dict[str, Argument] = {
        **result.arguments,
        "work": (depth, slice_depth, teams.blocks, teams.team_bits),
        "a": batch.memory(a),
        "x": batch.memory(product.x),
        **teams.arguments,
    }
    return [Launch(kernel, ceil_div(threads * slices, group_size), group_size, arguments), *summing]


def _teams_along_rows(
    batch: Batch, a: Operand, tuning: dict[str, Any], group_size: int, wanted_threads: int
) -> _Teams:
    rows, depth = a.shape[-2:]
    blocks, packs = ceil_div(rows, tuning["rows"]), ceil_div(depth, pack_length(a.dtype))
    # Small teams spend less on merging, so they are as small as leaves the device busy.
    needed = ceil_div(wanted_threads, batch.count * blocks)
    size = max(ceil_div(packs, tuning["rounds"]), min(packs, max(needed, _LEAST_LANES)))
    team_bits = bits_to_cover(size, group_size)
    return _Teams(
        blocks=blocks,
        team_bits=team_bits,
        round_depth=pack_length(a.dtype) << team_bits,
        constants={"ROWS": tuning["rows"]},
        arguments={"packed": a.is_packed(-1)},
    )


def _teams_down_columns(
    batch: Batch, a: Operand, tuning: dict[str, Any], group_size: int, wanted_threads: int
) -> _Teams:
    (rows, depth), pack = a.shape[-2:], pack_length(a.dtype)
    share = pack if a.is_packed(-2) else 1
    shares, least_lanes = ceil_div(rows, share), _LEAST_LANES * pack // share
    # Long pieces of columns read best. Shorter ones make more teams, which can spare the slicing.
    lanes = min(tuning["lanes"], group_size)
    filling_lanes = batch.count * shares * group_size / wanted_threads
    if filling_lanes >= least_lanes * _NEARLY_FULL / 2:
        enough = 1 << int(filling_lanes / _NEARLY_FULL).bit_length() - 1
        lanes = max(min(lanes, enough), least_lanes)
    lane_bits = bits_to_cover(shares, min(lanes, group_size))
    layer_bits = bits_to_cover(ceil_div(depth, tuning["loads"]), group_size >> lane_bits)
    return _Teams(
        blocks=ceil_div(shares, 1 << lane_bits),
        team_bits=lane_bits + layer_bits,
        round_depth=tuning["loads"] << layer_bits,
        constants={"PACKED": a.is_packed(-2), "LOADS": tuning["loads"]},
        arguments={"lane_bits": lane_bits},
    )
