"""The problems of level 3 with a structured matrix, whose order is n. k is the other size."""

from functools import partial
from typing import Any

import anyblas
from anyblas._tools.bench.arrays import Arrays
from anyblas._tools.bench.cases import Case
from anyblas._tools.bench.problem import Flag, Problem


def _general(case: Case, arrays: Arrays) -> Any:
    return arrays.random(case.dtype, *case.sizes[:: 1 if case.side == "L" else -1])


def symm(case: Case, arrays: Arrays) -> Problem:
    (n, k), (one, zero) = case.sizes, map(case.dtype.type, (1, 0))
    a, b, c = arrays.random(case.dtype, n, n), _general(case, arrays), _general(case, arrays)
    flags, rows = (Flag("side", case.side), Flag("uplo", case.uplo)), b.shape[0]
    arguments = *flags, *b.shape, one, a, n, b, rows, zero, c, rows
    run = partial(anyblas.symm, a, b, uplo=case.uplo, side=case.side, out=c)
    return Problem(run, "symm", arguments, (c,), n * (n + 1) // 2 + 2 * n * k, n * n * k)


def rank_k_update(case: Case, arrays: Arrays) -> Problem:
    (n, k), (one, zero) = case.sizes, map(case.dtype.type, (1, 0))
    shape, count = (n, k) if case.trans == "N" else (k, n), 1 + (case.routine == "syr2k")
    factors, c = (
        [arrays.random(case.dtype, *shape) for _ in range(count)],
        arrays.random(case.dtype, n, n),
    )
    memory = [each for factor in factors for each in (factor, shape[0])]
    arguments = Flag("uplo", case.uplo), Flag("trans", case.trans), n, k, one, *memory, zero, c, n
    run = partial(getattr(anyblas, case.routine), *factors, uplo=case.uplo, trans=case.trans, out=c)
    half = n * (n + 1) // 2
    return Problem(run, case.routine, arguments, (c,), count * n * k + half, count * half * k)


def triangular(case: Case, arrays: Arrays) -> Problem:
    (n, k), b = case.sizes, _general(case, arrays)
    a = arrays.dominant(case.dtype, n, n, diagonal=slice(None, None, n + 1))
    letters = {"side": case.side, "uplo": case.uplo, "trans": case.trans}
    flags = [Flag(*each) for each in (letters | {"diag": "N"}).items()]
    arguments = *flags, *b.shape, case.dtype.type(1), a, n, b, b.shape[0]
    out = b
    if case.routine == "trmm" and arrays.trmm_has_output:
        out = _general(case, arrays)
        arguments += out, b.shape[0]
    run, half = partial(getattr(anyblas, case.routine), a, b, **letters, out=out), n * (n + 1) // 2
    return Problem(run, case.routine, arguments, (out,), half + 2 * n * k, half * k)
