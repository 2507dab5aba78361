"""Calls whose only purpose is to have the commonest kernels compiled."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from anyblas._arrays.transfer import upload
from anyblas._core.types import FLOATING_TYPES, DType
from anyblas._devices.device import Accelerator
from anyblas._routines.matrix_product import gemm
from anyblas._routines.matrix_vector import gemv
from anyblas._routines.rank_updates import gerc
from anyblas._routines.reductions import asum, dotc, iamax, nrm2
from anyblas._routines.structured_matrix import trsm
from anyblas._routines.symmetric_vector import hemv
from anyblas._routines.transfers import to_host
from anyblas._routines.triangular_vector import trsv
from anyblas._routines.vectors import axpy, copy

#: A product's tile depends on its size. The other kernels hardly do.
_ORDERS = 96, 1024


def types_of(place: Accelerator) -> list[DType]:
    return [x for x in FLOATING_TYPES if place.target.has_type(x)]


def warm(place: Accelerator, dtype: DType) -> None:
    for order in _ORDERS[: 1 if place.target.kind == "cpu" else 2]:
        for result in _commonest(upload(np.eye(order, dtype=dtype), place)):
            to_host(result)


def _commonest(a: Any) -> Iterator[Any]:
    x = copy(a[0])
    yield from (routine(x, x) for routine in (axpy, dotc, gerc))
    yield from (reduce(x) for reduce in (nrm2, asum, iamax))
    for trans in ("N", "T"):
        yield gemv(a, x, trans=trans)
        yield gemm(a, a, trans_a=trans)
        yield gemm(a, a, trans_a=trans, trans_b="T")
    yield hemv(a, x, uplo="L")
    yield trsv(a, x, uplo="L")
    yield trsm(a, a, uplo="L")
