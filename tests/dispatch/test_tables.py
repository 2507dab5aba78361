"""Batches whose items lie wherever a table says. The operations are run without a routine."""

import numpy as np
import pytest

from anyblas import _host, _planners
from anyblas._arrays import READERS
from anyblas._core.factorisations import LU, LeastSquares
from anyblas._core.operand import Operand, Scratch, Table, dense_strides
from anyblas._core.operations import MatrixProduct, MatrixSolve
from anyblas._core.structure import Kind, Structure
from anyblas._core.types import INT32
from anyblas._devices.device import HOST
from tests.support.factorisations import CROWD, assert_fits, assert_is_lu
from tests.support.reference import S, assert_backward_stable, assert_equal, exact


class Scattered:
    """Slot 0 holds the tables, slot 1 the matrices that they list, and later slots plain arrays."""

    def __init__(self, stage, count, *batches):
        self.stage, self.count, self.shapes = stage, count, [each.shape for each in batches]
        room = max(each[0].size for each in batches) + 1
        order = stage.random.permutation(count * len(batches)).reshape(-1, count)
        self.starts = 3 + room * order
        pool = np.full(3 + room * order.size, np.nan, S)
        for index, batch in enumerate(batches):
            pool[self._places(index)] = batch
        self.arrays = [stage.put(self.starts * S.itemsize), stage.put(pool)]
        self.operands = [
            Operand(1, S, shape[1:], dense_strides(shape[1:], 4)).listed(
                count, Table(0, 8 * count * index, S.itemsize)
            )
            for index, shape in enumerate(self.shapes)
        ]

    def _places(self, index):
        shape = self.shapes[index]
        return self.starts[index, :, None, None] + np.arange(np.prod(shape[1:])).reshape(shape[1:])

    def plain(self, values):
        self.arrays.append(self.stage.put(values))
        return Operand(len(self.arrays) - 1, values.dtype, values.shape, values.strides)

    def run(self, operation):
        forms, values, owners = map(
            list, zip(*(READERS[type(x)](x) for x in self.arrays), strict=True)
        )
        library, scratch = forms[0][0], Scratch(len(values))
        place = library.describe(forms[0]).place
        if place is HOST:
            _host.load([operation], scratch)(values, owners, None)
        else:
            program = place.load(_planners.plan([operation], place.target, scratch))
            program(values, owners, library.stream(owners[0], place))

    def batch(self, index):
        return self.stage.get(self.arrays[1])[self._places(index)]


over_batches = pytest.mark.parametrize(("count", "n"), [(CROWD, 5), (3, 40), (1, 1)])


@over_batches
def test_products_with_scalars_for_each_item(stage, count, n):
    a, b, c = (stage.integers(S, count, n, n) for _ in range(3))
    alpha, beta = stage.integers(S, 2, count)
    pool = Scattered(stage, count, a, b, c)
    left, right, out = pool.operands
    pool.run(MatrixProduct(out, pool.plain(alpha), left.transposed(), right, pool.plain(beta), out))
    assert_equal(pool.batch(2), alpha[:, None, None] * (a.mT @ b) + beta[:, None, None] * c)
    assert_equal(pool.batch(0), a)


@over_batches
def test_triangular_solves(stage, count, n):
    a, b = (stage.normal(S, count, n, n) for _ in range(2))
    pool = Scattered(stage, count, a, b)
    triangle, out = pool.operands
    pool.run(MatrixSolve(out, 1, triangle, Structure.full_triangle(Kind.PLAIN, n, "U"), out))
    assert_backward_stable(pool.batch(1), np.triu(a), exact(b))


@over_batches
def test_factorisations(stage, count, n):
    a, b = stage.normal(S, count, n, n), stage.normal(S, count, n, 1)
    pool = Scattered(stage, count, a, b)
    (matrices, sides), info = pool.operands, pool.plain(np.ones(count, INT32))
    pool.run(LeastSquares(sides, matrices, sides, info))
    assert_fits(a, pool.batch(1), b)
    pool.run(LU(matrices, matrices, pool.plain(np.zeros((count, n), INT32)), info, first_row=1))
    assert_is_lu(a, pool.batch(0), stage.get(pool.arrays[-1]) - 1)
    assert not stage.get(pool.arrays[-2]).any()
