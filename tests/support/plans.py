"""Plans for devices that need not be present."""

from contextlib import contextmanager
from unittest import mock

import numpy as np

import anyblas
from anyblas._arrays import READERS
from anyblas._arrays.library import Description, Library
from anyblas._classic import routines
from anyblas._core.operand import Operand, dense_strides
from anyblas._core.plan import Target
from anyblas._core.types import SOLVER_TYPES
from anyblas._devices.device import Accelerator
from anyblas._dispatch.routine import forget_prepared_calls

A100 = Target("cuda", "gpu", "sm_80", "A100", 108, 1024, 163 << 10, 40 << 20)
H100 = Target("cuda", "gpu", "sm_90", "H100", 132, 1024, 227 << 10, 50 << 20)
SMALL_GPU = Target("opencl", "gpu", "", "small", 8, 64, 16 << 10, 1 << 20, has_float64=False)
CPU = Target("opencl", "cpu", "", "cpu", 8, 4096, 32 << 10, 32 << 20)


class Recorder(Accelerator):
    """A device that keeps the plans that it is given, and runs nothing."""

    name = "recorder"

    def __init__(self, target):
        self.target = target
        self.plans = []

    def load(self, plan):
        self.plans.append(plan)
        return lambda values, owners, stream: None

    def download(self, address, owner, destination, stream):
        raise NotImplementedError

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
        return lambda stream: place.array(dtype, *shape, order=order)


READERS[Phantom] = PhantomLibrary().read


def call_every_family(device, dtype):
    """Calls that between them reach each kernel that serves the type."""
    x, a = device.array(dtype, 1 << 20), device.array(dtype, 512, 1 << 14)
    anyblas.axpy(x, x, alpha=device.array(np.int32))
    anyblas.copy(x)
    anyblas.swap(x, device.array(dtype, 1 << 20))
    anyblas.rot(x, x, 1, 0)
    anyblas.rotm(x, x, device.array(np.float32, 5))
    anyblas.rotg(x, x)
    if dtype.kind != "c":
        anyblas.rotmg(x, x, x, x)
    anyblas.dotc(x, x)
    for reduce in (anyblas.sum, anyblas.nrm2, anyblas.iamax):
        reduce(x)
    anyblas.gemv(a, device.array(dtype, 1 << 14))
    anyblas.gemv(a, device.array(dtype, 512), trans="T")
    square, v = device.array(dtype, 2000, 2000), device.array(dtype, 2000)
    anyblas.symv(square, v, uplo="L")
    for order in "CF":
        anyblas.sbmv(device.array(dtype, 5, 1 << 20, order=order), x, uplo="L")
    for shape in ((2000,), (1000, 2000), (3,)):
        anyblas.trsv(
            device.array(dtype, shape[-1], shape[-1]), device.array(dtype, *shape), uplo="L"
        )
    anyblas.gerc(v, v)
    anyblas.syr2(v, v, square, uplo="U")
    anyblas.trttp(square, uplo="L")
    anyblas.geam(square, trans_a="T")
    anyblas.im2col(device.array(dtype, 3, 20, 20), kernel_size=3)
    anyblas.gemm(a, a, trans_b="T")
    anyblas.gemm(square, square, precision="3m" if dtype.kind == "c" else "tf32x3")
    anyblas.gemm(a, a, trans_a="T")
    anyblas.gemm(device.array(dtype, 7, 7), device.array(dtype, 7, 7))
    anyblas.herk(square)
    anyblas.hemm(square, device.array(dtype, 2000, 16), uplo="U")
    anyblas.trmm(square, square, uplo="L")
    for columns in (3, 5000):
        anyblas.trsm(square, device.array(dtype, 2000, columns), uplo="L")
    crowd = device.array(dtype, 1000, 6, 6)
    anyblas.gemm(crowd, crowd)
    anyblas.trsm(crowd, crowd, uplo="U")
    routines.quantise(device.array(np.int32, 9), device.array(np.uint8, 9), 1, 2, 3)
    if dtype in SOLVER_TYPES:
        anyblas.gesv(crowd, crowd)
        anyblas.gels(crowd, crowd)
        anyblas.potrf(crowd, uplo="L")
        anyblas.getrf(device.array(dtype, 5000, 12))
        anyblas.geqrf(device.array(dtype, 5000, 4))


@contextmanager
def planning_with(name, replacement):
    """Replace a part of the planners, with no plan made before or after it in the way."""
    forget_prepared_calls()
    try:
        with mock.patch(f"anyblas._planners.{name}", replacement):
            yield
    finally:
        forget_prepared_calls()
