"""The launches that solve with a whole triangle by substitution. See trsm.h."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.memos import memo
from anyblas._core.operand import Operand, Scalar
from anyblas._core.plan import Launch
from anyblas._core.records import record
from anyblas._core.target import Capability, Target
from anyblas._core.types import DType, accumulator_of
from anyblas._core.workspace import Workspace
from anyblas._families.common.mailbox import new_mailbox
from anyblas._families.common.sizes import bits_to_cover, ceil_div, pack_length, round_up
from anyblas._families.common.staging import is_large_batch
from anyblas._families.planning import Step
from anyblas._families.trsm.small import SmallSolve, TriangleKind

#: A chain has at least this many blocks, and this many times as many rows as right-hand sides.
_SHORTEST_CHAIN = 4
#: What a group's local memory holds in all, at the most, as a multiple of its panel.
_ROOM_FACTOR = 1.5


class TrsmSizes(NamedTuple):
    order: int
    columns: int
    unit_diagonal: bool
    a_along_rows: bool
    out_along_rows: bool


@record
class System:
    """out = inverse(a) (alpha b + pending), or zero where alpha is. Either term may be absent."""

    out: Operand
    alpha: Scalar
    a: Operand
    is_lower: bool
    is_unit: bool
    b: Operand | None
    pending: Operand | None = None

    @property
    def batch(self) -> Batch:
        return Batch(self.out.shape[:-2], self.out.dtype)

    def part(self, rows: range) -> System:
        """The system of those rows alone."""
        b, pending = (each and each.part(-2, rows) for each in (self.b, self.pending))
        out, a = self.out.part(-2, rows), self.a.block(rows, rows)
        return replace(self, out=out, a=a, b=b, pending=pending)

    def small_launches(self, target: Target) -> list[Launch]:
        """Those of trsm_small.cl, if it serves."""
        if self.b and self.pending:
            return []
        own, absent = (
            TriangleKind.UNIT if self.is_unit else TriangleKind.STORED,
            TriangleKind.ABSENT,
        )
        lower, upper = (own, absent) if self.is_lower else (absent, own)
        b, scales = self.b or self.pending, bool(self.b) and self.alpha != 1
        small = SmallSolve(self.out, self.a, b, lower, upper, alpha=self.alpha, scales=scales)
        return small.launches(target)


@record
class Strips:
    """One configuration of trsm.h. tuning.toml explains the fields."""

    height: int
    width: int
    rows: int
    columns: int
    panel: int
    resident_threads: int
    #: The most rows that one launch solves.
    leaf: int = 0
    #: Set where its groups make a chain.
    patience: int | None = None

    @staticmethod
    def best_for(system: System, target: Target) -> Strips:
        count, (order, columns) = system.batch.count, system.out.shape[-2:]
        tuning = _tuning.parameters(target, system.out.dtype, "trsm")
        chained, wide, narrow, single = (
            Strips._tuned(name, order, system.out.dtype, target)
            for name in ("trsm_chained", "trsm_wide", "trsm_narrow", "trsm_single")
        )
        # A chain is as long as lets all its groups run at once.
        links = tuning["chained_groups"] * target.units // chained._strips(system)
        links = min(links, ceil_div(order, chained.height))
        can_chain = Capability.CHAINS in target.capabilities
        if can_chain and min(links, order // columns) >= _SHORTEST_CHAIN:
            return replace(chained, leaf=links * chained.height)
        if count >= target.units and columns <= tuning["few_columns"]:
            return single
        is_busy = wide._strips(system) >= tuning["busy_share"] * target.units
        shape = wide if is_busy and columns > narrow.width else narrow
        # Products and trsm_small.cl do better than any strips, where launches cost nothing.
        dtype = system.out.dtype
        may_halve = accumulator_of(dtype) == dtype and is_large_batch(system.batch, target)
        if may_halve and order <= tuning["largest_halved"]:
            for parts in (2, 4, 8):
                leaf = round_up(ceil_div(order, parts), pack_length(dtype))
                if leaf < order and system.part(range(leaf)).small_launches(target):
                    return replace(shape, leaf=leaf)
        return shape

    @staticmethod
    @memo
    def _tuned(section: str, order: int, dtype: DType, target: Target) -> Strips:
        """With lower blocks, where the triangle or the device is too small for the tuned ones."""
        summed = accumulator_of(dtype)
        shape = Strips(**_tuning.parameters(target, summed, section))
        height = max(shape.panel, 1 << bits_to_cover(order, shape.height))
        shape = replace(shape, height=height)
        while shape.height > shape.panel and (
            shape._group_size > target.max_group_size
            or _ROOM_FACTOR * shape.height * shape.panel * summed.itemsize > target.local_bytes
        ):
            shape = replace(shape, height=shape.height // 2)
        return shape

    @property
    def _group_size(self) -> int:
        return self.height // self.rows * (self.width // self.columns)

    def _strips(self, system: System) -> int:
        return system.batch.count * ceil_div(system.out.shape[-1], self.width)

    def steps(self, system: System, workspace: Workspace) -> list[Step]:
        order, batch, size = system.a.shape[-1], system.batch, self._group_size
        system = system if system.is_lower else system.part(range(order)[::-1])
        arguments: Arguments = {
            "batch": batch,
            "system": TrsmSizes(
                order=order,
                columns=system.out.shape[-1],
                unit_diagonal=system.is_unit,
                a_along_rows=system.a.is_along_rows,
                out_along_rows=system.out.is_along_rows,
            ),
            "out": batch.memory(system.out),
            "alphas": batch.value(system.alpha),
            "a": batch.memory(system.a),
            "b": batch.memory(system.b),
            "pending": batch.memory(system.pending),
        }
        constants: dict[str, Any] = {
            "GROUP_SIZE": size,
            "RESIDENT_GROUPS": max(1, min(self.resident_threads // size, 32)),
            "WIDTH": self.width,
            "ROWS": self.rows,
            "COLUMNS": self.columns,
            "PANEL": self.panel,
        }
        strips = self._strips(system)
        if self.patience is None:
            kernel = batch.kernel("trsm/trsm_strips.cl", **constants)
            return [Launch(kernel, strips, size, arguments)]
        values = strips // batch.count * order * self.width
        clearing, mailbox = new_mailbox(batch, values, workspace)
        kernel = batch.kernel("trsm/trsm_chained.cu", PATIENCE=self.patience, **constants)
        groups = strips * ceil_div(order, self.height)
        # Two links on one unit hold up the whole chain.
        return [clearing, Launch(kernel, groups, size, arguments | mailbox, starts_early=False)]
