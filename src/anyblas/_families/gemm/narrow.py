"""The plan for a product with two short sizes. See gemm_narrow.cl."""

from anyblas import _tuning
from anyblas._core.arguments import Arguments
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.target import Target
from anyblas._core.types import DType
from anyblas._families.common.epilogue import Epilogue
from anyblas._families.common.sizes import ceil_div, fitted_group_size


def is_narrow(rows: int, columns: int, depth: int, dtype: DType, target: Target) -> bool:
    largest = _tuning.parameters(target, dtype, "gemm_narrow")["largest"]
    return bool(0 < depth <= largest and min(rows, columns) <= largest)


def narrow_product(epilogue: Epilogue, a: Operand, b: Operand, target: Target) -> Launch:
    batch, (rows, columns) = epilogue.batch, epilogue.out.shape[-2:]
    tuning = _tuning.parameters(target, a.dtype, "gemm_narrow")
    size, row_step = fitted_group_size(tuning, target), ceil_div(rows, tuning["rows"])
    kernel = batch.kernel(
        "gemm/gemm_narrow.cl", OUTPUT=epilogue.out.dtype, GROUP_SIZE=size, ROWS=tuning["rows"]
    )
    arguments: Arguments = {
        **epilogue.arguments,
        "depth": a.shape[-1],
        "row_step": row_step,
        "a": batch.memory(a),
        "b": batch.memory(b),
    }
    return Launch(kernel, ceil_div(batch.count * row_step * columns, size), size, arguments)
