"""Launches in which teams hold blocks of a matrix for reflectors to act on. See block.h."""

from typing import Any, NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.memos import memo
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.records import record
from anyblas._core.target import Target
from anyblas._core.types import DType
from anyblas._families.common.sizes import bits_to_cover, ceil_div, fitted_group_size, pack_length
from anyblas._families.common.staging import local_bytes_of

#: A level of a tree leaves at most this share of its rows.
LEAST_FAN_IN = 4
#: A thread of qr_panel.cl adds up each column, and each of these sums over the step's own.
_COLUMN_SUMS = 2
_WARP, _FEWEST_LANES, _FEWEST_ROWS = 32, 4, 4


class QrPanel(NamedTuple):
    rows: int
    columns: int
    a_columns: int
    steps: int
    blocks: int


class Reflections(NamedTuple):
    rows: int
    columns: int
    steps: int
    block_rows: int
    given_rows: int
    blocks: int
    pieces: int
    adjoint: bool


@record
class Block:
    layers: int
    lanes: int
    #: What each thread holds.
    rows: int
    columns: int

    @property
    def team(self) -> int:
        return self.layers * self.lanes

    @property
    def height(self) -> int:
        return self.layers * self.rows

    @property
    def width(self) -> int:
        return self.lanes * self.columns

    def local_bytes(self, dtype: DType) -> int:
        """At least what a team takes, in either kernel."""
        a_layer = 2 * (self.rows + pack_length(dtype)) + self.width + 2
        return (self.layers * a_layer + 2 * self.width + 4) * dtype.itemsize

    def constants(self, group_size: int) -> dict[str, Any]:
        shape = {"LAYERS": self.layers, "LANES": self.lanes, "ROWS": self.rows}
        return shape | {"COLUMNS": self.columns, "GROUP_SIZE": group_size}


@memo
def panel_blocks(target: Target, dtype: DType) -> list[Block]:
    """The shapes of qr_panel.cl that suit the device, from the narrowest and tallest."""
    tuning = _tuning.parameters(target, dtype, "qr_panel")
    size = fitted_group_size(tuning, target)
    blocks = [Block(size // lanes, lanes, tuning["rows"], each) for lanes, each in tuning["shapes"]]
    return [
        each
        for each in blocks
        if each.height >= LEAST_FAN_IN * each.width
        and each.team >= each.width + _COLUMN_SUMS
        and each.local_bytes(dtype) <= local_bytes_of(target)
    ]


def narrowest_block(columns: int, dtype: DType, target: Target) -> Block | None:
    return next((each for each in panel_blocks(target, dtype) if each.width >= columns), None)


def factor_blocks(
    block: Block,
    a: Operand,
    steps: int,
    *,
    b: Operand | None = None,
    out: Operand | None = None,
    taus: Operand | None = None,
    r: Operand | None = None,
    cooperates: bool = False,
) -> Launch:
    """The launch of qr_panel.cl."""
    batch, (rows, columns) = Batch(a.shape[:-2], a.dtype), a.shape[-2:]
    blocks = ceil_div(rows, block.height)
    memories = {"out": out, "a": a, "b": b, "taus": taus, "r": r, "mailbox": None}
    arguments: Arguments = {
        "batch": batch,
        "panel": QrPanel(rows, columns + (b.shape[-1] if b else 0), columns, steps, blocks),
        **{name: batch.memory(each) for name, each in memories.items()},
    }
    kernel = batch.kernel("qr/qr_panel.cl", COOPERATES=cooperates, **block.constants(block.team))
    return Launch(kernel, batch.count * blocks, block.team, arguments)


def block_to_reflect(rows: int, columns: int, dtype: DType, target: Target) -> Block | None:
    """A shape of ormqr.cl that holds those rows, and as many of the columns as it can."""
    tuning = _tuning.parameters(target, dtype, "qr_panel")
    own_rows = 1 << bits_to_cover(max(rows, _FEWEST_ROWS), tuning["rows"])
    layers = 1 << bits_to_cover(ceil_div(rows, own_rows), rows)
    most_lanes = min(_WARP, fitted_group_size(tuning, target) // layers)
    if most_lanes < tuning["shapes"][0][0]:
        return None
    own_columns = tuning["shapes"][-1][1] if columns > min(most_lanes, _WARP // 2) else 1
    lanes = 1 << bits_to_cover(max(ceil_div(columns, own_columns), _FEWEST_LANES), most_lanes)
    block = Block(layers, lanes, own_rows, own_columns)
    return block if block.local_bytes(dtype) <= local_bytes_of(target) else None


def reflect_blocks(
    block: Block,
    out: Operand,
    qr: Operand,
    taus: Operand,
    c: Operand | None,
    target: Target,
    *,
    adjoint: bool = False,
) -> Launch:
    """The launch of ormqr.cl. Its blocks share out the rows of c, and the taus, evenly."""
    batch, (rows, columns) = Batch(out.shape[:-2], out.dtype), out.shape[-2:]
    blocks, pieces = ceil_div(rows, block.height), ceil_div(columns, block.width)
    work = Reflections(
        rows=rows,
        columns=columns,
        steps=taus.shape[-1] // blocks,
        block_rows=block.height,
        given_rows=c.shape[-2] // blocks if c else 0,
        blocks=blocks,
        pieces=pieces,
        adjoint=adjoint,
    )
    memories = {"out": out, "qr": qr, "taus": taus, "c": c}
    arguments: Arguments = {
        "batch": batch,
        "work": work,
        **{name: batch.memory(each) for name, each in memories.items()},
    }
    tuning = _tuning.parameters(target, batch.dtype, "ormqr")
    teams = max(1, fitted_group_size(tuning, target) // block.team)
    while teams * block.local_bytes(batch.dtype) > local_bytes_of(target):
        teams //= 2
    kernel = batch.kernel("qr/ormqr.cl", **block.constants(teams * block.team))
    groups = ceil_div(batch.count * blocks * pieces, teams)
    return Launch(kernel, groups, teams * block.team, arguments)
