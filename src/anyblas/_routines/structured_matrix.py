"""Level 3: products and solves with a symmetric, Hermitian or triangular matrix.

Only the triangle `uplo` ("L" or "U") of `a` counts. It stands on the `side` ("L" or "R") of b.
`precision` and `out_dtype` are as in `gemm`.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

from anyblas._core.operand import Operand
from anyblas._core.structure import Kind, Storage, Structure
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import Routine, routine
from anyblas._families.gemm.operations import StructuredMatrixProduct
from anyblas._families.trsm.operations import MatrixSolve
from anyblas._routines import Array, First, Precision, Result, Scalar, Side, Trans, Uplo
from anyblas._routines.products import method_of, result_type
from anyblas._routines.structures import order_of_square, switch, triangle


def symm(
    a: First[Result],
    b: Array,
    c: Array | None = None,
    *,
    uplo: Uplo,
    side: Side = "L",
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    precision: Precision = "ieee",
    out_dtype: Any = None,
    out: Array | None = None,
) -> Result:
    """alpha A B + beta C, or with `side="R"` alpha B A + beta C, where A is symmetric.

    >>> symm([[1, np.nan], [2, 3]], [[1], [10]], uplo="L")
    array([[21.],
           [32.]])
    """
    return _symm.run((a, b, c, alpha, beta, out), uplo, side, precision, out_dtype)


def hemm(
    a: First[Result],
    b: Array,
    c: Array | None = None,
    *,
    uplo: Uplo,
    side: Side = "L",
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    precision: Precision = "ieee",
    out_dtype: Any = None,
    out: Array | None = None,
) -> Result:
    """As `symm`, where A is Hermitian. The imaginary parts of its diagonal are not read.

    >>> hemm([[1, np.nan], [2j, 3]], [[1 + 0j], [10]], uplo="L")
    array([[ 1.-20.j],
           [30. +2.j]])
    """
    return _hemm.run((a, b, c, alpha, beta, out), uplo, side, precision, out_dtype)


def trmm(
    a: First[Result],
    b: Array,
    *,
    uplo: Uplo,
    trans: Trans = "N",
    unit_diagonal: bool = False,
    side: Side = "L",
    alpha: Scalar = 1,
    precision: Precision = "ieee",
    out_dtype: Any = None,
    out: Array | None = None,
) -> Result:
    """alpha op(A) B, or with `side="R"` alpha B op(A), where A is the triangle `uplo` of `a`.

    op(A) is A, A^T or A^H as `trans` is "N", "T" or "C". b may also be one vector.

    >>> trmm([[1, np.nan], [2, 4]], [[1, 0], [10, 1]], uplo="L")
    array([[ 1.,  0.],
           [42.,  4.]])
    """
    return _trmm.run((a, b, alpha, out), uplo, trans, unit_diagonal, side, precision, out_dtype)


def trsm(
    a: First[Result],
    b: Array,
    *,
    uplo: Uplo,
    trans: Trans = "N",
    unit_diagonal: bool = False,
    side: Side = "L",
    alpha: Scalar = 1,
    out: Array | None = None,
) -> Result:
    """alpha inverse(op(A)) B, or with `side="R"` alpha B inverse(op(A)). See `trmm`.

    It substitutes, and does not test for singularity.

    >>> trsm([[1, np.nan], [2, 4]], [[1, 0], [42, 4]], uplo="L")
    array([[ 1.,  0.],
           [10.,  1.]])
    """
    return _trsm.run((a, b, alpha, out), uplo, trans, unit_diagonal, side)


@dataclass(frozen=True)
class _Sided:
    """The two factors, as they are once the structured one stands on the left."""

    a: Operand
    structure: Structure
    #: b as it was given, which the result is shaped like.
    given: Operand
    is_right: bool
    is_vector: bool

    @staticmethod
    def of(call: Call, kind: Kind, uplo: object, trans: object, side: object) -> "_Sided":
        call.require_type()
        is_right, flag = call.flag("side", side, "LR") == "R", call.flag("trans", trans, "NTC")
        a, structure = triangle(call, "a", Storage.FULL, kind, uplo, order_of_square(call, "a"))
        b, order = call.operand("b"), structure.rows
        is_vector = b.rank < a.rank
        if b.shape[-1 if is_right or is_vector else -2] != order:
            lines = "elements" if is_vector else "columns" if is_right else "rows"
            raise call.mismatch("b", f"have {order} {lines}")
        if is_right != (flag != "N"):
            a, structure = a.transposed(), structure.transposed()
        return _Sided(a.conjugate() if flag == "C" else a, structure, b, is_right, is_vector)

    @property
    def core(self) -> tuple[int, ...]:
        return self.given.shape[-1 if self.is_vector else -2 :]

    @property
    def b(self) -> Operand:
        return self.turned(self.given)

    def turned(self, like_b: Operand) -> Operand:
        if self.is_vector:
            return like_b.as_column()
        return like_b.transposed() if self.is_right else like_b


def _describe_mirrored(
    kind: Kind, call: Call, uplo: object, side: object, precision: object, out_dtype: object
) -> StructuredMatrixProduct:
    sided, dtype = _Sided.of(call, kind, uplo, "N", side), result_type(call, out_dtype)
    beta, c = call.added("c", sided.core, dtype)
    out = sided.turned(call.result(sided.core, dtype, like=c or sided.given))
    factors = call.scalar("alpha"), sided.a, sided.structure, sided.b
    return StructuredMatrixProduct(
        out, *factors, beta, c and sided.turned(c), method_of(call, precision)
    )


def _mirrored(name: str, kind: Kind) -> Routine:
    describe = partial(_describe_mirrored, kind)
    return routine(name, {"a": 2, "b": 2, "c": 2}, ("alpha", "beta"))(describe)


_symm = _mirrored("symm", Kind.SYMMETRIC)
_hemm = _mirrored("hemm", Kind.HERMITIAN)


def _triangular(call: Call, uplo: object, trans: object, unit: object, side: object) -> _Sided:
    kind = Kind.UNIT if switch(call, "unit_diagonal", unit) else Kind.PLAIN
    return _Sided.of(call, kind, uplo, trans, side)


@routine("trmm", {"a": 2, "b": 2}, ("alpha",), rhs="b")
def _trmm(
    call: Call,
    uplo: object,
    trans: object,
    unit_diagonal: object,
    side: object,
    precision: object,
    out_dtype: object,
) -> StructuredMatrixProduct:
    sided = _triangular(call, uplo, trans, unit_diagonal, side)
    out = sided.turned(call.result(sided.core, result_type(call, out_dtype), like=sided.given))
    factors = call.scalar("alpha"), sided.a, sided.structure, sided.b
    return StructuredMatrixProduct(out, *factors, 0, None, method_of(call, precision))


@routine("trsm", {"a": 2, "b": 2}, ("alpha",), rhs="b")
def _trsm(
    call: Call, uplo: object, trans: object, unit_diagonal: object, side: object
) -> MatrixSolve:
    sided = _triangular(call, uplo, trans, unit_diagonal, side)
    out = sided.turned(call.result(sided.core, like=sided.given))
    return MatrixSolve(out, call.scalar("alpha"), sided.a, sided.structure, sided.b)
