"""gemm with a bias, with float8 and with scales, and gemm_grouped."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import anyblas
from anyblas._core.types import FLOAT8_TYPES, INT8
from anyblas._routines.matrix_product import grouped_sums
from tests.support.gpus import gpu, over_gpus, over_hoppers_tiles  # noqa: F401
from tests.support.plans import A100, H100, Recorder, planning_with
from tests.support.reference import B, D, H, S, Z, assert_equal, exact, over_types, seeds, sizes
from tests.support.stage import PACKED, Layout, Stage

E4M3, E5M2 = FLOAT8_TYPES
slow = pytest.mark.slow


def only(tile):
    return planning_with("gemm.tiles.WgmmaTile.serving", lambda *_: [tile])


def without_mma():
    return planning_with("gemm.tiles.MmaTile.tuned_for", lambda *_: [])


@over_types(S, Z)
@given(data=st.data(), seed=seeds, m=sizes(40), n=sizes(40), k=sizes(20))
def test_c_broadcasts(kit, dtype, data, seed, m, n, k):
    stage = Stage(kit, seed, data.draw)
    shape = data.draw(st.sampled_from([(n,), (1, n), (m, 1), (), (1,), (3, 1, n), (3, 1, 1)]))
    a, b, c = (stage.integers(dtype, *x) for x in ((3, m, k), (k, n), shape))
    found = anyblas.gemm(*map(stage.put, (a, b, c)), beta=2)
    assert_equal(stage.collect(found), exact(a) @ exact(b) + 2 * exact(c))


@over_gpus(H100, others=())
@over_hoppers_tiles(B)
def test_a_bias_on_hopper(gpu, shape):  # noqa: F811
    m, n = shape.height + 21, shape.size[1] + 40
    a, b, bias = gpu.integers(B, m, 72), gpu.integers(B, 72, n), gpu.integers(B, n)
    with only(shape), without_mma():
        for alpha, beta in ((1, 1), (0, 2), (2, 0)):
            given = gpu.put(a), gpu.put(b), gpu.put(bias if beta else bias * B.type(np.nan))
            found = anyblas.gemm(*given, alpha=alpha, beta=beta)
            assert_equal(gpu.collect(found), alpha * exact(a) @ exact(b) + beta * exact(bias))


@over_gpus(H100, others=("host", "opencl"))
@pytest.mark.parametrize("kind", [*FLOAT8_TYPES], ids=str)
def test_every_float8_is_read_exactly(gpu, kind):  # noqa: F811
    every = np.arange(256, dtype=np.uint8).view(kind)
    a, one = np.zeros((2, 256), kind), np.ones((2, 3), kind)
    a[1] = every
    found = anyblas.gemm(gpu.put(a), gpu.put(one), trans_a="T", out_dtype=S)
    assert_equal(gpu.get(found), every.astype(S)[:, None].repeat(3, 1))


def scales(stage, *shape):
    return 2 ** stage.random.integers(-2, 3, shape).astype(S)


@over_gpus(A100, H100)
@pytest.mark.parametrize(
    ("kinds", "result"),
    [((E4M3, E5M2), B), ((INT8, INT8), H), pytest.param((E5M2, E4M3), S, marks=slow)],
    ids=str,
)
def test_scales(gpu, kinds, result):  # noqa: F811
    a, b = gpu.integers(kinds[0], 2, 19, 150), gpu.integers(kinds[1], 150, 41)
    rows, columns, bias = scales(gpu, 2, 19, 1), scales(gpu, 1, 41), gpu.integers(result, 41)
    sums = exact(a) @ exact(b)
    for (scale_a, scale_b), layout in (
        ((rows, columns), PACKED),
        ((rows[:, :1], None), Layout(transposed=True)),
        ((0.5, columns[0, 0, ...]), Layout(shift=1)),
    ):
        stage = Stage(gpu.kit)
        given = [stage.put(x, layout) for x in (a, b, bias, scale_a, scale_b)]
        out = stage.out(result, sums.shape, layout)
        anyblas.gemm(*given[:3], alpha=0.25, beta=2, scale_a=given[3], scale_b=given[4], out=out)
        expected = sums / 4 * scale_a * (1 if scale_b is None else scale_b) + 2 * exact(bias)
        assert_equal(stage.collect(out, out), expected)


@over_gpus(H100, others=())
@over_hoppers_tiles(E4M3)
def test_float8_on_hopper(gpu, shape):  # noqa: F811
    with only(shape):
        for m, n, k in ((shape.height + 21, shape.size[1] + 40, 300), (5, 24, 3000)):
            a, b = gpu.integers(E4M3, m, k, most=1), gpu.integers(E4M3, n, k, most=1)
            rows, columns = scales(gpu, m, 1), scales(gpu, 1, n)
            named = {"scale_a": gpu.put(rows), "scale_b": gpu.put(columns), "out_dtype": B}
            found = anyblas.gemm(gpu.put(a, PACKED), gpu.put(b, PACKED), trans_b="T", **named)
            assert_equal(gpu.collect(found), exact(a) @ exact(b).T * rows * columns)


def in_groups(a, b, ends):
    """The product, and the rows of each group."""
    out, start = np.zeros((len(a), b.shape[-1]), exact(a).dtype), 0
    rows = []
    for matrix, end in zip(b, ends, strict=True):
        rows.append(slice(start, start := min(max(start, end), len(a))))
        out[rows[-1]] = exact(a[rows[-1]]) @ exact(matrix)
    return out, rows


def check_groups(stage, dtype, m, n, k, ends, layout=None):
    a, b = stage.integers(dtype, m, k, most=1), stage.integers(dtype, len(ends), k, n, most=1)
    expected, rows = in_groups(a, b, ends)
    a[max((x.stop for x in rows), default=0) :] = np.nan
    b[[x.start == x.stop for x in rows]] = np.nan
    given, out = [stage.put(x, layout) for x in (a, b, ends)], stage.out(dtype, (m, n), layout)
    found = anyblas.gemm_grouped(*given, alpha=2, out=out)
    assert_equal(stage.collect(found, out), 2 * expected)
    return a, given, rows


def check_sums(stage, dtype, n, a, given, rows, layout=None):
    g = stage.integers(dtype, len(a), n, most=1)
    found = stage.get(grouped_sums(given[0], stage.put(g, layout), given[2], alpha=2))
    expected = [2 * exact(a[each]).T @ exact(g[each]) for each in rows]
    assert_equal(found, np.reshape(expected, (len(rows), a.shape[1], n)))


@over_types(H, S, D, Z)
@given(data=st.data(), seed=seeds, m=sizes(150), n=sizes(40), k=sizes(40), count=sizes(6))
def test_groups(kit, dtype, data, seed, m, n, k, count):
    stage = Stage(kit, seed, data.draw)
    ends = stage.random.integers(-3, m + 9, count).astype(np.int32)
    ends = np.sort(ends) if seed % 4 else ends
    check_sums(stage, dtype, n, *check_groups(stage, dtype, m, n, k, ends))


@over_gpus(A100, others=())
@pytest.mark.parametrize("kind", [H, pytest.param(D, marks=slow)], ids=str)
@pytest.mark.parametrize("layout", [PACKED, Layout(transposed=True, aligned_lines=True)], ids="CF")
def test_groups_on_the_tensor_cores(gpu, kind, layout):  # noqa: F811
    ends = np.array([0, 3, 3, 140, 141, 207])
    check_sums(gpu, kind, 40, *check_groups(gpu, kind, 222, 40, 72, ends, layout), layout)


@over_gpus(H100, others=())
@over_hoppers_tiles(B)
def test_groups_on_hopper(gpu, shape):  # noqa: F811
    ends = np.cumsum([0, 5, shape.height + 19, 0, 16, shape.height, 1], dtype=np.int32)
    with only(shape), without_mma():
        check_groups(gpu, B, ends[-1] + 23, shape.size[1] + 8, 72, ends, PACKED)


@over_gpus(H100)
def test_a_batch_of_groups(gpu):  # noqa: F811
    a, b = gpu.integers(H, 2, 50, 24), gpu.integers(H, 3, 24, 16)
    ends, alpha = np.array([[[1, 20, 50]], [[30, 30, 41]]], np.int64), np.array([1, 0], S)
    found = anyblas.gemm_grouped(*map(gpu.put, (a, b, ends)), alpha=gpu.put(alpha), out_dtype=S)
    expected = [[alpha[j] * in_groups(a[j], b, ends[i, 0])[0] for j in (0, 1)] for i in (0, 1)]
    assert_equal(gpu.get(found), np.array(expected))


def test_hopper_takes_each_in_one_launch():
    device = Recorder(H100)
    new = device.array
    anyblas.gemm_grouped(new(B, 16384, 4096), new(B, 64, 4096, 2048), new(np.int32, 64))
    anyblas.gemm(new(B, 8, 512, 4096), new(B, 4096, 4096), new(B, 4096), beta=1)
    named = {"scale_a": new(S, 8, 512, 1), "scale_b": new(S, 1, 4096), "out_dtype": B}
    anyblas.gemm(new(E4M3, 8, 512, 4096), new(E5M2, 4096, 4096, order="F"), **named)
    assert [each.kernel.entry for each in device.launches] == ["gemm_wgmma"] * 3
    assert [each.arguments["extent"].rows for each in device.launches] == [16384, 4096, 4096]


@pytest.mark.parametrize(
    ("kinds", "named", "error", "message"),
    [
        ((E4M3, E5M2), {}, TypeError, "out_dtype or out is required"),
        ((E4M3, E4M3), {"out_dtype": D}, TypeError, "must be float16 or bfloat16 or float32"),
        ((E4M3, INT8), {"out_dtype": S}, TypeError, "b has type int8"),
        ((S, S), {"scale_a": 2.0}, TypeError, "must be int8, float8_e4m3fn or float8_e5m2"),
        (
            (INT8, INT8),
            {"scale_a": np.ones((2, 1)), "out_dtype": S},
            TypeError,
            "must have float32",
        ),
        ((INT8, INT8), {"scale_a": np.ones(2, S), "out_dtype": S}, ValueError, r"end in \(2, 1\)"),
        ((S, S), {"c": np.ones(3, S), "beta": 1}, ValueError, r"end in \(2, 2\), or broadcast"),
    ],
)
def test_refusals(kinds, named, error, message):
    with pytest.raises(error, match=message):
        anyblas.gemm(*(np.ones((2, 2), kind) for kind in kinds), **named)


def test_groups_refuse_what_does_not_fit():
    with pytest.raises(TypeError, match="ends has type float64, but must be int32 or int64"):
        anyblas.gemm_grouped(np.ones((2, 3)), np.ones((2, 3, 4)), [1, 2])
    with pytest.raises(ValueError, match=r"b has shape \(2, 3, 4\), but must end in \(1, 3, 4\)"):
        anyblas.gemm_grouped(np.ones((2, 3)), np.ones((2, 3, 4)), np.array([1]))
