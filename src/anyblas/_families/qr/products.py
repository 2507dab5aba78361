"""Plans for products with the Q that reflectors stand for."""

from dataclasses import replace
from typing import NamedTuple

from anyblas import _tuning
from anyblas._core.batch import collapse_batch
from anyblas._core.operand import Operand
from anyblas._core.plan import Launch
from anyblas._core.structure import Kind, Structure
from anyblas._core.target import Target
from anyblas._core.workspace import Workspace
from anyblas._families.common.sizes import ceil_div
from anyblas._families.factorisation.blocks import triangular_solve
from anyblas._families.geam.operations import Multiply
from anyblas._families.gemm.operations import MatrixProduct
from anyblas._families.level1.operations import Copy
from anyblas._families.planning import Steps, planner
from anyblas._families.qr.operations import QProduct
from anyblas._families.qr.panels import block_to_reflect, reflect_blocks
from anyblas._families.rank_update.planner import expand_part, fill_identity


@planner
def plan_q_product(product: QProduct, target: Target, workspace: Workspace) -> Steps:
    product = collapse_batch(product, product.out.rank - 2)
    out, c, (*_, rows, columns) = product.out, product.c, product.out.shape
    steps = product.taus.shape[-1]
    if launch := _fused(product, target):
        yield launch
        return
    width = _block_width(product, target)
    if 0 < steps <= width and (c or columns == steps):
        yield from _by_products(product, target, workspace)
        return

    if c is None:
        yield from fill_identity(out, target)
    elif not steps:
        yield Copy(out=out, x=c)
    firsts = range(0, steps, width)
    for first in firsts if product.adjoint else reversed(firsts):
        own, below = range(steps)[first : first + width], range(first, rows)
        if c and not c.is_view_of(out) and first:
            yield Copy(out=out.part(-2, range(first)), x=c.part(-2, range(first)))
        # The identity's columns to the left are still zero in these rows.
        changed = below, range(0 if c else first, columns)
        qr, taus = product.qr.block(below, own), product.taus.part(-1, own)
        yield QProduct(out.block(*changed), qr, taus, (c or out).block(*changed), product.adjoint)
        c = c and out


def _fused(product: QProduct, target: Target) -> Launch | None:
    """One launch, unless matrix products would do so much work faster."""
    out, steps, (rows, columns) = product.out, product.taus.shape[-1], product.out.shape[-2:]
    tuning = _tuning.parameters(target, out.dtype, "ormqr")
    block = block_to_reflect(rows, columns, out.dtype, target)
    most_steps = tuning["most_steps" if rows <= tuning["tallest"] else "steps_if_taller"]
    if block is None or not 0 < steps <= most_steps:
        return None
    if steps > tuning["few_steps"] and not _is_narrow(product, block.width, target):
        return None
    qr, taus, c = product.qr, product.taus, product.c
    return reflect_blocks(block, out, qr, taus, c, target, adjoint=product.adjoint)


def _is_narrow(product: QProduct, width: int, target: Target) -> bool:
    """Whether its pieces of that width are few, for each item or for the device."""
    columns = product.out.shape[-1]
    items = product.out.size // (product.out.shape[-2] * columns)
    return ceil_div(columns, width) <= max(2, target.units // items)


def _block_width(product: QProduct, target: Target) -> int:
    """How many reflectors are applied at a time."""
    out, (rows, columns) = product.out, product.out.shape[-2:]
    tuning = _tuning.parameters(target, out.dtype, "ormqr")
    block = block_to_reflect(rows, columns, out.dtype, target)
    is_fused = block and rows <= tuning["tallest"] and _is_narrow(product, block.width, target)
    return int(tuning["most_steps" if is_fused else "block"])


def _beside_reflectors(product: QProduct) -> Operand | None:
    """[qr c] as one matrix, if c lies so, as it does within a factorisation.

    Below the diagonal, which is all that Q^H needs, V^H times the stored columns is V^H V.
    """
    qr, c, steps = product.qr, product.c, product.taus.shape[-1]
    if not (c and product.adjoint):
        return None
    joined = qr.with_layout((*c.shape[:-1], steps + c.shape[-1]), qr.strides)
    return joined if joined.part(-1, range(steps, joined.shape[-1])) == c else None


class _Rows(NamedTuple):
    """Some rows of the reflectors, of the result, and of c unless it is zero there."""

    v: Operand
    out: Operand
    c: Operand | None


def _by_products(product: QProduct, target: Target, workspace: Workspace) -> Steps:
    """out = c - V W, for the reflectors V.

    Row k of W is tau v^H times what the reflectors before it leave of c. So W is the solution, for
    diag(tau) V^H c, of a unit triangle of diag(tau) V^H V.
    """
    out, c, taus = product.out, product.c, product.taus
    *items, rows, columns = out.shape
    steps = taus.shape[-1]
    qr = product.qr.part(-1, range(steps))

    # A copy of all of V saves launches. Where it would be large, only its triangle is copied.
    is_whole = c and qr.distinct_bytes <= _tuning.parameters(target, out.dtype, "ormqr")["copied"]
    top = range(rows if is_whole else steps)
    v = workspace.like(qr.part(-2, top))
    lower = replace(Structure.general(len(top), steps), kind=Kind.UNIT, above=0)
    yield from expand_part(v, qr.part(-2, top), lower, target)
    if c is None:
        yield from fill_identity(out.part(-2, top), target)
    parts = [_Rows(v, out.part(-2, top), (c or out).part(-2, top))]
    if rest := range(top.stop, rows):
        parts.append(_Rows(qr.part(-2, rest), out.part(-2, rest), c and c.part(-2, rest)))

    both = workspace.packed((*items, steps, steps + columns), out.dtype)
    overlaps, shares = both.part(-1, range(steps)), both.part(-1, range(steps, steps + columns))
    for beta, part in enumerate(parts):
        adjoint = part.v.transposed().conjugate()
        products = [(overlaps, part.v), (shares, part.c)]
        if joined := _beside_reflectors(product):
            products = [(both, joined.part(-2, rest if beta else top))]
        for sums, factor in products:
            if factor:
                yield MatrixProduct(sums, 1, adjoint, factor, beta, sums if beta else None)
    scales = taus.conjugate() if product.adjoint else taus
    yield Multiply(both, both, scales.inserted(scales.rank, steps + columns))
    yield triangular_solve(shares, overlaps, Kind.UNIT, "L" if product.adjoint else "U", shares)
    for part in parts:
        yield MatrixProduct(part.out, -1, part.v, shares, 1 if part.c else 0, part.c)
