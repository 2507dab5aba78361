"""The benchmark's cases. Matrices are column-major, alpha is 1 and beta is 0."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product

from anyblas._core.types import FLOATING_TYPES, DType
from anyblas._routines import Side, Trans, Uplo

TYPES = dict(zip("HBSDCZ", FLOATING_TYPES, strict=True))
BATCHED_ORDERS = (4, 8, 16, 32, 64, 128)
#: The groups that the name "core" stands for. The others repeat their cases with other flags.
CORE = "level1", "level2", "extensions", "gemm", "level3", "batched-blas", "batched-solvers"


@dataclass(frozen=True)
class Case:
    group: str
    routine: str
    letter: str
    sizes: tuple[int, ...]
    #: The transposes, U for an upper triangle, and R for one on the right.
    flags: str = ""
    row_major: bool = False
    #: What anyblas is permitted. The peer computes in full precision.
    precision: str = "ieee"
    #: The matrices in the batch.
    count: int = 1

    @property
    def dtype(self) -> DType:
        return TYPES[self.letter]

    @property
    def uplo(self) -> Uplo:
        return "U" if "U" in self.flags else "L"

    @property
    def side(self) -> Side:
        return "R" if "R" in self.flags else "L"

    @property
    def trans(self) -> Trans:
        return "T" if "T" in self.flags else "N"

    @property
    def shape(self) -> str:
        is_product = self.routine in ("gemv", "gemm") and self.count == 1
        if is_product or self.group.startswith(("everyday", "solvers", "products", "operators")):
            sizes = "x".join(map(str, self.sizes))
        else:
            sizes = " ".join(f"{name}={size}" for name, size in zip("nk", self.sizes, strict=False))
        notes = ["row-major"] * self.row_major + [self.precision] * (self.precision != "ieee")
        batch = [f"{self.count} of" if self.sizes else str(self.count)] * (self.count > 1)
        return " ".join([self.flags, *batch, sizes, *notes]).strip()


def _level1() -> Iterator[Case]:
    for routine in ("axpy", "scal", "copy", "swap", "rot", "dot", "nrm2", "asum", "iamax"):
        for n in (1 << 18, 1 << 26):
            yield from (Case("level1", routine, letter, (n,)) for letter in "SDZ")


def _gemv() -> Iterator[Case]:
    for trans in "NT":
        for sizes in ((2048, 2048), (8192, 8192), (1 << 20, 64), (64, 1 << 20)):
            yield from (Case("level2", "gemv", letter, sizes, trans) for letter in "SDZ")


def _structured() -> Iterator[Case]:
    squares = (2048,), (8192,)
    wide, narrow = (1 << 16, 128), (1 << 20, 8)
    for routines, shapes, letters in (
        (("symv", "spmv", "trmv", "tpmv", "trsv", "tpsv", "ger"), squares, "SDZ"),
        (("syr", "spr"), squares, "SD"),
        (("syr2", "spr2"), squares, "SDZ"),
        (("gbmv", "sbmv", "tbmv"), (wide, narrow), "SDZ"),
        (("tbsv",), (wide, (1 << 16, 8)), "SDZ"),
    ):
        for routine, sizes, letter in product(routines, shapes, letters):
            yield Case("level2", routine, letter, sizes)
    for routine, letter in product(("geam", "dgmm", "tpttr", "trttp"), "SDZ"):
        yield Case("extensions", routine, letter, (8192,))


def _forms() -> Iterator[Case]:
    """A sample of those cases with the other triangle, transposed, or in row-major order."""
    for case in _structured():
        if case.letter == "D" or case.sizes == (2048,):
            continue
        name, case = case.routine, replace(case, group="forms")
        if name in ("symv", "spmv", "sbmv", "tpsv", "spr2", "tpttr"):
            yield replace(case, flags="U")
        if name in ("trmv", "tpmv", "gbmv", "tbmv", "trsv"):
            yield replace(case, flags="T")
        if name in ("symv", "gbmv", "sbmv", "tbsv", "syr2", "dgmm", "trttp"):
            yield replace(case, row_major=True)


def _gemm() -> Iterator[Case]:
    cubes = [(n, n, n) for n in (512, 1024, 2047, 4096)]
    for sizes in (*cubes, (8192, 16, 8192), (8192, 8192, 64), (64, 64, 1 << 20)):
        yield from (Case("gemm", "gemm", letter, sizes, "NN") for letter in "HSDCZ")
    yield from (Case("gemm", "gemm", letter, (4096,) * 3, "TN") for letter in "HSDCZ")
    yield Case("gemm", "gemm", "H", (8192,) * 3, "TN")


def _gemm_random() -> Iterator[Case]:
    """Shapes with no round size, and any transposes."""
    draw = random.Random(0).random
    for letter in "HSDCZ" * 8:
        sizes = tuple(100 + int(draw() * 5901) for _ in range(3))
        flags = "".join("NT"[draw() < 0.5] for _ in range(2))
        yield Case("gemm-random", "gemm", letter, sizes, flags)


def _gemm_modes() -> Iterator[Case]:
    for n, flags in ((4096, "NN"), (4096, "TN"), (8192, "TN")):
        yield Case("gemm-modes", "gemm", "B", (n,) * 3, flags)
    for letter, precision in (("S", "tf32"), ("S", "tf32x3"), ("C", "3m"), ("Z", "3m")):
        yield Case("gemm-modes", "gemm", letter, (4096,) * 3, "NN", precision=precision)


def _level3() -> Iterator[Case]:
    for routine in ("symm", "syrk", "syr2k", "trmm", "trsm"):
        uneven = (128, 1 << 18) if routine.startswith("syr") else (4096, 16)
        for sizes, letter in product(((1024, 1024), (4096, 4096), uneven), "SDZ"):
            yield Case("level3", routine, letter, sizes)


def _level3_forms() -> Iterator[Case]:
    """A sample of those cases on the right, with the other triangle, or transposed."""
    variants = {"symm": ("R", "U"), "syrk": ("U", "T"), "syr2k": ("UT",)}
    for case in _level3():
        if case.letter != "Z" or case.sizes != (4096, 4096):
            for flags in variants.get(case.routine, ("R", "T", "RUT", "U")):
                yield replace(case, group="level3-forms", flags=flags)


def batch_of(order: int) -> int:
    """How many matrices of that order a case has."""
    return min(1 << 20, (1 << 25) // order**2)


def _batched(orders: Iterable[int]) -> Iterator[Case]:
    routines = "gemm", "trsm", "getrf", "getrs", "getri", "matinv", "geqrf", "gels"
    for routine, order in product(routines, orders):
        group = "batched-blas" if routine in ("gemm", "trsm") else "batched-solvers"
        if routine != "matinv" or order <= 32:  # The peer has no larger.
            for letter in "HSDZ" if routine == "gemm" else "SDZ":
                yield Case(group, routine, letter, (order,), count=batch_of(order))


def _batched_forms() -> Iterator[Case]:
    """Orders between the powers of two, and row-major matrices."""
    for case in _batched((3, 6, 12, 20, 50, 100)):
        yield replace(case, group=f"{case.group}-between")
    for case in _batched(BATCHED_ORDERS):
        if case.letter in "SZ":
            yield replace(case, group=f"{case.group}-rows", row_major=True)


def all_cases() -> list[Case]:
    return [
        *_level1(),
        *_gemv(),
        *_structured(),
        *_forms(),
        *_gemm(),
        *_gemm_random(),
        *_gemm_modes(),
        *_level3(),
        *_level3_forms(),
        *_batched(BATCHED_ORDERS),
        *_batched_forms(),
    ]


def shrunk(case: Case) -> Case:
    """The same kind of shape, at a size that suits a CPU."""

    def shrink(size: int) -> int:
        if size >= 1 << 16:
            return size >> 4
        return size >> 2 if size > 128 else size

    count = max(case.count // 64, min(case.count, 2))
    return replace(case, sizes=tuple(map(shrink, case.sizes)), count=count)


def shifted(case: Case) -> Case:
    """The same case with each size a little smaller, and so no longer round."""
    return replace(case, sizes=tuple(size - max(1, size // 27) for size in case.sizes))


def one_below(case: Case) -> Case:
    """The same case with each power of two one smaller, which is the worst for alignment."""
    return replace(case, sizes=tuple(size - (size.bit_count() == 1) for size in case.sizes))


def require_among(option: str, names: Iterable[str], known: Iterable[str]) -> None:
    choices = dict.fromkeys(known)
    for name in names:
        if name not in choices:
            raise ValueError(f"{option} is {name!r}, but must be among {', '.join(choices)}")


def select_cases(
    groups: list[str] | None, routines: list[str] | None, letters: list[str] | None, *, small: bool
) -> list[Case]:
    cases = everything = all_cases()
    groups = groups and [x for name in groups for x in (CORE if name == "core" else [name])]
    for option, field, wanted in (
        ("--group", "group", groups),
        ("--routine", "routine", routines),
        ("--type", "letter", letters),
    ):
        known = {getattr(case, field).lower(): getattr(case, field) for case in everything}
        if chosen := [known.get(name.lower(), name) for name in wanted or ()]:
            require_among(option, chosen, known.values())
            cases = [case for case in cases if getattr(case, field) in chosen]
    if not cases:
        raise ValueError("no case passes all of those filters")
    return [shrunk(case) for case in cases] if small else cases
