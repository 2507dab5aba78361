"""Builds each case's problem."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import anyblas
from anyblas._core.types import INT64, DType, accumulator_of, is_complex, real_of
from anyblas._tools.bench import batched, level3, structured
from anyblas._tools.bench.arrays import Arrays
from anyblas._tools.bench.cases import Case
from anyblas._tools.bench.problem import Flag, Problem
from anyblas._tools.catalogue import Sample
from anyblas._tools.examples import example_of


def _update(case: Case, arrays: Arrays) -> Problem:
    (n,), dtype = case.sizes, case.dtype
    x = arrays.random(dtype, n)
    if case.routine == "scal":
        alpha = dtype.type(1.5)  # A factor of 1 would let the peer return at once.
        return Problem(
            partial(anyblas.scal, x, alpha, out=x), "scal", (n, alpha, x, 1), (x,), 2 * n
        )
    y = arrays.random(dtype, n)
    pair = x, 1, y, 1
    c, s = real_of(dtype).type(0.6), real_of(dtype).type(0.8)
    return {
        "axpy": Problem(
            partial(anyblas.axpy, x, y, out=y), "axpy", (n, dtype.type(1), *pair), (y,), 3 * n
        ),
        "copy": Problem(partial(anyblas.copy, x, out=y), "copy", (n, *pair), (y,), 2 * n),
        "swap": Problem(partial(anyblas.swap, x, y), "swap", (n, *pair), (x, y), 4 * n),
        "rot": Problem(
            partial(anyblas.rot, x, y, c, s, out=(x, y)), "rot", (n, *pair, c, s), (x, y), 4 * n
        ),
    }[case.routine]


def _reduction(case: Case, arrays: Arrays) -> Problem:
    (n,), dtype = case.sizes, case.dtype
    name = "dotc" if case.routine == "dot" and is_complex(dtype) else case.routine
    make = arrays.peaked if case.routine == "iamax" else arrays.random
    vectors = [make(dtype, n) for _ in range(2 if case.routine == "dot" else 1)]
    summed = accumulator_of(dtype)
    result_type: DType = {"dot": summed, "iamax": INT64}.get(case.routine, real_of(summed))
    result = arrays.empty(result_type)
    arguments = (n, *(each for vector in vectors for each in (vector, 1)))
    run = partial(getattr(anyblas, name), *vectors, out=result)
    return Problem(run, name, arguments, (), len(vectors) * n, result=result)


def _scalars(dtype: DType) -> tuple[np.generic, np.generic]:
    return dtype.type(1), dtype.type(0)


def _gemv(case: Case, arrays: Arrays) -> Problem:
    (m, n), dtype, trans = case.sizes, case.dtype, case.trans
    a = arrays.random(dtype, m, n)
    x, y = (arrays.random(dtype, size) for size in ((n, m) if trans == "N" else (m, n)))
    one, zero = _scalars(dtype)
    arguments = Flag("trans", trans), m, n, one, a, m, x, 1, zero, y, 1
    run = partial(anyblas.gemv, a, x, trans=trans, out=y)
    return Problem(run, "gemv", arguments, (y,), m * n + m + n, m * n)


def _gemm(case: Case, arrays: Arrays) -> Problem:
    (m, n, k), dtype, trans_a, trans_b = case.sizes, case.dtype, *case.flags
    a = arrays.random(dtype, *((m, k) if trans_a == "N" else (k, m)))
    b = arrays.random(dtype, *((k, n) if trans_b == "N" else (n, k)))
    c = arrays.random(dtype, m, n)
    one, zero = _scalars(dtype)
    flags = Flag("trans", trans_a), Flag("trans", trans_b)
    arguments = *flags, m, n, k, one, a, a.shape[0], b, b.shape[0], zero, c, m
    options: dict[str, Any] = {"trans_a": trans_a, "trans_b": trans_b, "precision": case.precision}
    run = partial(anyblas.gemm, a, b, **options, out=c)
    return Problem(run, "gemm", arguments, (c,), m * k + k * n + m * n, m * n * k)


def _from_catalogue(case: Case, arrays: Arrays) -> Problem:
    """For the tuner, a routine that no peer is asked to run. Its sizes are n, or m and n."""
    batch = (case.count,) if case.count > 1 else ()
    sample = Sample(case.sizes[-1], case.sizes[0], batch=batch)
    routine, operands, keywords = example_of(case.routine, sample, case.dtype)
    call = partial(routine, *map(arrays.uploaded, operands), **keywords)
    out = call()
    written = tuple(x for x in (out if isinstance(out, tuple) else (out,)) if x.dtype.kind != "i")
    elements = sum(each.size for each in (*operands, *written))
    return Problem(partial(call, out=out), case.routine, (), written, elements)


_BUILDERS: dict[str, Callable[[Case, Arrays], Problem]] = {
    **dict.fromkeys(("axpy", "scal", "copy", "swap", "rot"), _update),
    **dict.fromkeys(("dot", "nrm2", "asum", "iamax"), _reduction),
    "gemv": _gemv,
    "gemm": _gemm,
    **dict.fromkeys(("symv", "sbmv", "spmv"), structured.symmetric_product),
    **dict.fromkeys(("trmv", "tbmv", "tpmv", "trsv", "tbsv", "tpsv"), structured.triangular),
    **dict.fromkeys(("ger", "syr", "spr", "syr2", "spr2"), structured.rank_update),
    **dict.fromkeys(("tpttr", "trttp"), structured.repacking),
    **dict.fromkeys(("syrk", "syr2k"), level3.rank_k_update),
    **dict.fromkeys(("trmm", "trsm"), level3.triangular),
    "symm": level3.symm,
    "gbmv": structured.gbmv,
    "geam": structured.geam,
    "dgmm": structured.dgmm,
}
_BATCH_BUILDERS: dict[str, Callable[[Case, Arrays], Problem]] = {
    **dict.fromkeys(("getri", "matinv"), batched.inversion),
    "gemm": batched.gemm,
    "trsm": batched.trsm,
    "getrf": batched.getrf,
    "getrs": batched.getrs,
    "geqrf": batched.geqrf,
    "gels": batched.gels,
}


def build(case: Case, arrays: Arrays) -> Problem:
    builders = _BATCH_BUILDERS if case.count > 1 else _BUILDERS
    problem = builders.get(case.routine, _from_catalogue)(case, arrays)
    if not case.row_major:
        return problem
    # The peer has no row-major routines, so it keeps the same matrices in column-major order.
    run, stand_ins = problem.run_with(arrays.row_major)
    return replace(problem, run=run, stand_ins=stand_ins)
