"""The launch for matrices that fit the chip. See jacobi.cl."""

from anyblas import _tuning
from anyblas._core.arguments import Arguments, Batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._families.common.sizes import ceil_div, fitted_group_size, round_up
from anyblas._families.common.staging import local_bytes_of
from anyblas._families.eigen.operations import SVD, Eigen


def by_rotations(problem: Eigen | SVD, target: Target) -> Launch | None:
    """The launch, if the matrices fit. They must be square."""
    a, batch = problem.a, Batch(problem.batch, problem.a.dtype)
    v: Operand | None
    v, u = (
        (problem.vh and problem.vh.transposed(), problem.u)
        if isinstance(problem, SVD)
        else (problem.vectors, None)
    )
    tuning = _tuning.parameters(target, a.dtype, "jacobi")
    order, team, size = a.shape[-1], 1, fitted_group_size(tuning, target)
    if order > tuning["largest_alone"]:
        shape = next((each for each in tuning["classes"] if order <= each["order"]), None)
        if shape is None:
            return None
        order, matrices = shape["order"], 1 + bool(v) + bool(u)
        team = order // 2 * min(shape["layers"], max(1, size // (order // 2)))
        room_bytes = (matrices * order * (order + 1) + 5 * order + team) * a.dtype.itemsize + 32
        items = min(size // team, local_bytes_of(target) // room_bytes)
        if not items:
            return None
        # Threads that would only round the group up to a warp may make one more team.
        size = min(size, round_up(items * team, target.warp_size))
        size = size if size // team == items else items * team

    constants = {"ORDER": order, "TEAM": team, "GROUP_SIZE": size, "VECTORS": bool(v)}
    memories = {"values": problem.out, "a": a, "v": v, "u": u, "info": problem.info}
    arguments: Arguments = {
        "batch": batch,
        "order": a.shape[-1],
        **{name: batch.memory(each) for name, each in memories.items()},
    }
    kernel = batch.kernel("eigen/jacobi.cl", IS_SVD=isinstance(problem, SVD), **constants)
    return Launch(kernel, ceil_div(batch.count, size // team), size, arguments)
