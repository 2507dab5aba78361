"""Plans for devices that need not be present."""

from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

import anyblas
from anyblas._arrays import READERS
from anyblas._arrays.library import Description, Library
from anyblas._classic import routines
from anyblas._core.memos import forget_memos
from anyblas._core.operand import Operand, dense_strides
from anyblas._core.target import Capability, Target, cuda_capabilities
from anyblas._core.types import FLOAT8_TYPES, SOLVER_TYPES, type_named
from anyblas._devices import open_named
from anyblas._devices.device import Accelerator
from anyblas._tools.catalogue import ENTRIES, samples_for
from anyblas._tools.examples import layouts_of


def _target(language, kind, architecture, model, capabilities, units, group, local, cache):
    return Target(
        language=language,
        kind=kind,
        architecture=architecture,
        model=model,
        capabilities=frozenset(capabilities),
        units=units,
        warp_size=32,
        max_group_size=group,
        local_bytes=local << 10,
        unit_local_bytes=local + (language == "cuda") << 10,
        cache_bytes=cache << 20,
    )


def _nvidia(model, version, units, local, cache):
    capabilities = cuda_capabilities(version, model)
    return _target("cuda", "gpu", f"sm_{version}", model, capabilities, units, 1024, local, cache)


A100, H100 = _nvidia("A100", 80, 108, 163, 40), _nvidia("H100", 90, 132, 227, 50)
T4 = replace(_nvidia("Tesla T4", 75, 40, 64, 4), unit_local_bytes=64 << 10)
RTX_4090, H20 = _nvidia("RTX 4090", 89, 128, 99, 72), _nvidia("H20", 90, 78, 227, 60)
OTHER_GPUS = (
    T4,
    A100,
    _nvidia("RTX 3090", 86, 82, 99, 6),
    RTX_4090,
    _nvidia("RTX 5090", 120, 170, 99, 96),
    H20,
)
SMALL_GPU = _target("opencl", "gpu", "", "small", (), 8, 64, 16, 1)
CPU = _target("opencl", "cpu", "", "cpu", {Capability.FLOAT64}, 8, 4096, 32, 32)


def with_float64(target, present=True):
    others = target.capabilities - {Capability.FLOAT64}
    return replace(target, capabilities=others | {Capability.FLOAT64} if present else others)


class Recorder(Accelerator):
    """A device that keeps the plans that it is given, and runs nothing."""

    name = "recorder"

    def __init__(self, target):
        self.target = target
        self.plans = []

    def load(self, plan):
        self.plans.append(plan)
        return lambda values, owners, stream: None

    def with_workspace(self, program, plan):
        return program

    download = finish = order = None

    def array(self, dtype, *shape, order="C", residue=0):
        dtype = np.dtype(dtype)
        strides = dense_strides(shape, dtype.itemsize, order)
        return Phantom(self, Operand(0, dtype, shape, strides, residue=residue))

    @property
    def launches(self):
        return [launch for plan in self.plans for launch in plan.launches]


class Phantom:
    """An array without memory."""

    def __init__(self, place, operand):
        self.place, self.operand = place, operand


class PhantomLibrary(Library):
    def reads(self, kind):
        return kind is Phantom

    def read(self, array):
        return (self, array.place, array.operand), id(array) << 64, array

    def describe(self, form):
        return Description(*form[1:])

    def allocator(self, shape, dtype, order, place):
        return lambda stream, first: place.array(dtype, *shape, order=order)


READERS[Phantom] = PhantomLibrary().read


def call_every_family(device, dtype):
    """Calls that between them reach each kernel that serves the type."""
    for name, sample in samples_for(dtype):
        layouts = layouts_of(name, sample, dtype)
        operands = [device.array(each.dtype, *each.shape, order=each.order) for each in layouts]
        getattr(anyblas, name)(*operands, **ENTRIES[name].keywords | sample.keywords)
    for order in (3, 200) if dtype in SOLVER_TYPES else ():
        anyblas.linalg.slogdet(device.array(dtype, 300, order, order))
    large = device.array(dtype, 8192, 8192)
    anyblas.gemm(large, large, precision="ozaki")
    for name in ("int8", *FLOAT8_TYPES.names) if dtype == np.float16 else ():
        factor, scale = device.array(type_named(name), 300, 320), device.array(np.float32, 300, 1)
        anyblas.gemm(factor, factor, trans_b="T", scale_a=scale, out_dtype=dtype)
    x = device.array(dtype, 9)
    anyblas.axpy(x, x, alpha=device.array(np.int32))
    routines.quantise(device.array(np.int32, 9), device.array(np.uint8, 9), 1, 2, 3)


@contextmanager
def planning_with(name, replacement):
    """Replace a part of the planners, with no plan made before or after it in the way."""
    forget_memos()
    try:
        with mock.patch(f"anyblas._families.{name}", replacement):
            yield
    finally:
        forget_memos()


@contextmanager
def planned_as(target, device):
    """Run on a device the plans that are made for another target of the portable kernels."""
    place = open_named(device, "device")
    if not isinstance(place, Accelerator) or place.target.language != target.language:
        pytest.skip(f"{device} cannot run plans for {target.language}")
    forget_memos()
    try:
        with mock.patch.object(place, "target", target):
            yield
    finally:
        forget_memos()
