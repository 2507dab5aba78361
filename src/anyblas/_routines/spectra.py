"""Eigenvalues, singular values, and least squares of least norm.

`info` is int32, for each matrix: 0, or 1 if it holds NaN or Inf, or did not converge. All its other
results are then NaN, but for a rank of 0.
"""

from typing import Any

from anyblas._core.operand import Operand, Shape
from anyblas._core.types import FLOAT32, INT32, is_complex, real_of
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import Routine, routine
from anyblas._families.eigen.operations import SVD, Eigen, LeastNorm
from anyblas._routines import Array, First, Result, Scalar, Uplo
from anyblas._routines.solvers import Outs, info, lower_triangle, matrices, sides_and_solution
from anyblas._routines.structures import switch

#: For each singular value, the roundings of the largest that one may be off by.
_ROUNDINGS = 30


def syev(
    a: First[Result], *, uplo: Uplo, vectors: bool = True, out: Outs = None
) -> tuple[Result, Any, Result]:
    """(w, v, info), where A = V diag(w) V^T, for a real symmetric A. See `heev`.

    >>> syev([[2, np.nan], [1, 2]], uplo="L")[0]
    array([1., 3.])
    """
    return eigenpairs(_syev, a, uplo, vectors, out)


def heev(
    a: First[Result], *, uplo: Uplo, vectors: bool = True, out: Outs = None
) -> tuple[Result, Any, Result]:
    """(w, v, info), where A = V diag(w) V^H, for a Hermitian A. Only its triangle `uplo` is read.

    w is real and ascending, and V has orthonormal columns, whose signs or phases are arbitrary.
    Without `vectors` v is None, which is faster.

    >>> heev([[2, np.nan], [1j, 2]], uplo="L", vectors=False)[:2]
    (array([1., 3.]), None)
    """
    return eigenpairs(_heev, a, uplo, vectors, out)


def eigenpairs(of: Routine, a: Array, uplo: Uplo, vectors: bool, out: Outs) -> tuple[Any, Any, Any]:
    w, v, status = of.run((a, *of.outs(out)), uplo, vectors)
    return w, v if vectors else None, status


def gesvd(
    a: First[Result], *, vectors: bool = True, full_matrices: bool = False, out: Outs = None
) -> tuple[Any, Result, Any, Result]:
    """(u, s, vh, info), where A = U diag(s) V^H, and s is real and descending.

    U and V have min(m, n) orthonormal columns, whatever A's rank, or with `full_matrices` are
    square. Without `vectors` they are None, which is faster.

    >>> gesvd([[3, 0], [0, -4], [0, 0]])[1]
    array([4., 3.])
    """
    u, s, vh, status = _gesvd.run((a, *_gesvd.outs(out)), vectors, full_matrices)
    return (u, s, vh, status) if vectors else (None, s, None, status)


def gelss(
    a: First[Result], b: Array, *, rcond: Scalar | None = None, out: Outs = None
) -> tuple[Result, Result, Result, Result]:
    """(x, rank, s, info), where x is the shortest that makes A x - B least. b may be a vector.

    A may have any shape and rank. Its singular values `s` count as zero up to `rcond` times the
    largest. As in NumPy, that is max(m, n) eps by default, and eps if it is negative. In single
    precision, which NumPy does not compute in, the default is at most 30 min(m, n) eps.

    >>> x, rank, s, info = gelss([[1, 1], [1, 1]], [2, 4])
    >>> x.round(3), int(rank)
    (array([1.5, 1.5]), 1)
    """
    results: tuple[Array, Array, Array, Array] = _gelss.run((a, b, rcond, *_gelss.outs(out)))
    return results


def _vectors(call: Call, index: int, core: Shape, like: Operand, *, wanted: bool) -> Operand | None:
    """An empty result stands in for one that is not wanted."""
    if not wanted and call.has(name := call.signature.outs[index]):
        raise call.refuse(ValueError, f"{name} is given, but without vectors it must be None")
    found = call.result(core if wanted else (0, 0), like=like, index=index)
    return found if wanted else None


def describe_eigen(call: Call, uplo: object, vectors: object) -> Eigen:
    a = lower_triangle(call, "a", uplo)
    if call.signature.name == "syev" and is_complex(a.dtype):
        raise call.refuse(TypeError, f"a has type {a.dtype}. Use heev, for a Hermitian matrix")
    w, wanted = call.result(a.shape[-1:], real_of(a.dtype)), switch(call, "vectors", vectors)
    return Eigen(
        w, a, _vectors(call, 1, a.shape[-2:], call.operand("a"), wanted=wanted), info(call)
    )


_syev, _heev = (routine(name, {"a": 2}, results=3)(describe_eigen) for name in ("syev", "heev"))


@routine("gesvd", {"a": 2}, results=4)
def _gesvd(call: Call, vectors: object, full_matrices: object) -> SVD:
    a, wanted = matrices(call, "a", square=False), switch(call, "vectors", vectors)
    (rows, columns), is_full = a.shape[-2:], switch(call, "full_matrices", full_matrices)
    count = min(rows, columns)
    u = _vectors(call, 0, (rows, rows if is_full else count), a, wanted=wanted)
    vh = _vectors(call, 2, (columns if is_full else count, columns), a, wanted=wanted)
    return SVD(call.result((count,), real_of(a.dtype), index=1), a, u, vh, info(call))


def least_norm(call: Call, a: Operand, b: Operand | None, out: Operand) -> LeastNorm:
    size = max(a.shape[-2:])
    if real_of(a.dtype) == FLOAT32:  # Otherwise a million rows would cut off at a tenth.
        size = min(size, _ROUNDINGS * min(a.shape[-2:]))
    return LeastNorm(
        out=out,
        a=a,
        b=b,
        rcond=call.scalar("rcond", real=True) if call.has("rcond") else None,
        size=size,
        rank=call.result((), INT32, index=1),
        values=call.result((min(a.shape[-2:]),), real_of(a.dtype), index=2),
        info=info(call),
    )


@routine("gelss", {"a": 2, "b": 2}, ("rcond",), results=4, rhs="b")
def _gelss(call: Call) -> LeastNorm:
    a = matrices(call, "a", square=False)
    return least_norm(call, a, *sides_and_solution(call, a))
