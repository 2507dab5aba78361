"""Plans for the product of a matrix and a vector. See gemv.h."""

from enum import IntEnum
from typing import Any, NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.plan import Launch
from anyblas._core.records import record
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.common.epilogue import Epilogue
from anyblas._families.common.sizes import (
    bits_to_cover,
    ceil_div,
    fitted_group_size,
    longest_chain,
    pack_length,
    round_up,
)
from anyblas._families.gemv.operations import MatrixVector
from anyblas._families.planning import planner
from anyblas._tuning import Tuning

#: A second launch costs more than this many rounds do.
_UNSLICED_ROUNDS = 4
#: The fewest lanes whose packs make an efficient read of memory.
_LEAST_LANES = 4
#: The share of the wanted threads that counts as enough.
_NEARLY_FULL = 0.9


class Packed(IntEnum):
    """Which operands gemv_rows.cl reads in packs."""

    NEITHER = 0
    MATRIX = 1
    BOTH = 2


class GemvWork(NamedTuple):
    depth: int
    slice_depth: int
    blocks: int
    team_bits: int


@record
class _Teams:
    """How a kernel shares out a batch of matrices."""

    blocks: int
    team_bits: int
    #: The columns that a team takes in one round, and those that each of its threads does.
    round_depth: int
    thread_depth: int
    constants: dict[str, Any]
    arguments: Arguments


@planner
def plan_matrix_vector(product: MatrixVector, target: Target, workspace: Workspace) -> list[Launch]:
    product = collapse_batch(product, product.out.rank - 1)
    a, out = product.a, product.out
    batch, depth = Batch(out.shape[:-1], a.dtype), a.shape[-1]
    by_rows = a.is_along_rows
    name = "gemv_rows" if by_rows else "gemv_columns"
    sections = [name]
    if not a.is_packed(-1 if by_rows else -2):
        sections.append("gemv_unaligned_rows" if by_rows else "gemv_unaligned_columns")
    tuning = _tuning.parameters(target, a.dtype, *sections)
    group_size = fitted_group_size(tuning, target)
    wanted_threads = target.units * tuning["threads_per_unit"]
    share_out = _teams_along_rows if by_rows else _teams_down_columns
    teams = share_out(batch, product, tuning, group_size, wanted_threads)

    threads = batch.count * teams.blocks << teams.team_bits
    rounds = ceil_div(depth, teams.round_depth)
    slices = 1 if rounds <= _UNSLICED_ROUNDS else max(1, min(rounds, wanted_threads // threads))
    if chain := longest_chain(a.dtype):
        slices = max(slices, ceil_div(rounds * teams.thread_depth, chain))
    slice_depth = round_up(ceil_div(max(depth, 1), slices), teams.round_depth)
    slices = ceil_div(max(depth, 1), slice_depth)

    epilogue = Epilogue.of_vectors(
        batch, out, product.alpha if depth else 0, product.beta, product.y
    )
    epilogue, summing = epilogue.sliced(slices, target, workspace)
    kernel = batch.kernel(
        f"gemv/{name}.cl", OUTPUT=epilogue.out.dtype, GROUP_SIZE=group_size, **teams.constants
    )
    arguments: Arguments = {
        **epilogue.arguments,
        "work": GemvWork(depth, slice_depth, teams.blocks, teams.team_bits),
        "a": batch.memory(a),
        "x": batch.memory(product.x),
        **teams.arguments,
    }
    return [Launch(kernel, ceil_div(threads * slices, group_size), group_size, arguments), *summing]


def _teams_along_rows(
    batch: Batch, product: MatrixVector, tuning: Tuning, group_size: int, wanted_threads: int
) -> _Teams:
    a, (rows, depth) = product.a, product.a.shape[-2:]
    packed = Packed.NEITHER
    if a.is_packed(-1):
        packed = Packed.BOTH if product.x.is_packed(-1) else Packed.MATRIX
    thread_rows = tuning["rows"] if rows >= tuning["rows"] else 1
    blocks, packs = ceil_div(rows, thread_rows), ceil_div(depth, pack_length(a.dtype))
    # Small teams spend less on merging, so they are as small as leaves the device busy.
    needed = ceil_div(wanted_threads, batch.count * blocks)
    rounds = tuning["rounds"]
    if packs < group_size * rounds and (thread_rows == 1 or packed is Packed.NEITHER):
        rounds = tuning["short_rounds"]
    size = max(ceil_div(packs, rounds), min(packs, max(needed, tuning["least_lanes"])))
    team_bits = bits_to_cover(size, group_size)
    return _Teams(
        blocks=blocks,
        team_bits=team_bits,
        round_depth=pack_length(a.dtype) << team_bits,
        thread_depth=pack_length(a.dtype),
        constants={"ROWS": thread_rows},
        arguments={"packed": packed},
    )


def _teams_down_columns(
    batch: Batch, product: MatrixVector, tuning: Tuning, group_size: int, wanted_threads: int
) -> _Teams:
    a, (rows, depth), pack = product.a, product.a.shape[-2:], pack_length(batch.dtype)
    is_packed = a.is_packed(-2)
    share = pack if is_packed else tuning["rows"]
    shares, least_lanes = ceil_div(rows, share), _LEAST_LANES * (1 if is_packed else pack)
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
        thread_depth=tuning["loads"],
        constants={"PACKED": is_packed, "ROWS": share, "LOADS": tuning["loads"]},
        arguments={"lane_bits": lane_bits},
    )
