"""Products with scales, and products in groups."""

from collections.abc import Iterator

import numpy as np

from anyblas._core.operand import Operand
from anyblas._core.types import FLOAT32
from anyblas._families.gemm.operations import GroupedProduct, GroupedSums, ScaledProduct
from anyblas._host.arithmetic import blend
from anyblas._host.executors import executor
from anyblas._host.products import matmul
from anyblas._host.slots import Slots, Values


@executor
def scaled_product(product: ScaledProduct, slots: Slots) -> None:
    alpha, beta = (slots.scalar(x, FLOAT32, core_rank=2) for x in (product.alpha, product.beta))
    sums = None
    if product.a.shape[-1] and alpha.any():
        sums = matmul(product.a, product.b, slots).astype(FLOAT32)
        for scale in filter(None, (product.scale_a, product.scale_b)):
            sums = sums * slots.view(scale)
    blend(alpha, sums, beta, product.c and slots.read(product.c), slots.view(product.out))


def _item(operand: Operand, item: tuple[int, ...]) -> Operand:
    for index in item:
        operand = operand.part(0, range(index, index + 1)).first_along(0)
    return operand


def _groups(
    product: GroupedProduct | GroupedSums, slots: Slots
) -> Iterator[tuple[tuple[int, ...], int, range, Values]]:
    """Each group that has work: its item, its number, its rows and its alpha."""
    ends = np.maximum.accumulate(slots.view(product.ends).clip(0, product.a.shape[-2]), axis=-1)
    alphas = np.broadcast_to(slots.scalar(product.alpha, product.a.dtype), product.batch)
    for item in np.ndindex(product.batch):
        for number, rows in enumerate(map(range, [0, *ends[item]], ends[item])):
            if rows and product.a.size and alphas[item]:
                yield item, number, rows, alphas[(*item, ...)]


@executor
def grouped_product(product: GroupedProduct, slots: Slots) -> None:
    out = slots.view(product.out)
    out[...] = 0
    for item, number, rows, alpha in _groups(product, slots):
        sums = matmul(
            _item(product.a, item).part(0, rows), _item(product.b, (*item, number)), slots
        )
        blend(alpha, sums, np.zeros(()), None, out[item][rows.start : rows.stop])


@executor
def grouped_sums(product: GroupedSums, slots: Slots) -> None:
    out = slots.view(product.out)
    out[...] = 0
    for item, number, rows, alpha in _groups(product, slots):
        a, b = (_item(x, item).part(0, rows) for x in (product.a, product.b))
        blend(alpha, matmul(a.transposed(), b, slots), np.zeros(()), None, out[item][number])
