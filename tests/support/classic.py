"""Problems of the classic BLAS in flat memory, with their answers by dense NumPy."""

from dataclasses import dataclass

import numpy as np

from tests.support.reference import exact, op
from tests.support.structures import in_band, in_triangle, with_diagonal

#: What all memory holds that is no part of an operand.
UNUSED = 77


@dataclass
class Stored:
    """An operand: its memory, and where in that each element of `mask` is."""

    memory: np.ndarray
    places: np.ndarray
    mask: np.ndarray
    #: Its leading dimension or its increment.
    step: int

    @property
    def values(self):
        return np.where(self.mask, exact(self.memory)[self.places * self.mask], 0)

    def after(self, values):
        memory = exact(self.memory)
        memory[self.places[self.mask]] = values[self.mask]
        return memory


class Problem:
    """One routine's call. Problems of one `seed` have the same form, and differ by their `item`."""

    def __init__(self, family, dtype, seed, item=0, *, is_clblast=False, result_type=None):
        self.family, self.dtype = family, dtype
        self._data, form = np.random.default_rng([seed, item]), np.random.default_rng(seed)
        self._form, self._result_type = form, result_type or dtype
        self.m, self.n, self.k = (int(each) for each in form.permutation([5, 7, 12]))
        self.kl, self.ku = 2, 1
        self.uplo, self.side = "LU"[seed % 2], "LR"[seed // 2 % 2]
        self.trans, self.transb = "NTC"[seed % 3], "NTC"[seed // 3 % 3]
        self.diag, self.layout = form.choice(["N", "U"]), "CR"[is_clblast and seed // 2 % 2]
        self._increments = [1, 2, 3] if is_clblast else [1, 2, -1, -2]
        self.is_complex = self._result_type.kind == "c"
        self.is_hermitian = family[0] == "h"
        self.alpha = 2 - 1j if self.is_complex and family not in ("her", "hpr", "herk") else 2
        self.beta = 1j - 1 if self.is_complex and not family.startswith("her") else -1
        self.operands, self.written, self.result = {}, {}, None
        next(make for names, make in _FAMILIES.items() if family in names.split())(self)

    @property
    def expected(self):
        """What each operand's memory holds afterwards."""
        return {
            name: each.after(self.written[name]) if name in self.written else exact(each.memory)
            for name, each in self.operands.items()
        }

    def add(self, name, places, mask, step, *, solvable=False, real_diagonal=False):
        is_result = name == "c" or (self.family, name) == ("gemv", "y")
        dtype = self._result_type if is_result else self.dtype
        real, imaginary = self._data.integers(-2, 3, (2, *places.shape))
        values = real + 1j * imaginary if dtype.kind == "c" else real
        if solvable:
            values = with_diagonal(values / 8, self._data.choice([1, -2], len(values)))
        if real_diagonal:
            values = with_diagonal(values, values.diagonal().real)
        memory = np.full(places[mask].max() + 1, UNUSED, dtype)
        memory[places[mask]] = values[mask]
        self.operands[name] = Stored(memory, places, mask, step)
        return self.operands[name].values

    def vector(self, name, length, *, forward=False):
        step = int(self._form.choice(self._increments))
        step = abs(step) if forward else step
        places = (np.arange(length) * abs(step))[:: np.sign(step)]
        return self.add(name, places, np.ones(length, bool), step)

    def matrix(self, name, rows, columns, trans="N", mask=None, **traits):
        """Returns op(A), of that shape."""
        shape = (rows, columns) if trans == "N" else (columns, rows)
        (i, j), by_rows = np.indices(shape), self.layout == "R"
        leading = shape[by_rows] + -shape[by_rows] % 4 + 4
        places = i * leading + j if by_rows else i + j * leading
        mask = np.ones(shape, bool) if mask is None else mask
        return op(self.add(name, places, mask, leading, **traits), trans)

    def band(self, rows, columns, below, above, **traits):
        (i, j), leading = np.indices((rows, columns)), below + above + 2
        places = i * leading + below + j - i if self.layout == "R" else j * leading + above + i - j
        # The memory reaches the end of the last line, even where that is past a corner.
        values = self.add("a", places, in_band(rows, columns, below, above), leading, **traits)
        size = ((rows if self.layout == "R" else columns) - 1) * leading + below + above + 1
        memory = self.operands["a"].memory
        self.operands["a"].memory = np.pad(memory, (0, size - len(memory)), constant_values=UNUSED)
        return values

    def triangle(self, order, storage, name="a", **traits):
        mask = in_triangle(order, self.uplo)
        if storage == "b":
            self.k = 2
            return self.band(order, order, *((2, 0) if self.uplo == "L" else (0, 2)), **traits)
        if storage != "p":
            return self.matrix(name, order, order, mask=mask, **traits)
        places = np.zeros((order, order), int)
        view = places if self.layout == "R" else places.T
        view[mask if self.layout == "R" else mask.T] = range(mask.sum())
        return self.add(name, places, mask, 1, **traits)

    def mirror(self, values):
        return op(values, "C" if self.is_hermitian else "T")

    def mirrored(self, order, storage):
        half = self.triangle(order, storage, real_diagonal=self.is_hermitian)
        return half + self.mirror(with_diagonal(half, 0))

    def triangular(self, order, storage):
        half = self.triangle(order, storage, solvable=True)
        return op(with_diagonal(half, 1) if self.diag == "U" else half, self.trans)


def _pair(p):
    x, y = p.vector("x", p.n), p.vector("y", p.n)
    p.cos, p.sin = 2, 1 - 1j if p.is_complex and p.family == "rot" else -3
    rotated = {"x": p.cos * x + p.sin * y, "y": p.cos * y - np.conj(p.sin) * x}
    p.written = {
        "axpy": {"y": p.alpha * x + y},
        "copy": {"y": x},
        "swap": {"x": y, "y": x},
        "rot": rotated,
        "real_rot": rotated,
        "rotm": {"x": x + 3 * y, "y": 2 * x + 4 * y},
    }.get(p.family, {})
    p.param = np.array([-1, 1, 2, 3, 4], p.dtype)
    p.result = {"dot": x @ y, "dotu": x @ y, "dotc": x.conj() @ y}.get(p.family)


def _single(p):
    x = p.vector("x", p.n, forward=True)
    if p.family.startswith("i"):  # Libraries break ties differently.
        x = p._data.permutation(p.n) * np.resize([1, -1], p.n) * (1 + 1j if p.is_complex else 1)
        p.operands["x"].memory[p.operands["x"].places] = x
    p.alpha = 2 if p.family == "real_scal" else p.alpha
    p.written = {"x": p.alpha * x} if p.family.endswith("scal") else {}
    sizes = abs(x.real) + abs(x.imag)
    signed = sizes if p.is_complex else x
    p.result = {
        "nrm2": np.linalg.norm(x),
        "asum": sizes.sum(),
        "total": x.sum(),
        "iamax": sizes.argmax(),
        "iamin": sizes.argmin(),
        "imax": signed.argmax(),
        "imin": signed.argmin(),
    }.get(p.family)


def _matrix_vector(p):
    if p.family == "gemv":
        a = op(p.matrix("a", p.m, p.n), p.trans)
    elif p.family == "gbmv":
        a = op(p.band(p.m, p.n, p.kl, p.ku), p.trans)
    else:
        a = p.mirrored(p.n, p.family[1])
    x, y = p.vector("x", a.shape[1]), p.vector("y", a.shape[0])
    p.written = {"y": p.alpha * a @ x + p.beta * y}


def _triangular_vector(p):
    a, x = p.triangular(p.n, p.family[1]), p.vector("x", p.n)
    p.written = {"x": a @ x if p.family.endswith("mv") else np.linalg.solve(a, x)}


def _rank_update(p):
    if p.family.startswith("ger"):
        a, x, y = p.matrix("a", p.m, p.n), p.vector("x", p.m), p.vector("y", p.n)
        p.written = {"a": a + p.alpha * np.outer(x, y.conj() if p.family == "gerc" else y)}
        return
    a, x = p.triangle(p.n, p.family[1], real_diagonal=p.is_hermitian), p.vector("x", p.n)[:, None]
    y = p.vector("y", p.n)[:, None] if p.family.endswith("2") else x
    term = p.alpha * x @ p.mirror(y)
    p.written = {"a": a + term + (p.mirror(term) if p.family.endswith("2") else 0)}


def _gemm(p):
    a, b = p.matrix("a", p.m, p.k, p.trans), p.matrix("b", p.k, p.n, p.transb)
    p.written = {"c": p.alpha * a @ b + p.beta * p.matrix("c", p.m, p.n)}


def _sided(p):
    order, is_triangular = p.m if p.side == "L" else p.n, p.family.startswith("tr")
    a = p.triangular(order, "r") if is_triangular else p.mirrored(order, "y")
    a, b = np.linalg.inv(a) if p.family == "trsm" else a, p.matrix("b", p.m, p.n)
    product = p.alpha * (a @ b if p.side == "L" else b @ a)
    if p.family in ("trsm", "trmm"):
        p.written = {"b": product}
    else:
        added = p.matrix("c", p.m, p.n)
        p.written = {"c": product if is_triangular else product + p.beta * added}


def _rank_k(p):
    p.trans = p.trans if p.trans == "N" else "C" if p.is_hermitian else "T"
    a = p.matrix("a", p.n, p.k, p.trans)
    b = a if p.family.endswith("rk") else p.matrix("b", p.n, p.k, p.trans)
    term = p.alpha * a @ p.mirror(b)
    c = p.beta * p.triangle(p.n, "y", "c", real_diagonal=p.is_hermitian) + term
    c = c + p.mirror(term) if "2" in p.family else c
    p.written = {"c": with_diagonal(c, c.diagonal().real) if p.is_hermitian else c}


def _moves(p):
    if p.family == "geam":
        a, b = p.matrix("a", p.m, p.n, p.trans), p.matrix("b", p.m, p.n, p.transb)
        p.matrix("c", p.m, p.n)
        p.written = {"c": p.alpha * a + p.beta * b}
    elif p.family == "omatcopy":
        a = op(p.matrix("a", p.m, p.n), p.trans)
        p.matrix("b", *a.shape)
        p.written = {"b": p.alpha * a}
    elif p.family == "dgmm":
        a, x = p.matrix("a", p.m, p.n), p.vector("x", p.m if p.side == "L" else p.n)
        p.matrix("c", p.m, p.n)
        p.written = {"c": a * (x[:, None] if p.side == "L" else x)}
    else:
        full, packed = p.triangle(p.n, "r"), p.triangle(p.n, "p", "ap")
        p.written = {"a": packed} if p.family == "tpttr" else {"ap": full}


_FAMILIES = {
    "axpy copy swap rot real_rot rotm dot dotu dotc": _pair,
    "scal real_scal nrm2 asum total iamax iamin imax imin": _single,
    "gemv gbmv symv hemv sbmv hbmv spmv hpmv": _matrix_vector,
    "trmv tbmv tpmv trsv tbsv tpsv": _triangular_vector,
    "ger geru gerc syr her spr hpr syr2 her2 spr2 hpr2": _rank_update,
    "gemm": _gemm,
    "symm hemm trmm trmm_apart trsm": _sided,
    "syrk herk syr2k her2k syrkx herkx": _rank_k,
    "geam omatcopy dgmm tpttr trttp": _moves,
}


def assert_near(found, expected, dtype):
    """The data is small and well conditioned, so a few roundings of the largest value bound it."""
    epsilon = {2: 2.0**-7, 4: 2.0**-19, 8: 2.0**-46}.get(
        dtype.itemsize // (1 + (dtype.kind == "c")), 0
    )
    bound = 0 if dtype.kind in "iu" else epsilon * max(abs(np.asarray(expected)).max(initial=0), 1)
    np.testing.assert_allclose(exact(np.asarray(found)), expected, rtol=0, atol=bound)
