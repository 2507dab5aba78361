"""The problems with a large batch of n by n matrices. Solvers have one right-hand side."""

from functools import partial
from typing import Any

import numpy as np

import anyblas
from anyblas._core.types import INT32
from anyblas._tools.bench.arrays import Arrays
from anyblas._tools.bench.cases import Case
from anyblas._tools.bench.problem import Flag, Problem, Table

_UNTRANSPOSED = Flag("trans", "N")


def _normal(case: Case, arrays: Arrays, columns: int) -> Any:
    return arrays.batch(arrays.normal_matrices(case, columns), case.count)


def _dominant(case: Case, arrays: Arrays) -> Any:
    return arrays.batch(arrays.dominant_matrices(case), case.count)


def gemm(case: Case, arrays: Arrays) -> Problem:
    (n,), count, (one, zero) = case.sizes, case.count, map(case.dtype.type, (1, 0))
    a, b, c = ((_normal(case, arrays, n), n, n * n) for _ in range(3))
    arguments = _UNTRANSPOSED, _UNTRANSPOSED, n, n, n, one, *a, *b, zero, *c, count
    run = partial(anyblas.gemm, a[0], b[0], out=c[0])
    return Problem(run, "gemmStridedBatched", arguments, c[:1], 3 * count * n**2, count * n**3)


def trsm(case: Case, arrays: Arrays) -> Problem:
    (n,), count = case.sizes, case.count
    a, b = _dominant(case, arrays), _normal(case, arrays, n)
    flags = Flag("side", "L"), Flag("uplo", "L"), _UNTRANSPOSED, Flag("diag", "N")
    arguments = *flags, n, n, case.dtype.type(1), Table(a), n, Table(b), n, count
    run = partial(anyblas.trsm, a, b, uplo="L", out=b)
    return Problem(run, "trsmBatched", arguments, (b,), 2.5 * count * n**2, count * n**3 / 2)


def getrf(case: Case, arrays: Arrays) -> Problem:
    (n,), count, info = case.sizes, case.count, arrays.empty(INT32, case.count)
    a, pivots = arrays.batch(arrays.shuffled_matrices(case), count), arrays.empty(INT32, n, count).T
    run = partial(anyblas.getrf, a, out=(a, pivots, info))
    arguments = n, Table(a), n, pivots, info, count
    return Problem(run, "getrfBatched", arguments, (a,), 2 * count * n**2, count * n**3 / 3)


def _factors(case: Case, arrays: Arrays) -> tuple[Any, Any, Any]:
    """LU factors, their pivots, and the same pivots counted from 1."""
    lu, pivots, _ = anyblas.getrf(arrays.shuffled_matrices(case))
    pivots = np.resize(pivots, (case.count, *case.sizes))
    return arrays.batch(lu, case.count), arrays.uploaded(pivots), arrays.uploaded(pivots + 1)


def getrs(case: Case, arrays: Arrays) -> Problem:
    (n,), count, b = case.sizes, case.count, _normal(case, arrays, 1)
    lu, pivots, from_one = _factors(case, arrays)
    arguments = _UNTRANSPOSED, n, 1, Table(lu), n, from_one, Table(b), n, None, count
    run = partial(anyblas.getrs, lu, pivots, b, out=b)
    return Problem(run, "getrsBatched", arguments, (b,), count * n**2, count * n**2)


def inversion(case: Case, arrays: Arrays) -> Problem:
    (n,), count = case.sizes, case.count
    out, info = _normal(case, arrays, n), arrays.empty(INT32, count)
    if case.routine == "getri":
        a, pivots, from_one = _factors(case, arrays)
        run, front = partial(anyblas.getri, a, pivots, out=(out, info)), [from_one]
    else:
        a = arrays.batch(arrays.shuffled_matrices(case), count)
        run, front = partial(anyblas.matinv, a, out=(out, info)), []
    arguments = n, Table(a), n, *front, Table(out), n, info, count
    work = count * n**3 * (2 / 3 if front else 1)
    return Problem(run, f"{case.routine}Batched", arguments, (out,), 2 * count * n**2, work)


def geqrf(case: Case, arrays: Arrays) -> Problem:
    (n,), count, a = case.sizes, case.count, _dominant(case, arrays)
    taus = arrays.random(case.dtype, n, count).T
    arguments = n, n, Table(a), n, Table(taus), None, count
    run = partial(anyblas.geqrf, a, out=(a, taus))
    return Problem(
        run, "geqrfBatched", arguments, (a, taus), 2 * count * n**2, count * n**3 * 2 / 3
    )


def gels(case: Case, arrays: Arrays) -> Problem:
    (n,), count, info = case.sizes, case.count, arrays.empty(INT32, case.count)
    a, b = _dominant(case, arrays), _normal(case, arrays, 1)
    arguments = _UNTRANSPOSED, n, n, 1, Table(a), n, Table(b), n, None, info, count
    run, work = partial(anyblas.gels, a, b, out=(b, info)), count * n**3 * 2 / 3
    return Problem(run, "gelsBatched", arguments, (b,), count * n**2, work, spoiled=(a,))
