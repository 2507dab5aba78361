"""Plans for large batches of small products. See gemm_small.cl."""

from anyblas import _tuning
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch, Target
from anyblas._planners.arguments import ceil_div, fitted_group_size, round_up
from anyblas._planners.results import Result
from anyblas._planners.staging import Form, is_crowd, local_bytes_of


def small_product(result: Result, a: Operand, b: Operand, target: Target) -> Launch | None:
    """The launch for a product of two panels, if they are small enough and many enough."""
    batch, out, ((m, k), n) = result.batch, result.out, (a.shape[-2:], b.shape[-2])
    tuning = _tuning.parameters(target, "gemm_small", a.dtype)
    if not (k and max(m, n, k) <= tuning["largest"] and is_crowd(batch, target)):
        return None
    forms = {"A": Form.of(a), "B": Form.of(b), "OUT": Form.of(out, result.c)}
    part = next(each["part"] for each in tuning["parts"] if max(m, n) <= each["order"])
    # Parts are as even as their number allows.
    members = ceil_div(m, part[0]), ceil_div(n, part[1])
    team, item_bytes = members[0] * members[1], sum(form.bytes for form in forms.values())
    if team > target.max_group_size or item_bytes > local_bytes_of(target):
        return None
    room = min(tuning["local_bytes"], local_bytes_of(target))
    size = fitted_group_size(tuning, target)
    items = max(1, min(size // team, room // item_bytes))
    size = min(round_up(items * team, 32), target.max_group_size)
    constants = {"M": m, "N": n, "K": k, "ITEMS": items, "GROUP_SIZE": size}
    constants |= {"PART_M": ceil_div(m, members[0]), "PART_N": ceil_div(n, members[1])}
    for name, form in forms.items():
        constants |= form.constants(name)
    kernel = batch.kernel("gemm_small.cl", "gemm_small", output=out.dtype, **constants)
    arguments = result.arguments | {"a": batch.memory(a), "b": batch.memory(b)}
    return Launch(kernel, ceil_div(batch.count, items), size, arguments)
