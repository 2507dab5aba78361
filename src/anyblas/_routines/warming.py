"""Calls whose only purpose is to have the commonest kernels compiled."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import anyblas
from anyblas._arrays.transfer import upload
from anyblas._core.types import FLOATING_TYPES, DType
from anyblas._devices.device import Accelerator

#: A product's tile depends on its size. The other kernels hardly do.
_ORDERS = 96, 1024


def types_of(place: Accelerator) -> list[DType]:
    return [x for x in FLOATING_TYPES if place.target.has_type(x)]


def warm(place: Accelerator, dtype: DType) -> None:
    for order in _ORDERS[: 1 if place.target.kind == "cpu" else 2]:
        for result in _commonest(upload(np.eye(order, dtype=dtype), place)):
            anyblas.to_host(result)


def _commonest(a: Any) -> Iterator[Any]:
    x = anyblas.copy(a[0])
    yield from (routine(x, x) for routine in (anyblas.axpy, anyblas.dotc, anyblas.gerc))
    yield from (reduce(x) for reduce in (anyblas.nrm2, anyblas.asum, anyblas.iamax))
    for trans in "NT":
        yield anyblas.gemv(a, x, trans=trans)
        yield anyblas.gemm(a, a, trans_a=trans)
        yield anyblas.gemm(a, a, trans_a=trans, trans_b="T")
    yield anyblas.hemv(a, x, uplo="L")
    yield anyblas.trsv(a, x, uplo="L")
    yield anyblas.trsm(a, a, uplo="L")
