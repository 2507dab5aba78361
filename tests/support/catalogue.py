"""The catalogue's calls, and how near two devices' results of them must be."""

import ml_dtypes
import numpy as np

from anyblas._tools.catalogue import ENTRIES, Sample
from anyblas._tools.examples import Example, comparable, example_of
from tests.support.reference import D, accumulator, exact

#: Between them, these reach each kernel but that of swap, which has no result.
WITH_KERNELS = [name for name, entry in ENTRIES.items() if entry.samples and name != "swap"]
#: Two devices may differ by this many roundings on these calls, which are well conditioned, and by
#: one more for each term of a sum. Sums are taken in blocks, so no chain is longer than 256.
_ROUNDINGS, _LONGEST_CHAIN = 16, 256


def call_of(name, dtype=D, batch=(), order=5, seed=0):
    return example_of(name, Sample(order, batch=batch), np.dtype(dtype), seed)


def as_tuple(results):
    return results if isinstance(results, tuple) else () if results is None else (results,)


def results_on(device, routine, operands, options):
    return Example(routine, operands, options).results_on(device)


def _largest(x):
    values = exact(np.asarray(x))
    return abs(values[np.isfinite(values)]).max(initial=1)


def assert_agree(found, expected, name="", terms=0, scale=1):
    """Two devices' results differ in no NaN or Inf, and else by roundings of the largest.

    `scale` is a floor for that largest, where the `terms` of a sum may cancel.
    """
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), name
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(found, expected, name)
        return
    stored, summed = (
        float(ml_dtypes.finfo(each).eps) for each in (expected.dtype, accumulator(expected.dtype))
    )
    allowed = (_ROUNDINGS + min(terms, _LONGEST_CHAIN)) * summed * max(scale, _largest(expected))
    np.testing.assert_allclose(exact(found), exact(expected), stored, allowed, err_msg=name)


def assert_as_on_host(results, call):
    routine, (first, *_), _ = call
    terms = first.shape[-1] if first.ndim else 0
    results = comparable(routine, results)
    for found, expected in zip(results, results_on("host", *call), strict=True):
        assert_agree(found, expected, routine.__name__, terms, _largest(first))
