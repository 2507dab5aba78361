"""The rules for scalars that layout.h and types.h give the kernels."""

import numpy as np

from anyblas._host.slots import Values


def scale(factor: Values, x: Values) -> Values:
    """factor x. A real factor scales each part alone, so that an infinite part spreads no NaN."""
    product = np.asarray(factor * x)
    if np.iscomplexobj(product) and np.any(is_real := factor.imag == 0):
        np.multiply(factor.real, x.real, out=product.real, where=is_real)
        np.multiply(factor.real, x.imag, out=product.imag, where=is_real)
    return product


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
