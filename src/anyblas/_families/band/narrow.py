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
#: A kernel serves all the whole systems whose orders round up to one multiple of this.
_PLANE_STEP = 16


class Narrow(NamedTuple):
    order: int
    rows: int
    partitions: int
    a_along: bool
    b_along: bool
    out_along: bool


class Level(NamedTuple):
    order: int
    rows: int
    partitions: int
    spacing: int
    runs: int
    along: bool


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
    sections = ["gbsv_narrow", "gbsv_narrow_five"] if bands > 2 else ["gbsv_narrow"]
    tuning = _tuning.parameters(target, out.dtype, *sections)
    size, room = (
        fitted_group_size(tuning, target),
        min(tuning["local_bytes"], local_bytes_of(target)),
    )

    def items_of(plane: int) -> int:
        return int(
            min(room // ((plane * (bands + 2) | 1) * out.dtype.itemsize + _TASK_BYTES), size)
        )

    plane = round_up(order, _PLANE_STEP)
    is_whole = order <= tuning["longest_whole"] and items_of(plane) > 0
    rows, plane = (order, plane) if is_whole else (tuning["rows"],) * 2
    partitions, items = ceil_div(order, rows), items_of(plane)
    items -= items % target.warp_size if items > target.warp_size else 0
    main = diagonals[below]
    assert main
    work = Narrow(order, rows, partitions, main.is_along_rows, b.is_along_rows, out.is_along_rows)
    shape = {"BELOW": below, "ABOVE": bands - below, "FAN_IN": tuning["fan_in"]}
    constants = {"GROUP_SIZE": size, "ITEMS": items, "PLANE": plane, "UNROLLED": tuning["unrolled"]}
    given = [*diagonals, *[None] * (MOST_DIAGONALS - len(diagonals))]

    def launch(failures: Operand | None, *reduced: Operand | None, substitutes: bool) -> Launch:
        memories = {"out": out, "b": b} | {f"a{e}": each for e, each in enumerate(given)}
        others = zip(("failures", "equations", "ends"), (failures, *reduced), strict=True)
        arguments: Arguments = {
            "batch": batch,
            "work": work,
            **{name: batch.memory(each) for name, each in (*memories.items(), *others)},
        }
        passes = {"PARTITIONS": not is_whole, "SUBSTITUTES": substitutes}
        kernel = batch.kernel("band/gbsv_narrow.cl", None, **shape, **constants, **passes)
        return Launch(kernel, ceil_div(batch.count * partitions, items), size, arguments)

    if is_whole:
        return [launch(info, None, None, substitutes=True)]
    ends = workspace.dense((*batch.shape, (partitions + 1) * bands), out.dtype)
    failures = workspace.dense((*batch.shape, partitions), INT32)
    shared = {"ends": ends, "failures": failures, "info": info}
    equations, tree = _merging(batch, work, shape, shared, target, workspace)
    return [
        launch(failures, equations, ends, substitutes=False),
        *tree,
        launch(None, equations, ends, substitutes=True),
    ]


def _merging(
    batch: Batch,
    work: Narrow,
    shape: dict[str, int],
    shared: dict[str, Operand],
    target: Target,
    workspace: Workspace,
    spacing: int = 1,
) -> tuple[Operand, list[Launch]]:
    """Where one level of the tree finds its equations, and the launches up from it and back."""
    bands, fan_in = shape["BELOW"] + shape["ABOVE"], shape["FAN_IN"]
    runs, elements = ceil_div(work.partitions, spacing * fan_in), fan_in * bands * (3 * bands + 1)
    if work.b_along:
        whole = workspace.dense((elements, *batch.shape, runs), batch.dtype)
        down, *items, across = whole.axes
    else:
        whole = workspace.dense((elements, runs, *batch.shape), batch.dtype)
        down, across, *items = whole.axes
    equations = whole.with_axes([*items, down, across])

    def launch(merged: Operand | None, *, up: bool, down: bool) -> Launch:
        memories = {"equations": equations, "merged": merged, **shared}
        arguments: Arguments = {"level": Level(*work[:3], spacing, runs, work.b_along)}
        arguments |= {name: batch.memory(each) for name, each in memories.items()}
        constants = shape | {"GOES_UP": up, "GOES_DOWN": down}
        file = "band/gbsv_merge.cl"
        return thread_per_item(file, "gbsv_merge", batch, target, arguments, runs, **constants)

    if runs == 1:
        return equations, [launch(None, up=True, down=True)]
    merged, higher = _merging(batch, work, shape, shared, target, workspace, spacing * fan_in)
    return equations, [
        launch(merged, up=True, down=False),
        *higher,
        launch(None, up=False, down=True),
    ]
