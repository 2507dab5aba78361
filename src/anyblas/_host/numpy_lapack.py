"""Stacks of middling matrices by numpy.linalg, whose loop over LAPACK is in C.

It neither says which matrix has failed nor guards the ends of the range. So each function returns
None for a stack that needs such care, as for one that stacks.py works faster.
"""

from collections.abc import Callable

import numpy as np

from anyblas._host.arithmetic import has_extremes
from anyblas._host.slots import Values

#: Below these orders a step for the whole stack is faster. Above them the loop's cost is small, and
#: NumPy works single precision in double.
_ORDERS = range(8, 100)
#: Fewer matrices are not worth the checks.
_LEAST_COUNT = 4


def _attempt(function: Callable[..., Values], a: Values, *sides: Values) -> Values | None:
    if len(a) < _LEAST_COUNT or a.shape[-1] not in _ORDERS:
        return None
    try:
        result = function(a, *sides)
    except np.linalg.LinAlgError:
        return None
    return result if np.isfinite(result).all() else None


def cholesky(a: Values) -> Values | None:
    """Of the lower triangles, with zeros above."""
    return _attempt(np.linalg.cholesky, a)


def solve(a: Values, b: Values | None) -> Values | None:
    """Without b, the inverses."""
    x = _attempt(np.linalg.inv, a) if b is None else _attempt(np.linalg.solve, a, b)
    return None if x is None or has_extremes(a).any() else x
