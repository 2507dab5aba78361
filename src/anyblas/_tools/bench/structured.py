"""The problems of level 2 with a structured matrix, and of the extensions."""

from functools import partial
from typing import Any

import anyblas
from anyblas._core.types import is_complex
from anyblas._tools.bench.arrays import Arrays
from anyblas._tools.bench.cases import Case
from anyblas._tools.bench.problem import Flag, Problem

_COMPLEX_NAMES = {
    "symv": "hemv",
    "sbmv": "hbmv",
    "spmv": "hpmv",
    "ger": "gerc",
    "syr2": "her2",
    "spr2": "hpr2",
}


def _name(case: Case) -> str:
    return (
        _COMPLEX_NAMES.get(case.routine, case.routine) if is_complex(case.dtype) else case.routine
    )


def _triangle(case: Case, arrays: Arrays) -> tuple[Any, tuple[Any, ...], tuple[Any, ...], int]:
    """A triangle that is safe to solve with, its classic sizes and memory, and its elements."""
    n, storage = case.sizes[0], case.routine[1]
    if storage == "b":
        k = case.sizes[1]
        a = arrays.dominant(
            case.dtype, k + 1, n, diagonal=slice(k * (case.uplo == "U"), None, k + 1)
        )
        return a, (n, k), (a, k + 1), (k + 1) * n
    a = arrays.dominant(case.dtype, n, n, diagonal=slice(None, None, n + 1))
    if storage == "p":
        a = anyblas.trttp(a, uplo=case.uplo)
    return a, (n,), (a,) if storage == "p" else (a, n), n * (n + 1) // 2


def symmetric_product(case: Case, arrays: Arrays) -> Problem:
    a, sizes, memory, elements = _triangle(case, arrays)
    n, name, (one, zero) = case.sizes[0], _name(case), map(case.dtype.type, (1, 0))
    x, y = (arrays.random(case.dtype, n) for _ in range(2))
    run = partial(getattr(anyblas, name), a, x, uplo=case.uplo, out=y)
    arguments = Flag("uplo", case.uplo), *sizes, one, *memory, x, 1, zero, y, 1
    return Problem(run, name, arguments, (y,), elements + 2 * n)


def triangular(case: Case, arrays: Arrays) -> Problem:
    a, sizes, memory, elements = _triangle(case, arrays)
    n, x = case.sizes[0], arrays.random(case.dtype, case.sizes[0])
    run = partial(getattr(anyblas, case.routine), a, x, uplo=case.uplo, trans=case.trans, out=x)
    flags = Flag("uplo", case.uplo), Flag("trans", case.trans), Flag("diag", "N")
    return Problem(run, case.routine, (*flags, *sizes, *memory, x, 1), (x,), elements + 2 * n)


def gbmv(case: Case, arrays: Arrays) -> Problem:
    (n, k), (one, zero) = case.sizes, map(case.dtype.type, (1, 0))
    a, bands = arrays.random(case.dtype, 2 * k + 1, n), 2 * k + 1
    x, y = (arrays.random(case.dtype, n) for _ in range(2))
    run = partial(anyblas.gbmv, a, x, kl=k, ku=k, trans=case.trans, out=y)
    arguments = Flag("trans", case.trans), n, n, k, k, one, a, bands, x, 1, zero, y, 1
    return Problem(run, "gbmv", arguments, (y,), (bands + 2) * n)


def rank_update(case: Case, arrays: Arrays) -> Problem:
    (n,), name, is_general = case.sizes, _name(case), case.routine == "ger"
    is_packed = case.routine.startswith("sp")
    a = arrays.random(case.dtype, *((n * (n + 1) // 2,) if is_packed else (n, n)))
    vectors = [arrays.random(case.dtype, n) for _ in range(1 + (is_general or name.endswith("2")))]
    options = {} if is_general else {"uplo": case.uplo}
    arguments = (
        *(n if is_general else Flag("uplo", case.uplo), n, case.dtype.type(1)),
        *(each for vector in vectors for each in (vector, 1)),
        *((a,) if is_packed else (a, n)),
    )
    run = partial(getattr(anyblas, name), *vectors, a, **options, out=a)
    return Problem(run, name, arguments, (a,), 2 * n * n if is_general else n * (n + 1))


def geam(case: Case, arrays: Arrays) -> Problem:
    (n,), one = case.sizes, case.dtype.type(1)
    a, b, c = (arrays.random(case.dtype, n, n) for _ in range(3))
    arguments = Flag("trans", "T"), Flag("trans", "N"), n, n, one, a, n, one, b, n, c, n
    return Problem(
        partial(anyblas.geam, a, b, trans_a="T", out=c), "geam", arguments, (c,), 3 * n * n
    )


def dgmm(case: Case, arrays: Arrays) -> Problem:
    (n,) = case.sizes
    a, c, x = (arrays.random(case.dtype, *shape) for shape in ((n, n), (n, n), (n,)))
    arguments = Flag("side", "R"), n, n, a, n, x, 1, c, n
    return Problem(partial(anyblas.dgmm, a, x, side="R", out=c), "dgmm", arguments, (c,), 2 * n * n)


def repacking(case: Case, arrays: Arrays) -> Problem:
    (n,) = case.sizes
    full, packed = (
        (arrays.random(case.dtype, n, n), n),
        (arrays.random(case.dtype, n * (n + 1) // 2),),
    )
    source, target = (packed, full) if case.routine == "tpttr" else (full, packed)
    run = partial(getattr(anyblas, case.routine), source[0], uplo=case.uplo, out=target[0])
    arguments = Flag("uplo", case.uplo), n, *source, *target
    return Problem(run, case.routine, arguments, target[:1], n * (n + 1))
