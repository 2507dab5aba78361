"""The epilogue of every product, and the summing of split-K's slices. See epilogue.h."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.operand import Operand, Scalar
from anyblas._core.plan import Launch
from anyblas._core.records import record
from anyblas._core.target import Target
from anyblas._core.types import accumulator_of
from anyblas._core.workspace import Workspace
from anyblas._families.common.sizes import bits_to_cover, ceil_div, fitted_group_size, round_up
from anyblas._families.common.triangles import Uplo

#: A thread of sum_slices adds about this many, where it has company.
_SLICES_PER_THREAD = 8
#: Neighbouring threads that read neighbouring elements, at the least: a whole memory sector.
_LEAST_LANES = 8
#: Where a matrix is read or written both ways round, neighbouring threads take 2^this rows.
_PATCH_BITS = 3
#: With more results than so many for each unit, a thread takes several rows. See split_k.cl.
_BUSY_THREADS, _ROWS_PER_THREAD = 1024, 4


def summing_lanes(slices: int, group_size: int) -> int:
    """How many results a group takes, when each is the sum of that many partial ones."""
    layers = ceil_div(slices, _SLICES_PER_THREAD)
    return group_size >> bits_to_cover(layers, group_size // _LEAST_LANES)


class Extent(NamedTuple):
    rows: int
    columns: int
    slices: int
    slice_stride: int
    packed: bool
    unscaled: bool
    uplo: Uplo
    mirrored: bool
    hermitian: bool


@record
class Epilogue:
    """out = alpha sum + beta c, where out and c are batches of matrices."""

    batch: Batch
    out: Operand
    alpha: Scalar
    beta: Scalar = 0
    c: Operand | None = None
    slices: int = 1
    #: The elements from one slice's matrices to the next's.
    slice_stride: int = 0
    #: Whether sums are stored as they are. A zero alpha still gives zeros, and reads no factor.
    unscaled: bool = False
    #: The triangle that is summed.
    uplo: Uplo = Uplo.FULL
    #: Whether the other triangle gets the mirror image of those sums.
    mirrored: bool = False
    hermitian: bool = False

    @staticmethod
    def of_vectors(
        batch: Batch, out: Operand, alpha: Scalar, beta: Scalar, y: Operand | None
    ) -> Epilogue:
        row = len(batch.shape)
        return Epilogue(batch, out.inserted(row), alpha, beta, y and y.inserted(row))

    @property
    def is_packed(self) -> bool:
        """Whether the rows of out and c are contiguous and aligned."""
        return self.out.is_packed(-1) and (self.c is None or self.c.is_packed(-1))

    @property
    def arguments(self) -> Arguments:
        batch, out, c = self.batch, self.out, self.c
        return {
            "batch": batch,
            "extent": Extent(
                rows=out.shape[-2],
                columns=out.shape[-1],
                slices=self.slices,
                slice_stride=self.slice_stride,
                packed=self.is_packed,
                unscaled=self.unscaled,
                uplo=self.uplo,
                mirrored=self.mirrored,
                hermitian=self.hermitian,
            ),
            "out": batch.memory(out),
            "alphas": batch.value(self.alpha),
            "betas": batch.value(self.beta),
            "c": batch.memory(c),
        }

    def transposed(self) -> Epilogue:
        out, c = self.out.transposed(), self.c and self.c.transposed()
        return replace(self, out=out, c=c, uplo=self.uplo.transposed())

    def sliced(
        self, slices: int, target: Target, workspace: Workspace, *, adds_mirror: bool = False
    ) -> tuple[Epilogue, list[Launch]]:
        """The epilogue of a kernel that cuts its sums into slices, and what must follow it.

        With `adds_mirror` the kernel sums the whole product, which then meets its mirror image.
        """
        if slices == 1 and not adds_mirror:
            return self, []
        partials = self._partials(slices, workspace)
        summing = self._sum_of(partials, target, adds_mirror)
        return replace(partials, uplo=Uplo.FULL) if adds_mirror else partials, [summing]

    def _partials(self, slices: int, workspace: Workspace) -> Epilogue:
        """A place for that many partial sums of this result."""
        whole = workspace.packed((slices, *self.out.shape), accumulator_of(self.batch.dtype))
        return Epilogue(
            self.batch,
            whole.with_axes(whole.axes[1:]),
            self.alpha,
            slices=slices,
            slice_stride=whole.strides[0] // whole.dtype.itemsize,
            unscaled=True,
            uplo=self.uplo,
        )

    def _sum_of(self, partials: Epilogue, target: Target, adds_mirror: bool) -> Launch:
        batch, (rows, columns) = self.batch, self.out.shape[-2:]
        tuning = _tuning.parameters(target, batch.dtype, "split_k")
        group_size = fitted_group_size(tuning, target)
        lanes = summing_lanes(partials.slices, group_size)
        is_two_way = (adds_mirror or self.mirrored) and lanes >= _LEAST_LANES << _PATCH_BITS
        band_bits = bits_to_cover(rows, 1 << _PATCH_BITS) if is_two_way else 0
        threads = batch.count * round_up(rows, 1 << band_bits) * columns
        is_plain = self.uplo is Uplo.FULL and not adds_mirror and lanes == group_size
        takes_rows = (
            is_plain and rows >= _ROWS_PER_THREAD and threads > target.units * _BUSY_THREADS
        )
        if takes_rows:
            threads = batch.count * ceil_div(rows, _ROWS_PER_THREAD) * columns
        return Launch(
            batch.kernel(
                "common/split_k.cl", "sum_slices", OUTPUT=self.out.dtype, GROUP_SIZE=group_size
            ),
            groups=ceil_div(threads, lanes),
            group_size=group_size,
            arguments={
                **self.arguments,
                "partials": batch.memory(partials.out),
                "slices": partials.slices,
                "slice_stride": partials.slice_stride,
                "lane_bits": lanes.bit_length() - 1,
                "band_bits": band_bits,
                "adds_mirror": adds_mirror,
                "takes_rows": takes_rows,
            },
        )
