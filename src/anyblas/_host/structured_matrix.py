"""A structured matrix times, or solved for, a matrix: the BLAS for each large one, else NumPy."""

from math import prod

import numpy as np

from anyblas._core.structure import Kind, Structure
from anyblas._core.types import is_complex
from anyblas._families.gemm.operations import StructuredMatrixProduct
from anyblas._families.trsm.operations import MatrixSolve
from anyblas._host import blas, structures, summation
from anyblas._host.arithmetic import blend, scale
from anyblas._host.executors import executor
from anyblas._host.factors import by_columns
from anyblas._host.products import LARGE, prepared_items, suits_blas
from anyblas._host.slots import Slots, Values
from anyblas._host.substitution import has_extreme_diagonal, substitute

#: Up to this order, NumPy writes a matrix out in full faster than Python calls the BLAS for it.
_SMALL_IN_A_BATCH = 96


@executor
def structured_matrix_product(product: StructuredMatrixProduct, slots: Slots) -> None:
    a, b, c, structure = product.a, product.b, product.c, product.structure
    is_brief = prod(product.batch) > 1 and max(b.shape[-2:]) <= _SMALL_IN_A_BATCH
    if (is_brief and structure.is_mirrored) or not suits_blas(a, b):
        alpha, beta = (slots.scalar(x, a.dtype, core_rank=2) for x in (product.alpha, product.beta))
        full = _in_full(slots.read(a.distinct_matrices()), structure)
        sums = summation.matmul(full, slots.read(b))
        blend(alpha, sums, beta, c and slots.read(c), slots.view(product.out))
        return
    stored, given = slots.view(a), slots.view(b)
    if structure.is_mirrored and b.is_view_of(product.out):
        given = given.copy()
    for item, alpha, beta, target in prepared_items(product, slots):
        if structure.is_mirrored:
            _mirrored_by_blas(product, alpha, stored[item], given[item], beta, target)
        else:
            _triangular_by_blas("trmm", product, alpha, stored[item], given[item], target)


@executor
def matrix_solve(solve: MatrixSolve, slots: Slots) -> None:
    a, b, out = slots.view(solve.a), slots.view(solve.b), slots.view(solve.out)
    order, columns = out.shape[-2:]
    alpha = slots.scalar(solve.alpha, solve.a.dtype, core_rank=2)
    # NumPy takes a call for each row, and the BLAS one for each system.
    is_few = out.size <= order * order * columns
    if (is_few or order * order * columns >= LARGE) and columns <= blas.LARGEST_INTEGER:
        alphas = np.broadcast_to(alpha, (*out.shape[:-2], 1, 1))[..., 0, 0]
        is_risky = has_extreme_diagonal(a, solve.structure)
        for item in np.ndindex(out.shape[:-2]):
            operands = alphas[(*item, ...)], a[item], b[item], out[item]
            if alphas[item] == 0:
                out[item] = 0
            elif is_risky[item]:
                _solve_by_numpy(solve, *operands)
            else:
                _triangular_by_blas("trsm", solve, *operands)
    else:
        _solve_by_numpy(solve, alpha, a, b, out)


def _solve_by_numpy(solve: MatrixSolve, alpha: Values, a: Values, b: Values, out: Values) -> None:
    # As in the BLAS and the kernels, alpha comes first, which decides what overflows.
    sides = scale(alpha, b.conj() if solve.b.conjugated else b)
    # Each right-hand side is a batch item. conj(A) x = b is the conjugate of A conj(x) = conj(b).
    x = np.ascontiguousarray(sides.mT.conj() if solve.a.conjugated else sides.mT)
    substitute(solve.structure, False, a[..., None, :, :], x)
    out[...] = x.mT.conj() if solve.a.conjugated else x.mT
    if not alpha.all():
        np.copyto(out, 0, where=alpha == 0)


def _in_full(a: Values, structure: Structure) -> Values:
    beside, diagonal = np.tri(structure.rows, k=-1, dtype=bool), range(structure.rows)
    mirror = a.mT.conj() if structure.kind is Kind.HERMITIAN else a.mT
    full = np.where(
        beside if structure.is_lower else beside.T, a, mirror if structure.is_mirrored else 0
    )
    values = a.real if structure.kind is Kind.HERMITIAN else a
    full[..., diagonal, diagonal] = 1 if structure.kind is Kind.UNIT else values.diagonal(0, -2, -1)
    return full


def _mirrored_by_blas(
    product: StructuredMatrixProduct, alpha: Values, a: Values, b: Values, beta: Values, out: Values
) -> None:
    matrix = structures.blas_matrix(a, product.structure)
    is_hermitian = product.structure.kind is Kind.HERMITIAN and is_complex(a.dtype)
    with by_columns(out) as (target, is_right):
        # The BLAS cannot conjugate A, so then everything else is conjugated.
        flips = product.a.conjugated != (is_hermitian and matrix.is_transposed != is_right)
        b = b.T if is_right else b
        b = b.conj() if product.b.conjugated != flips else b
        b = b if blas.leading_dimension(b) else np.asfortranarray(b)
        if flips:
            alpha, beta = np.asarray(alpha.conj()), np.asarray(beta.conj())
            np.conjugate(target, out=target)
        name = blas.LETTERS[a.dtype] + ("hemm" if is_hermitian else "symm")
        others = b, blas.leading_dimension(b), beta, target, blas.leading_dimension(target)
        blas.call(name, "LR"[is_right], matrix.uplo, *target.shape, alpha, *matrix.memory, *others)
        if flips:
            np.conjugate(target, out=target)


def _triangular_by_blas(
    routine: str,
    operation: StructuredMatrixProduct | MatrixSolve,
    alpha: Values,
    a: Values,
    b: Values,
    out: Values,
) -> None:
    matrix, conjugated = structures.blas_matrix(a, operation.structure), operation.a.conjugated
    if not operation.b.is_view_of(operation.out):
        out[...] = b
    with by_columns(out) as (target, is_right):
        trans = "N" if matrix.is_transposed == is_right else "C" if conjugated else "T"
        flips = conjugated and trans == "N"
        if flips != operation.b.conjugated:
            np.conjugate(target, out=target)
        flags = "LR"[is_right], matrix.uplo, trans, "NU"[operation.structure.kind is Kind.UNIT]
        factors = np.asarray(alpha.conj()) if flips else alpha, *matrix.memory
        name, leading = blas.LETTERS[target.dtype] + routine, blas.leading_dimension(target)
        blas.call(name, *flags, *target.shape, *factors, target, leading)
        if flips:
            np.conjugate(target, out=target)
