"""Plans for triangular solves with one right-hand side. See trsv.h."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Argument, Batch
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.records import record
from anyblas._core.structure import Kind, Storage
from anyblas._core.target import Capability, Target
from anyblas._core.types import accumulator_of
from anyblas._core.workspace import Workspace
from anyblas._families.common.mailbox import new_mailbox
from anyblas._families.common.matrices import Matrix, is_huge
from anyblas._families.common.sizes import ceil_div, fitted_group_size
from anyblas._families.planning import Step, planner
from anyblas._families.trsv.operations import Solve
from anyblas._families.trsv.sweep import Pass, sweep

#: Up to this order a thread alone solves a system as soon as a group does.
_TINY_ORDER = 4
#: Systems with rows up to this long suit single threads, given this many of them for each unit.
_SHORT_ROW, _MANY_PER_UNIT = 32, 16
#: Up to this many blocks, one group is done before a chain of groups has begun.
_FEW_BLOCKS = 2


class Panel(NamedTuple):
    begin: int
    end: int
    updated_blocks: int


@record
class _System:
    """A batch of solves, reversed if need be so that the triangle is the lower."""

    batch: Batch
    matrix: Matrix
    out: Operand
    x: Operand
    unit_diagonal: bool

    def launch(self, file: str, groups: int, constants: dict[str, Any], **more: Argument) -> Launch:
        batch = self.batch
        arguments = {
            "batch": batch,
            "region": self.matrix.region,
            "unit_diagonal": self.unit_diagonal,
            "out": batch.memory(self.out),
            "a": self.matrix.memory(batch),
            "x": batch.memory(self.x),
            **more,
        }
        kernel = batch.kernel(file, IS_HUGE=is_huge([self.matrix]), **constants)
        return Launch(kernel, groups, constants["GROUP_SIZE"], arguments)

    def solved(self, workspace: Workspace) -> Argument:
        """Where the solution is kept in the accumulator's type."""
        out, dtype = self.out, accumulator_of(self.out.dtype)
        return self.batch.memory(out if dtype == out.dtype else workspace.dense(out.shape, dtype))


@planner
def plan_solve(solve: Solve, target: Target, workspace: Workspace) -> Sequence[Step]:
    solve = collapse_batch(solve, solve.out.rank - 1)
    matrix, out, x = Matrix.of(solve.a, solve.structure), solve.out, solve.x
    if solve.transposed:
        matrix = matrix.transposed()
    if matrix.region.above > 0:
        matrix, out, x = matrix.reversed(), out.reversed(), x.reversed()
    batch = Batch(out.shape[:-1], out.dtype)
    system = _System(batch, matrix, out, x, solve.structure.kind is Kind.UNIT)

    tuning = _tuning.parameters(target, out.dtype, "solve")
    group_size, order = fitted_group_size(tuning, target), matrix.region.rows
    are_many = batch.count >= _MANY_PER_UNIT * target.units
    is_long_band = solve.structure.storage is Storage.BAND and order > _SHORT_ROW
    if are_many and is_long_band:
        unit = system.unit_diagonal
        if launch := sweep(Pass.SUBSTITUTES, out, matrix, x, target, unit_diagonal=unit):
            return [launch]
    if order <= _TINY_ORDER or (are_many and matrix.region.width <= _SHORT_ROW):
        size = min(group_size, tuning["thread_each_group_size"])
        groups, solved = ceil_div(batch.count, size), system.solved(workspace)
        return [system.launch("trsv/trsv_threads.cl", groups, {"GROUP_SIZE": size}, solved=solved)]

    block = tuning["block"]
    while 2 * block**2 * accumulator_of(out.dtype).itemsize > target.local_bytes:
        block //= 2
    constants = {"GROUP_SIZE": group_size, "BLOCK": block, "LOADS": min(tuning["loads"], block)}
    fills_device = batch.count >= target.units
    can_chain = Capability.CHAINS in target.capabilities
    if can_chain and order > _FEW_BLOCKS * block and not fills_device:
        return _chained(system, constants | {"PATIENCE": tuning["patience"]}, workspace)
    is_narrow = matrix.region.width <= tuning["panel"]
    return _by_panels(
        system, constants, order if fills_device or is_narrow else tuning["panel"], workspace
    )


def _by_panels(
    system: _System, constants: dict[str, Any], width: int, workspace: Workspace
) -> list[Launch]:
    order, count = system.matrix.region.rows, system.batch.count
    shared = {"along_rows": system.matrix.is_along_rows, "solved_values": system.solved(workspace)}

    def launch(begin: int, end: int, blocks: int) -> Launch:
        groups, panel = count * max(blocks, 1), Panel(begin, end, blocks)
        return system.launch("trsv/trsv_panels.cl", groups, constants, **shared, panel=panel)

    launches = []
    for begin in range(0, order, width):
        end = min(begin + width, order)
        launches.append(launch(begin, end, 0))
        # The first update also carries every later right-hand side over, even beyond a band.
        rows = min(order - end, system.matrix.region.below if begin else order)
        if rows:
            launches.append(launch(begin, end, ceil_div(rows, constants["BLOCK"])))
    return launches


def _chained(system: _System, constants: dict[str, Any], workspace: Workspace) -> list[Step]:
    batch, matrix = system.batch, system.matrix
    clearing, mailbox = new_mailbox(batch, matrix.region.rows, workspace)
    groups = batch.count * ceil_div(matrix.region.rows, constants["BLOCK"])
    arguments = {"along_rows": matrix.is_along_rows, **mailbox}
    return [clearing, system.launch("trsv/trsv_chained.cu", groups, constants, **arguments)]
