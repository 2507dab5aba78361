"""The arithmetic that layout.h and types.h give the kernels, where NumPy's differs."""

from functools import cache

import numpy as np

from anyblas._core.types import DType
from anyblas._host.slots import Values

#: So many fractions near 1 have a product that float32 holds.
_SAFE_FACTORS = 64


def scale(factor: Values, x: Values, spare: Values | None = None) -> Values:
    """factor x. A real factor scales each part alone, so that an infinite part spreads no NaN.

    The result may be written in `spare`, which may be x.
    """
    if not (np.iscomplexobj(x) or np.iscomplexobj(factor)):
        fits = spare is not None and spare.shape == x.shape and spare.dtype == factor.dtype
        return np.asarray(np.multiply(factor, x, out=spare if fits else None))
    product = np.asarray(factor * x)
    if np.any(is_real := factor.imag == 0):
        np.multiply(factor.real, x.real, out=product.real, where=is_real)
        np.multiply(factor.real, x.imag, out=product.imag, where=is_real)
    return product


def magnitudes(x: Values) -> Values:
    """As the BLAS takes them: |re| + |im|."""
    return np.asarray(abs(x.real) + abs(x.imag) if np.iscomplexobj(x) else abs(x))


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


def times_power_of_two(x: Values, exponents: Values) -> Values:
    if not np.iscomplexobj(x):
        return np.asarray(np.ldexp(x, exponents))
    product = np.empty_like(x)
    product.real, product.imag = np.ldexp(x.real, exponents), np.ldexp(x.imag, exponents)
    return product


def scaled_product(x: Values) -> tuple[Values, Values]:
    """The product along the last axis, as a fraction and a power of two, which cannot overflow."""
    exponent = np.zeros(x.shape[:-1], np.int32)
    while True:
        own = np.frexp(largest_part(x))[1]
        x, exponent = times_power_of_two(x, -own), exponent + own.sum(axis=-1, dtype=np.int32)
        if x.shape[-1] <= _SAFE_FACTORS:
            return np.asarray(x.prod(axis=-1)), exponent
        x = np.multiply.reduceat(x, range(0, x.shape[-1], _SAFE_FACTORS), axis=-1)


def blend(alpha: Values, x: Values | None, beta: Values, y: Values | None, out: Values) -> None:
    """out = alpha x + beta y. A term whose scalar is zero is left out, whatever its operand holds.

    x or y may be `out` itself. It holds a term meanwhile if it can, which saves a temporary.
    """
    first = _term(alpha, x, None if np.may_share_memory(y, out) else out)
    second = _term(beta, y, None if np.may_share_memory(first, out) else out)
    if first is not None and second is not None:
        np.add(first, second, out=out, casting="unsafe")
    elif (only := second if first is None else first) is not out:
        out[...] = 0 if only is None else only


def _term(factor: Values, x: Values | None, spare: Values | None) -> Values | None:
    """factor x, unless that is left out. It is x itself, `spare` or a new array."""
    if x is None or not factor.any():
        return None
    if not factor.all():
        return np.where(factor == 0, 0, scale(factor, x))
    return x if (factor == 1).all() else scale(factor, x, spare)
