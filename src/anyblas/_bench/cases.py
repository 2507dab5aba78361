"""The benchmark's cases. Matrices are column-major, alpha is 1 and beta is 0."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from anyblas._core.types import COMPLEX64, COMPLEX128, FLOAT16, FLOAT32, FLOAT64, DType

TYPES = {"H": FLOAT16, "S": FLOAT32, "D": FLOAT64, "C": COMPLEX64, "Z": COMPLEX128}


@dataclass(frozen=True)
class Case:
    group: str
    routine: str
    letter: str
    sizes: tuple[int, ...]
    #: Such as the transposes.
    flags: str = ""

    @property
    def dtype(self) -> DType:
        return TYPES[self.letter]

    @property
    def shape(self) -> str:
        sizes = f"n={self.sizes[0]}" if len(self.sizes) == 1 else "x".join(map(str, self.sizes))
        return f"{self.flags} {sizes}".strip()


def _level1() -> Iterator[Case]:
    for routine in ("axpy", "scal", "copy", "swap", "rot", "dot", "nrm2", "asum", "iamax"):
        for n in (1 << 18, 1 << 26):
            yield from (Case("level1", routine, letter, (n,)) for letter in "SDZ")


def _level2() -> Iterator[Case]:
    for trans in "NT":
        for sizes in ((2048, 2048), (8192, 8192), (1 << 20, 64), (64, 1 << 20)):
            yield from (Case("level2", "gemv", letter, sizes, trans) for letter in "SDZ")


def _gemm() -> Iterator[Case]:
    cubes = [(n, n, n) for n in (512, 1024, 2047, 4096)]
    for sizes in (*cubes, (8192, 16, 8192), (8192, 8192, 64), (64, 64, 1 << 20)):
        yield from (Case("gemm", "gemm", letter, sizes, "NN") for letter in TYPES)
    yield from (Case("gemm", "gemm", letter, (4096,) * 3, "TN") for letter in TYPES)
    yield Case("gemm", "gemm", "H", (8192,) * 3, "TN")


def all_cases() -> list[Case]:
    return [*_level1(), *_level2(), *_gemm()]


def _shrunk(case: Case) -> Case:
    """The same kind of shape, at a size that suits a CPU."""

    def shrink(size: int) -> int:
        if size >= 1 << 16:
            return size >> 4
        return size >> 2 if size > 128 else size

    return replace(case, sizes=tuple(map(shrink, case.sizes)))


def select_cases(
    groups: list[str] | None, routines: list[str] | None, letters: list[str] | None, *, small: bool
) -> list[Case]:
    cases = everything = all_cases()
    for option, field, wanted in (
        ("--group", "group", groups),
        ("--routine", "routine", routines),
        ("--type", "letter", letters),
    ):
        known = {getattr(case, field).lower(): getattr(case, field) for case in everything}
        for name in wanted or ():
            if name.lower() not in known:
                raise ValueError(
                    f"{option} is {name!r}, but must be among {', '.join(known.values())}"
                )
        if wanted:
            chosen = {known[name.lower()] for name in wanted}
            cases = [case for case in cases if getattr(case, field) in chosen]
    if not cases:
        raise ValueError("no case passes all of those filters")
    return [_shrunk(case) for case in cases] if small else cases
