"""Places a test's arrays in poisoned memory, and checks that only results are written."""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

#: Bytes that are NaN in every floating type.
POISON = 0xFF
FENCE_BYTES = 64


@dataclass(frozen=True)
class Layout:
    """How an array lies in memory. Axes count from the last, which is the fastest by default."""

    transposed: bool = False  # Whether the last two axes are exchanged.
    batch_fastest: bool = False  # Whether the first axis is the fastest.
    step: int = 1  # Along the fastest axis. It may be negative.
    aligned_lines: bool = False  # Whether lines are padded to multiples of 16 bytes.
    padding: int = 0  # Elements after each line.
    flipped: bool = False  # Whether the slowest axis runs backwards.
    shift: int = 0  # Elements before the first.


DENSE = Layout()
PACKED = Layout(aligned_lines=True)

layouts = st.one_of(
    st.builds(Layout, transposed=st.booleans(), aligned_lines=st.booleans()),
    st.builds(
        Layout,
        transposed=st.booleans(),
        batch_fastest=st.booleans(),
        step=st.sampled_from([1, 1, 2, -1, -3]),
        padding=st.integers(0, 3),
        flipped=st.booleans(),
        shift=st.integers(0, 3),
    ),
)


@dataclass
class Placed:
    array: object
    memory: object
    before: np.ndarray
    view: tuple


def _geometry(shape, itemsize, layout, reverses):
    """The strides, the offset and the size of the memory, in bytes."""
    axes = list(range(len(shape)))[::-1]
    if layout.transposed and len(axes) > 1:
        axes[:2] = axes[1], axes[0]
    if layout.batch_fastest and axes:
        axes = [0, *(axis for axis in axes if axis)]
    strides, reach = [0] * len(shape), itemsize * abs(layout.step)
    for axis in axes:
        strides[axis] = reach
        reach *= max(shape[axis], 1)
        if axis == axes[0]:
            reach += layout.padding * itemsize
            reach += -reach % 16 if layout.aligned_lines else 0
    offset = FENCE_BYTES + layout.shift * itemsize
    size = offset + reach + FENCE_BYTES
    backwards = {*(axes[:1] if layout.step < 0 else ()), *(axes[-1:] if layout.flipped else ())}
    for axis in backwards if reverses else ():
        offset += max(shape[axis] - 1, 0) * strides[axis]
        strides[axis] *= -1
    return tuple(strides), offset, size + -size % 16


class Stage:
    def __init__(self, kit, seed=0, draw=None):
        """With `draw`, from Hypothesis, an array that is given no layout gets a drawn one."""
        self.kit = kit
        self.random = np.random.default_rng(seed)
        self._draw = draw
        self._placed = []

    def normal(self, dtype, *shape):
        real, imaginary = self.random.standard_normal((2, *shape))
        return np.asarray(real + 1j * imaginary if dtype.kind == "c" else real).astype(dtype)

    def integers(self, dtype, *shape, most=2):
        """Small whole numbers, whose sums are exact, so that one missing term shows."""
        real, imaginary = self.random.integers(-most, most + 1, (2, *shape))
        return np.asarray(real + 1j * imaginary if dtype.kind == "c" else real).astype(dtype)

    def put(self, values, layout=None):
        if values is None or isinstance(values, int | float | complex):
            return values
        return self._place(values.dtype, values.shape, layout, values)

    def out(self, dtype, shape, layout=None):
        """A poisoned array for a result, or None where the kit's arrays cannot be written."""
        return self._place(np.dtype(dtype), shape, layout, None) if self.kit.is_mutable else None

    def some_out(self, dtype, shape, updated=None):
        """Any kind of `out`: none, a fresh array, or the updated operand."""
        choice = self._draw(st.sampled_from(["fresh", "none", "updated"]))
        if choice == "updated" and updated is not None and tuple(updated.shape) == shape:
            return updated if self.kit.is_mutable else None
        return None if choice == "none" else self.out(dtype, shape)

    def collect(self, results, outs=None):
        """The values of a routine's results, once it is checked that nothing else has changed."""
        if not isinstance(results, tuple):
            return self.collect((results,), (outs,))[0]
        outs = outs or (None,) * len(results)
        for result, out in zip(results, outs, strict=True):
            assert self.kit.owns(result) if out is None else result is out
        self.assert_unchanged(but=outs)
        return tuple(map(self.get, results))

    def get(self, array):
        for placed in self._placed:
            if placed.array is array and self.kit.is_mutable:
                dtype, shape, strides, offset = placed.view
                return np.ndarray(shape, dtype, self.kit.download(placed.memory), offset, strides)
        return self.kit.download(array)

    def before(self, array):
        """What a placed array held at first."""
        placed = next(each for each in self._placed if each.array is array)
        dtype, shape, strides, offset = placed.view
        return np.ndarray(shape, dtype, placed.before, offset, strides)

    def assert_unchanged(self, but=()):
        for placed in self._placed:
            changed = self.kit.download(placed.memory) != placed.before
            if any(placed.array is written for written in but):
                dtype, shape, strides, offset = placed.view
                np.ndarray((*shape, dtype.itemsize), bool, changed, offset, (*strides, 1))[...] = 0
            assert not changed.any(), (
                f"bytes {np.flatnonzero(changed)[:8]} of {placed.view} changed"
            )

    def _place(self, dtype, shape, layout, values):
        layout = layout or (self._draw(layouts) if self._draw else DENSE)
        strides, offset, size = _geometry(shape, dtype.itemsize, layout, self.kit.reverses)
        raw = np.full(size, POISON, np.uint8)
        if values is not None:
            np.ndarray(shape, dtype, raw, offset, strides)[...] = values
        memory, view = self.kit.upload(raw), (dtype, tuple(shape), strides, offset)
        self._placed.append(Placed(self.kit.view(memory, *view), memory, raw, view))
        return self._placed[-1].array
