"""Level 1: routines that make one value from each vector.

The 16-bit types give float32. Indices are int64 and count from 0. The magnitude of a complex number
is |re| + |im|, as everywhere in the BLAS.
"""

from functools import partial

from anyblas._core.types import INT64, accumulator_of, is_complex, real_of
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import routine
from anyblas._families.level1.operations import Reduce, Reduction
from anyblas._routines import Array, First, Result


def dot(x: First[Result], y: Array, *, out: Array | None = None) -> Result:
    """The sum of x[i] y[i], for real vectors. Complex ones need `dotu` or `dotc`.

    >>> dot([[1, 2], [3, 4]], [1, 10])
    array([21., 43.])
    """
    return _dot.run((x, y, out))


def dotu(x: First[Result], y: Array, *, out: Array | None = None) -> Result:
    """The sum of x[i] y[i].

    >>> complex(dotu([1j], [1j]))
    (-1+0j)
    """
    return _dotu.run((x, y, out))


def dotc(x: First[Result], y: Array, *, out: Array | None = None) -> Result:
    """The sum of conj(x[i]) y[i].

    >>> complex(dotc([1j], [1j]))
    (1+0j)
    """
    return _dotc.run((x, y, out))


def nrm2(x: First[Result], *, out: Array | None = None) -> Result:
    """The square root of the sum of |x[i]|^2, without overflow or underflow on the way.

    >>> float(nrm2([3, 4]))
    5.0
    """
    return _nrm2.run((x, out))


def asum(x: First[Result], *, out: Array | None = None) -> Result:
    """The sum of |re x[i]| + |im x[i]|.

    >>> float(asum([3 - 4j]))
    7.0
    """
    return _asum.run((x, out))


def sum(x: First[Result], *, out: Array | None = None) -> Result:  # noqa: A001
    """The sum of x[i].

    >>> float(sum([3, -4]))
    -1.0
    """
    return _sum.run((x, out))


def iamax(x: First[Result], *, out: Array | None = None) -> Result:
    """The first index of the largest |re x[i]| + |im x[i]|, or of the first NaN.

    >>> int(iamax([1, -5, 5]))
    1
    """
    return _iamax.run((x, out))


def iamin(x: First[Result], *, out: Array | None = None) -> Result:
    """The first index of the smallest |re x[i]| + |im x[i]|, or of the first NaN.

    >>> int(iamin([-5, 1, -1]))
    1
    """
    return _iamin.run((x, out))


def imax(x: First[Result], *, out: Array | None = None) -> Result:
    """The first index of the largest x[i], or of the first NaN. For complex x, as `iamax`.

    >>> int(imax([1, -5, 5]))
    2
    """
    return _imax.run((x, out))


def imin(x: First[Result], *, out: Array | None = None) -> Result:
    """The first index of the smallest x[i], or of the first NaN. For complex x, as `iamin`.

    >>> int(imin([1, -5, 5]))
    1
    """
    return _imin.run((x, out))


def _describe_dot(call: Call, *, conjugates: bool | None) -> Reduce:
    call.require_type()
    if conjugates is None and is_complex(call.dtype):
        complaint = (
            f"x has type {call.dtype}. Use dotc, which conjugates x, or dotu, which does not"
        )
        raise call.refuse(TypeError, complaint)
    x = call.operand("x")
    y = call.operand("y", x.shape[-1:])
    out = call.result((), accumulator_of(call.dtype))
    return Reduce(out, Reduction.DOT, x.conjugate() if conjugates else x, y)


def _describe_sum(call: Call, *, kind: Reduction, of_magnitudes: bool) -> Reduce:
    call.require_type()
    dtype = accumulator_of(call.dtype)
    out = call.result((), real_of(dtype) if of_magnitudes else dtype)
    return Reduce(out, kind, call.operand("x"), of_magnitudes=of_magnitudes)


def _describe_index(call: Call, *, kind: Reduction, of_magnitudes: bool) -> Reduce:
    call.require_type()
    x = call.operand("x")
    if x.shape[-1] == 0:
        raise call.mismatch("x", "not be empty along its last axis")
    of_magnitudes = of_magnitudes or is_complex(call.dtype)
    return Reduce(call.result((), INT64), kind, x, of_magnitudes=of_magnitudes)


_ONE, _TWO = {"x": 1}, {"x": 1, "y": 1}
_largest = partial(_describe_index, kind=Reduction.INDEX_OF_LARGEST)
_smallest = partial(_describe_index, kind=Reduction.INDEX_OF_SMALLEST)

_dot = routine("dot", _TWO)(partial(_describe_dot, conjugates=None))
_dotu = routine("dotu", _TWO)(partial(_describe_dot, conjugates=False))
_dotc = routine("dotc", _TWO)(partial(_describe_dot, conjugates=True))
_nrm2 = routine("nrm2", _ONE)(partial(_describe_sum, kind=Reduction.NORM, of_magnitudes=True))
_asum = routine("asum", _ONE)(partial(_describe_sum, kind=Reduction.SUM, of_magnitudes=True))
_sum = routine("sum", _ONE)(partial(_describe_sum, kind=Reduction.SUM, of_magnitudes=False))
_iamax = routine("iamax", _ONE)(partial(_largest, of_magnitudes=True))
_iamin = routine("iamin", _ONE)(partial(_smallest, of_magnitudes=True))
_imax = routine("imax", _ONE)(partial(_largest, of_magnitudes=False))
_imin = routine("imin", _ONE)(partial(_smallest, of_magnitudes=False))
