"""The operation of im2col."""

from typing import NamedTuple

from anyblas._core.operand import Operand
from anyblas._core.operation import Operation


class Sliding(NamedTuple):
    """How a window slides along one axis of an image."""

    size: int
    taps: int
    places: int
    padding: int
    stride: int
    dilation: int


class Unfold(Operation):
    """out[tap, place] = the pixel of `image` under that tap, or zero. Channels are batch items."""

    image: Operand
    down: Sliding
    across: Sliding


class Fold(Operation):
    """Each pixel of `out` gains the elements of `columns` that Unfold would make of it."""

    columns: Operand
    down: Sliding
    across: Sliding
