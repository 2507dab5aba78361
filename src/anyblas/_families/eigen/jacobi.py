"""The launch for matrices that fit the chip. See jacobi.cl."""

from typing import NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.types import DType
from anyblas._families.common.sizes import bits_to_cover, ceil_div, fitted_group_size, round_up
from anyblas._families.common.staging import local_bytes_of
from anyblas._families.eigen.operations import SVD, Eigen

#: The bytes of local memory's banks.
_BANK_BYTES = 128
#: With so many threads for each pair of rows, each has just one row of U or V.
_MOST_LAYERS = 4


class _Shape(NamedTuple):
    order: int
    team: int
    items: int
    #: The elements from row to row, and from matrix to matrix.
    pitch: int
    spacing: int


def _shape_for(order: int, bases: int, dtype: DType, target: Target) -> _Shape | None:
    tuning = _tuning.parameters(target, dtype, "jacobi")
    size = fitted_group_size(tuning, target)
    if order <= tuning["largest_alone"]:
        return _Shape(order, 1, size, order, order**2)
    if not (order := next((each for each in tuning["orders"] if order <= each), 0)):
        return None
    pairs, layers = order // 2, 1

    def held(layers: int) -> int:
        return ceil_div(2 * bases, layers) * order + 4 * ceil_div(pairs, layers)

    most_layers = min(_MOST_LAYERS, target.max_group_size // pairs)
    while held(layers) * dtype.itemsize > tuning["held_bytes"] and 2 * layers <= most_layers:
        layers *= 2
    # Neighbouring pairs are that many banks apart, which leaves those between to the other layers
    # and teams.
    banks = 1 << bits_to_cover(max(1, _BANK_BYTES // dtype.itemsize // pairs), _BANK_BYTES)
    team, pitch = pairs * layers, round_up(order - banks, 2 * banks) + banks
    spacing = order * pitch + layers
    room_bytes = (spacing + 4 * order + team) * dtype.itemsize + 32
    items = min(max(1, size // team), local_bytes_of(target) // room_bytes)
    return _Shape(order, team, items, pitch, spacing) if items else None


def by_rotations(problem: Eigen | SVD, target: Target) -> Launch | None:
    """The launch, if the matrices fit. They must be square."""
    a, batch = problem.a, Batch(problem.batch, problem.a.dtype)
    v: Operand | None
    v, u = (
        (problem.vh and problem.vh.transposed(), problem.u)
        if isinstance(problem, SVD)
        else (problem.vectors, None)
    )
    if not (shape := _shape_for(a.shape[-1], bool(v) + bool(u), a.dtype, target)):
        return None
    size = shape.items * shape.team
    constants = {"ORDER": shape.order, "TEAM": shape.team, "GROUP_SIZE": size, "VECTORS": bool(v)}
    constants |= {"PITCH": shape.pitch, "SPACING": shape.spacing}
    memories = {"values": problem.out, "given": a, "v": v, "u": u, "info": problem.info}
    arguments: Arguments = {
        "batch": batch,
        "order": a.shape[-1],
        **{name: batch.memory(each) for name, each in memories.items()},
    }
    kernel = batch.kernel("eigen/jacobi.cl", IS_SVD=isinstance(problem, SVD), **constants)
    return Launch(kernel, ceil_div(batch.count, shape.items), size, arguments)
