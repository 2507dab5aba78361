"""A bad argument gets an error that names the routine and the argument, and nothing is written."""

import re

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import anyblas
from anyblas import axpy, copy, dot, gemm, gemv, iamax, nrm2, rot, rotg, rotm, rotmg, scal, swap

x, y, a = np.ones(3), np.ones(4), np.ones((4, 3))
z, single, small = x.astype(complex), x.astype(np.float32), np.ones((2, 2), np.int8)

TYPE_ERRORS = {
    "getrf: a has type float16, but must be float32,": lambda out: anyblas.getrf(a.astype("f2")),
    "getrf: pivot is 'no', but must be True or False": lambda out: anyblas.getrf(a, pivot="no"),
    "getrs: piv has type int64, but must be an array of int32": lambda out: anyblas.getrs(
        a[:3], np.arange(3), x, out=out
    ),
    "gesv: out is not a tuple, but must be a tuple of 2": lambda out: anyblas.gesv(
        a[:3], x, out=out
    ),
    "gesv: out[1] has type float64, but must have int32": lambda out: anyblas.gesv(
        a[:3], x, out=(out, np.zeros(()))
    ),
    "herk: alpha is complex, but must be real": lambda out: anyblas.herk(z[None], alpha=1j),
    "her2k: beta is complex": lambda out: anyblas.her2k(*[z[None, :1]] * 3, beta=1j),
    "syrk: beta is required where c is given": lambda out: anyblas.syrk(a.T, a[:3]),
    "trsm: a has type int8": lambda out: anyblas.trsm(small, small, uplo="L"),
    "trmm: uplo is None, but must be 'L' or 'U'": lambda out: anyblas.trmm(a[:3], x, uplo=None),
    "ger: x has type complex128. Use gerc, which conjugates y, or geru": lambda out: anyblas.ger(
        z, z
    ),
    "her: alpha is complex, but must be real": lambda out: anyblas.her(z, uplo="L", alpha=1j),
    "gbmv: kl is 1.5, but must be an integer": lambda out: anyblas.gbmv(
        a, x, kl=1.5, ku=1, out=out
    ),
    "trsv: unit_diagonal is 'U', but must be True or False": lambda out: anyblas.trsv(
        a[:3], x, uplo="L", unit_diagonal="U", out=out
    ),
    "geam: beta must be 0 or None without b": lambda out: anyblas.geam(a, beta=2),
    "axpy: y has type float32, but must have float64, as x has": lambda out: axpy(
        x, single, out=out
    ),
    "axpy: y is None, but must be an array": lambda out: axpy(x, None, out=out),
    "axpy: x is a number, but must be a vector": lambda out: axpy(2.0, x, out=out),
    "axpy: x is a str, but must be an array": lambda out: axpy("abc", x, out=out),
    "axpy: alpha is complex, but must be real for float64": lambda out: axpy(
        x, x, alpha=1j, out=out
    ),
    "axpy: alpha is complex, but must be real": lambda out: axpy(x, x, alpha=np.array(1j), out=out),
    "axpy: alpha is None": lambda out: axpy(x, x, alpha=None, out=out),
    "axpy: alpha has type <U1": lambda out: axpy(x, x, alpha=np.array("a"), out=out),
    "copy: x has type int64, but must be float16,": lambda out: copy(np.arange(3), out=out),
    "copy: x has type >f8": lambda out: copy(x.astype(">f8"), out=out),
    "copy: x is a masked array": lambda out: copy(np.ma.array(x), out=out),
    "copy: x is a list that holds something other": lambda out: copy(["a", "b", "c"], out=out),
    "copy: out has type float64, but must have float32": lambda out: copy(single, out=out),
    "copy: out is a number": lambda out: copy(x, out=3),
    "dot: x has type complex128. Use dotc, which conjugates x, or dotu": lambda out: dot(z, z),
    "rot: c is complex, but must be real": lambda out: rot(z, z, 1j, 0),
    "rot: out is not a tuple, but must be a tuple of 2": lambda out: rot(x, x, 1, 0, out=out),
    "rot: out has 1 entries": lambda out: rot(x, x, 1, 0, out=(out,)),
    "rotm: param must be an array": lambda out: rotm(x, x, 1, out=(out, None)),
    "rotg: b has type float32": lambda out: rotg(x, single, out=(out, None, None)),
    "rotg: b is None": lambda out: rotg(x, None),
    "rotmg: d1 has type complex128": lambda out: rotmg(z, z, z, z),
    "gemv: beta is required where y is given": lambda out: gemv(a.T, y, x, out=out),
    "gemv: beta must be 0 or None without y": lambda out: gemv(a.T, y, beta=1, out=out),
    "gemv: beta must be 0 or None": lambda out: gemv(a.T, y, beta=np.array(1.0), out=out),
    "gemv: trans is True, but must be 'N', 'T' or 'C'": lambda out: gemv(a, y, trans=True, out=out),
    "gemv: trans is ['T']": lambda out: gemv(a, y, trans=["T"], out=out),
    "gemm: out_dtype is float32, but a product of float64": lambda out: gemm(
        a, a.T, out_dtype="f4"
    ),
    "gemm: c has type int8, but a product of int8 must be int32": lambda out: gemm(
        small, small, small, beta=1
    ),
    "gemm: alpha has type float64, which does not convert": lambda out: gemm(
        small, small, alpha=x[0, ...]
    ),
}

VALUE_ERRORS = {
    "gels: a has shape (3, 4), but must have at least as many rows as columns": lambda out: (
        anyblas.gels(a.T, x)
    ),
    "gels: b has shape (3,), but must have 4 elements": lambda out: anyblas.gels(
        a, x, out=(out, None)
    ),
    "orgqr: columns is 5, but Q has only 4": lambda out: anyblas.orgqr(a, x, columns=5),
    "ungqr: tau has shape (4,), but must have at most 3 elements": lambda out: anyblas.ungqr(a, y),
    "ormqr: c has shape (3,), but must have 4 elements": lambda out: anyblas.ormqr(
        a, x, x, out=out
    ),
    "unmqr: c has shape (4, 3), but must have 4 columns": lambda out: anyblas.unmqr(
        a, x, a, side="R"
    ),
    "trtri: a has shape (4, 3), but must be square": lambda out: anyblas.trtri(a, uplo="L"),
    "matinv: a has shape (4, 3), but must be square": lambda out: anyblas.matinv(a),
    "getri: piv has shape (4,), but must end in (3,)": lambda out: anyblas.getri(
        a[:3], y.astype("i4")
    ),
    "potrs: b has shape (4, 3), but must have 3 rows": lambda out: anyblas.potrs(
        a[:3], a, uplo="L"
    ),
    "syrk: trans is 'C', but must be 'N' or 'T'": lambda out: anyblas.syrk(z[None], trans="C"),
    "herk: trans is 'T', but must be 'N' or 'C'": lambda out: anyblas.herk(z[None], trans="T"),
    "syr2k: b has shape (3, 4), but must end in (4, 3)": lambda out: anyblas.syr2k(a, a.T),
    "gemmt: b has shape (3, 3), but must give op(b) 4 columns": lambda out: anyblas.gemmt(
        a, a[:3], uplo="L"
    ),
    "symm: a has shape (4, 3), but must be square": lambda out: anyblas.symm(a, a, uplo="L"),
    "trsm: b has shape (4, 3), but must have 3 rows": lambda out: anyblas.trsm(a[:3], a, uplo="L"),
    "trmm: b has shape (3, 4), but must have 3 columns": lambda out: anyblas.trmm(
        a[:3], a.T, uplo="L", side="R"
    ),
    "trsm: b has shape (3, 3), which beside a of shape (3, 3, 3) could be": lambda out: (
        anyblas.trsm(np.ones((3, 3, 3)), a[:3], uplo="L", out=out)
    ),
    "gbmv: ab has shape (4, 3), but must end in (3, 3): kl + ku + 1 bands": lambda out: (
        anyblas.gbmv(a, x, kl=1, ku=1, out=out)
    ),
    "gbmv: ku is -1, but must be at least 0": lambda out: anyblas.gbmv(a, x, kl=4, ku=-1, out=out),
    "sbmv: a has shape (3, 4), but must end in (bands, 3)": lambda out: anyblas.sbmv(
        a.T, x, uplo="L", out=out
    ),
    "spmv: a has shape (4,), but must end in (6,) to fit x of shape (3,)": lambda out: anyblas.spmv(
        y, x, uplo="L", out=out
    ),
    "spr: a has shape (4,), but must end in (6,)": lambda out: anyblas.spr(x, y, uplo="L"),
    "tpttr: ap has shape (4,), but must end in a length of n (n + 1) / 2, such as 3": lambda out: (
        anyblas.tpttr(y, uplo="L")
    ),
    "trttp: a has shape (4, 3), but must end in (3, 3)": lambda out: anyblas.trttp(a, uplo="L"),
    "symv: uplo is 'lower', but must be 'L' or 'U'": lambda out: anyblas.symv(
        a[:3], x, uplo="lower", out=out
    ),
    "dgmm: x has shape (3,), but must end in (4,)": lambda out: anyblas.dgmm(a, x),
    "im2col: image has shape (1, 4, 3), but must span the window's 4": lambda out: anyblas.im2col(
        a[None], kernel_size=4
    ),
    "im2col: stride is 0, but must be at least 1": lambda out: anyblas.im2col(
        a[None], kernel_size=1, stride=0
    ),
    "axpy: y has shape (4,), but must end in (3,) to fit x of shape (3,)": lambda out: axpy(
        x, y, out=out
    ),
    "axpy: the batch shapes must broadcast, but are x (4,), y (2,)": lambda out: axpy(a, a[:2]),
    "scal: alpha has shape (3,), but must broadcast to the batch's shape ()": lambda out: scal(
        x, x, out=out
    ),
    "scal: alpha has 1e+300, which is beyond the range of float32": lambda out: scal(single, 1e300),
    "scal: alpha cannot be read": lambda out: scal(x, 10**400, out=out),
    "nrm2: x has shape (), but must be a vector": lambda out: nrm2(np.array(1.0)),
    "iamax: x has shape (0,), but must not be empty": lambda out: iamax(x[:0]),
    "copy: x is a nested list whose rows differ": lambda out: copy([[1], [2, 3]]),
    "copy: out has shape (3,), but must have (4,)": lambda out: copy(y, out=out),
    "copy: out is a list, but must be writable": lambda out: copy(x, out=[0, 0, 0]),
    "copy: out is read-only": lambda out: copy(x, out=np.broadcast_to(out, 3)),
    "copy: out overlaps itself": lambda out: copy(a[:2, :2], out=as_strided(out, (2, 2), (8, 8))),
    "swap: x overlaps y, but both are written": lambda out: swap(out[:2], out[1:]),
    "swap: y has shape (3,), but must have (4, 3)": lambda out: swap(a, out),
    "rot: out[0] overlaps out[1]": lambda out: rot(x, x, 1, 0, out=(out, out)),
    "rotm: param has shape (4,), but must broadcast": lambda out: rotm(x, x, y, out=(out, None)),
    "gemv: a has shape (3,), but must be a matrix": lambda out: gemv(x, x, out=out),
    "gemv: x has shape (3,), but must end in (4,) to fit a": lambda out: gemv(
        a, x, trans="t", out=out
    ),
    "gemv: trans is 'X', but must be 'N', 'T' or 'C'": lambda out: gemv(a.T, y, trans="X", out=out),
    "gemm: b has shape (4, 3), but must give op(b) 3 rows": lambda out: gemm(a, a),
    "gemm: precision is 'fast', but must be 'ieee',": lambda out: gemm(a, a.T, precision="fast"),
    "gemm: alpha is 0.5, but must be an integer": lambda out: gemm(small, small, alpha=0.5),
    "to_device: name is 'tpu', but must be": lambda out: anyblas.to_device(x, "tpu"),
}


@pytest.mark.parametrize("message", TYPE_ERRORS | VALUE_ERRORS)
def test_refusal(message):
    out = np.full(3, 7.0)
    kind, calls = (TypeError, TYPE_ERRORS) if message in TYPE_ERRORS else (ValueError, VALUE_ERRORS)
    with pytest.raises(kind, match=f"^{re.escape(message)}"):
        calls[message](out)
    assert out.tolist() == [7, 7, 7]


def test_a_warm_call_still_checks_its_numbers():
    assert gemv(a, x, beta=0).tolist() == [3] * 4
    with pytest.raises(TypeError, match="beta must be 0"):
        gemv(a, x, beta=2)


def test_operands_on_different_devices(accelerator):
    there = anyblas.to_device(x, accelerator)
    with pytest.raises(
        ValueError, match=f"axpy: y is on host, but .* x, which is on {accelerator}:0"
    ):
        axpy(there, x)
    with pytest.raises(ValueError, match=f"scal: alpha is on {accelerator}:0"):
        scal(x, anyblas.to_device(2.0, accelerator))


@pytest.mark.parametrize("out_dtype", [np.dtype(np.float64), np.float32(2)], ids=repr)
def test_a_flag_that_only_compares_equal_to_a_valid_one(out_dtype):
    a = np.ones((2, 2), np.float32)
    anyblas.gemm(a, a)
    with pytest.raises(TypeError, match="gemm: out_dtype is"):
        anyblas.gemm(a, a, out_dtype=out_dtype)


def test_scalars_on_a_device_convert_as_a_cast_does(accelerator):
    """To look at them would be to wait for the device."""
    there, alpha = (anyblas.to_device(each, accelerator) for each in (single, np.array(1e300)))
    assert anyblas.to_host(scal(there, alpha)).tolist() == [np.inf] * 3


@pytest.mark.parametrize(
    ("dtype", "alpha"),
    [
        ("float32", np.array(1e300)),
        ("float16", np.array([1, -1e39])),
        ("float32", [1e300, np.inf]),
        ("complex64", np.array([1, 1e300j])),
        ("int8", np.array([1, 2**31])),
        ("int8", np.array(2**32 - 1, np.uint32)),
    ],
)
def test_scalars_in_a_host_array_must_be_in_range(stage, dtype, alpha):
    a = stage.put(np.ones((2, 3, 3), dtype))
    out = stage.out("int32" if dtype == "int8" else dtype, (2, 3, 3))
    with pytest.raises(ValueError, match=r"gemm: alpha has .* beyond the range"):
        gemm(a, a, alpha=alpha, out=out)
    stage.assert_unchanged()


def test_scalars_that_are_not_finite_or_are_tiny_pass(stage):
    result = scal(stage.put(np.ones((3, 1), "f")), np.array([np.inf, np.nan, 1e-300]))
    np.testing.assert_array_equal(stage.collect(result)[:, 0], [np.inf, np.nan, 0])


@pytest.mark.skipif(np.finfo(np.longdouble).maxexp == 1024, reason="long double is double here")
def test_a_long_double_must_be_in_range():
    huge = np.finfo(np.longdouble).max
    assert scal(x, np.longdouble(2)).tolist() == [2, 2, 2]
    for arguments in ((x, huge), ([huge], 2)):
        with pytest.raises(ValueError, match="beyond the range of float64"):
            scal(*arguments)
