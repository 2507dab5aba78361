"""Large batches of small matrices, which get kernels that are compiled for their exact sizes."""

import numpy as np
import pytest

import anyblas
from anyblas._core.memos import forget_memos
from anyblas._devices import open_named
from anyblas._tuning import OVERRIDES
from anyblas._tuning.saved import key_of
from tests.support.factorisations import (
    LARGE_BATCH,
    assert_fits,
    assert_inverts,
    assert_is_cholesky,
    assert_is_lu,
    assert_is_qr,
    assert_solves,
    positive_definite,
)
from tests.support.kits import is_present, open_kit
from tests.support.reference import (
    B,
    C,
    D,
    H,
    S,
    Z,
    assert_backward_stable,
    assert_equal,
    exact,
    op,
    poisoned_where_zero,
)
from tests.support.stage import DENSE, Layout, Stage
from tests.support.structures import as_stored, triangular

LAYOUTS = {"rows": DENSE, "columns": Layout(transposed=True), "odd": Layout(step=-2, shift=1)}
ORDERS = (1, 2, 3, 4, 6, 8, 12, 16, 20, 32, 33, 50, 64, 100, 128)


def over_orders(*dtypes):
    """Each order with one type and one layout. Compiling is slow on a CPU, so it gets two."""
    cases = []
    for device in filter(is_present, ("host", "opencl", "cuda")):
        on_gpu = device != "host" and open_named(device, "name").target.kind == "gpu"
        for turn, order in enumerate(ORDERS if on_gpu else (3, 8)):
            dtype, layout = dtypes[turn % len(dtypes)], [*LAYOUTS][turn % len(LAYOUTS)]
            label = f"{device}-{dtype}-{order}-{layout}"
            cases.append(pytest.param(device, dtype, order, LAYOUTS[layout], id=label))
    return pytest.mark.parametrize(("device", "dtype", "n", "layout"), cases)


@over_orders(Z, H, S, D, B, C, S)
def test_gemm(device, dtype, n, layout, monkeypatch):
    if device != "host":
        key = key_of(open_named(device, "name").target), "gemm_small", dtype
        monkeypatch.setitem(OVERRIDES, key, {"least_oblong_bytes": 0})
        forget_memos()
    depth = 25 * n if n <= 4 else 2 * n
    for m, k, batch, trans in ((n, n, (LARGE_BATCH,), "N"), (n + 2, depth, (2, LARGE_BATCH), "C")):
        stage = Stage(open_kit(device))
        a, c = stage.integers(dtype, LARGE_BATCH, m, k, most=1), stage.integers(dtype, *batch, m, n)
        b = stage.integers(dtype, *batch[:-1], 1, k, n, most=1)
        alpha, beta = (stage.random.choice([0, 1, -2], LARGE_BATCH).astype(S) for _ in range(2))
        given_a = stage.put(op(poisoned_where_zero(a, alpha, 2), trans), layout)
        out = stage.put(poisoned_where_zero(c, beta, 2), layout)
        options = {"alpha": stage.put(alpha), "beta": stage.put(beta), "trans_a": trans}
        anyblas.gemm(given_a, stage.put(b, layout), out, **options, out=out)
        expected = alpha[:, None, None] * (exact(a) @ exact(b)) + beta[:, None, None] * exact(c)
        assert_equal(stage.collect(out, out), expected)


@over_orders(S, Z, H, D, C)
def test_products_with_a_triangle(device, dtype, n, layout):
    """The sums are exact, so they must equal the host's."""
    stage = Stage(open_kit(device))
    a, b, c = stage.integers(dtype, 3, LARGE_BATCH, n, n, most=1)
    lower = np.where(np.tri(n, dtype=bool), a, dtype.type(np.nan))
    added = {"alpha": 2, "beta": -1}
    for routine, operands, flags in (
        (anyblas.trmm, (lower, b), {"uplo": "L", "unit_diagonal": True}),
        (anyblas.trmm, (lower.mT, b), {"uplo": "U", "side": "R", "trans": "C"}),
        (anyblas.hemm, (lower, b, c), {"uplo": "L", **added}),
        (anyblas.symm, (lower, b), {"uplo": "L", "side": "R"}),
        (anyblas.herk, (a,), {}),
        (anyblas.gemmt, (a, b, c), {"uplo": "U", **added}),
        (anyblas.her2k, (a, b, c), {"uplo": "L", **added}),
    ):
        found = routine(*(stage.put(x, layout) for x in operands), **flags)
        assert_equal(stage.collect(found), routine(*operands, **flags))


@over_orders(C, B, D, S, Z, H, D)
def test_trsm(device, dtype, n, layout):
    for uplo, trans, sides, unit in (("L", "N", n, False), ("L", "C", 3, True)):
        stage = Stage(open_kit(device))
        values = (stage.normal(dtype, LARGE_BATCH, n, n) / (4 + n) + np.eye(n)).astype(dtype)
        (stored, dense), b = (
            triangular(values, "full", uplo, None, unit),
            stage.normal(dtype, LARGE_BATCH, n, sides),
        )
        alpha = stage.random.choice([0, 1, -2], LARGE_BATCH).astype(S)
        given_a, out = (stage.put(poisoned_where_zero(x, alpha, 2), layout) for x in (stored, b))
        options = {"uplo": uplo, "trans": trans, "unit_diagonal": unit, "alpha": stage.put(alpha)}
        anyblas.trsm(given_a, out, **options, out=out)
        x = stage.collect(out, out)
        assert_backward_stable(x, op(dense, trans), alpha[:, None, None] * exact(b))


@over_orders(S, Z, D, C)
def test_lu(device, dtype, n, layout):
    stage = Stage(open_kit(device))
    a, b = stage.normal(dtype, LARGE_BATCH, n, n), stage.normal(dtype, LARGE_BATCH, n, 2)
    given_a, given_b = stage.put(a, layout), stage.put(b, layout)
    lu, pivots, info = anyblas.getrf(given_a)
    assert_is_lu(a, stage.get(lu), stage.get(pivots))
    assert not stage.get(info).any()
    for trans in "NC":
        assert_solves(op(a, trans), stage.get(anyblas.getrs(lu, pivots, given_b, trans=trans)), b)
    assert_solves(a, stage.get(anyblas.gesv(given_a, given_b)[0]), b)
    assert_inverts(a, stage.get(anyblas.getri(lu, pivots)[0]))
    anyblas.matinv(given_a, out=(given_a, None))
    assert_inverts(a, stage.collect(given_a, given_a))


@over_orders(C, D, Z, S)
def test_cholesky(device, dtype, n, layout):
    stage = Stage(open_kit(device))
    a, b = positive_definite(stage, dtype, LARGE_BATCH, n), stage.normal(dtype, LARGE_BATCH, n, 1)
    stored = stage.put(as_stored(a, "full", "U"), layout)
    assert_is_cholesky(a, stage.collect(anyblas.potrf(stored, uplo="U"))[0].mT.conj())
    sides = stage.normal(dtype, LARGE_BATCH, n, 3)
    assert_solves(a, stage.get(anyblas.posv(stored, stage.put(sides, layout), uplo="U")[0]), sides)
    anyblas.potrf(stored, uplo="U", out=(stored, None))
    assert np.isnan(stage.collect(stored, stored)[:, np.tri(n, k=-1, dtype=bool)]).all()
    assert_solves(a, stage.get(anyblas.potrs(stored, stage.put(b, layout), uplo="U")), b)
    inverse = stage.get(anyblas.potri(stored, uplo="U")[0])
    assert_inverts(a, inverse)
    assert_equal(inverse, inverse.mT.conj())
    assert_inverts(np.triu(stage.get(stored)), stage.get(anyblas.trtri(stored, uplo="U")[0]))


@pytest.mark.slow
@over_orders(D, C, S, Z)
def test_rectangles(device, dtype, n, layout):
    stage = Stage(open_kit(device))
    tall, b = stage.normal(dtype, LARGE_BATCH, n + 3, n), stage.normal(dtype, LARGE_BATCH, n + 3, 1)
    for a in (tall, tall.mT):
        given_a = stage.put(a, layout)
        assert_is_qr(a, *stage.collect(anyblas.geqrf(given_a)))
        assert_is_lu(a, *stage.collect(anyblas.getrf(given_a))[:2])
    assert_fits(tall, stage.get(anyblas.gels(stage.put(tall, layout), stage.put(b, layout))[0]), b)
