"""Arrays of pointers, as batches of matrices."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import gcd

import numpy as np

from anyblas._classic.views import Argument, BadArgumentError, View, is_opencl
from anyblas._core.operand import PACK_BYTES, Table
from anyblas._core.types import INT64, DType
from anyblas._devices.device import HOST, Place
from anyblas._routines.transfers import to_host


@dataclass
class PointerArray:
    """A list of pointers, or else a table of addresses on the handle's device."""

    name: str
    dtype: DType
    home: Place
    items: list[Argument] | None = None
    table: Argument | None = None
    #: The bytes to which the caller has promised to align a table's items, if more than their type.
    alignment: int = 1

    def on_device(self) -> Argument:
        """The table, where its items are."""
        if self.items is not None:
            near = self.items[0] if self.items else Argument("", 0, INT64, self.home, None, None)
            return near.beside(np.array([each.address for each in self.items] or [0], INT64)).start
        table = self.table
        assert table
        if is_opencl(table.place) or (is_opencl(self.home) and table.place is HOST):
            raise BadArgumentError(f"{self.name} is a table, but on OpenCL must be a list")
        if table.place is HOST and self.home is not HOST and table.memory:
            addresses = to_host(table.vector((table.memory.end - table.address) // INT64.itemsize))
            return replace(table, place=self.home, memory=None).beside(addresses).start
        return table

    def can_be_listed(self, count: int) -> bool:
        """Whether kernels can look its items up. Otherwise each needs a call of its own."""
        if self.items is None:
            return True
        if len(self.items) < count:
            raise BadArgumentError(f"{self.name} has {len(self.items)} pointers, but needs {count}")
        place = self.items[0].place
        is_staged = place is HOST and self.home is not HOST
        return not (is_staged or is_opencl(place)) and all(
            each.place is place and each.address % self.dtype.itemsize == 0 for each in self.items
        )

    def matrices(self, rows: int, columns: int, leading: int, trans: str = "N") -> Matrices:
        nowhere = Argument(self.name, 0, self.dtype, self.home, None, None)
        return Matrices(self, nowhere.matrix(rows, columns, leading, trans))

    def columns(self, length: int, increment: int) -> Matrices:
        """Vectors, as matrices. A negative increment starts at the last element in memory."""
        nowhere = Argument(self.name, 0, self.dtype, self.home, None, None)
        forwards = nowhere.view((length, 1), (abs(increment), 0))
        return Matrices(self, forwards.reversed(-2) if increment < 0 else forwards)

    def part(self, items: range) -> PointerArray:
        listed = self.items and self.items[items.start : items.stop]
        return replace(self, items=listed, table=self.table and self.table.shifted(items.start))


@dataclass
class Matrices:
    """A matrix with the layout of `like` at each of the pointers."""

    pointers: PointerArray
    like: View

    def item(self, index: int) -> View:
        assert self.pointers.items
        return View(self.pointers.items[index], self.like.operand).checked()

    def listed(self, count: int) -> View:
        pointers, itemsize = self.pointers, self.like.operand.dtype.itemsize
        table, alignment = pointers.on_device(), max(pointers.alignment, itemsize)
        views = [self.item(index) for index in range(count if pointers.items else 0)]
        table.vector(count).checked()
        if views:
            alignment = gcd(PACK_BYTES, *(view.start.address for view in views))
        # The slot starts on a pack's boundary, so that all items are whole elements from it.
        residue = table.address % PACK_BYTES
        start = replace(table, address=table.address - residue, dtype=pointers.dtype)
        return View(start, self.like.operand).listed(count, Table(residue, alignment), views)

    def note_written(self, count: int) -> None:
        for item in (self.pointers.items or [])[:count]:
            if item.memory and item.memory.unwritable:
                raise BadArgumentError(
                    f"{item.name} {item.memory.unwritable}, but must be writable"
                )
            if item.memory:
                item.memory.library.note_write(item.memory.owner)


def batches(
    count: int, read: list[Matrices], written: list[Matrices]
) -> Iterator[tuple[range, list[View]]]:
    """The items of each call that a batch takes, and all the matrices' views of those items."""
    everything = read + written
    if count == 0:
        return
    are_listed = [each.pointers.can_be_listed(count) for each in everything]
    if all(are_listed):
        views = [each.listed(count) for each in everything]
        for each in written:
            each.note_written(count)
        yield range(count), views
        return
    if any(each.pointers.items is None for each in everything):
        raise BadArgumentError("lists of such pointers cannot be mixed with tables of addresses")
    items = [[each.item(index).strided(1, 0) for each in everything] for index in range(count)]
    for index, views in enumerate(items):
        yield range(index, index + 1), views
