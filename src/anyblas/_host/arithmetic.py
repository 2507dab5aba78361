"""The arithmetic that layout.h and types.h give the kernels, where NumPy's differs."""

from functools import cache

import numpy as np

from anyblas._core.types import DType
from anyblas._host.slots import Values


def scale(factor: Values, x: Values) -> Values:
    """factor x. A real factor scales each part alone, so that an infinite part spreads no NaN."""
    product = np.asarray(factor * x)
    if np.iscomplexobj(product) and np.any(is_real := factor.imag == 0):
        np.multiply(factor.real, x.real, out=product.real, where=is_real)
        np.multiply(factor.real, x.imag, out=product.imag, where=is_real)
    return product


def largest_part(x: Values) -> Values:
    return np.asarray(np.fmax(abs(x.real), abs(x.imag)) if np.iscomplexobj(x) else abs(x))


@cache
def _safe_range(dtype: DType) -> tuple[float, float]:
    """As in LAPACK, the sizes that lie a whole precision away from underflow and overflow."""
    least = float(np.finfo(dtype).smallest_normal / np.finfo(dtype).eps)
    return least, 1 / least


def has_extremes(x: Values) -> Values:
    """Whether the last axis has a value near an end of the range. 0, Inf and NaN do not count."""
    sizes, (least, most) = largest_part(x), _safe_range(x.dtype)
    if least <= sizes.min(initial=1) and sizes.max(initial=1) <= most:
        return np.zeros(x.shape[:-1], bool)
    is_tiny, is_huge = (sizes > 0) & (sizes < least), (sizes > most) & (sizes < np.inf)
    return np.asarray((is_tiny | is_huge).any(axis=-1))


def divide_by_real(x: Values, divisor: Values) -> Values:
    """NumPy's complex division would overflow where the divisor is subnormal."""
    if not np.iscomplexobj(x):
        return np.asarray(x / divisor)
    quotient = np.empty(np.broadcast_shapes(x.shape, divisor.shape), x.dtype)
    quotient.real, quotient.imag = x.real / divisor, x.imag / divisor
    return quotient


def divide(x: Values, divisor: Values) -> Values:
    """x / divisor, which overflows or underflows only where the quotient does."""
    if not np.iscomplexobj(divisor):
        return divide_by_real(x, divisor)
    sizes, (least, most) = largest_part(x), _safe_range(x.dtype)
    is_tiny, is_huge = (sizes > 0) & (sizes < least), sizes > most
    if not (is_tiny.any() or is_huge.any()):
        return _divide_moderate(x, divisor)
    eps = np.finfo(x.dtype).eps
    unit = np.select([is_tiny, is_huge], [eps, 1 / eps], 1).astype(sizes.dtype)
    return scale(unit, _divide_moderate(divide_by_real(x, unit), divisor))


def _divide_moderate(x: Values, divisor: Values) -> Values:
    """For any complex divisor, and an x that is not near an end of the range."""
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
