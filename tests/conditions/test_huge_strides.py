"""Each family on operands whose lines are spread over about 2^32 elements. It needs 20 GB."""

import numpy as np
import pytest

import anyblas
from anyblas._devices import open_named
from tests.support.catalogue import WITH_KERNELS, as_tuple, assert_as_on_host, call_of, results_on
from tests.support.kits import has_device, open_kit
from tests.support.reference import S

pytestmark = pytest.mark.xdist_group("much memory")

SPAN = (1 << 32) + (1 << 29)
#: The elements that each array may take of every line.
SLOT = 1 << 17
LINE = 8 * SLOT


@pytest.fixture(scope="module", params=["opencl", "cuda"])
def pool(request):
    if not has_device(request.param) or open_named(request.param, "name").target.kind != "gpu":
        pytest.skip(f"no {request.param} GPU")
    kit = open_kit(request.param)
    try:
        zeros = kit.view(kit.upload(np.zeros(1, S)), S, (SPAN + LINE,), (0,), 0)
        return kit, anyblas.copy(zeros)
    except anyblas.DeviceError:
        pytest.skip("the GPU has too little memory")


def spread(pool, slot, values, axis):
    """The values, with a huge stride on one axis, in lines that they share with other slots'."""
    (kit, memory), shape = pool, values.shape
    if values.dtype != S or not shape:
        return anyblas.to_device(values, kit.device)
    axis %= len(shape)
    line = np.ascontiguousarray(values.take(-1, axis))
    assert line.size <= SLOT
    pitch = SPAN // (shape[axis] - 1) // LINE * LINE * S.itemsize
    strides = line.strides[: len(shape) - 1]
    start = slot * SLOT * S.itemsize
    view = kit.view(memory, S, shape, (*strides[:axis], pitch, *strides[axis:]), start)
    anyblas.copy(anyblas.to_device(values, kit.device), out=view)
    # An offset that wrapped around would do so again in each read.
    last = kit.view(memory, S, (line.size,), (S.itemsize,), start + (shape[axis] - 1) * pitch)
    assert np.array_equal(kit.download(last), line.ravel())
    return view


@pytest.mark.parametrize(
    ("batch", "order", "axis"), [((), 300, 0), ((), 300, -1), ((300,), 6, 0)], ids=str
)
@pytest.mark.parametrize("name", WITH_KERNELS)
def test_spread_operands(pool, name, batch, order, axis):
    order = min(order, 90) if name in ("tpmv", "trttp") else order  # Each element takes a line.
    call = routine, operands, options = call_of(name, S, batch, order)
    there = [spread(pool, slot, each, axis) for slot, each in enumerate(operands)]
    # These leave the upper triangle as they find it.
    blanks = (
        [np.triu(operands[2], 1)]
        if name in ("her2", "her2k")
        else map(np.zeros_like, results_on("host", *call))
    )
    outs = tuple(spread(pool, 4 + slot, each, axis) for slot, each in enumerate(blanks))
    results = as_tuple(routine(*there, **options, out=outs if len(outs) > 1 else outs[0]))
    assert_as_on_host([anyblas.copy(x) if x.dtype == S and x.shape else x for x in results], call)
