"""Plans for systems of a few bands, short or long. See gbsv_narrow.cl."""

from typing import NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.types import INT32
from anyblas._core.workspace import Workspace
from anyblas._families.common.sizes import ceil_div, fitted_group_size, round_up
from anyblas._families.common.staging import local_bytes_of
from anyblas._families.level1.elementwise import thread_per_item

#: The kernel has parameters for so many diagonals.
MOST_DIAGONALS = 5
#: The local memory that says where a task's rows lie.
_TASK_BYTES = 64


class Narrow(NamedTuple):
    order: int
    rows: int
    partitions: int
    items: int
    pitch: int
    a_along: bool
    b_along: bool
    out_along: bool


class Level(NamedTuple):
    order: int
    rows: int
    partitions: int
    spacing: int
    runs: int
    goes_up: bool
    goes_down: bool


def solve_narrow(
    out: Operand,
    diagonals: list[Operand | None],
    below: int,
    b: Operand,
    info: Operand,
    target: Target,
    workspace: Workspace,
) -> list[Launch]:
    """Each item has one right-hand side. The diagonals go from the lowest, and are at least two."""
    batch, order, bands = Batch(out.shape[:-1], out.dtype), out.shape[-1], len(diagonals) - 1
    tuning = _tuning.parameters(target, out.dtype, "gbsv_narrow")
    size = fitted_group_size(tuning, target)
    stage = (
        min(tuning["local_bytes"], local_bytes_of(target) - size * _TASK_BYTES)
        // out.dtype.itemsize
    )
    is_whole = order <= tuning["longest_whole"] and order * (bands + 2) < stage
    rows = order if is_whole else tuning["rows"]
    partitions, pitch = ceil_div(order, rows), rows * (bands + 2) | 1
    items = min(stage // pitch, size)
    items -= items % target.warp_size if items > target.warp_size else 0
    main = diagonals[below]
    assert main
    sides = main.is_along_rows, b.is_along_rows, out.is_along_rows
    shape = {"BELOW": below, "ABOVE": bands - below}
    constants = {"GROUP_SIZE": size, "STAGE": stage, **shape}
    constants["MOST_ITEMS"] = min(round_up(items, target.warp_size), size)
    given = [*diagonals, *[None] * (MOST_DIAGONALS - len(diagonals))]

    def launch(failures: Operand | None, *reduced: Operand | None, substitutes: bool) -> Launch:
        memories = {"out": out, "b": b} | {f"a{e}": each for e, each in enumerate(given)}
        others = zip(("failures", "equations", "ends"), (failures, *reduced), strict=True)
        arguments: Arguments = {
            "batch": batch,
            "work": Narrow(order, rows, partitions, items, pitch, *sides),
            **{name: batch.memory(each) for name, each in (*memories.items(), *others)},
        }
        kernel = batch.kernel(
            "band/gbsv_narrow.cl", PARTITIONS=not is_whole, SUBSTITUTES=substitutes, **constants
        )
        return Launch(kernel, ceil_div(batch.count * partitions, items), size, arguments)

    if is_whole:
        return [launch(info, None, None, substitutes=True)]
    equations = workspace.dense((*batch.shape, partitions * bands * (3 * bands + 1)), out.dtype)
    ends = workspace.dense((*batch.shape, (partitions + 1) * bands), out.dtype)
    failures, fan_in = workspace.dense((*batch.shape, partitions), INT32), tuning["fan_in"]

    def level(spacing: int, *, goes_up: bool, goes_down: bool) -> Launch:
        runs = ceil_div(partitions, spacing * fan_in)
        memories = {"equations": equations, "ends": ends, "failures": failures, "info": info}
        arguments: Arguments = {
            "level": Level(order, rows, partitions, spacing, runs, goes_up, goes_down)
        }
        arguments |= {name: batch.memory(each) for name, each in memories.items()}
        return thread_per_item(
            "band/gbsv_merge.cl",
            "gbsv_merge",
            batch,
            target,
            arguments,
            runs,
            FAN_IN=fan_in,
            **shape,
        )

    spacings = [1]
    while spacings[-1] * fan_in < partitions:
        spacings.append(spacings[-1] * fan_in)
    *lower, top = spacings
    return [
        launch(failures, equations, ends, substitutes=False),
        *(level(each, goes_up=True, goes_down=False) for each in lower),
        level(top, goes_up=True, goes_down=True),
        *(level(each, goes_up=False, goes_down=True) for each in reversed(lower)),
        launch(None, equations, ends, substitutes=True),
    ]
