from itertools import product

import numpy as np
from hypothesis import given, settings, strategies as st

from anyblas._core.operand import Operand
from anyblas._core.overlap import overlap, overlaps_itself

axes = st.lists(st.tuples(st.integers(1, 4), st.integers(-14, 14)), max_size=3)
operands = axes.map(Operand(0, np.dtype(np.float16), (), ()).with_axes)


def bytes_of(operand, distance=0):
    starts = [np.dot(index, operand.strides) for index in product(*map(range, operand.shape))]
    return [distance + start + byte for start in starts for byte in range(2)]


@settings(max_examples=300)
@given(operands, operands, st.integers(-40, 40))
def test_overlap_is_exact(first, second, distance):
    shared = set(bytes_of(first)) & set(bytes_of(second, distance))
    assert overlap(first, second, distance) == bool(shared)


@settings(max_examples=300)
@given(operands)
def test_overlap_with_itself_is_exact(operand):
    touched = bytes_of(operand)
    assert overlaps_itself(operand) == (len(set(touched)) < len(touched))
    assert operand.extent == (min(touched), max(touched) + 1)
