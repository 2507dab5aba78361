"""The plan for an LU factorisation that no team can hold.

The columns are halved until one launch can factor them, with a triangular solve and a product
between two halves. Each panel's swaps are made at once, in place, along the whole rows.
"""

from dataclasses import replace
from typing import NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.memos import memo
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.records import record
from anyblas._core.structure import Kind
from anyblas._core.target import Capability, Target
from anyblas._core.types import DType
from anyblas._core.workspace import Workspace
from anyblas._families.common.mailbox import can_cooperate, cooperating
from anyblas._families.common.sizes import bits_to_cover, ceil_div, fitted_group_size
from anyblas._families.common.staging import is_large_batch
from anyblas._families.factorisation.blocks import halves, triangular_solve
from anyblas._families.factorisation.panels import PanelShape
from anyblas._families.factorisation.teams import ByTeams, TeamKernel
from anyblas._families.gemm.operations import MatrixProduct
from anyblas._families.level1.operations import Copy
from anyblas._families.lu.operations import LU
from anyblas._families.planning import Step, Steps

TEAMS = TeamKernel("lu/lu_team.cl", "lu_team", rotates=True)

_MOST_SWAPS = 64
#: Without shuffles, each thread's candidate for the pivot passes through local memory.
_CANDIDATE_BYTES = 16


class RowSwaps(NamedTuple):
    swaps: int
    columns: int
    gap_start: int
    gap_length: int
    move_bits: int
    column_bits: int
    along_rows: bool


def pivoting(
    batch: Batch, pivots: Operand | None = None, first_row: int = 0, *, exchanges: bool = True
) -> Arguments:
    return {"pivots": batch.memory(pivots), "first_row": first_row, "exchanges": exchanges}


def wants_row_major(a: Operand, target: Target) -> bool:
    """Whether its swaps would come from memory, where each must then be a contiguous run."""
    return 2 * a.shape[-2] * a.shape[-1] * a.dtype.itemsize > target.cache_bytes and (
        a.shape[-1] > _MOST_SWAPS
    )


def blocked_lu(lu: LU, target: Target, workspace: Workspace) -> Steps:
    out, a, (rows, columns) = lu.out, lu.a, lu.a.shape[-2:]
    is_in_place = a.is_view_of(out)
    if lu.exchanges and wants_row_major(out, target) and not (out.is_along_rows or is_in_place):
        out = workspace.packed(out.shape, out.dtype)
    if a.conjugated or not is_in_place:
        yield Copy(out=out, x=a)
    steps, rest = range(min(rows, columns)), range(rows, columns)
    yield from _Halving(replace(lu, out=out), target, workspace).steps(steps)
    if rest:
        upper = out.part(-1, rest)
        yield triangular_solve(upper, out.part(-1, steps), Kind.UNIT, "L", upper)
    if out is not lu.out:
        yield Copy(out=lu.out, x=out)


@memo
def _panel_shapes(target: Target, dtype: DType) -> list[tuple[PanelShape, bool]]:
    """In order of preference, each with whether several groups may cooperate."""
    thread_bytes = 1 if Capability.SHUFFLE in target.capabilities else _CANDIDATE_BYTES
    return [
        (PanelShape.of(each, dtype, target, thread_bytes), each.get("cooperates", False))
        for each in _tuning.parameters(target, dtype, "lu_panel")["shapes"]
    ]


@record
class _Halving:
    #: It is worked in `out`.
    lu: LU
    target: Target
    workspace: Workspace

    def steps(self, columns: range) -> Steps:
        """Factor those columns, from the diagonal down."""
        out, start = self.lu.out, columns.start
        with self.workspace.scope():
            if panel := self._panel(columns):
                yield from panel
                return
        left, right = (range(start + x.start, start + x.stop) for x in halves(len(columns)))
        below = range(right.start, out.shape[-2])
        upper, rest = out.block(left, right), out.block(below, right)
        yield from self.steps(left)
        yield triangular_solve(upper, out.block(left, left), Kind.UNIT, "L", upper)
        yield MatrixProduct(rest, -1, out.block(below, left), upper, 1, rest)
        yield from self.steps(right)

    def _panel(self, columns: range) -> list[Step]:
        """The steps for columns that one launch can factor, or else none."""
        lu, target, rows = self.lu, self.target, range(columns.start, self.lu.out.shape[-2])
        batch, panel = Batch(lu.batch, lu.out.dtype), lu.out.block(rows, columns)
        pivots = lu.pivots and lu.pivots.part(-1, columns)
        arguments = pivoting(batch, pivots, lu.first_row + rows.start, exchanges=lu.exchanges)
        shape = self._shape_for(len(rows), batch)
        if shape is None or is_large_batch(batch, target):
            teams = ByTeams(TEAMS, panel, panel, len(columns))
            if launch := teams.launch(target, arguments, INVERTS=False):
                return [launch, *self._swaps(columns, gap=columns)]
        if shape is None:
            tall = _tall_panel(panel, arguments, target)
            return [tall, *self._swaps(columns, gap=columns)] if tall else []
        if len(columns) > shape.width:
            return []

        groups, arguments["mailbox"] = shape.groups_for(len(rows)), batch.memory(None)
        launch = shape.launch("lu/lu_panel.cl", panel, panel, 0, arguments, COOPERATES=groups > 1)
        posted = groups * (shape.width + 2)
        steps = cooperating(launch, batch, posted, self.workspace) if groups > 1 else [launch]
        return [*steps, *self._swaps(columns, gap=range(0))]

    def _shape_for(self, rows: int, batch: Batch) -> PanelShape | None:
        for shape, cooperates in _panel_shapes(self.target, batch.dtype):
            groups = shape.groups_for(rows)
            may_share = cooperates and groups <= shape.group_size
            if groups == 1 or (may_share and can_cooperate(batch.count * groups, self.target)):
                return shape
        return None

    def _swaps(self, columns: range, gap: range) -> list[Launch]:
        """Make the swaps that those columns chose, in all but the columns of the gap."""
        lu, (height, width) = self.lu, self.lu.out.shape[-2:]
        if not (lu.exchanges and lu.pivots) or width == len(gap):
            return []
        batch = Batch(lu.batch, lu.out.dtype)
        tuning = _tuning.parameters(self.target, batch.dtype, "swap_rows")
        size, loads = fitted_group_size(tuning, self.target), tuning["loads"]
        kernel = batch.kernel(
            "lu/swap_rows.cl", GROUP_SIZE=size, LOADS=loads, MOST_SWAPS=_MOST_SWAPS
        )
        launches = []
        for first in columns[::_MOST_SWAPS]:
            own = range(first, min(first + _MOST_SWAPS, columns.stop))
            move_bits = bits_to_cover(2 * len(own), 2 * _MOST_SWAPS)
            column_bits = (size * loads).bit_length() - 1 - move_bits
            work = RowSwaps(
                swaps=len(own),
                columns=width - len(gap),
                gap_start=gap.start,
                gap_length=len(gap),
                move_bits=move_bits,
                column_bits=column_bits,
                along_rows=lu.out.is_along_rows,
            )
            arguments: Arguments = {
                "batch": batch,
                "work": work,
                "out": batch.memory(lu.out.part(-2, range(first, height))),
                "pivots": batch.memory(lu.pivots.part(-1, own)),
                "first_row": lu.first_row + first,
            }
            groups = batch.count * ceil_div(work.columns, 1 << column_bits)
            launches.append(Launch(kernel, groups, size, arguments))
        return launches


def _tall_panel(panel: Operand, arguments: Arguments, target: Target) -> Launch | None:
    """The factorisation in global memory, if the panel is narrow enough."""
    batch, (rows, columns) = Batch(panel.shape[:-2], panel.dtype), panel.shape[-2:]
    tuning = _tuning.parameters(target, batch.dtype, "tall_panels")
    if columns > tuning["widest"]:
        return None
    size = fitted_group_size(tuning, target)
    kernel = batch.kernel("lu/lu_tall.cl", GROUP_SIZE=size, WIDEST=tuning["widest"])
    own: Arguments = {"batch": batch, "rows": rows, "columns": columns, "out": batch.memory(panel)}
    return Launch(kernel, batch.count, size, own | arguments)
