"""A short run of every kernel family, for Oclgrind and compute-sanitizer to watch.

    python -m tests.kernels.exercise DEVICE TYPE...

Each array fills its allocation exactly, so that any access past its end is seen.
"""

import sys

import numpy as np

import anyblas
from anyblas._core.types import type_named
from anyblas._tools.catalogue import Example, example_of, samples_for
from tests.support.catalogue import assert_as_on_host


def examples(dtype, with_large):
    for name, sample in samples_for(dtype):
        if with_large or not sample.is_large:
            yield example_of(name, sample, dtype)
    x = np.arange(90).reshape(2, 45).astype(dtype)
    yield Example(anyblas.scal, [x, np.array([2, 0], np.int32)], {})  # Its scalars are converted.


def main(device, *names):
    count = 0
    for name in names:
        for example in examples(type_named(name), with_large=device == "cuda"):
            assert_as_on_host(example.results_on(device), example)
            count += 1
    print(f"{count} calls on {device} agree with the host.")


if __name__ == "__main__":
    main(*sys.argv[1:])
