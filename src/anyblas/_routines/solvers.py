"""What the routines of dense linear algebra share: their types, solutions and `info`."""

from typing import TypeAlias

from anyblas._core.operand import Operand
from anyblas._core.types import INT32, SOLVER_TYPES
from anyblas._dispatch.call import Call
from anyblas._routines import Array
from anyblas._routines.structures import order_of_square

#: The `out` of a routine with several results. An entry may be None.
Outs: TypeAlias = tuple[Array | None, ...] | None


def matrices(call: Call, name: str, *, square: bool) -> Operand:
    call.require_type(SOLVER_TYPES)
    if square:
        order_of_square(call, name)
    return call.operand(name)


def sides_and_solution(call: Call, a: Operand) -> tuple[Operand, Operand]:
    """b and the result x of a x = b, as matrices even where b is one vector."""
    b, (rows, columns) = call.operand("b"), a.shape[-2:]
    is_vector = b.rank < a.rank
    if b.shape[-1 if is_vector else -2] != rows:
        raise call.mismatch("b", f"have {rows} {'elements' if is_vector else 'rows'}")
    if is_vector:
        return b.as_column(), call.result((columns,)).as_column()
    return b, call.result((columns, b.shape[-1]), like=b)


def info(call: Call) -> Operand:
    """The last result, which has a status for each matrix."""
    return call.result((), INT32, index=call.signature.results - 1)
