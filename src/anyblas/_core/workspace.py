"""The layout of a call's temporaries."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from typing import Final

from anyblas._core.errors import TemporaryTooLargeError
from anyblas._core.operand import PACK_BYTES, Operand, Order, Shape, dense_strides
from anyblas._core.types import DType


class Workspace:
    """Lays out the temporaries of one call within a single range of bytes.

    Where allocations are limited, that range is a row of segments, and no temporary lies in two.
    """

    ALIGNMENT: Final = 256
    LINE_BYTES: Final = 128

    def __init__(self, slot: int, largest_allocation: int | None = None) -> None:
        self.slot = slot
        self.segment_bytes: int | None = None
        if largest_allocation:
            self.segment_bytes = largest_allocation - largest_allocation % self.ALIGNMENT
        self.size = 0
        #: The bytes in use. They are fewer than `size` once a scope has ended.
        self.taken = 0

    @contextmanager
    def scope(self) -> Iterator[None]:
        """A block for steps whose temporaries are of no use to later steps."""
        taken = self.taken
        yield
        self.taken = taken

    def dense(self, shape: Shape, dtype: DType, order: Order = "C") -> Operand:
        size = -(-prod(shape) * dtype.itemsize // self.ALIGNMENT) * self.ALIGNMENT
        if segment := self.segment_bytes:
            if size > segment:
                raise TemporaryTooLargeError(
                    f"the call needs a temporary of {size:,} bytes, and the device allocates at "
                    f"most {segment:,} at once. Split the problem."
                )
            if self.taken % segment + size > segment:
                self.taken += -self.taken % segment
        start, self.taken = self.taken, self.taken + size
        self.size = max(self.size, self.taken, 1)  # Even an empty temporary needs an address.
        return Operand(self.slot, dtype, shape, dense_strides(shape, dtype.itemsize, order), start)

    def like(self, matrices: Operand, dtype: DType | None = None) -> Operand:
        """A packed temporary of the same shape, whose lines lie as those of the matrices do."""
        down, across = map(abs, matrices.strides[-2:])
        if (0 < down < across and matrices.shape[-2] > 1) or matrices.shape[-1] == 1:
            flipped = matrices.transposed()
            return self.packed(flipped.shape, dtype or matrices.dtype).transposed()
        return self.packed(matrices.shape, dtype or matrices.dtype)

    def packed(self, shape: Shape, dtype: DType) -> Operand:
        """A temporary whose rows start on a pack's boundary, and long rows on a cache line's."""
        is_long = shape[-1] * dtype.itemsize >= 8 * self.LINE_BYTES
        padding = -shape[-1] % ((self.LINE_BYTES if is_long else PACK_BYTES) // dtype.itemsize)
        padded = self.dense((*shape[:-1], shape[-1] + padding), dtype)
        return padded.with_layout(shape, padded.strides)
