"""A valid call of any of CLBlast's routines, made from its name and its parameters' names."""

import inspect
import re
from importlib import import_module

import numpy as np

from anyblas import clblast
from tests.support.classic import UNUSED, Problem, assert_near
from tests.support.reference import C, D, H, S, Z, exact

ROUTINES = sorted(
    name for name, x in vars(clblast).items() if hasattr(x, "body") and "TempBuffer" not in name
)
ITEMS = 3
#: Each flag's first value and its letters, and its name in a Problem.
FLAGS = {
    "layout": (101, "RC", "layout"),
    **dict.fromkeys(("a_transpose", "ab_transpose"), (111, "NTC", "trans")),
    "b_transpose": (111, "NTC", "transb"),
    "triangle": (121, "UL", "uplo"),
    "diagonal": (131, "NU", "diag"),
    "side": (141, "LR", "side"),
}


def type_of(name):
    letters = name.removeprefix("CLBlast")
    letter = letters[1] if re.match("i|Sc(nrm2|asum|sum)|Dz", letters) else letters[0]
    return {"H": H, "S": S, "D": D, "C": C, "Z": Z}[letter.upper()]


class Call:
    """Arguments by name, with NumPy arrays for buffers, and what those hold afterwards."""

    def __init__(self, name, seed, *, gaps=(2, 5, 1), slack=0):
        """In a buffer each item comes after one of the gaps, and `slack` elements follow all."""
        self._gaps, self._slack = gaps, slack
        function = getattr(clblast, name)
        self.dtype, self.arguments, self.expected = type_of(name), {}, {}
        self.parameters = [x for x in inspect.signature(function).parameters if x != "queue"]
        family = function.body.__name__
        makers = {"rotg": self._rotg, "rotmg": self._rotmg, "had": self._had}
        makers |= dict.fromkeys(("im2col", "col2im", "convgemm"), self._convolution)
        makers.get(family, self._classic)(family, seed)

    def run(self, function, queue, **changes):
        """Returns what each buffer holds afterwards."""
        arrays = import_module("pyopencl.array")
        placed = {name: arrays.to_device(queue, self.arguments[name]) for name in self.expected}
        given = self.arguments | {name: each.base_data for name, each in placed.items()} | changes
        function(*(given[name] for name in self.parameters), queue).wait()
        return {name: each.get() for name, each in placed.items()}

    def check(self, function, queue):
        for name, found in self.run(function, queue).items():
            assert_near(found, self.expected[name], found.dtype)

    def _buffer(self, name, before, after):
        *gaps, slack = (
            np.full(size, UNUSED, before[0].dtype)
            for size in (*self._gaps[: len(before)], self._slack)
        )
        for target, items in ((self.arguments, before), (self.expected, after)):
            pieces = [*(piece for pair in zip(gaps, items, strict=True) for piece in pair), slack]
            target[f"{name}_buffer"] = np.concatenate(
                pieces if items is before else [*map(exact, pieces)]
            )
        offsets = np.cumsum([len(gap) + len(before[0]) for gap in gaps]) - len(before[0])
        self.arguments |= {f"{name}_offset": int(offsets[0]), f"{name}_offsets": offsets.tolist()}

    def _cells(self, **values):
        for name, (before, after) in values.items():
            self._buffer(name, [np.array(before, self.dtype, ndmin=1)], [np.array(after, ndmin=1)])

    def _rotg(self, family, seed):
        self._cells(sa=(3, 5), sb=(4, 5 / 3), sc=(0, 0.6), ss=(0, 0.8))

    def _rotmg(self, family, seed):
        self._cells(sd1=(1, 0.8), sd2=(1, 0.8), sx1=(2, 2.5), sy1=(1, 1))
        self._cells(sparam=([9] * 5, [0, 9, -0.5, 0.5, 9]))

    def _had(self, family, seed):
        x, y, z = np.random.default_rng(seed).integers(-9, 9, (3, 14)).astype(self.dtype)
        after = exact(z)
        after[::2] = 2 * exact(x[:7]) * y[::2] - 3 * after[::2]
        self._cells(x=(x, x), y=(y, y), z=(z, after))
        alpha, beta = self.dtype.type(2).item(), self.dtype.type(-3).item()
        self.arguments |= {"n": 7, "alpha": alpha, "beta": beta, "x_inc": 1, "y_inc": 2, "z_inc": 2}

    def _convolution(self, family, seed):
        def small(*shape):
            return random.integers(-3, 4, shape).astype(self.dtype)

        # The number of the pixel under each tap of each window, from 1. In the padding it is 0.
        random, is_flipped = np.random.default_rng(seed), seed % 2
        padded = np.pad(np.arange(1, 61).reshape(2, 5, 6), [(0, 0), (1, 1), (0, 0)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (2, 5), axis=(1, 2))
        pixels = windows[:, ::2, :, :, ::2].transpose(0, 3, 4, 1, 2).reshape(2, 6, -1)
        pixels = (pixels[:, ::-1] if is_flipped else pixels).reshape(12, -1)
        images = small(ITEMS, 60)
        columns, image = np.pad(images, [(0, 0), (1, 0)])[:, pixels], images[0]
        if family == "im2col":
            self._cells(im=(image, image), col=(small(pixels.size), columns[0].ravel()))
        elif family == "col2im":
            given, after = small(pixels.size), np.pad(exact(image), (1, 0))
            np.add.at(after, pixels.ravel(), given)
            self._cells(col=(given, given), im=(image, after[1:]))
        else:
            kernels = small(4, 12)
            results = (exact(kernels) @ exact(columns)).ravel()
            self._cells(im=(images.ravel(),) * 2, kernel=(kernels.ravel(),) * 2)
            self._cells(result=(small(results.size), results))
            self.arguments |= {"num_kernels": 4, "batch_count": ITEMS}
        sizes = 151 + is_flipped, 2, 5, 6, 2, 3, 1, 0, 2, 1, 1, 2
        self.arguments |= dict(zip(self.parameters, sizes, strict=False))

    def _classic(self, family, seed):
        plain = family.removesuffix("Batched").removesuffix("Strided")
        if "Strided" in family:
            self._gaps = self._gaps[:1] * ITEMS
        count = 1 if plain == family else ITEMS
        problems = [Problem(plain, self.dtype, seed, i, is_clblast=True) for i in range(count)]
        first = problems[0]
        for name in self.parameters:
            stem, _, part = name.rpartition("_")
            operand = "a" if stem == "ap" else stem
            if name in FLAGS:
                start, letters, key = FLAGS[name]
                self.arguments[name] = start + letters.index(getattr(first, key))
            elif part == "buffer" and operand in first.operands:
                before = [each.operands[operand].memory for each in problems]
                self._buffer(stem, before, [each.expected[operand] for each in problems])
            elif name == "sparam_buffer":
                self._cells(sparam=(first.param,) * 2)
            elif part == "buffer":
                dtype = np.dtype(np.uint32) if plain.startswith("i") else self.dtype
                self._buffer(stem, [np.zeros(1, dtype)], [np.array([first.result])])
            elif part in ("ld", "inc"):
                self.arguments[name] = first.operands[stem].step
            elif part == "stride":
                self.arguments[name] = len(first.operands[stem].memory) + self._gaps[0]
            elif name in ("alphas", "betas"):
                self.arguments[name] = [getattr(first, name[:-1])] * ITEMS
            elif not part.startswith("offset"):
                self.arguments[name] = ITEMS if name == "batch_count" else getattr(first, name)
