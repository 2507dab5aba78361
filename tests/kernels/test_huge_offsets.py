"""The kernels give the same results with the 64-bit offsets that huge matrices need."""

import numpy as np

from anyblas._tools.catalogue import samples_for
from anyblas._tools.examples import example_of
from tests.support.catalogue import assert_as_on_host
from tests.support.plans import planning_with
from tests.support.reference import S

STRUCTURED = "symv sbmv gbmv tpmv trsv her2 trttp geam im2col"


def test_structured_kernels(accelerator):
    for name, sample in samples_for(S):
        if name in STRUCTURED.split() and not sample.is_large:
            example = example_of(name, sample, S)
            expected = example.results_on(accelerator)
            with planning_with("common.matrices._LARGEST_SMALL", 0):
                assert np.array_equal(example.results_on(accelerator), expected), name
            assert_as_on_host(expected, example)
