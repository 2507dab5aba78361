"""The linear algebra of NumPy and SciPy, under their names, for any array library and in batches.

A matrix that fails gives NaN, and no call waits for the device. With `check=True` a call waits, and
raises `numpy.linalg.LinAlgError` for the first such matrix.
"""

from typing import Any, Literal, NamedTuple, overload

import numpy as np

from anyblas._routines import Array, First, Result, Scalar, Uplo, composites
from anyblas._routines.bands import gbsv, pbsv
from anyblas._routines.cholesky import potrs
from anyblas._routines.extensions import geam
from anyblas._routines.lu import gesv, matinv
from anyblas._routines.qr import geqrf
from anyblas._routines.spectra import gelss, gesvd
from anyblas._routines.structured_matrix import trsm
from anyblas._routines.transfers import to_host

__all__ = [
    "EighResult",
    "LinAlgError",
    "QRResult",
    "SVDResult",
    "SlogdetResult",
    "cho_solve",
    "cholesky",
    "det",
    "eigh",
    "eigvalsh",
    "inv",
    "lstsq",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_banded",
    "solve_triangular",
    "solveh_banded",
    "svd",
    "svdvals",
]

LinAlgError = np.linalg.LinAlgError
_UNSOLVED = "is not finite, or did not converge"


class EighResult(NamedTuple):
    """What `eigh` returns."""

    eigenvalues: Array
    eigenvectors: Array


class SVDResult(NamedTuple):
    """What `svd` returns."""

    U: Array
    S: Array
    Vh: Array


class QRResult(NamedTuple):
    """What `qr` returns."""

    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    """What `slogdet` returns."""

    sign: Array
    logabsdet: Array


def solve(a: First[Result], b: Array, *, check: bool = False) -> Result:
    """x, where A x = b. As in NumPy 2, b is a vector only if it has one axis.

    >>> solve([[1, 2], [4, 4]], [21, 44])
    array([ 1., 10.])
    """
    x, info = gesv(a, _as_matrices(b, a))
    if check:
        _check("solve", info, "is singular")
    return x


def inv(a: First[Result], *, check: bool = False) -> Result:
    """The inverse of A.

    >>> inv([[1, 2], [4, 4]])
    array([[-1.  ,  0.5 ],
           [ 1.  , -0.25]])
    """
    inverse, info = matinv(a)
    if check:
        _check("inv", info, "is singular")
    return inverse


def det(a: First[Result]) -> Result:
    """The determinant of A. It overflows or underflows only where the determinant itself does.

    >>> float(det([[1, 2], [4, 4]]))
    -4.0
    """
    return composites.det(a)


def slogdet(a: Array) -> SlogdetResult:
    """The sign of A's determinant, and the logarithm of its modulus. For 0 they are 0 and -inf.

    >>> [round(float(x), 3) for x in slogdet([[1, 2], [4, 4]])]
    [-1.0, 1.386]
    """
    return SlogdetResult(*composites.slogdet(a))


def cholesky(a: First[Result], *, upper: bool = False, check: bool = False) -> Result:
    """L, where A = L L^H, or with `upper` U, where A = U^H U. Only that triangle of A is read.

    The gradient is Hermitian, as PyTorch's and JAX's are. That of `potrf` is one triangle.

    >>> cholesky([[4, 2], [2, 10]])
    array([[2., 0.],
           [1., 3.]])
    """
    factor, info = composites.cholesky(a, uplo="U" if upper else "L")
    if check:
        _check("cholesky", info, "is not positive definite")
    return factor


@overload
def qr(a: Array, mode: Literal["reduced", "complete"] = "reduced") -> QRResult: ...
@overload
def qr(a: First[Result], mode: Literal["r"]) -> Result: ...
@overload
def qr(a: First[Result], mode: Literal["raw"]) -> tuple[Result, Result]: ...
def qr(a: Array, mode: str = "reduced") -> Any:
    """(Q, R), where A = Q R, Q has orthonormal columns, and R is upper triangular.

    Q has min(m, n) columns, or with `mode="complete"` is square. "r" gives R alone, and "raw" the
    transpose of what `geqrf` gives, with its tau.

    >>> qr([[3], [4]]).R
    array([[-5.]])
    """
    if mode in ("reduced", "complete"):
        return QRResult(*composites.qr(a, complete=mode == "complete"))
    if mode == "r":
        return composites.qr_r(a)
    if mode != "raw":
        raise ValueError(f"qr: mode is {mode!r}, but must be 'reduced', 'complete', 'r' or 'raw'")
    reflectors, tau = geqrf(a)
    return geam(reflectors, trans_a="T"), tau


def eigh(a: Array, UPLO: Uplo = "L", *, check: bool = False) -> EighResult:  # noqa: N803
    """The ascending eigenvalues of a Hermitian A, and its eigenvectors in columns.

    Only the triangle `UPLO` is read. The gradient is Hermitian, as PyTorch's and JAX's are.

    >>> eigh([[2, 1], [1, 2]]).eigenvalues
    array([1., 3.])
    """
    w, v, info = composites.eigh(a, uplo=UPLO)
    if check:
        _check("eigh", info, _UNSOLVED)
    return EighResult(w, v)


def eigvalsh(a: First[Result], UPLO: Uplo = "L", *, check: bool = False) -> Result:  # noqa: N803
    """The eigenvalues of `eigh` alone, which is faster.

    >>> eigvalsh([[2, 1], [1, 2]])
    array([1., 3.])
    """
    w, _, info = composites.eigh(a, uplo=UPLO, vectors=False)
    if check:
        _check("eigvalsh", info, _UNSOLVED)
    return w


def svd(
    a: Array,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    check: bool = False,
) -> Any:
    """(U, S, Vh), where A = U diag(S) Vh and S is descending. Without `compute_uv` it is S alone.

    `hermitian` is taken, and changes nothing: all of A is read.

    >>> svd([[3, 0], [0, -4]]).S
    array([4., 3.])
    """
    u, s, vh, info = gesvd(a, vectors=compute_uv, full_matrices=full_matrices)
    if check:
        _check("svd", info, _UNSOLVED)
    return SVDResult(u, s, vh) if compute_uv else s


def svdvals(a: First[Result], *, check: bool = False) -> Result:
    """The singular values of A, descending.

    >>> svdvals([[3, 0], [0, -4]])
    array([4., 3.])
    """
    return svd(a, compute_uv=False, check=check)


def pinv(
    a: First[Result],
    rcond: Scalar | None = None,
    hermitian: bool = False,
    *,
    rtol: Any = ...,
    check: bool = False,
) -> Result:
    """The pseudo-inverse of A. Singular values up to `rcond` times the largest count as zero.

    As in NumPy that is 1e-15 by default. `rtol` is another name for it, and `rtol=None` means
    that of `gelss`. That is the default in single precision, whose roundings are far above 1e-15.
    A negative one means eps, as in `gelss`. `hermitian` is taken, and changes nothing.

    >>> pinv([[1, 1], [1, 1]]).round(3)
    array([[0.25, 0.25],
           [0.25, 0.25]])
    """
    if rcond is not None and rtol is not ...:
        raise ValueError("pinv: rcond and rtol are both given, but are two names for one thing")
    if rtol is not ...:
        rcond = rtol
    elif rcond is None and not str(getattr(a, "dtype", "")).endswith(("float32", "complex64")):
        rcond = 1e-15
    inverse, _, _, info = composites.pinv(a, rcond=rcond)
    if check:
        _check("pinv", info, _UNSOLVED)
    return inverse


def lstsq(
    a: First[Result], b: Array, rcond: Scalar | None = None, *, check: bool = False
) -> tuple[Result, Result, Result, Result]:
    """(x, residuals, rank, s), where x is the shortest that makes A x - b least. See `gelss`.

    `residuals` has the squared norm of each column of b - A x, and is empty unless A is tall. In
    NumPy it is also empty where the rank is not full, but to know that would be to wait.

    >>> x, residuals, rank, s = lstsq([[1, 0], [1, 1], [1, 2]], [1, 2, 6])
    >>> x.round(3), residuals.round(3), int(rank)
    (array([0.5, 2.5]), array([1.5]), 2)
    """
    b = _as_matrices(b, a)
    x, rank, s, info = gelss(a, b, rcond=rcond)
    if check:
        _check("lstsq", info, _UNSOLVED)
    columns = (x, b) if len(_shape(b)) > 1 else (_as_column(x), _as_column(b))
    return x, composites.residuals(a, *columns), rank, s


def solve_triangular(
    a: First[Result],
    b: Array,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    check: bool = False,
) -> Result:
    """x, where op(A) x = b, for the upper or the `lower` triangle of A.

    `trans` is 0 or "N" for A, 1 or "T" for A^T, and 2 or "C" for A^H. A zero on the diagonal gives
    Inf or NaN. SciPy's `overwrite_b` and `check_finite` are taken, and change nothing.

    >>> solve_triangular([[1, 0], [2, 4]], [1, 42], lower=True)
    array([ 1., 10.])
    """
    flag: Any = "NTC"[trans] if isinstance(trans, int | np.integer) and 0 <= trans <= 2 else trans
    uplo: Any = "L" if lower else "U"
    x = trsm(a, _as_matrices(b, a), uplo=uplo, trans=flag, unit_diagonal=unit_diagonal)
    if check and not unit_diagonal:
        _check("solve_triangular", composites.zero_on_diagonal(a), "is singular")
    return x


def cho_solve(
    c_and_lower: tuple[First[Result], bool],
    b: Array,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Result:
    """x, where A x = b, from A's Cholesky factor and whether that is the lower one.

    SciPy's `overwrite_b` and `check_finite` are taken, and change nothing.

    >>> cho_solve((cholesky([[4, 2], [2, 17]]), True), [24, 172])
    array([ 1., 10.])
    """
    if not (isinstance(c_and_lower, tuple | list) and len(c_and_lower) == 2):
        raise TypeError(
            "cho_solve: c_and_lower must be a pair: the factor, and whether it is lower"
        )
    factor, lower = c_and_lower
    if isinstance(lower, np.ndarray):  # SciPy's cho_factor gives one for each matrix.
        if lower.any() and not lower.all():
            raise ValueError("cho_solve: the factors must all be lower, or all be upper")
        lower = bool(lower.all())
    return potrs(factor, _as_matrices(b, factor), uplo="L" if lower else "U")


def solve_banded(
    l_and_u: tuple[int, int],
    ab: First[Result],
    b: Array,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    check: bool = False,
) -> Result:
    """x, where A x = b, for a matrix with l bands below its diagonal and u above.

    A[i, j] is at ab[u + i - j, j]. SciPy's three last flags are taken, and change nothing.

    >>> solve_banded((1, 1), [[0, 1, 1], [0, 0, 1], [1, 1, 0]], [2, 4, 5])
    array([1., 2., 3.])
    """
    below, above = l_and_u
    x, info = gbsv(ab, _as_matrices(b, ab), kl=below, ku=above)
    if check:
        _check("solve_banded", info, "is singular")
    return x


def solveh_banded(
    ab: First[Result],
    b: Array,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    lower: bool = False,
    check_finite: bool = True,
    *,
    check: bool = False,
) -> Result:
    """x, where A x = b, for a positive definite matrix with its upper or `lower` bands in `ab`.

    SciPy's other flags are taken, and change nothing.

    >>> solveh_banded([[0, 2], [4, 17]], [24, 172])
    array([ 1., 10.])
    """
    x, info = pbsv(ab, _as_matrices(b, ab), uplo="L" if lower else "U")
    if check:
        _check("solveh_banded", info, "is not positive definite")
    return x


def _shape(x: Array) -> Any:
    return x.shape if hasattr(x, "shape") else np.shape(x)


def _as_matrices(b: Array, a: Array) -> Array:
    """The routines refuse a b that was vectors to NumPy 1, and is matrices to NumPy 2.

    One that cannot be matrices is left for that refusal, which says what to write.
    """
    own, others = _shape(b), _shape(a)
    if not 1 < len(own) == len(others) - 1 or (own[-2] != others[-1] and own[-2] != others[-2]):
        return b
    return b.reshape((1, *b.shape)) if hasattr(b, "reshape") else [b]


def _as_column(x: Array) -> Array:
    return x.reshape((*x.shape, 1)) if hasattr(x, "reshape") else [[each] for each in x]


def _check(name: str, info: Array, complaint: str) -> None:
    try:
        steps = to_host(info)
    except (TypeError, ValueError) as error:
        complaint = f"{name}: check=True needs values, which jit, vmap and torch.func hide"
        raise type(error)(complaint) from error
    if steps.any():
        first = np.unravel_index(np.flatnonzero(steps)[0], steps.shape)
        which = f"matrix {[*map(int, first)]}" if first else "the matrix"
        raise LinAlgError(f"{name}: {which} {complaint} (info is {steps[first]})")
