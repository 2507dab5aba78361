"""Level 1: routines that set up rotations.

Each operand is one value for each batch item. Beside an array, a number takes that array's type.
"""

import numbers
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from anyblas._core.types import REAL_TYPES, real_of
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import routine
from anyblas._families.level1.operations import Givens, GivensModified
from anyblas._routines import Array, First, Result, Scalar


def rotg(
    a: First[Result], b: Scalar, *, out: tuple[Array | None, ...] | None = None
) -> tuple[Result, Result, Result]:
    """(c, s, r), such that c a + s b = r and c b - conj(s) a = 0. c is real.

    A real r has the sign of the larger of a and b. A complex r has the phase of a.

    >>> [float(each) for each in rotg(3.0, 4.0)]
    [0.6, 0.8, 5.0]
    """
    results: tuple[Array, Array, Array] = _rotg.run((*_with_an_array(a, b), *_rotg.outs(out)))
    return results


def rotmg(
    d1: First[Result],
    d2: Scalar,
    x1: Scalar,
    y1: Scalar,
    *,
    out: tuple[Array | None, ...] | None = None,
) -> tuple[Result, Result, Result, Result]:
    """(d1', d2', x1', param): a modified rotation H, which takes (x1, y1) to (x1', 0).

    H^T diag(d1', d2') H = diag(d1, d2), and all values are real. `rotm` applies `param`. Entries
    that its flag implies are zero in a new array, and are left alone in `out`.

    >>> rotmg(1.0, 1.0, 2.0, 1.0)[3]
    array([ 0. ,  0. , -0.5,  0.5,  0. ])
    """
    operands = _with_an_array(d1, d2, x1, y1)
    results: tuple[Array, Array, Array, Array] = _rotmg.run((*operands, *_rotmg.outs(out)))
    return results


def _with_an_array(*operands: Any) -> Sequence[Any]:
    """The operands. If all are numbers, NumPy's become arrays, or without any the first does."""
    if not all(isinstance(each, numbers.Complex | np.generic) for each in operands):
        return operands
    if any(isinstance(each, np.generic) and each.dtype.kind not in "iub" for each in operands):
        return [np.asarray(each) if isinstance(each, np.generic) else each for each in operands]
    is_real = all(isinstance(each, numbers.Real | np.bool_) for each in operands)
    with suppress(OverflowError):  # The routine refuses such a number by name.
        return [np.array(operands[0], float if is_real else complex), *operands[1:]]
    return operands


@routine("rotg", {"a": 0, "b": 0}, results=3)
def _rotg(call: Call) -> Givens:
    call.require_type()
    return Givens(
        a=call.value("a"),
        b=call.value("b"),
        c=call.result((), real_of(call.dtype)),
        s=call.result((), index=1),
        out=call.result((), index=2),
    )


@routine("rotmg", {"d1": 0, "d2": 0, "x1": 0, "y1": 0}, results=4)
def _rotmg(call: Call) -> GivensModified:
    call.require_type(REAL_TYPES)
    return GivensModified(
        d1=call.value("d1"),
        d2=call.value("d2"),
        x1=call.value("x1"),
        y1=call.value("y1"),
        d1_out=call.result(()),
        d2_out=call.result((), index=1),
        x1_out=call.result((), index=2),
        out=call.result((5,), index=3),
        clears_implied=not call.has("out[3]"),
    )
