"""Stand-ins for PyTorch's matrix products."""

from typing import Any

import torch

from anyblas._routines import Precision
from anyblas._routines.matrix_product import gemm
from anyblas._routines.matrix_vector import gemv
from anyblas.torch._offers import Offer, require, stands_in_for

aten = torch.ops.aten


def _precision(a: Any) -> Precision:
    allows_tf32 = a.is_cuda and torch.backends.cuda.matmul.fp32_precision == "tf32"
    return "tf32" if allows_tf32 else "ieee"


def _added(c: Any, out: Any, alpha: complex, beta: complex) -> tuple[Any, dict[str, Any]]:
    """PyTorch broadcasts c, and spreads NaN from the factors even where alpha is 0."""
    require(alpha and c.dtype == out.dtype and c.dim() <= out.dim())
    require(all(size in (1, whole) for size, whole in zip(c.shape[::-1], out.shape[::-1])))  # noqa: B905
    return c.expand(out.shape), {"alpha": alpha, "beta": beta}


def _product(offer: Offer, rank: int, a: Any, b: Any, *added: Any, **scalars: complex) -> Any:
    require(a.dim() == b.dim() == rank)
    offer.take(a, b, *added, sides=b.shape[-1])
    require(a.shape[:-2] == b.shape[:-2] and (a.is_floating_point() or a.is_complex()))
    out = offer.result((*a.shape[:-1], b.shape[-1]))
    c, named = _added(added[0], out, **scalars) if added else (None, {})
    return gemm(a, b, c, **named, precision=_precision(a), out=out)


@stands_in_for(aten.bmm.default, aten.bmm.out)
def bmm(offer: Offer, a: Any, b: Any) -> Any:
    return _product(offer, 3, a, b)


@stands_in_for(aten.baddbmm.default, aten.baddbmm.out)
def baddbmm(offer: Offer, c: Any, a: Any, b: Any, beta: complex = 1, alpha: complex = 1) -> Any:
    return _product(offer, 3, a, b, c, alpha=alpha, beta=beta)


@stands_in_for(aten.mm.default, aten.mm.out, needs_products=True)
def mm(offer: Offer, a: Any, b: Any) -> Any:
    return _product(offer, 2, a, b)


@stands_in_for(aten.addmm.default, aten.addmm.out, needs_products=True)
def addmm(offer: Offer, c: Any, a: Any, b: Any, beta: complex = 1, alpha: complex = 1) -> Any:
    return _product(offer, 2, a, b, c, alpha=alpha, beta=beta)


@stands_in_for(aten.mv.default, aten.mv.out, needs_products=True)
def mv(offer: Offer, a: Any, x: Any) -> Any:
    offer.take(a, x)
    require((a.dim(), x.dim()) == (2, 1))
    return gemv(a, x, out=offer.result(a.shape[:1]))


@stands_in_for(aten.addmv.default, aten.addmv.out, needs_products=True)
def addmv(offer: Offer, y: Any, a: Any, x: Any, beta: complex = 1, alpha: complex = 1) -> Any:
    offer.take(a, x, y)
    require((a.dim(), x.dim()) == (2, 1))
    out = offer.result(a.shape[:1])
    y, scalars = _added(y, out, alpha, beta)
    return gemv(a, x, y, **scalars, out=out)
