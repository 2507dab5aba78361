"""Plans for large batches of small products. See gemm_small.cl."""

from anyblas import _tuning
from anyblas._core.arguments import Batch
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._families.common.epilogue import Epilogue
from anyblas._families.common.sizes import ceil_div, fitted_group_size, round_up
from anyblas._families.common.staging import Staging, is_large_batch, local_bytes_of
from anyblas._families.gemm.factors import Factors


def is_small(batch: Batch, m: int, n: int, k: int, target: Target) -> bool:
    """Whether such products are small enough and many enough."""
    tuning = _tuning.parameters(target, batch.dtype, "gemm_small")
    item_bytes = (m * k + k * n + m * n) * batch.dtype.itemsize
    may_be_deep = max(m, n) <= tuning["deep_order"] and item_bytes <= tuning["deep_bytes"]
    longest = max(m, n) if may_be_deep and k <= tuning["deepest"] else max(m, n, k)
    if not (k and longest <= tuning["largest"] and is_large_batch(batch, target)):
        return False
    # Squares come in few sizes. Other shapes are too many to compile, unless the batch is long.
    return m == n == k or bool(batch.count * item_bytes >= tuning["least_oblong_bytes"])


def small_product(epilogue: Epilogue, factors: Factors, target: Target) -> Launch | None:
    """The launch, if the products are small, and fit."""
    batch, out, a, b = epilogue.batch, epilogue.out, factors.a, factors.b
    (m, k), n = a.shape[-2:], b.shape[-2]
    if not is_small(batch, m, n, k, target):
        return None
    tuning = _tuning.parameters(target, a.dtype, "gemm_small")
    stagings = {"A": Staging.of(a), "B": Staging.of(b), "OUT": Staging.of(out, epilogue.c)}
    part = next(each["part"] for each in tuning["parts"] if max(m, n) <= each["order"])
    # Parts are as even as their number allows.
    members = ceil_div(m, part[0]), ceil_div(n, part[1])
    team, item_bytes = members[0] * members[1], sum(staging.bytes for staging in stagings.values())
    if team > target.max_group_size or item_bytes > local_bytes_of(target):
        return None
    room = min(tuning["local_bytes"], local_bytes_of(target))
    size = fitted_group_size(tuning, target)
    items = max(1, min(size // team, room // item_bytes))
    size = min(round_up(items * team, target.warp_size), target.max_group_size)
    constants = {"M": m, "N": n, "K": k, "ITEMS": items, "GROUP_SIZE": size}
    constants["TRIANGLE"] = factors.place
    constants |= {"PART_M": ceil_div(m, members[0]), "PART_N": ceil_div(n, members[1])}
    for name, staging in stagings.items():
        constants |= staging.constants(name)
    kernel = batch.kernel("gemm/gemm_small.cl", OUTPUT=out.dtype, **constants)
    arguments = epilogue.arguments | {"triangle": factors.triangle()}
    arguments |= {"a": batch.memory(a), "b": batch.memory(b)}
    return Launch(kernel, ceil_div(batch.count, items), size, arguments)
