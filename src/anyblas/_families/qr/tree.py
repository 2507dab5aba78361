"""Plans for tall matrices, by a tree of QR factorisations.

Each level factors blocks of rows apart, and stacks their R's for the next. That is as stable as one
factorisation, and reads the matrix once.
"""

from dataclasses import replace

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.operand import Operand
from anyblas._core.operation import Operation
from anyblas._core.structure import Structure
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.common.sizes import ceil_div
from anyblas._families.factorisation.panels import PanelShape
from anyblas._families.level1.operations import Copy
from anyblas._families.planning import Step, Steps
from anyblas._families.qr.operations import QR
from anyblas._families.qr.panels import (
    LEAST_FAN_IN,
    Block,
    factor_blocks,
    narrowest_block,
    panel_blocks,
    reflect_blocks,
)
from anyblas._families.rank_update.planner import expand_part

#: A wide level's blocks are copied in this many turns, which keeps workspace below the operands.
_TURNS = 2


def tree_panel(qr: QR, block: Block, target: Target, workspace: Workspace) -> list[Step]:
    """The factorisation of a tall panel, by the tree's Q and the reflectors that stand for it."""
    out, (*items, _, columns) = qr.out, qr.out.shape
    q, r = workspace.like(out), workspace.dense((*items, columns, columns), out.dtype)
    steps = [*_orthonormalise(q, r, qr.a, block, target, workspace)]
    batch = Batch(qr.batch, out.dtype)
    more: Arguments = {"r": batch.memory(r), "taus": batch.memory(qr.taus)}
    return [*steps, _rebuilding_shape(out, target).launch("qr/orhr_col.cl", out, q, columns, more)]


def _rebuilding_shape(a: Operand, target: Target) -> PanelShape:
    return PanelShape.of(_tuning.parameters(target, a.dtype, "orhr_col"), a.dtype, target)


def widest_tree_panel(a: Operand, target: Target) -> int:
    return min(_rebuilding_shape(a, target).width, panel_blocks(target, a.dtype)[-1].width)


def _orthonormalise(
    q: Operand, r: Operand, a: Operand, block: Block, target: Target, workspace: Workspace
) -> Steps:
    """a = q r. Each block's reflectors lie in q, until its rows of q replace them."""
    *items, rows, columns = a.shape
    stacked_rows = ceil_div(rows, block.height) * columns
    taus = workspace.dense((*items, stacked_rows), a.dtype)
    stacked = None
    if rows > block.height:
        stacked = workspace.dense((*items, stacked_rows, columns), a.dtype)
    yield factor_blocks(block, a, columns, out=q, taus=taus, r=stacked or r)
    if stacked:
        yield from _orthonormalise(stacked, r, stacked, block, target, workspace)
    yield reflect_blocks(block, q, q, taus, stacked, target)


def shortened_fit(fit: Operation, b: Operand, target: Target, workspace: Workspace) -> list[Step]:
    """One level of the tree, and the shorter problem that is left. Nothing, unless it is tall."""
    a = fit.operands["a"]
    *items, rows, columns = a.shape
    width, blocks = columns + b.shape[-1], panel_blocks(target, a.dtype)
    if block := narrowest_block(width, a.dtype, target):
        if rows <= block.height:
            return []
        stacked = workspace.dense((*items, ceil_div(rows, block.height) * columns, width), a.dtype)
        return [factor_blocks(block, a, columns, b=b, r=stacked), _fit_to(stacked, fit)]

    # Wider blocks are a batch of factorisations, each as tall as lets one group hold its panels.
    usual = next(x.height for x in blocks if x.width >= widest_tree_panel(a, target))
    least = max(usual, LEAST_FAN_IN * columns)
    height = min((x.height for x in blocks if x.height >= least), default=rows)
    if rows < _TURNS * LEAST_FAN_IN * height:
        return []
    count, left_over = divmod(rows, height)
    stacked = workspace.packed((*items, count * columns + left_over, width), a.dtype)
    tail, stacked_tail = (range(size - left_over, size) for size in (rows, stacked.shape[-2]))
    steps = side_by_side(stacked.part(-2, stacked_tail), a.part(-2, tail), b.part(-2, tail))
    turn = ceil_div(count, _TURNS)
    upper = replace(Structure.general(columns, width), below=0)
    copies = workspace.packed((*items, turn, height, width), a.dtype)
    taus = workspace.dense((*items, turn, columns), a.dtype)
    for first in range(0, count, turn):
        own = range(count)[first : first + turn]
        both = copies.part(-3, range(len(own)))
        steps += side_by_side(both, a.row_blocks(own, height), b.row_blocks(own, height))
        steps.append(QR(both, both, taus.part(-2, range(len(own)))))
        r = both.part(-2, range(columns))
        steps += expand_part(stacked.row_blocks(own, columns), r, upper, target)
    return [*steps, _fit_to(stacked, fit)]


def side_by_side(both: Operand, a: Operand, b: Operand) -> list[Step]:
    left, right = _split(both, a.shape[-1])
    return [Copy(out=left, x=a), Copy(out=right, x=b)]


def _split(both: Operand, columns: int) -> tuple[Operand, Operand]:
    return both.part(-1, range(columns)), both.part(-1, range(columns, both.shape[-1]))


def _fit_to(both: Operand, fit: Operation) -> Operation:
    a, b = _split(both, fit.operands["a"].shape[-1])
    return fit.with_fields({"a": a, "b": b})
