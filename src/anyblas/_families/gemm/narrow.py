"""The plan for a product with a short depth. See gemm_narrow.cl."""

from anyblas import _tuning
from anyblas._core.arguments import Arguments
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.types import DType
from anyblas._families.common.epilogue import Epilogue
from anyblas._families.common.sizes import ceil_div, fitted_group_size, pack_length

#: With fewer results for each unit, a thread's reads in turn take longer than a tile's at once.
_BUSY_RESULTS = 1 << 14
#: A result that is no wider wastes half of a tile, so twice the depth counts as shallow.
_HALF_A_TILE = 32


def is_narrow(rows: int, columns: int, depth: int, dtype: DType, target: Target) -> bool:
    largest = _tuning.parameters(target, dtype, "gemm_narrow")["largest"]
    return bool(0 < depth <= largest and min(rows, columns) <= largest)


def shallow_product(epilogue: Epilogue, a: Operand, b: Operand, target: Target) -> Launch | None:
    """The launch for a large product, if it is shallow and its rows are whole packs."""
    tuning, out = _tuning.parameters(target, a.dtype, "gemm_narrow"), epilogue.out
    deepest = tuning["shallow"] * (2 if min(out.shape[-2:]) <= _HALF_A_TILE else 1)
    if not 0 < a.shape[-1] <= deepest or out.size < _BUSY_RESULTS * target.units:
        return None
    run = pack_length(out.dtype)
    is_in_runs = epilogue.is_packed and not out.shape[-1] % run
    return narrow_product(epilogue, a, b, target, run) if is_in_runs else None


def narrow_product(
    epilogue: Epilogue, a: Operand, b: Operand, target: Target, run: int = 1
) -> Launch:
    batch, (rows, columns) = epilogue.batch, epilogue.out.shape[-2:]
    tuning = _tuning.parameters(target, a.dtype, "gemm_narrow")
    size, own_rows = fitted_group_size(tuning, target), tuning["runs" if run > 1 else "rows"]
    row_step = ceil_div(rows, own_rows)
    constants = {"GROUP_SIZE": size, "ROWS": own_rows, "RUN": run}
    kernel = batch.kernel("gemm/gemm_narrow.cl", None, OUTPUT=epilogue.out.dtype, **constants)
    arguments: Arguments = {
        **epilogue.arguments,
        "depth": a.shape[-1],
        "row_step": row_step,
        "a": batch.memory(a),
        "b": batch.memory(b),
    }
    return Launch(kernel, ceil_div(batch.count * row_step * columns // run, size), size, arguments)
