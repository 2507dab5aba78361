"""Level 1: routines that make vectors from vectors."""

from anyblas._core import operand
from anyblas._core.operand import Operand
from anyblas._dispatch.call import Call
from anyblas._dispatch.routine import routine
from anyblas._families.level1.operations import Combine, Copy, Rotate, RotateModified, Swap
from anyblas._routines import Array, First, Result, Scalar


def axpy(
    x: First[Result],
    y: Array,
    *,
    alpha: Scalar = 1,
    beta: Scalar | None = None,
    out: Array | None = None,
) -> Result:
    """alpha x + beta y, where beta defaults to 1.

    >>> axpy([1, 2], [10, 20], alpha=3)
    array([13., 26.])
    """
    return _axpy.run((x, y, alpha, beta, out))


def scal(x: First[Result], alpha: Scalar, *, out: Array | None = None) -> Result:
    """alpha x. Unlike elsewhere, a zero alpha still multiplies, so NaN stays NaN.

    >>> scal([[1, 2], [3, 4]], [10, -1])
    array([[10., 20.],
           [-3., -4.]])
    """
    return _scal.run((x, alpha, out))


def copy(x: First[Result], *, out: Array | None = None) -> Result:
    """x, bit for bit.

    >>> copy([1, 2])
    array([1., 2.])
    """
    return _copy.run((x, out))


def swap(x: Array, y: Array) -> None:
    """Exchange the values of x and y. This is the one routine that writes its operands.

    >>> a = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> swap(a[:, 0], a[:, 1])
    >>> a
    array([[2., 1.],
           [4., 3.]])
    """
    _swap.run((x, y))


def rot(
    x: First[Result], y: Array, c: Scalar, s: Scalar, *, out: tuple[Array | None, ...] | None = None
) -> tuple[Result, Result]:
    """(c x + s y, c y - conj(s) x): a plane rotation, as `rotg` sets it up. c is real.

    >>> rot([3], [4], 0.0, 1.0)
    (array([4.]), array([-3.]))
    """
    results: tuple[Array, Array] = _rot.run((x, y, c, s, *_rot.outs(out)))
    return results


def rotm(
    x: First[Result], y: Array, param: Array, *, out: tuple[Array | None, ...] | None = None
) -> tuple[Result, Result]:
    """(h11 x + h12 y, h21 x + h22 y): a modified rotation, as `rotmg` sets it up.

    The last axis of `param` is [flag, h11, h21, h12, h22], all real. Flag -1 uses the four entries,
    0 implies h11 = h22 = 1, 1 implies h12 = 1 and h21 = -1, and -2 implies the identity. Implied
    entries are not read.

    >>> rotm([1], [2], [-1, 1, 3, 2, 4])
    (array([5.]), array([11.]))
    """
    results: tuple[Array, Array] = _rotm.run((x, y, param, *_rotm.outs(out)))
    return results


def _vector(call: Call) -> Operand:
    call.require_type()
    return call.operand("x")


def _pair(call: Call) -> dict[str, Operand]:
    x = _vector(call)
    length = x.shape[-1:]
    y = call.operand("y", length)
    return {
        "x": x,
        "y": y,
        "out": call.result(length, like=x),
        "y_out": call.result(length, like=y, index=1),
    }


def repeated(scalar: operand.Scalar, x: Operand) -> operand.Scalar:
    """A scalar for each element of x, as elementwise operations take it."""
    if not isinstance(scalar, Operand):
        return scalar
    return scalar.with_axes(scalar.axes + [(size, 0) for size in x.shape[scalar.rank :]])


@routine("axpy", {"x": 1, "y": 1}, ("alpha", "beta"))
def _axpy(call: Call) -> Combine:
    x = _vector(call)
    y = call.operand("y", x.shape[-1:])
    return Combine(
        alpha=repeated(call.scalar("alpha"), x),
        x=x,
        beta=repeated(call.scalar("beta"), x) if call.has("beta") else 1,
        y=y,
        out=call.result(x.shape[-1:], like=y),
    )


@routine("scal", {"x": 1}, ("alpha",))
def _scal(call: Call) -> Combine:
    x = _vector(call)
    alpha = repeated(call.scalar("alpha"), x)
    return Combine(call.result(x.shape[-1:], like=x), x, alpha, always_reads_x=True)


@routine("copy", {"x": 1})
def _copy(call: Call) -> Copy:
    x = _vector(call)
    return Copy(call.result(x.shape[-1:], like=x), x)


@routine("swap", {"x": 1, "y": 1}, results=0)
def _swap(call: Call) -> Swap:
    x = _vector(call)
    y = call.operand("y", x.shape[-1:])
    return Swap(x=x, y=y, out=call.overwritten("x", x.shape), y_out=call.overwritten("y", y.shape))


@routine("rot", {"x": 1, "y": 1}, ("c", "s"), results=2)
def _rot(call: Call) -> Rotate:
    vectors = _pair(call)
    c, s = call.scalar("c", real=True), call.scalar("s")
    return Rotate(**vectors, c=repeated(c, vectors["x"]), s=repeated(s, vectors["x"]))


@routine("rotm", {"x": 1, "y": 1}, ("param",), results=2, scalar_rank=1)
def _rotm(call: Call) -> RotateModified:
    vectors = _pair(call)
    param = call.scalar_array("param", (5,), real=True)
    length = vectors["x"].shape[-1]
    return RotateModified(**vectors, param=param.inserted(len(call.batch), length))
