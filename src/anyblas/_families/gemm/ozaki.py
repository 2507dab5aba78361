"""Plans for `precision="ozaki"`. See ozaki.h.

The guard goes over all the blocks of the result first. Then the IEEE product and the emulation are
both launched, and for each item one of them has a zero alpha, and so reads nothing. The alphas of
the planes' products are their moduli.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from anyblas import _tuning
from anyblas._core.arguments import Arguments
from anyblas._core.plan import Launch
from anyblas._core.target import Capability, Target
from anyblas._core.types import COMPLEX128, FLOAT64, INT8, INT32, is_complex
from anyblas._core.workspace import Workspace
from anyblas._families.common.epilogue import Epilogue
from anyblas._families.common.sizes import ceil_div, round_up
from anyblas._families.common.triangles import Uplo
from anyblas._families.factorisation.blocks import cleared
from anyblas._families.gemm.factors import Factors, Triangular
from anyblas._families.gemm.operations import MatrixProduct
from anyblas._families.gemm.tiles import fastest_tiles
from anyblas._families.gemm.tilings import LAUNCH_NS, MEMORY_RATE
from anyblas._families.level1.elementwise import thread_per_item
from anyblas._families.level1.operations import Reduce, Reduction
from anyblas._families.planning import Steps

_PLANES = {FLOAT64: 14, COMPLEX128: 30}
#: int32 holds a sum of fewer products of residues than this.
_DEEPEST = 1 << 17
#: A line's root mean square becomes a magnitude from half of this up to this.
_MAGNITUDE_SCALE = 64
#: See ozaki_split.cl and ozaki.h.
_RUN, _ROWS = 8, 4
#: The real multiply-adds in a nanosecond, on a unit whose float64 is not known to be fast.
_SLOW_FLOAT64_RATE = 4
#: The share of the IEEE product's time that the guard may take, since it may be in vain.
_MOST_FOR_THE_GUARD = 0.15


class Split(NamedTuple):
    lines: int
    depth: int
    plane_stride: int


class Guard(NamedTuple):
    rows: int
    columns: int
    depth: int
    first_row: int
    first_column: int
    uplo: Uplo


class Join(NamedTuple):
    rows: int
    columns: int
    first_row: int
    first_column: int
    plane_stride: int


def _cut(size: int, most: int) -> list[range]:
    """Nearly equal parts, of whole tiles."""
    step = min(round_up(ceil_div(size, ceil_div(size, most)), 256), most)
    return [range(size)[first : first + step] for first in range(0, size, step)]


def _blocks(epilogue: Epilogue, factors: Factors, target: Target) -> list[list[range]]:
    """The rows and the columns of the blocks, which bound the workspace."""
    a, tuning = factors.a, _tuning.parameters(target, factors.a.dtype, "ozaki")
    line_bytes = epilogue.batch.count * _PLANES[a.dtype] * max(a.shape[-1], tuning["rows"])
    widest = max(
        1, min(tuning["plane_bytes"], (target.largest_allocation or 1 << 62) // 2) // line_bytes
    )
    return [_cut(a.shape[-2], min(tuning["rows"], widest)), _cut(factors.b.shape[-2], widest)]


def suits_emulation(epilogue: Epilogue, factors: Factors, target: Target) -> bool:
    a, b, out = factors.a, factors.b, epilogue.out
    if a.dtype not in _PLANES or factors.place in (Triangular.A, Triangular.B):
        return False
    is_plain = not (a.is_view_of(out) or b.is_view_of(out) or a.table or b.table or out.table)
    return is_plain and 0 < a.shape[-1] < _DEEPEST and _is_faster(epilogue, factors, target)


def _is_faster(epilogue: Epilogue, factors: Factors, target: Target) -> bool:
    """By the tiles' rates and the bytes that are moved, in one unit's nanoseconds for each item."""
    dtype, (rows, depth), columns = factors.a.dtype, factors.a.shape[-2:], factors.b.shape[-2]
    ieee_rate, int8_rate = (fastest_tiles(target, each)[0].rate for each in (dtype, INT8))
    if target.language == "cuda" and Capability.FAST_FLOAT64 not in target.capabilities:
        ieee_rate = min(ieee_rate, _SLOW_FLOAT64_RATE / (4 if is_complex(dtype) else 1))
    (down, across), planes = _blocks(epilogue, factors, target), _PLANES[dtype]
    wanted = made = rows * columns
    if epilogue.uplo is not Uplo.FULL:
        wanted, made = wanted // 2, (rows + len(down[0])) * columns // 2
    elements, product = depth * (rows * len(across) + columns), made * depth / int8_rate
    launching = 3 * len(down) * len(across) * LAUNCH_NS * target.units / epilogue.batch.count
    guard = product + (2 * elements * dtype.itemsize + 4 * made) / MEMORY_RATE + launching
    moved = elements * (dtype.itemsize + planes) + made * (2 * planes + 2 * dtype.itemsize)
    emulation, ieee = planes * product + moved / MEMORY_RATE + launching, wanted * depth / ieee_rate
    return guard + emulation < ieee and guard < _MOST_FOR_THE_GUARD * ieee


class Emulation:
    """The launches of one product. Its planes and products are reused from block to block."""

    def __init__(
        self, epilogue: Epilogue, factors: Factors, target: Target, workspace: Workspace
    ) -> None:
        self._epilogue, self._batch, self._target = epilogue, epilogue.batch, target
        self._factors, self._blocks = (factors.a, factors.b), _blocks(epilogue, factors, target)
        items, depth = epilogue.batch.shape, factors.a.shape[-1]
        self._refused = workspace.dense(items, INT32)
        self._ieee_alphas = workspace.dense(items, factors.a.dtype)
        self._norms = [workspace.dense(x.shape[:-1], FLOAT64) for x in self._factors]
        stack, sizes = (*items, _PLANES[factors.a.dtype]), [len(x[0]) for x in self._blocks]
        self._planes = [workspace.packed((*stack, size, depth), INT8) for size in sizes]
        self._moduli = workspace.dense(stack, INT32)
        self._products = workspace.packed((*stack, *sizes), INT8)
        self._bounds = workspace.packed((*items, 1, *sizes), INT32)

    @property
    def ieee_epilogue(self) -> Epilogue:
        return replace(self._epilogue, alpha=self._ieee_alphas)

    def guard(self) -> Steps:
        for norms, factor in zip(self._norms, self._factors, strict=True):
            yield Reduce(norms, Reduction.NORM, factor.stored())
        yield cleared(self._refused)
        yield from self._over_blocks(self._guarding, of_magnitudes=True)
        arguments: Arguments = {
            "moduli": self._batch.memory(self._moduli),
            "ieee_alphas": self._batch.memory(self._ieee_alphas),
            "alphas": self._batch.value(self._epilogue.alpha),
            "refused": self._batch.memory(self._refused),
        }
        yield self._launch("ozaki_guard", arguments, 1, entry="ozaki_choose")

    def emulate(self) -> Steps:
        return self._over_blocks(self._joining, of_magnitudes=False)

    def _over_blocks(
        self, finish: Callable[[range, range], Launch], *, of_magnitudes: bool
    ) -> Steps:
        results = self._bounds if of_magnitudes else self._products
        planes, uplo = range(results.shape[-3]), self._epilogue.uplo
        for across in self._blocks[1]:
            yield self._splitting(1, across, of_magnitudes=of_magnitudes)
            for rows in self._blocks[0]:
                start = max(across.start, rows.start) if uplo < 0 else across.start
                stop = min(across.stop, rows.stop) if uplo > 0 else across.stop
                if start >= stop:
                    continue
                a = self._planes[0].part(-2, range(len(rows)))
                b = self._planes[1].part(-2, range(start - across.start, stop - across.start))
                out = results.block(range(len(rows)), range(stop - start))
                a, b = a.part(-3, planes), b.part(-3, planes).transposed()
                yield self._splitting(0, rows, of_magnitudes=of_magnitudes)
                yield MatrixProduct(out, 1 if of_magnitudes else self._moduli, a, b, 0, None)
                yield finish(rows, range(start, stop))

    def _splitting(self, which: int, lines: range, *, of_magnitudes: bool) -> Launch:
        planes, memory = self._planes[which], self._batch.memory
        depth = planes.shape[-1]
        arguments: Arguments = {
            "work": Split(len(lines), depth, planes.strides[-3]),
            "planes": memory(planes.first_along(-3)),
            "x": memory(self._factors[which].part(-2, lines)),
            "norms": memory(self._norms[which].part(-1, lines)),
            "refused": memory(self._refused),
        }
        threads = len(lines) * _RUN * ceil_div(depth, _RUN * _RUN)
        return self._launch("ozaki_split", arguments, threads, MAGNITUDES=of_magnitudes)

    def _guarding(self, rows: range, columns: range) -> Launch:
        batch, depth, uplo = self._batch, self._factors[0].shape[-1], self._epilogue.uplo
        arguments: Arguments = {
            "work": Guard(len(rows), len(columns), depth, rows.start, columns.start, uplo),
            "refused": batch.memory(self._refused),
            "bounds": batch.memory(self._bounds.first_along(-3)),
            **self._norms_of(rows, columns),
        }
        return self._launch("ozaki_guard", arguments, ceil_div(len(rows), _ROWS) * len(columns))

    def _joining(self, rows: range, columns: range) -> Launch:
        epilogue, products = self._epilogue, self._products
        arguments: Arguments = {
            **replace(epilogue, c=epilogue.c and epilogue.out).arguments,
            "work": Join(len(rows), len(columns), rows.start, columns.start, products.steps[-3]),
            "refused": self._batch.memory(self._refused),
            "products": self._batch.memory(products.first_along(-3)),
            **self._norms_of(rows, columns),
        }
        return self._launch("ozaki_join", arguments, ceil_div(len(rows), _ROWS) * len(columns))

    def _norms_of(self, rows: range, columns: range) -> Arguments:
        a, b = self._norms[0].part(-1, rows), self._norms[1].part(-1, columns)
        return {"a_norms": self._batch.memory(a), "b_norms": self._batch.memory(b)}

    def _launch(
        self, name: str, arguments: Arguments, threads: int, entry: str = "", **constants: int
    ) -> Launch:
        constants |= {"PLANES": self._products.shape[-3], "MAGNITUDE_SCALE": _MAGNITUDE_SCALE}
        file = f"gemm/{name}.cl"
        return thread_per_item(
            file, entry or name, self._batch, self._target, arguments, threads, **constants
        )
