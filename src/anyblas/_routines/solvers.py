"""What the routines of dense linear algebra share: their types, solutions and `info`."""

from typing import TypeAlias

from anyblas._core.operand import Operand
from anyblas._core.types import INT32, SOLVER_TYPES
from anyblas._dispatch.call import Call
from anyblas._routines import Array
from anyblas._routines.structures import Multiplied, order_of_square

#: The `out` of a routine with several results. An entry may be None.
Outs: TypeAlias = tuple[Array | None, ...] | None


def matrices(call: Call, name: str, *, square: bool) -> Operand:
    call.require_type(SOLVER_TYPES)
    if square:
        order_of_square(call, name)
    return call.operand(name)


def lower_triangle(call: Call, name: str, uplo: object) -> Operand:
    """The matrix, or the adjoint of an upper one. That serves a factor and a Hermitian A alike."""
    a = matrices(call, name, square=True)
    return a.transposed().conjugate() if call.flag("uplo", uplo, "LU") == "U" else a


def pivots_of(call: Call, order: int) -> Operand:
    if call.has("piv") and (dtype := call.arrays["piv"].operand.dtype) != INT32:
        need = "be an array of int32, as getrf gives. A list counts as float64"
        raise call.refuse(TypeError, f"piv has type {dtype}, but must {need}")
    return call.operand("piv", (order,), INT32)


def sides_and_solution(call: Call, a: Operand) -> tuple[Operand, Operand]:
    """b and the result x of a x = b, as matrices even where b is one vector."""
    b, columns = Multiplied.of(call, "b", a.shape[-2], is_right=False), a.shape[-1]
    core = (columns,) if b.is_vector else (columns, b.given.shape[-1])
    return b.turned(b.given), b.turned(call.result(core, like=None if b.is_vector else b.given))


def info(call: Call) -> Operand:
    """The last result, which has a status for each matrix."""
    return call.result((), INT32, index=call.signature.results - 1)
