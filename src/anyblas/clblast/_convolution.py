"""Images of [channels][height][width], and their windows as the columns of a row-major matrix."""

from dataclasses import replace

import anyblas
from anyblas._classic import routines
from anyblas._classic.views import View
from anyblas._families.im2col.operations import Sliding
from anyblas.clblast._binding import A, B, C, Count, Mode, Queue, Size

#: convgemm unfolds as many images at once as have about so many elements of columns.
_UNFOLDED_ELEMENTS = 1 << 25


def _sliding(size: int, taps: int, padding: int, stride: int, dilation: int) -> Sliding:
    """A window that does not fit still has one place."""
    room = size + 2 * padding - dilation * (taps - 1) - 1
    return Sliding(size, taps, max(room, 0) // stride + 1, padding, stride, dilation)


def _shape(channels: int, down: Sliding, across: Sliding) -> tuple[int, int, int]:
    return channels, down.taps * across.taps, down.places * across.places


def _by_taps(columns: View, kernel_mode: str) -> View:
    return columns.reversed(-2) if kernel_mode == "V" else columns


def im2col(
    kernel_mode: Mode,
    channels: Size,
    height: Size,
    width: Size,
    kernel_h: Size,
    kernel_w: Size,
    pad_h: Count,
    pad_w: Count,
    stride_h: Size,
    stride_w: Size,
    dilation_h: Count,
    dilation_w: Count,
    im_buffer: A,
    im_offset: Count,
    col_buffer: B,
    col_offset: Count,
    queue: Queue,
) -> None:
    """Each window of an image, as a column. `kernel_mode` may be left out."""
    down = _sliding(height, kernel_h, pad_h, stride_h, dilation_h)
    across = _sliding(width, kernel_w, pad_w, stride_w, dilation_w)
    image = im_buffer.dense(im_offset, channels, height, width)
    out = col_buffer.dense(col_offset, *_shape(channels, down, across))
    routines.unfold(image, _by_taps(out, kernel_mode), down, across)


def col2im(
    kernel_mode: Mode,
    channels: Size,
    height: Size,
    width: Size,
    kernel_h: Size,
    kernel_w: Size,
    pad_h: Count,
    pad_w: Count,
    stride_h: Size,
    stride_w: Size,
    dilation_h: Count,
    dilation_w: Count,
    col_buffer: A,
    col_offset: Count,
    im_buffer: B,
    im_offset: Count,
    queue: Queue,
) -> None:
    """Adds each element of the columns to the pixel that im2col would take it from."""
    down = _sliding(height, kernel_h, pad_h, stride_h, dilation_h)
    across = _sliding(width, kernel_w, pad_w, stride_w, dilation_w)
    columns = col_buffer.dense(col_offset, *_shape(channels, down, across))
    image = im_buffer.dense(im_offset, channels, height, width)
    routines.fold(_by_taps(columns, kernel_mode), image, down, across)


def convgemm(
    kernel_mode: Mode,
    channels: Size,
    height: Size,
    width: Size,
    kernel_h: Size,
    kernel_w: Size,
    pad_h: Count,
    pad_w: Count,
    stride_h: Size,
    stride_w: Size,
    dilation_h: Count,
    dilation_w: Count,
    num_kernels: Size,
    batch_count: Size,
    im_buffer: A,
    im_offset: Count,
    kernel_buffer: B,
    kernel_offset: Count,
    result_buffer: C,
    result_offset: Count,
    queue: Queue,
) -> None:
    """The row-major matrix of kernels, times the columns of each image of a batch."""
    down = _sliding(height, kernel_h, pad_h, stride_h, dilation_h)
    across = _sliding(width, kernel_w, pad_w, stride_w, dilation_w)
    _, taps, places = shape = _shape(channels, down, across)
    images = im_buffer.dense(im_offset, batch_count, channels, height, width)
    kernels = kernel_buffer.dense(kernel_offset, num_kernels, channels * taps)
    results = result_buffer.dense(result_offset, batch_count, num_kernels, places)
    step = max(1, _UNFOLDED_ELEMENTS // (channels * taps * places))
    for first in range(0, batch_count, step):
        items = range(batch_count)[first : first + step]
        image, out = (replace(x, operand=x.operand.part(0, items)) for x in (images, results))
        columns = images.start.temporary(images.operand.dtype, (len(items), *shape))
        routines.unfold(image, _by_taps(columns, kernel_mode), down, across)
        each, _, (_, line), along = columns.operand.axes
        anyblas.gemm(kernels, columns.with_axes([each, (channels * taps, line), along]), out=out)
