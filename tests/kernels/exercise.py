"""A short run of every kernel family, for Oclgrind and compute-sanitizer to watch.

    python -m tests.kernels.exercise DEVICE TYPE...

Each array fills its allocation exactly, so that any access past its end is seen. On CUDA an
allocation for 8-bit or 16-bit elements is rounded up to a pack: gemm_mma asks cp.async for the
first bytes of a factor's last pack, which the sanitizer counts as a read of the whole pack.
"""

import sys
from contextlib import nullcontext
from unittest import mock

import numpy as np

import anyblas
from anyblas._core.operand import PACK_BYTES
from anyblas._core.types import FLOAT64, SOLVER_TYPES, type_named
from anyblas._devices import open_named
from anyblas._families.common.sizes import round_up
from anyblas._tools.catalogue import Sample, samples_for
from anyblas._tools.examples import Example, example_of
from tests.support.catalogue import assert_as_on_host
from tests.support.plans import planning_with


def examples(dtype, with_large):
    for name, sample in samples_for(dtype):
        if with_large or not sample.is_large:
            yield example_of(name, sample, dtype)
    for order in (3, 140) if dtype in SOLVER_TYPES else ():
        a = example_of("matinv", Sample(order, batch=(2,)), dtype).operands
        yield Example(anyblas.linalg.slogdet, a, {})
    a, b = (np.ones(shape, type_named("float8_e5m2")) for shape in ((19, 21), (21, 5)))
    yield Example(anyblas.gemm, [a, b], {"scale_a": 2.0, "out_dtype": np.float32})
    a = np.ones((19, 21), np.int8)
    yield Example(anyblas.gemm, [a, a], {"trans_b": "T", "scale_a": 2.0, "out_dtype": np.float32})
    x = np.arange(90).reshape(2, 45).astype(dtype)
    yield Example(anyblas.scal, [x, np.array([2, 0], np.int32)], {})  # Its scalars are converted.


def ozaki_examples():
    for dtype in map(type_named, ("float64", "complex128")):
        yield example_of("gemm", Sample(21, 19, 37, keywords={"precision": "ozaki"}), dtype)


def allocating_whole_packs():
    place = open_named("cuda", "device")
    allocate = place.allocate
    return mock.patch.object(
        place, "allocate", lambda size, stream: allocate(round_up(size, PACK_BYTES), stream)
    )


def main(device, *names):
    count = 0
    for dtype in map(type_named, names):
        for example in examples(dtype, with_large=device == "cuda"):
            is_narrow = device == "cuda" and example.operands[0].itemsize < 4
            with allocating_whole_packs() if is_narrow else nullcontext():
                assert_as_on_host(example.results_on(device), example)
            count += 1
    if open_named(device, "device").target.has_type(FLOAT64):
        with planning_with("gemm.ozaki._is_faster", lambda *_: True):
            for example in ozaki_examples():
                assert_as_on_host(example.results_on(device), example)
                count += 1
    print(f"{count} calls on {device} agree with the host.")


if __name__ == "__main__":
    main(*sys.argv[1:])
