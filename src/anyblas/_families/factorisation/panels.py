"""Launches in which each thread holds one row of a panel. See panel.h."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from anyblas._core.arguments import Arguments, Batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.records import record
from anyblas._core.target import Target
from anyblas._core.types import DType
from anyblas._families.common.sizes import ceil_div, fitted_group_size
from anyblas._families.common.staging import local_bytes_of

#: A slab's rows need be no longer than a cache line.
_LINE_BYTES = 128
#: Past this, a product does the work faster.
WIDEST_PANEL = 64


class Panel(NamedTuple):
    rows: int
    columns: int
    groups: int
    common: int


@record
class PanelShape:
    group_size: int
    width: int
    slab: int

    @staticmethod
    def of(
        tuning: Mapping[str, Any], dtype: DType, target: Target, thread_bytes: int = 0
    ) -> "PanelShape":
        """The tuned shape, as far as it fits. A thread takes that much more local memory."""
        size = fitted_group_size(tuning, target)
        # The narrowest slab has one column, and one of padding.
        least = 2 * dtype.itemsize + thread_bytes
        while size * least + 2 * tuning["row_bytes"] > local_bytes_of(target):
            size //= 2
        width = min(tuning["row_bytes"] // dtype.itemsize, WIDEST_PANEL, size // 2)
        room = local_bytes_of(target) - 2 * width * dtype.itemsize - size * thread_bytes
        slab = min(width, _LINE_BYTES // dtype.itemsize)
        while slab > 1 and size * (slab + 1) * dtype.itemsize > room:
            slab //= 2
        return PanelShape(size, width, slab)

    def groups_for(self, rows: int, common: int = 0) -> int:
        return max(1, ceil_div(rows - common, self.group_size - common))

    def launch(
        self, file: str, out: Operand, a: Operand, common: int, more: Arguments, **constants: Any
    ) -> Launch:
        batch, (rows, columns) = Batch(out.shape[:-2], out.dtype), out.shape[-2:]
        groups = self.groups_for(rows, common)
        arguments: Arguments = {
            "batch": batch,
            "panel": Panel(rows, columns, groups, common),
            "out": batch.memory(out),
            "a": batch.memory(a),
        }
        constants |= {"GROUP_SIZE": self.group_size, "WIDTH": self.width, "SLAB": self.slab}
        kernel = batch.kernel(file, ALONG_ROWS=out.is_along_rows, **constants)
        return Launch(kernel, batch.count * groups, self.group_size, arguments | more)
