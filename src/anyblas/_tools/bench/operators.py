"""Single calls of PyTorch's, at the corners of classes of shapes. See rules.py."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from anyblas._tools.bench.cases import Case

GROUP = "operators"
#: The elements in a batch of the largest operands. A product needs more to pay for its offer.
_LEVELS = 1 << 13, 1 << 18, 1 << 20, 1 << 23
_PRODUCT_LEVELS = 1 << 20, 1 << 23, 1 << 25

#: The least size and the greatest.
Span = tuple[int, int]
_Call = Callable[[], Any]

_ONE = ((1, 1),)
_ORDERS = (2, 8), (8, 32), (32, 128), (128, 512), (512, 2048)
_HEIGHTS = (32, 512), (512, 1 << 14), (1 << 14, 1 << 20)
_SIDES, _FACTORS = ((1, 8), (8, 128)), ((1, 1), (2, 8), (8, 64))
_POINTS, _TINY = ((1 << 20, 1 << 20),), ((2, 12),)

#: Each takes PyTorch and two batches. Square matrices in the first are positive definite.
_CALLS: dict[str, Callable[[Any, Any, Any], _Call]] = {
    "inv": lambda t, a, b: lambda: t.linalg.inv(a),
    "det": lambda t, a, b: lambda: t.linalg.det(a),
    "slogdet": lambda t, a, b: lambda: t.linalg.slogdet(a).logabsdet + 1,
    "lu_factor": lambda t, a, b: lambda: t.linalg.lu_factor(a).LU,
    "cholesky": lambda t, a, b: lambda: t.linalg.cholesky(a),
    "cholesky_inverse": lambda t, a, b: partial(t.cholesky_inverse, a.tril()),
    "solve": lambda t, a, b: lambda: t.linalg.solve(a, b),
    "lu_solve": lambda t, a, b: partial(t.linalg.lu_solve, *t.linalg.lu_factor(a), b),
    "cholesky_solve": lambda t, a, b: partial(t.cholesky_solve, b, a.tril()),
    "solve_triangular": lambda t, a, b: lambda: t.linalg.solve_triangular(a, b, upper=False),
    "geqrf": lambda t, a, b: lambda: t.geqrf(a).a.diagonal(0, 1, 2),
    "qr": lambda t, a, b: lambda: t.linalg.qr(a).R,
    "householder_product": lambda t, a, b: partial(t.linalg.householder_product, *t.geqrf(a)),
    "ormqr": lambda t, a, b: partial(t.ormqr, *t.geqrf(a), b),
    "lstsq": lambda t, a, b: lambda: t.linalg.lstsq(a, b, driver="gels").solution,
    "eigh": lambda t, a, b: lambda: t.linalg.eigh(a).eigenvalues,
    "svd": lambda t, a, b: lambda: t.linalg.svd(a, full_matrices=False).S,
    "bmm": lambda t, a, b: partial(t.bmm, a, b),
    "mm": lambda t, a, b: partial(t.mm, a[0], b[0]),
}
#: Past so many rows PyTorch takes these one matrix at a time, so their batches are kept short.
_LOOPED = dict.fromkeys(("qr", "householder_product", "ormqr"), 0)
_LOOPED |= dict.fromkeys(("geqrf", "lstsq", "eigh", "svd"), 32)
_MOST_LOOPED, _MOST_LOOPED_ROWS = 256, 4096
#: Even without its loop, PyTorch's eigh fails on longer batches.
_MOST_BATCHED = 16_384


class ShapeClass(NamedTuple):
    function: str
    letter: str
    rows: Span
    columns: Span
    sides: Span
    is_square: bool = False

    @property
    def levels(self) -> tuple[int, ...]:
        return _PRODUCT_LEVELS if self.function.endswith("mm") else _LEVELS

    def corners(self, level: int) -> Iterator[Case]:
        is_product = self.function.endswith("mm")
        for rows, columns, sides in product(*map(dict.fromkeys, self[2:5])):
            if is_product or (rows == columns if self.is_square else rows >= columns):
                count = level // max(rows * columns, rows * sides, columns * sides)
                if rows > _LOOPED.get(self.function, rows):
                    count = min(count, _MOST_LOOPED, _MOST_LOOPED_ROWS // columns)
                elif self.function in _LOOPED:
                    count = min(count, _MOST_BATCHED)
                count = 1 if self.function == "mm" else max(count, 1)
                yield Case(GROUP, self.function, self.letter, (rows, columns, sides), count=count)


def classes() -> Iterator[ShapeClass]:
    sides: tuple[Span, ...]
    for names, orders, sides in (
        ("inv det slogdet lu_factor cholesky cholesky_inverse", _ORDERS, _ONE),
        ("solve lu_solve cholesky_solve solve_triangular", _ORDERS, _SIDES),
        ("geqrf qr householder_product", _ORDERS, _ONE),
        ("ormqr lstsq", _ORDERS, _SIDES[:1]),
        ("eigh svd", _ORDERS[:-1], _ONE),
    ):
        for name, letter, order, own in product(names.split(), "SDZ", orders, sides):
            yield ShapeClass(name, letter, order, order, own, is_square=True)
    for names, letters, heights, widths, sides in (
        ("geqrf qr", "SD", _HEIGHTS, _ORDERS[:3], _ONE),
        ("lstsq", "SD", _HEIGHTS, _ORDERS[:3], _SIDES[:1]),
        ("svd", "SD", _HEIGHTS[:2], _ORDERS[:2], _ONE),
        ("bmm", "BSD", _FACTORS, _FACTORS, _FACTORS),
        ("mm", "BSD", _POINTS, _TINY, _TINY),
        ("mm", "BSD", _TINY, _POINTS, _TINY),
    ):
        for name, letter, rows, columns, own in product(
            names.split(), letters, heights, widths, sides
        ):
            yield ShapeClass(name, letter, rows, columns, own)


def cases() -> list[Case]:
    corners = (case for x in classes() for level in x.levels for case in x.corners(level))
    return [*dict.fromkeys(corners)]


def call_of(case: Case, torch: Any) -> _Call:
    """The matrices are near the identity, so that results agree, and no determinant overflows."""
    (rows, columns, sides), dtype = case.sizes, getattr(torch, case.dtype.name)
    is_product = case.routine.endswith("mm")
    a = torch.randn(case.count, rows, columns, dtype=dtype)
    b = torch.randn(case.count, columns if is_product else rows, sides, dtype=dtype)
    if not is_product:
        a = (a + a.mH if rows == columns else a) / (8 * rows**0.5) + torch.eye(rows, columns)
    return _CALLS[case.routine](torch, a, b)
