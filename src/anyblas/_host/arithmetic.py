"""The arithmetic that layout.h and types.h give the kernels, where NumPy's differs."""

import numpy as np

from anyblas._host.slots import Values


def scale(factor: Values, x: Values) -> Values:
    """factor x. A real factor scales each part alone, so that an infinite part spreads no NaN."""
    product = np.asarray(factor * x)
    if np.iscomplexobj(product) and np.any(is_real := factor.imag == 0):
        np.multiply(factor.real, x.real, out=product.real, where=is_real)
        np.multiply(factor.real, x.imag, out=product.imag, where=is_real)
    return product


def largest_part(x: Values) -> Values:
    return np.asarray(np.fmax(abs(x.real), abs(x.imag)))


def divide_by_real(x: Values, divisor: Values) -> Values:
    """NumPy's complex division would overflow where the divisor is subnormal."""
    if not np.iscomplexobj(x):
        return np.asarray(x / divisor)
    quotient = np.empty(np.broadcast_shapes(x.shape, divisor.shape), x.dtype)
    quotient.real, quotient.imag = x.real / divisor, x.imag / divisor
    return quotient


def divide(x: Values, divisor: Values) -> Values:
    if not np.iscomplexobj(divisor):
        return divide_by_real(x, divisor)
    size = largest_part(divisor)
    return divide_by_real(np.asarray(x / divide_by_real(divisor, size)), size)


def blend(alpha: Values, x: Values | None, beta: Values, y: Values | None) -> Values:
    """alpha x + beta y. A term whose scalar is zero is left out, whatever its operand holds."""
    terms = [
        scale(factor, values) if factor.all() else np.where(factor == 0, 0, scale(factor, values))
        for factor, values in ((alpha, x), (beta, y))
        if values is not None and factor.any()
    ]
    if len(terms) == 2:
        return np.asarray(terms[0] + terms[1])
    return terms[0] if terms else np.zeros((), alpha.dtype)
