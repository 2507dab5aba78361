"""Plans for the product of two matrices. See gemm.h."""

from dataclasses import replace
from math import inf

from anyblas._core.batch import collapse_batch
from anyblas._core.operand import PACK_BYTES, Operand, Scratch
from anyblas._core.operations import MatrixProduct
from anyblas._core.plan import Argument, Launch, Target
from anyblas._core.types import INT8
from anyblas._planners import panels
from anyblas._planners.arguments import Batch
from anyblas._planners.matrix_vector import is_along_rows
from anyblas._planners.results import Result
from anyblas._planners.terms import Term
from anyblas._planners.tiles import MmaTile, PortableTile, Tile, WgmmaTile
from anyblas._planners.tilings import Sizes, Tiling, best_tiling

#: An operand is worth packing for the tensor cores when each element is used this often, and the
#: product has this many multiply-adds.
_PACKING_REUSE = 32
_PACKING_WORK = 1 << 24
#: The share of the operands' size that partial sums may take, even after packed copies.
_LEAST_ROOM = 1 / 8


def plan_matrix_product(product: MatrixProduct, target: Target, scratch: Scratch) -> list[Launch]:
    product = collapse_batch(product, product.out.rank - 2)
    a, out = product.a, product.out
    result = Result(Batch(out.shape[:-2], a.dtype), out, product.alpha, product.beta, product.c)
    return plan_terms(result, [Term(a, product.b.transposed())], product.precision, target, scratch)


def plan_terms(
    result: Result,
    terms: list[Term],
    precision: str,
    target: Target,
    scratch: Scratch,
    *,
    operand_bytes: float = inf,
    adds_mirror: bool = False,
) -> list[Launch]:
    """The launches that sum the terms into the result, in about `operand_bytes` of scratch memory.

    With `adds_mirror` the whole sum is made, and meets its mirror image in the result's triangle.
    """
    if not is_along_rows(result.out):
        result, terms = result.transposed(), [term.transposed() for term in terms]
    if terms[0].a.shape[-1] == 0:
        result = replace(result, alpha=0)
    packer, batch, (m, n) = panels.Packer(target, scratch), result.batch, result.out.shape[-2:]
    prepared = [_prepared(term, result.out, precision, packer, target) for term in terms]
    room = max(operand_bytes * _LEAST_ROOM, operand_bytes - scratch.taken) / len(terms)
    tilings = [
        best_tiling(tiles, Sizes(batch.count, m, n, term.a.shape[-1], term.place, room), target)
        for term, tiles in prepared
    ]

    launches, slices, summing = packer.launches, sum(each.slices for each in tilings), []
    if slices > 1 or adds_mirror:
        partials = result.partials(slices, scratch)
        summing.append(result.sum_of(partials, target, adds_mirror=adds_mirror))
        result = replace(partials, side=0) if adds_mirror else partials
    first = 0
    for (term, _), tiling in zip(prepared, tilings, strict=True):
        launches.append(_launch(tiling, result.some_slices(first, tiling.slices), term, target))
        first += tiling.slices
    return launches + summing


def _prepared(
    term: Term, out: Operand, precision: str, packer: panels.Packer, target: Target
) -> tuple[Term, list[Tile]]:
    """The term with panels that the fastest kernels can read, and the tiles of those kernels."""
    a, b = term.a, term.b
    tiles = _tensor_core_tiles(a, b, precision, target)
    if not tiles and precision != "ieee":
        return _prepared(term, out, "ieee", packer, target)
    along_depth = bool(tiles) and _needs_depth_lines(a, precision)
    # A factor that is worked in place would be overwritten while other tiles still need it.
    a, b = (packer.copied(x, along_depth) if x.is_view_of(out) else x for x in (a, b))
    if tiles:
        a, b = packer.packed(a, along_depth), packer.packed(b, along_depth)
    if precision == "tf32x3":
        a, b = packer.split(a), packer.split(b)
    return replace(term, a=a, b=b), tiles or PortableTile.tuned_for(target, a.dtype)


def _needs_depth_lines(panel: Operand, precision: str) -> bool:
    """Whether the tensor cores can read such a panel only if its depth axis is contiguous."""
    return panel.dtype == INT8 or precision.startswith("tf32")


def _tensor_core_tiles(a: Operand, b: Operand, precision: str, target: Target) -> list[Tile]:
    """The tensor cores' tiles, if the device has them and both panels are packed or worth it."""
    work = a.size * b.shape[-2]
    if target.cuda_capability < 80 or work == 0:
        return []
    can_be_mapped = (
        target.cuda_capability == 90 and a.rank == 3 and max(a.shape + b.shape) < 1 << 29
    )
    for panel in (a, b):
        stays = panels.is_packed(panel, along_depth=_needs_depth_lines(panel, precision))
        worth_copying = work >= max(_PACKING_WORK, _PACKING_REUSE * panel.unbroadcast().size)
        if not (worth_copying or (stays and precision != "tf32x3")):
            return []
        can_be_mapped &= not stays or panels.panel_map(panel, 64) is not None
    kernels = (WgmmaTile, MmaTile) if can_be_mapped else (MmaTile,)
    return [tile for kernel in kernels for tile in kernel.tuned_for(target, a.dtype, precision)]


def _launch(tiling: Tiling, result: Result, term: Term, target: Target) -> Launch:
    tile, batch, a, b = tiling.tile, result.batch, term.a, term.b
    groups = batch.count * tiling.slices * tiling.row_tiles * tiling.column_tiles * tile.cluster
    work = a.shape[-1], tiling.slice_depth, tiling.row_tiles, tiling.column_tiles, tiling.band
    arguments = result.arguments | {
        "work": (*work, panels.is_packed(a), panels.is_packed(b)),
        "triangle": (term.place, term.side, term.diagonal, max(1, target.units // tile.cluster)),
    }
    if isinstance(tile, WgmmaTile):
        groups = min(groups, target.units * tile.resident // tile.cluster * tile.cluster)
        arguments = _with_tensor_maps(arguments, tile, result, a, b)
    else:
        arguments |= {"a": batch.memory(a), "b": batch.memory(b)}
    constants = tile.constants((panels.is_along_depth(a), panels.is_along_depth(b)))
    if tile.FIXES_TRIANGLE:
        constants["TRIANGLE"] = int(term.place)
    kernel = batch.kernel(tile.FILE, tile.family(), output=result.out.dtype, **constants)
    return Launch(kernel, groups, tile.group_size, arguments, constants.get("LOCAL_BYTES", 0))


def _with_tensor_maps(
    arguments: dict[str, Argument], tile: Tile, result: Result, a: Operand, b: Operand
) -> dict[str, Argument]:
    rounds, out = tile.precision == "tf32", result.out
    a_map = panels.panel_map(a, tile.size[0], rounds=rounds)
    b_map = panels.panel_map(b, tile.size[1] // tile.cluster, rounds=rounds)
    assert a_map
    assert b_map
    # Slices lie one after another, as further items.
    out_map = panels.tensor_map(
        replace(out, shape=(result.slices * out.shape[0], *out.shape[1:])), 16
    )
    if out.shape[-1] * out.dtype.itemsize % PACK_BYTES:
        out_map = None  # The copy engine writes whole packs, even past the end of a row.
    return {
        "a_map": a_map,
        "b_map": b_map,
        "out_map": out_map or a_map,
        **arguments,
        "a_items": a_map.sizes[2] > 1,
        "b_items": b_map.sizes[2] > 1,
        "has_out_map": out_map is not None,
    }
