"""What the routines of the form alpha product + beta added share."""

from collections.abc import Callable
from typing import Any

import anyblas
from anyblas._transforms.derivatives.rules import Array, Gradients, Point


def alpha_gradient(at: Point, gradient: Array, product: Callable[[Any], Array]) -> Array:
    """`product` makes the first term with a given alpha. In her2 and her2k it has its conjugate."""
    if at.name not in ("her2", "hpr2", "her2k") or not at.xp.is_complex(gradient):
        return at.inner(gradient, product(1))
    real, imaginary = (at.real(at.inner(gradient, product(unit))) for unit in (1, 1j))
    return real + 1j * imaginary


def scaled(at: Point, gradient: Array, factors: Gradients) -> Gradients:
    """The gradients of the factors, and of their alpha. Where that is zero they are not read."""
    routine, operands = getattr(anyblas, at.name), [getattr(at, name) for name in factors]
    flags = at.flags(*_FLAGS)

    def product(alpha: Any) -> Array:
        return routine(*operands, alpha=alpha, **flags)

    if not hasattr(at.alpha, "shape") and at.alpha == 0:
        return dict.fromkeys(factors, lambda: None)
    return factors | {"alpha": lambda: alpha_gradient(at, gradient, product)}


def added(at: Point, name: str, gradient: Array) -> Gradients:
    return {
        name: lambda: at.times(at.conj(1 if at.beta is None else at.beta), gradient),
        "beta": lambda: at.inner(gradient, getattr(at, name)),
    }


_FLAGS = (
    "uplo",
    "trans",
    "trans_a",
    "trans_b",
    "side",
    "unit_diagonal",
    "kl",
    "ku",
    "m",
    "precision",
)
