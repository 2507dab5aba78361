"""Matrices that go by panels or by a tree, at the sizes where the method changes.

The emulator has 6 units. In float32 its groups hold 256 rows of an LU or a QR panel, so up to 1536
they cooperate. PoCL's panels have 64 rows.
"""

import numpy as np
import pytest

import anyblas
from tests.support.factorisations import (
    assert_fits,
    assert_inverts,
    assert_is_cholesky,
    assert_is_lu,
    assert_is_qr,
    assert_small,
    assert_solves,
    by_lapack,
    largest,
    orthonormal,
    positive_definite,
)
from tests.support.gpus import gpu, over_gpus  # noqa: F401
from tests.support.plans import A100, T4
from tests.support.reference import D, S, Z, assert_equal, exact, op, over_types
from tests.support.stage import PACKED, Layout, Stage
from tests.support.structures import as_stored, in_triangle

orders = pytest.mark.parametrize("layout", [Layout(), Layout(transposed=True)], ids=["C", "F"])


@pytest.fixture
def stage(any_stage):
    return any_stage


def hard_matrices(stage, dtype, m, n):
    """One of condition 1 / eps², ones with graded rows and graded columns, and one of rank 1."""
    digits, order = np.finfo(dtype).precision, min(m, n)
    left, right = orthonormal(stage, dtype, m, order), orthonormal(stage, dtype, n, order)
    normal = exact(stage.normal(dtype, m, n))
    return np.stack(
        [
            left * np.logspace(0, -2 * digits, order) @ right.mT.conj(),
            normal * stage.random.permutation(np.logspace(-2 * digits, 2 * digits, m))[:, None],
            normal * np.logspace(2 * digits, -2 * digits, n),
            np.ones((m, n)),
        ]
    ).astype(dtype)


@over_types(S, Z)
@orders
@pytest.mark.parametrize(
    ("m", "n"), [(65, 65), (257, 130), (513, 70), (1100, 33), (1537, 65), (6200, 17), (140, 330)]
)
def test_lu_is_backward_stable(stage, dtype, layout, m, n):
    for a in hard_matrices(stage, dtype, m, n):
        assert_is_lu(a, *stage.collect(anyblas.getrf(stage.put(a, layout)))[:2])


@over_types(S, Z)
@pytest.mark.parametrize("pivot", [True, False])
def test_lu_of_a_batch_in_place(stage, dtype, pivot):
    a = stage.normal(dtype, 2, 1, 700, 70) + np.eye(700, 70, dtype=dtype) * (not pivot) * 30
    given = stage.put(a, Layout(padding=3, flipped=True))
    outs = given, None, None
    lu, pivots, _ = stage.collect(anyblas.getrf(given, pivot=pivot, out=outs), outs)
    assert_is_lu(a, lu, pivots, exchanges=pivot)


def test_the_first_of_equal_pivots_wins_across_groups(stage):
    a = stage.random.choice([-1.0, 1.0], (1400, 40)).astype(S)
    a[:700, 0] /= 2
    a[:, 1:] *= np.eye(1400, 39, dtype=S) + np.eye(1400, 39, -900, S) + np.eye(1400, 39, -1300, S)
    assert_equal(stage.get(anyblas.getrf(stage.put(a))[1]), by_lapack("getrf", a[None], 1)[0][0])


@over_types(D, Z)
@pytest.mark.parametrize(("m", "n"), [(1200, 70), (3100, 40)])
def test_pivots_and_reflectors_are_lapacks(stage, dtype, m, n):
    a = stage.normal(dtype, 1, m, n)
    for name in ("getrf", "geqrf"):
        found = stage.collect(getattr(anyblas, name)(stage.put(a)))
        for ours, theirs in zip(found[:2], by_lapack(name, a, 0, 1), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)


@over_types(S, Z)
@orders
@pytest.mark.parametrize(
    ("m", "n"), [(257, 64), (300, 290), (1025, 7), (1536, 65), (3073, 33), (9001, 5), (130, 300)]
)
def test_qr_is_backward_stable(stage, dtype, layout, m, n):
    # Roundings add up on equal terms, and only single precision is summed in blocks.
    roundings = min(m, n) + (m**0.5 if dtype == S else m)
    for a in hard_matrices(stage, dtype, m, n):
        qr, taus = anyblas.geqrf(stage.put(a, layout))
        q, r = exact(stage.collect(anyblas.ungqr(qr, taus))), np.triu(stage.get(qr))[: min(m, n)]
        assert_small(q.mT.conj() @ q - np.eye(min(m, n)), 1, dtype, roundings)
        # Each column's error is small beside that column.
        scales = np.linalg.norm(exact(a), axis=0)
        assert_small((q @ exact(r) - a) / scales, 1, dtype, roundings)


@over_types(S, Z)
@pytest.mark.parametrize(("m", "n"), [(1100, 9), (7000, 3)])
def test_tall_norms_neither_overflow_nor_underflow(stage, dtype, m, n):
    a, limits = stage.normal(dtype, m, n), np.finfo(dtype)
    a[m // 2 :, 0] = 0
    scales = np.resize([limits.max / 2**10, limits.smallest_normal * 2**12, 1], n)
    scales = (2.0 ** np.floor(np.log2(scales))).astype(limits.dtype)
    qr, taus = stage.collect(anyblas.geqrf(stage.put(a * scales)))
    assert_is_qr(a, np.where(np.tri(m, n, -1), qr, np.triu(qr) / scales), taus)


@over_types(S, Z)
@pytest.mark.parametrize(
    ("batch", "m", "n", "k"),
    [
        ((2,), 1025, 4, 1),
        ((), 20_001, 10, 2),
        ((), 5000, 63, 1),
        ((2,), 4200, 64, 3),
        ((), 1500, 5, 200),
    ],
)
def test_tall_least_squares(stage, dtype, batch, m, n, k):
    a, b = stage.normal(dtype, *batch, m, n), stage.normal(dtype, *batch, m, k)
    a *= np.logspace(0, -4, n, dtype=a.real.dtype)
    x, info = stage.collect(anyblas.gels(stage.put(a), stage.put(b, Layout(transposed=True))))
    assert_fits(a, x, b)
    assert not info.any()

    a[..., 2] = 0
    x, info = stage.collect(anyblas.gels(stage.put(a), stage.put(b, Layout(transposed=True))))
    assert np.isnan(x).all()
    assert (info == 3).all()


@over_types(S, Z)
def test_least_squares_do_not_square_the_condition(stage, dtype):
    m, n, condition = 6000, 12, np.finfo(dtype).eps ** -0.6
    singular = np.logspace(0, -np.log10(condition), n)
    a = (orthonormal(stage, dtype, m, n) * singular @ orthonormal(stage, dtype, n, n)).astype(dtype)
    x = stage.normal(dtype, n, 1)
    found = stage.get(anyblas.gels(stage.put(a), stage.put((exact(a) @ x).astype(dtype)))[0])
    assert_small(found - x, condition * largest(x), dtype, 0)


@over_types(S, Z)
@pytest.mark.parametrize(("m", "n", "k"), [(300, 270, 70), (1100, 40, 3), (400, 100, 500)])
def test_products_with_a_large_q(stage, dtype, m, n, k):
    qr, taus = anyblas.geqrf(stage.normal(dtype, m, n))
    q, c = exact(anyblas.ungqr(qr, taus, columns=m)), stage.normal(dtype, m, k)
    given = stage.put(qr), stage.put(taus)
    for columns in (n - 7, n + 7):
        found = stage.collect(anyblas.ungqr(*given, columns=columns))
        assert_small(found - q[:, :columns], 1, dtype, n)
    for trans in "NC":
        found = stage.collect(anyblas.unmqr(*given, stage.put(c), trans=trans))
        assert_small(found - op(q, trans) @ c, largest(c), dtype, n)


@over_types(S, Z)
@pytest.mark.parametrize("uplo", ["L", "U"])
@pytest.mark.parametrize("n", [129, 192, 530])
def test_cholesky_and_what_follows(stage, dtype, uplo, n):
    grades = np.logspace(0, -np.finfo(dtype).precision, n)
    grades = (2.0 ** np.round(np.log2(grades))).astype(np.finfo(dtype).dtype)
    a = positive_definite(stage, dtype, n) + n * np.eye(n, dtype=dtype)
    given = stage.put(as_stored(a * grades * grades[:, None], "full", uplo))
    outs = given, None
    factor, info = stage.collect(anyblas.potrf(given, uplo=uplo, out=outs), outs)
    assert np.isnan(factor[~in_triangle(n, uplo)]).all()
    lower = np.tril(op(factor, "N" if uplo == "L" else "C")) / grades[:, None]
    assert_is_cholesky(a, lower)
    assert info == 0

    stage, b = Stage(stage.kit), stage.normal(dtype, n, 2)
    given = stage.put(as_stored(a, "full", uplo))
    assert_solves(a, stage.collect(anyblas.posv(given, stage.put(b), uplo=uplo))[0], b)
    inverse = stage.collect(anyblas.potri(anyblas.potrf(given, uplo=uplo)[0], uplo=uplo))[0]
    assert_inverts(a, inverse)
    assert_equal(inverse, inverse.mT.conj())


@over_gpus(T4, A100, others=("opencl",))
@over_types(S, Z)
@pytest.mark.parametrize("uplo", ["L", "U"])
def test_cholesky_leaves_the_other_triangle(gpu, dtype, uplo):  # noqa: F811
    """It holds numbers here, since NaN would hide what is added to it."""
    n, inside = 300, in_triangle(300, uplo)
    a = np.where(inside, positive_definite(gpu, dtype, n) + n * np.eye(n), 7).astype(dtype)
    given = gpu.put(a, PACKED)
    for out, rest in ((gpu.put(np.full_like(a, 5), PACKED), 5), (given, 7)):
        factor, _ = anyblas.potrf(given, uplo=uplo, out=(out, None))
        assert (gpu.get(factor)[~inside] == rest).all()


def test_a_late_failure_of_cholesky_is_found(stage):
    a = positive_definite(stage, S, 2, 200) + 200 * np.eye(200, dtype=S)
    a[1, 150, 150] = 0
    factor, info = stage.collect(anyblas.potrf(stage.put(a), uplo="L"))
    assert info.tolist() == [0, 151]
    assert_is_cholesky(a[0], factor[0])
    assert_equal(np.isnan(factor[1]), in_triangle(200, "L"))
