"""A short run of every kernel family, for Oclgrind and compute-sanitizer to watch.

    python -m tests.kernels.exercise DEVICE TYPE...

Each array fills its allocation exactly, so that any access past its end is seen.
"""

import sys

import numpy as np

import anyblas


def maker_of(dtype):
    random = np.random.default_rng(0)
    return lambda *shape: random.integers(-1, 2, shape).astype(dtype)


def structured_calls(dtype):
    array = maker_of(dtype)
    order, bands = 261, array(4, 17_000)
    lower, v = np.eye(order, dtype=dtype), array(order)
    lower[1:, 0] = 1
    yield anyblas.symv, (lower, v), {"uplo": "L"}
    yield anyblas.tpmv, (array(45), array(9)), {"uplo": "U"}
    yield anyblas.sbmv, (np.asfortranarray(bands), array(17_000)), {"uplo": "U"}
    yield anyblas.gbmv, (array(4, 99), array(99)), {"kl": 1, "ku": 2, "m": 90}
    for size in (3, 20, 150):
        yield anyblas.trsv, (lower[:size, :size], v[:size]), {"uplo": "L"}
    yield anyblas.her2, (v[:70], v[:70], array(70, 70)), {"uplo": "U"}
    yield anyblas.trttp, (array(70, 70),), {"uplo": "L"}
    yield anyblas.geam, (array(70, 67), array(67, 70)), {"trans_a": "T"}
    yield anyblas.im2col, (array(2, 5, 6),), {"kernel_size": 3, "padding": 1}


def level3_calls(dtype, orders):
    array = maker_of(dtype)
    for n in orders:
        lower = np.eye(n, dtype=dtype)
        lower[1:, 0] = 1
        yield anyblas.herk, (array(n, 24),), {}
        yield anyblas.her2k, (array(n, n), array(n, n)), {"uplo": "U"}
        for k in (2, 24):
            yield anyblas.hemm, (array(n, n), array(n, k)), {"uplo": "U"}
            yield anyblas.trmm, (lower, array(k, n)), {"uplo": "L", "side": "R"}
            yield anyblas.trsm, (lower, array(n, k)), {"uplo": "L"}


def solver_calls(dtype, shapes):
    array = maker_of(dtype)
    for *batch, n in shapes:
        a, b = array(*batch, n, n), array(*batch, n, 2)
        yield anyblas.gemm, (a, b), {}
        a = ((a + a.mT) / n + 4 * np.eye(n)).astype(dtype)
        yield anyblas.trsm, (a, b), {"uplo": "U"}
        if dtype in ("float16", "bfloat16"):
            continue
        yield anyblas.potrf, (a,), {"uplo": "U"}
        yield anyblas.gels, (a, b), {}
        a = a[..., ::-1, :]
        yield anyblas.gesv, (a, b), {}
        yield anyblas.matinv, (a,), {}
        yield anyblas.getri, anyblas.getrf(a)[:2], {}
    if dtype not in ("float16", "bfloat16"):
        tall = np.eye(1030, 3, dtype=dtype) * 9 + array(1030, 3)
        yield anyblas.getrf, (tall[::-1],), {}
        yield anyblas.geqrf, (tall,), {}


def calls(dtype, large):
    array = maker_of(dtype)
    x, y = array(2, 45), array(2, 45)
    yield anyblas.axpy, (x, y), {"alpha": np.array([2, 0], np.int32)}
    yield anyblas.copy, (array(1001),), {}
    yield anyblas.swap, (x, y), {}
    yield anyblas.rot, (x, y, 2, 3), {}
    yield anyblas.rotm, (x, y, [-1, 1, 2, 3, 4]), {}
    yield anyblas.rotg, (x, y), {}
    yield anyblas.rotmg, [np.ones(3, np.float32)] * 4, {}
    for vectors in (x, array(41_003)):
        yield anyblas.dotc, (vectors, vectors), {}
        for reduce in (anyblas.asum, anyblas.nrm2, anyblas.iamax):
            yield reduce, (vectors,), {}
    for m, n in ((21, 16), (3, 9001), (2001, 8)):
        yield anyblas.gemv, (array(m, n), array(n)), {}
        yield anyblas.gemv, (array(m, n), array(m)), {"trans": "T"}
    yield from structured_calls(dtype)
    yield from level3_calls(dtype, (35, 520) if large else (35,))
    yield from solver_calls(
        dtype, [(257, 3), (19,)] + [(257, 21), (257, 50), (2, 140)] * bool(large)
    )
    for m, n, k in ((40, 24, 56), (35, 9, 21), (8, 8, 1000), *large):
        yield anyblas.gemm, (array(m, k), array(k, n), array(m, n)), {"beta": 2}
        yield anyblas.gemm, (array(k, m), array(n, k)), {"trans_a": "T", "trans_b": "T"}


def main(device, *dtypes):
    # These reach the tensor cores' large tiles, and would take a simulator too long.
    count, large = 0, [(1100, 2100, 300), (515, 520, 200)] if device == "cuda" else []
    for dtype in dtypes:
        for routine, operands, options in calls(dtype, large):
            expected = routine(*operands, **options)
            with anyblas.use_device(device):
                found = routine(*operands, **options)
            several = isinstance(expected, tuple)
            for pair in zip(found, expected, strict=True) if several else [(found, expected)]:
                if expected is not None:
                    name = routine.__name__
                    np.testing.assert_allclose(*pair, rtol=2e-3, atol=1e-4, err_msg=name)
            count += 1
    print(f"{count} calls on {device} agree with the host.")


if __name__ == "__main__":
    main(*sys.argv[1:])
