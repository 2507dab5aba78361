"""Plans for reducing vectors to single values. See reduce.cl."""

from typing import NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Argument, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.types import INT8, INT32
from anyblas._core.workspace import Workspace
from anyblas._families.common.sizes import bits_to_cover, ceil_div, fitted_group_size, pack_length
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


class Options(NamedTuple):
    of_magnitudes: bool
    seeks_smallest: bool
    first_index: int
    is_narrow: bool


@planner
def plan_reduce(reduce: Reduce, target: Target, workspace: Workspace) -> list[Launch]:
    reduce = collapse_batch(reduce, reduce.out.rank)
    x, y = reduce.x, reduce.y
    batch, length = Batch(reduce.out.shape, x.dtype), x.shape[-1]
    tuning = _tuning.parameters(target, x.dtype, "reduce")
    group_size = fitted_group_size(tuning, target)
    packs = tuning["packs"]

    # Where the batch is the faster axis in memory, neighbouring threads take different vectors.
    across = batch.shape[-1] if 0 < abs(x.strides[-2]) < abs(x.strides[-1]) else 1
    shares = ceil_div(length, packs * pack_length(x.dtype))
    team_bits = bits_to_cover(shares, max(1, group_size >> bits_to_cover(across, group_size)))
    rounds = ceil_div(shares, 1 << team_bits)
    slices = min(rounds, target.units * tuning["threads_per_unit"] // (batch.count << team_bits))
    slices = 1 if rounds <= _UNSLICED_ROUNDS else max(slices, ceil_div(rounds, _MOST_ROUNDS))

    partials = None
    if slices > 1:
        partials = workspace.dense((*batch.shape, slices * _PARTIAL_BYTES), INT8)

    options = Options(
        of_magnitudes=reduce.of_magnitudes,
        seeks_smallest=reduce.kind is Reduction.INDEX_OF_SMALLEST,
        first_index=reduce.first_index,
        is_narrow=reduce.out.dtype == INT32,
    )

    def launch(entry: str, teams: int, team_bits: int, **arguments: Argument) -> Launch:
        return Launch(
            batch.kernel(
                "level1/reduce.cl",
                entry,
                GROUP_SIZE=group_size,
                PACKS=packs,
                KIND=_KINDS[reduce.kind],
            ),
            groups=ceil_div(teams << team_bits, group_size),
            group_size=group_size,
            arguments={
                "batch": batch,
                "out": batch.memory(reduce.out),
                "partials": batch.memory(partials),
                "options": options,
                "slices": slices,
                "team_bits": team_bits,
                **arguments,
            },
        )

    first = launch(
        "reduce",
        batch.count * slices,
        team_bits,
        x=batch.memory(x),
        y=batch.memory(y),
        length=length,
        packed=x.is_packed(-1) and (y is None or y.is_packed(-1)),
    )
    if slices == 1:
        return [first]
    return [first, launch("reduce_partials", batch.count, bits_to_cover(slices, group_size))]
