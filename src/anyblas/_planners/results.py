"""The last step of every product, and the summing of its slices. See result.h."""

from __future__ import annotations

from dataclasses import dataclass, replace

from anyblas import _tuning
from anyblas._core.operand import Operand, Scalar, Scratch
from anyblas._core.plan import Argument, Launch, Target
from anyblas._core.types import accumulator_of
from anyblas._planners.arguments import Batch, bits_to_cover, ceil_div, fitted_group_size, round_up

#: A thread of sum_slices adds about this many, where it has company.
_SLICES_PER_THREAD = 8
#: Neighbouring threads that read neighbouring elements, at the least: a whole memory sector.
_LEAST_LANES = 8
#: Where a matrix is read or written both ways round, neighbouring threads take 2^this rows.
_PATCH_BITS = 3


def summing_lanes(slices: int, group_size: int) -> int:
    """How many results a group takes, when each is the sum of that many partial ones."""
    layers = ceil_div(slices, _SLICES_PER_THREAD)
    return group_size >> bits_to_cover(layers, group_size // _LEAST_LANES)


@dataclass(frozen=True)
class Result:
    """out = alpha sum + beta c, where out and c are batches of matrices."""

    batch: Batch
    out: Operand
    alpha: Scalar
    beta: Scalar = 0
    c: Operand | None = None
    slices: int = 1
    #: The elements from one slice's matrices to the next's.
    slice_stride: int = 0
    #: Whether alpha only says if the factors are read.
    unscaled: bool = False
    #: 1 if only the lower triangle is summed, -1 if only the upper, and else 0.
    side: int = 0
    #: Whether the other triangle gets the mirror image of those sums.
    mirrored: bool = False
    hermitian: bool = False

    @staticmethod
    def of_vectors(
        batch: Batch, out: Operand, alpha: Scalar, beta: Scalar, y: Operand | None
    ) -> Result:
        row = len(batch.shape)
        return Result(batch, out.inserted(row), alpha, beta, y and y.inserted(row))

    @property
    def piece_bytes(self) -> int:
        """How much of a row of out and c one instruction can move. 0 if rows are not contiguous."""
        return min(each.line_alignment(-1) for each in (self.out, self.c) if each)

    @property
    def arguments(self) -> dict[str, Argument]:
        packed = all(each.is_packed(-1) for each in (self.out, self.c) if each)
        form = packed, self.unscaled, self.side, self.mirrored, self.hermitian
        return {
            "batch": self.batch.argument,
            "extent": (*self.out.shape[-2:], self.slices, self.slice_stride, *form),
            "out": self.batch.memory(self.out),
            "alphas": self.batch.value(self.alpha),
            "betas": self.batch.value(self.beta),
            "c": self.batch.memory(self.c),
        }

    def transposed(self) -> Result:
        out, c = self.out.transposed(), self.c and self.c.transposed()
        return replace(self, out=out, c=c, side=-self.side)

    def sliced(self, slices: int, target: Target, scratch: Scratch) -> tuple[Result, list[Launch]]:
        """Where a kernel that cuts its sums into slices must write, and what must follow it."""
        if slices == 1:
            return self, []
        partials = self.partials(slices, scratch)
        return partials, [self.sum_of(partials, target)]

    def partials(self, slices: int, scratch: Scratch) -> Result:
        """A place for that many partial sums of this result."""
        whole = scratch.packed((slices, *self.out.shape), accumulator_of(self.batch.dtype))
        return Result(
            self.batch,
            whole.with_axes(whole.axes[1:]),
            self.alpha,
            slices=slices,
            slice_stride=whole.strides[0] // whole.dtype.itemsize,
            unscaled=True,
            side=self.side,
        )

    def sum_of(self, partials: Result, target: Target, *, adds_mirror: bool = False) -> Launch:
        batch, (rows, columns) = self.batch, self.out.shape[-2:]
        tuning = _tuning.parameters(target, "sum_slices", batch.dtype)
        group_size = fitted_group_size(tuning, target)
        lanes = summing_lanes(partials.slices, group_size)
        is_two_way = (adds_mirror or self.mirrored) and lanes >= _LEAST_LANES << _PATCH_BITS
        band_bits = bits_to_cover(rows, 1 << _PATCH_BITS) if is_two_way else 0
        return Launch(
            batch.kernel(
                "sum_slices.cl", "sum_slices", output=self.out.dtype, GROUP_SIZE=group_size
            ),
            groups=ceil_div(batch.count * round_up(rows, 1 << band_bits) * columns, lanes),
            group_size=group_size,
            arguments={
                **self.arguments,
                "partials": batch.memory(partials.out),
                "slices": partials.slices,
                "slice_stride": partials.slice_stride,
                "lane_bits": lanes.bit_length() - 1,
                "band_bits": band_bits,
                "adds_mirror": adds_mirror,
            },
        )
