"""The plan for a product with a short depth. See gemm_narrow.cl."""

from anyblas import _tuning
from anyblas._core.arguments import Arguments
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.types import DType
from anyblas._families.common.epilogue import Epilogue
from anyblas._families.common.sizes import ceil_div, fitted_group_size, pack_length


def is_narrow(rows: int, columns: int, depth: int, dtype: DType, target: Target) -> bool:
    largest = _tuning.parameters(target, dtype, "gemm_narrow")["largest"]
    return bool(0 < depth <= largest and min(rows, columns) <= largest)


def shallow_product(epilogue: Epilogue, a: Operand, b: Operand, target: Target) -> Launch | None:
    """The launch for a product of any width, if it is shallow and its rows are whole packs."""
    out, c, run = epilogue.out, epilogue.c, pack_length(epilogue.out.dtype)
    if not is_narrow(1, 1, a.shape[-1], a.dtype, target) or out.shape[-1] % run:
        return None
    is_packed = out.is_packed(-1) and (c is None or c.is_packed(-1))
    return narrow_product(epilogue, a, b, target, run) if is_packed else None


def narrow_product(
    epilogue: Epilogue, a: Operand, b: Operand, target: Target, run: int = 1
) -> Launch:
    batch, (rows, columns) = epilogue.batch, epilogue.out.shape[-2:]
    tuning = _tuning.parameters(target, a.dtype, "gemm_narrow")
    size, row_step = fitted_group_size(tuning, target), ceil_div(rows, tuning["rows"])
    constants = {"GROUP_SIZE": size, "ROWS": tuning["rows"], "RUN": run}
    kernel = batch.kernel("gemm/gemm_narrow.cl", None, OUTPUT=epilogue.out.dtype, **constants)
    arguments: Arguments = {
        **epilogue.arguments,
        "depth": a.shape[-1],
        "row_step": row_step,
        "a": batch.memory(a),
        "b": batch.memory(b),
    }
    return Launch(kernel, ceil_div(batch.count * row_step * columns // run, size), size, arguments)
