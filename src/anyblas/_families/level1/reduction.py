"""Plans for reducing vectors to single values. See reduce.cl and reduce_across.cl."""

from typing import NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.records import record
from anyblas._core.target import Target
from anyblas._core.types import INT8, INT32
from anyblas._core.workspace import Workspace
from anyblas._families.common.sizes import (
    bits_to_cover,
    ceil_div,
    fitted_group_size,
    group_constants,
    pack_length,
)
from anyblas._families.level1.operations import Reduce, Reduction
from anyblas._families.planning import planner

_KINDS = {
    Reduction.DOT: "DOT",
    Reduction.SUM: "SUM",
    Reduction.NORM: "NORM",
    Reduction.INDEX_OF_LARGEST: "INDEX",
    Reduction.INDEX_OF_SMALLEST: "INDEX",
}
_PARTIAL_BYTES = 32
#: A second launch costs more than this many rounds do.
_UNSLICED_ROUNDS = 4
#: A thread adds the sums of its rounds in one chain, whose rounding error grows with its length.
_MOST_ROUNDS = 128
#: A team grows if it would take more rounds than this.
_TEAM_ROUNDS = 16
#: Neighbouring threads read at least a sector of memory, and gain little from more than this.
_LEAST_LANE_BYTES, _MOST_LANE_BYTES = 32, 256


class Options(NamedTuple):
    of_magnitudes: bool
    seeks_smallest: bool
    first_index: int
    is_narrow: bool


@record
class _Sharing:
    """How a kernel shares out a batch of vectors."""

    file: str
    constants: dict[str, int]
    groups: int
    slices: int
    arguments: Arguments


@planner
def plan_reduce(reduce: Reduce, target: Target, workspace: Workspace) -> list[Launch]:
    reduce = collapse_batch(reduce, reduce.out.rank)
    x, y = reduce.x, reduce.y
    batch = Batch(reduce.out.shape, x.dtype)
    is_across = batch.shape[-1] > 1 and 0 < abs(x.strides[-2]) < abs(x.strides[-1])
    sharing = _across(batch, x, target) if is_across else _along(batch, x, y, target)
    slices, kind = sharing.slices, _KINDS[reduce.kind]

    partials = None
    if slices > 1:
        partials = workspace.dense((*batch.shape, slices * _PARTIAL_BYTES), INT8)
    common: Arguments = {
        "batch": batch,
        "out": batch.memory(reduce.out),
        "partials": batch.memory(partials),
        "options": Options(
            of_magnitudes=reduce.of_magnitudes,
            seeks_smallest=reduce.kind is Reduction.INDEX_OF_SMALLEST,
            first_index=reduce.first_index,
            is_narrow=reduce.out.dtype == INT32,
        ),
        "slices": slices,
    }
    vectors: Arguments = {"x": batch.memory(x), "y": batch.memory(y), "length": x.shape[-1]}
    first = Launch(
        batch.kernel(sharing.file, **sharing.constants, KIND=kind),
        sharing.groups,
        sharing.constants["GROUP_SIZE"],
        common | vectors | sharing.arguments,
    )
    if slices == 1:
        return [first]
    constants = _constants_along(batch, target)
    size = constants["GROUP_SIZE"]
    team_bits = bits_to_cover(slices, size)
    kernel = batch.kernel("level1/reduce.cl", "reduce_partials", **constants, KIND=kind)
    groups = ceil_div(batch.count << team_bits, size)
    return [first, Launch(kernel, groups, size, {**common, "team_bits": team_bits})]


def _slices(rounds: int, filling: int) -> int:
    """As many as fill the device, or as keep the sums accurate."""
    if rounds <= _UNSLICED_ROUNDS:
        return 1
    return max(min(rounds, filling), ceil_div(rounds, _MOST_ROUNDS))


def _constants_along(batch: Batch, target: Target) -> dict[str, int]:
    tuning = _tuning.parameters(target, batch.dtype, "reduce")
    return group_constants(tuning, target) | {"PACKS": tuning["packs"]}


def _along(batch: Batch, x: Operand, y: Operand | None, target: Target) -> _Sharing:
    constants = _constants_along(batch, target)
    shares = ceil_div(x.shape[-1], constants["PACKS"] * pack_length(x.dtype))
    wanted = target.units * _tuning.parameters(target, x.dtype, "reduce")["threads_per_unit"]
    # A team within one warp needs no barriers, so that serves where there are vectors enough.
    enough = max(target.warp_size, 2 * wanted // batch.count, shares // _TEAM_ROUNDS)
    team_bits = bits_to_cover(min(shares, enough), constants["GROUP_SIZE"])
    slices = _slices(ceil_div(shares, 1 << team_bits), wanted // (batch.count << team_bits))
    groups = ceil_div(batch.count * slices << team_bits, constants["GROUP_SIZE"])
    packed = x.is_packed(-1) and (y is None or y.is_packed(-1))
    arguments: Arguments = {"packed": packed, "team_bits": team_bits}
    return _Sharing("level1/reduce.cl", constants, groups, slices, arguments)


def _across(batch: Batch, x: Operand, target: Target) -> _Sharing:
    tuning = _tuning.parameters(target, x.dtype, "reduce_across")
    size, itemsize = fitted_group_size(tuning, target), x.dtype.itemsize
    wanted = max(1, target.units * tuning["threads_per_unit"] // size)
    # Fewer lanes make more groups, which can spare the slicing.
    lanes = _MOST_LANE_BYTES // itemsize
    while lanes * itemsize > _LEAST_LANE_BYTES and 2 * batch.count < wanted * lanes:
        lanes //= 2
    if batch.shape[-1] * itemsize <= _MOST_LANE_BYTES:  # Then a group reads one run of memory.
        lanes = batch.shape[-1]
    shares = max(1, ceil_div(x.shape[-1], tuning["loads"]))
    layers = max(1, min(size // lanes, shares))
    lanes = min(lanes, size) if layers < shares else size // layers
    blocks = ceil_div(batch.count, lanes)
    slices = _slices(ceil_div(shares, layers), wanted // blocks if 2 * blocks < wanted else 1)
    constants = {"GROUP_SIZE": size, "LOADS": tuning["loads"]}
    arguments: Arguments = {"blocks": blocks, "lanes": lanes, "layers": layers}
    return _Sharing("level1/reduce_across.cl", constants, blocks * slices, slices, arguments)
