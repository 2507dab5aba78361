"""Every routine over a batch of Dask chunks, and what is refused."""

import dask.array as da
import numpy as np
import pytest

import anyblas
from anyblas import cublas
from tests.support.catalogue import ENTRIES, as_tuple, call_of
from tests.support.reference import S

NOT_ROUTINES = {"Device", "DeviceArray", "DeviceError", "devices", "use_device"}


def test_the_catalogue_has_every_routine():
    assert set(anyblas.__all__) - set(ENTRIES) == NOT_ROUTINES | {"to_device", "to_host", "linalg"}


@pytest.mark.parametrize("name", sorted(set(ENTRIES) - {"swap"}))
def test_routine(name):
    routine, operands, options = call_of(name, batch=(2, 7))
    # Each operand has chunks of its own, and the third is not a Dask array at all.
    lazy = [
        x if place == 2 else da.from_array(x, (1, 3 + place, *x.shape[2:]))
        for place, x in enumerate(operands)
    ]
    found, expected = (as_tuple(routine(*each, **options)) for each in (lazy, operands))
    for result, wanted in zip(found, expected, strict=True):
        assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
        assert result.numblocks[0] == 2
        np.testing.assert_allclose(result.compute(), wanted, 1e-13, 1e-13, strict=True)


def test_operands_and_scalars_broadcast():
    a, x, alpha = np.arange(24.0).reshape(4, 1, 2, 3), np.ones((5, 3)), np.arange(5)
    found = anyblas.gemv(da.from_array(a, (2, 1, 2, 3)), x, alpha=da.from_array(alpha, 2))
    assert np.array_equal(found.compute(), anyblas.gemv(a, x, alpha=alpha))


def test_a_lazy_scalar_alone_makes_the_result_lazy():
    x = da.arange(6.0, chunks=2)
    assert anyblas.scal([1, 2], anyblas.dot(x, x)).compute().tolist() == [55, 110]
    assert [each.compute() for each in anyblas.rotg(x[3], x[4])] == pytest.approx([0.6, 0.8, 5])


def test_nothing_is_computed_until_asked_and_then_once():
    made = []

    def block():
        made.append(1)
        return np.eye(3)[None]

    a = da.map_blocks(block, chunks=((1, 1), (3,), (3,)), meta=np.empty((0, 0, 0)))
    results = anyblas.getrf(a)
    assert not made
    da.compute(*results)
    assert len(made) == 2


def test_the_choice_of_device_is_made_at_the_call(accelerator, monkeypatch):
    x = da.ones((4, 8), chunks=(2, 4), dtype=S)
    with anyblas.use_device(accelerator):
        there = anyblas.sum(x), anyblas.iamax(x.rechunk((2, 8)))
    assert there[0].name != anyblas.sum(x).name == anyblas.sum(x).name
    monkeypatch.setattr("anyblas._host.load", None)
    assert [each.tolist() for each in da.compute(*there)] == [[8] * 4, [0] * 4]


SPLIT, VECTOR = da.ones((4, 4), chunks=2), da.ones(4, chunks=2)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: anyblas.getrf(SPLIT), ValueError, r"getrf: a .* a.rechunk\({-2: -1, -1: -1}\)"),
        (lambda: anyblas.iamax(SPLIT), ValueError, r"iamax: x .* x.rechunk\({-1: -1}\)"),
        (lambda: anyblas.gemv(SPLIT, VECTOR[:3]), ValueError, r"gemv: x has shape \(3,\)"),
        (lambda: anyblas.gemv(SPLIT, VECTOR, trans="X"), ValueError, "gemv: trans is 'X'"),
        (lambda: anyblas.gemv(SPLIT, VECTOR, beta=1), TypeError, "beta must be 0"),
        (lambda: anyblas.dot(VECTOR, VECTOR.astype(S)), TypeError, "Nothing is promoted"),
        (lambda: anyblas.copy(VECTOR, out=np.ones(4)), TypeError, "copy: out is given"),
        (lambda: anyblas.copy(np.ones(4), out=VECTOR), TypeError, "copy: out is given"),
        (lambda: anyblas.swap(VECTOR, VECTOR), TypeError, "swap: it writes its operands"),
        (lambda: anyblas.sum(VECTOR[VECTOR > 0]), ValueError, "compute_chunk_sizes"),
        (lambda: anyblas.to_host(VECTOR), TypeError, r"x is a Dask array.*compute\(\)"),
        (lambda: cublas.pointer(VECTOR), TypeError, "is a Dask array"),
    ],
)
def test_refusal(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_other_libraries_do_not_mix_with_dask(accelerator):
    with pytest.raises(TypeError, match="beside Dask must be NumPy's or CuPy's"):
        anyblas.dot(VECTOR, anyblas.to_device(np.ones(4), accelerator))
